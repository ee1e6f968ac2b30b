"""Placeholders in place of entities, and the way back."""

import hmac
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from piicrf.spans import Entity
from piicrf.text.structure import json_syntax

# The label of text that reads like a placeholder already in use.
LITERAL = "LITERAL"
# A placeholder has no bracket inside, so none can arise where text meets a placeholder.
BRACKETED = re.compile(r"\[[^\[\]]+\]")
# In the place of a JSON number it has quotes, escaped as deep as that JSON is nested in strings.
QUOTED = re.compile(r'\\{0,3}"(\[[^\[\]]+\])\\{0,3}"')
_EITHER = re.compile(f"{QUOTED.pattern}|{BRACKETED.pattern}")
# A word that could be a placeholder's name, which is the part between its brackets.
NAME = re.compile(r"\b\w*_[0-9a-f]*+\b", re.ASCII)


@dataclass(frozen=True)
class Redaction:
    text: str
    mapping: dict[str, str]  # placeholder -> original value


def redact(text: str, entities: Sequence[Entity]) -> Redaction:
    """Replace sorted, disjoint entities. A number whose placeholder is already in the text is skipped."""
    redactor = Redactor()
    redactor.reserve_literals(text)
    return Redaction(redactor.redact(text, entities), redactor.mapping)


def restore(text: str, mapping: Mapping[str, str]) -> str:
    """Put the values back, in a redacted text or in an answer to it. A `Restorer` also takes altered placeholders."""

    def value(match: re.Match[str]) -> str:
        if match[1] and match[0] not in mapping:
            return match[0].replace(match[1], mapping.get(match[1], match[1]))
        return mapping.get(match[0], match[0])

    return _EITHER.sub(value, text)


class Redactor:
    """Hands out placeholders: numbered, or derived from a key."""

    def __init__(self, key: bytes | None = None) -> None:
        self.mapping: dict[str, str] = {}
        self._key = key
        self._placeholders: dict[tuple[str, str], str] = {}  # by value and quote
        self._taken: set[str] = set()  # names that the texts use themselves
        self._numbers: Counter[str] = Counter()

    def reserve_literals(self, text: str) -> list[Entity]:
        """Keep what the text has in brackets from becoming a placeholder.

        Where an earlier turn has that placeholder already, it is too late, so the literal is returned, to be masked
        like a value.
        """
        literals = list(BRACKETED.finditer(text))
        self._taken.update(literal[0][1:-1] for literal in literals)
        return [Entity(*literal.span(), LITERAL, literal[0], 1.0) for literal in literals if literal[0] in self.mapping]

    def reserve_words(self, text: str) -> None:
        """Keep a word such as EMAIL_1 from being read as a placeholder that has lost its brackets.

        If that placeholder is in use already, the mapping gives the word as its own value.
        """
        for form in {text, text.replace("\\_", "_")} if "_" in text else ():
            for word in NAME.findall(form):
                self._taken.add(word)
                if f"[{word}]" in self.mapping:
                    self.mapping[word] = word

    def redact(self, text: str, entities: Sequence[Entity]) -> str:
        has_number = any(entity.text[-1:].isdigit() for entity in entities)
        quotes = {(part.start, part.end): part.quote for part in json_syntax(text)} if has_number else {}
        parts, position = [], 0
        for entity in entities:
            quote = quotes.get((entity.start, entity.end), "")
            parts += [text[position : entity.start], self._placeholder(entity, quote)]
            position = entity.end
        return "".join(parts) + text[position:]

    def _placeholder(self, entity: Entity, quote: str) -> str:
        """A JSON number gets a name of its own, so that restoring can tell which quotes to take away."""
        attempts = count()
        while (entity.text, quote) not in self._placeholders:
            name = self._next_name(entity, next(attempts))
            if name not in self._taken and f"[{name}]" not in self.mapping:
                self._placeholders[entity.text, quote] = placeholder = f"{quote}[{name}]{quote}"
                self.mapping[placeholder] = self.mapping[f"[{name}]"] = entity.text
        return self._placeholders[entity.text, quote]

    def _next_name(self, entity: Entity, attempt: int) -> str:
        if self._key is None:
            self._numbers[entity.label] += 1
            return f"{entity.label}_{self._numbers[entity.label]}"
        digest = hmac.digest(self._key, f"{attempt}:{entity.text}".encode(errors="surrogatepass"), "sha256")
        return f"{entity.label}_{digest[:4].hex()}"
