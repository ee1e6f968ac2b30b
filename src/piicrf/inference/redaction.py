"""Numbered placeholders in place of entities, and the way back."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from piicrf.spans import Entity

# A placeholder has no bracket inside, so none can arise where text meets a placeholder.
_BRACKETED = re.compile(r"\[[^\[\]]+\]")


@dataclass(frozen=True)
class Redaction:
    text: str
    mapping: dict[str, str]  # placeholder -> original value


def redact(text: str, entities: Sequence[Entity]) -> Redaction:
    """Replace sorted, disjoint entities. A number whose placeholder is already in the text is skipped."""
    taken = set(_BRACKETED.findall(text))
    numbers: Counter[str] = Counter()
    placeholders: dict[str, str] = {}
    parts, position = [], 0
    for entity in entities:
        while entity.text not in placeholders:
            numbers[entity.label] += 1
            placeholder = f"[{entity.label}_{numbers[entity.label]}]"
            if placeholder not in taken:
                placeholders[entity.text] = placeholder
        parts += [text[position : entity.start], placeholders[entity.text]]
        position = entity.end
    parts.append(text[position:])
    return Redaction("".join(parts), {placeholder: value for value, placeholder in placeholders.items()})


def restore(text: str, mapping: Mapping[str, str]) -> str:
    """Put the values back, in a redacted text or in an answer to it."""
    return _BRACKETED.sub(lambda match: mapping.get(match[0], match[0]), text)
