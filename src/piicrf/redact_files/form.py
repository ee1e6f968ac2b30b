"""A record's values as one text, so that the model knows each value's key and its neighbours."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace

from piicrf.redact_files.parts import Field
from piicrf.spans import Entity

_MAX_FORM_CHARACTERS = 500_000
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can hold half an emoji, and RE2 cannot read it


class Form:
    """Values written as lines of `key: value`, and the way back."""

    def __init__(self, fields: list[Field], before: str = "", after: str = "") -> None:
        self.fields = fields
        self._starts: list[int] = []
        lines, size = [], len(before)
        for value in fields:
            label = f"{key}: " if (key := value.context) else ""
            self._starts.append(size + len(label))
            lines.append(label + value.text)
            size += len(lines[-1]) + 1
        self.text = _HALF_CHARACTER.sub("\ufffd", before + "\n".join(lines) + after)

    def collected(self) -> list[Entity]:
        """The fields' entities, placed in the form."""
        return [
            replace(entity, start=start + entity.start, end=start + entity.end)
            for value, start in zip(self.fields, self._starts, strict=True)
            for entity in value.found
        ]

    def shared(self, entities: Iterable[Entity]) -> Iterator[tuple[Field, list[Entity]]]:
        """Each field, with its stretch of each entity."""
        shares: list[list[Entity]] = [[] for _ in self.fields]
        for entity in entities:
            for index in range(max(bisect_right(self._starts, entity.start) - 1, 0), len(self.fields)):
                if (offset := self._starts[index]) >= entity.end:
                    break
                start = max(entity.start - offset, 0)
                if (text := self.fields[index].text[start : entity.end - offset]).strip():
                    shares[index].append(replace(entity, start=start, end=start + len(text), text=text))
        return zip(self.fields, shares, strict=True)


def forms_of(fields: Iterable[Field], before: str = "", after: str = "") -> list[Form]:
    """One form, or several if the values are very long."""
    groups: list[list[Field]] = []
    size = 0
    for value in fields:
        size += len(value.text) + 100
        if not groups or size > _MAX_FORM_CHARACTERS:
            groups.append([])
            size = len(value.text)
        groups[-1].append(value)
    return [Form(group, before, after) for group in groups]
