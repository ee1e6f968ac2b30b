"""Placeholders in place of entities, and the way back."""

import hmac
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from piicrf.spans import Entity

# The label of text that reads like a placeholder already in use.
LITERAL = "LITERAL"
# A placeholder has no bracket inside, so none can arise where text meets a placeholder.
BRACKETED = re.compile(r"\[[^\[\]]+\]")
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
    return BRACKETED.sub(lambda match: mapping.get(match[0], match[0]), text)


class Redactor:
    """Hands out placeholders: numbered, or derived from a key."""

    def __init__(self, key: bytes | None = None) -> None:
        self.mapping: dict[str, str] = {}
        self._key = key
        self._placeholders: dict[str, str] = {}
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
        parts, position = [], 0
        for entity in entities:
            parts += [text[position : entity.start], self._placeholder(entity)]
            position = entity.end
        return "".join(parts) + text[position:]

    def _placeholder(self, entity: Entity) -> str:
        attempts = count()
        while entity.text not in self._placeholders:
            name = self._next_name(entity, next(attempts))
            if name not in self._taken and f"[{name}]" not in self.mapping:
                self._placeholders[entity.text], self.mapping[f"[{name}]"] = f"[{name}]", entity.text
        return self._placeholders[entity.text]

    def _next_name(self, entity: Entity, attempt: int) -> str:
        if self._key is None:
            self._numbers[entity.label] += 1
            return f"{entity.label}_{self._numbers[entity.label]}"
        digest = hmac.digest(self._key, f"{attempt}:{entity.text}".encode(errors="surrogatepass"), "sha256")
        return f"{entity.label}_{digest[:4].hex()}"
