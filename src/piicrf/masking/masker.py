"""All of a conversation that comes after detection."""

from collections.abc import Sequence

from piicrf.masking.known import KnownValues
from piicrf.masking.placeholders import Placeholders
from piicrf.masking.quoting import identities_of, pieces_of
from piicrf.policy.selection import Selection, merge
from piicrf.spans import Entity
from piicrf.text.structure import fit_json, json_syntax


class Masker:
    """Turns entities into placeholders, and carries their values to the other texts. It needs no model."""

    def __init__(self, selection: Selection, key: bytes | None = None, exact: bool = False) -> None:
        self._placeholders = Placeholders(key)
        self._known = KnownValues(selection, exact)
        self._exact = exact

    @property
    def mapping(self) -> dict[str, str]:
        return self._placeholders.mapping

    def mask(self, texts: Sequence[str], found: Sequence[Sequence[Entity]], answer: bool = False) -> list[str]:
        """Mask a turn, given each text's entities. `answer` says that the language model wrote it."""
        for text, entities in zip(texts, found, strict=True):
            self.learn(text, entities, answer)
        spans = [self.spans(text, entities, answer) for text, entities in zip(texts, found, strict=True)]
        for entities in spans:
            self._known.add(entities)  # spans that have merged are new values
        return [self._written(text, entities) for text, entities in zip(texts, spans, strict=True)]

    def learn(self, text: str, found: Sequence[Entity], answer: bool = False) -> None:
        """Take note of a text's values, and of what in it reads like a placeholder."""
        self._known.add(self._known.new_in_answer(text, found) if answer else found)
        self._placeholders.reserve(text, answer)

    def spans(self, text: str, found: Sequence[Entity], answer: bool = False) -> list[Entity]:
        """All that must be masked in a text that has been learned, sorted and disjoint."""
        spans = self._known.spread(text, found, answer)
        if not self._exact and spans != found:
            spans = fit_json(text, spans)
        return merge(text, [*spans, *self._placeholders.clashes(text)])

    def placeholder(self, entity: Entity) -> str:
        return self._placeholders.of(entity, entity.text)

    def _written(self, text: str, spans: list[Entity]) -> str:
        parts, position = [], 0
        for span, placeholder in self._in_pieces(spans) if self._exact else self.keeping_json(text, spans):
            parts += [text[position : span.start], placeholder]
            position = span.end
        return "".join(parts) + text[position:]

    def _in_pieces(self, spans: list[Entity]) -> list[tuple[Entity, str]]:
        return [
            (piece, self._placeholders.of(piece, identity))
            for pieces in map(pieces_of, spans)
            for piece, identity in zip(pieces, identities_of(pieces), strict=True)
        ]

    def keeping_json(self, text: str, spans: list[Entity]) -> list[tuple[Entity, str]]:
        """A number's placeholder is put in quotes."""
        has_number = any(span.text[-1:].isdigit() for span in spans)
        quotes = {(part.start, part.end): part.quote for part in json_syntax(text)} if has_number else {}
        return [
            (span, self._placeholders.of(span, span.text, quotes.get((span.start, span.end), ""))) for span in spans
        ]
