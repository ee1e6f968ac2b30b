"""Gives the people in labelled text fresh names, so that a model learns the place of a name and not the names."""

import re
from bisect import bisect_right
from dataclasses import replace

from piicrf.spans import Example, Mention, Span
from piicrf.synth.dice import Dice
from piicrf.synth.inflection import inflect
from piicrf.synth.scene import NoValueError, Scene, Stage
from piicrf.synth.segments import Segment, Segments, concat, plain

_NAME_TYPES = {"FIRSTNAME", "SURNAME"}
# A text's language, where its letters give it away. Any other gets the names of English text, which are the widest.
_LANGUAGE_BY_LETTERS = {
    "ja": "[\u3040-\u30ff]", "ko": "[\uac00-\ud7af]", "zh": "[\u4e00-\u9fff]", "ru": "[\u0400-\u04ff]",
    "ar": "[\u0620-\u065f]", "hi": "[\u0900-\u0963]", "pl": "[ąćęłńśźż]", "da": "[æø]", "pt": "[ãõ]", "es": "[ñ¿]",
    "de": "[äöüß]",
}  # fmt: skip
_LATIN = re.compile("[A-Za-z]")
# Shorter than this, a name without spaces is a family name or a given name, and not both.
_WHOLE_NAME_LETTERS = {"zh": 2, "ja": 3, "ko": 3}
_GENITIVE = re.compile("['’]s$")
_GENITIVE_IN_S = ("de", "da")
_LOWER_CASE_SHARE = 0.1
_INITIALS_SHARE = 0.1


class Renamer:
    def __init__(self, seed: int, split: str = "train") -> None:
        self._dice = Dice(f"renaming {split} {seed}")
        self._stage = Stage(self._dice, {}, split)

    def renamed(self, example: Example, language: str = "") -> Example | None:
        """None if the text names nobody. The same old name gets the same new one, and clusters follow the text."""
        people = [span for span in example.spans if not span.optional and _NAME_TYPES.issuperset(span.types)]
        if not people:
            return None
        text = example.text
        language = language or next((key for key, sign in _LANGUAGE_BY_LETTERS.items() if re.search(sign, text)), "en")
        lower = self._dice.chance(_LOWER_CASE_SHARE)
        names: dict[tuple[str, str], Segments] = {}
        changes: dict[Span, Segments] = {}
        for span in people:
            old = text[span.start : span.end]
            key = old.casefold(), span.label
            try:
                names[key] = names.get(key) or self._name(old, span.label, language)
            except NoValueError:
                return None
            before = text[max(0, span.start - 12) : span.start]
            new = inflect(self._dice, concat(before, names[key]), language, self._stage.split)[1:]
            case = str.lower if lower or old.islower() else str.upper if old.isupper() and len(old) > 3 else str
            changes[span] = [segment._replace(text=case(segment.text)) for segment in new]
        return _with_changes(example, changes)

    def _name(self, old: str, label: str, language: str) -> Segments:
        dice = self._dice
        in_latin = bool(_LATIN.search(old))
        scene = Scene(self._stage, "en" if in_latin and (language in ("ja", "zh") or dice.chance(0.3)) else language)
        if label in _NAME_TYPES:
            name = scene.slot(label)
        elif " " in old or (not in_latin and len(old) >= _WHOLE_NAME_LETTERS.get(language, 99)):
            name = scene.slot("FULLNAME")
            if in_latin and name[0].label == "FIRSTNAME" and dice.chance(_INITIALS_SHARE):
                name[0] = name[0]._replace(text=name[0].text[0] + dice.one_of(".", ".", "", dice.shape(".?.")))
        else:  # only the sentence could say which of the two it is
            name = [segment._replace(label=label) for segment in scene.slot(dice.one_of("FIRSTNAME", "SURNAME"))]
        if language in _GENITIVE_IN_S and old.endswith("s") and name[-1].label and dice.chance(0.6):
            name[-1] = name[-1]._replace(text=name[-1].text.removesuffix("s") + "s")
        return concat(name, genitive[0] if (genitive := _GENITIVE.search(old)) else "")


def _with_changes(example: Example, changes: dict[Span, Segments]) -> Example:
    segments: Segments = []
    done = 0
    ends, shifts = [0], [0]  # how far the text has moved after each span
    for span in example.spans:
        unchanged = [Segment(example.text[span.start : span.end], span.label)]
        segments += concat(example.text[done : span.start], changes.get(span, unchanged))
        done = span.end
        ends.append(done)
        shifts.append(shifts[-1] + len(plain(changes.get(span, unchanged))) - len(unchanged[0].text))
    segments.append(Segment(example.text[done:]))
    spans, offset = [], 0
    for segment in segments:
        spans += [Span(offset, offset + len(segment.text), segment.label)] if segment.label else []
        offset += len(segment.text)

    def moved(mention: Mention) -> Mention:
        start, end = (edge + shifts[bisect_right(ends, edge) - 1] for edge in mention)
        return start, end

    clusters = tuple(tuple(map(moved, cluster)) for cluster in example.clusters)
    return replace(example, text=plain(segments), spans=tuple(spans), clusters=clusters)
