"""The ways people really type. Every edit keeps the segments, and so the spans, intact."""

import re
from collections.abc import Sequence

from piicrf.synth.dice import LOWER, Dice
from piicrf.synth.scripts import SENTENCE_ENDS
from piicrf.synth.segments import Segment, Segments, concat

_CASUAL_KINDS = ("chat", "social", "question", "review", "prompt")
_CASE_SENSITIVE = ("PASSWORD", "SECURITYTOKEN", "URL")
_WRAPPERS = ('""', '""', "''", "()", "[]", "<>", "``", "“”", "****", "**")
_ODD_SPACES = ("  ", "\u00a0", "   ", "\u2009", "\u202f")
_LONG_WORD = re.compile(r"\b[a-z]{4,}\b")
# After a word in lower case, and not next to a value or a colon, where it would be that value's cue.
_NOUN = re.compile(r"(?<=[a-zß] )[A-ZÄÖÜ][a-zäöüß]{3,}(?=[.,]| \w+ \w)")
_NOUN_SHARE = 0.4
_SPACE_AFTER_MARK = re.compile("(?<=[,!?:;]) ")
_GLUE = (",", "/", "...", "..", "--", "—", ":", "-", " -", " ~", " @", " (", " +")
_PUNCTUATION = re.compile(r"(?<=\w)([,.!?:;]|'s|n't)(?= |$)|^([,.!?:;]|'s)(?= |$)")


def vary_prose(dice: Dice, segments: Segments, kind: str, language: str = "en") -> Segments:
    casual = kind in _CASUAL_KINDS
    segments = _without_doubled_stops(segments)
    if dice.chance(0.12 if casual else 0.03):
        segments = [
            segment if segment.label or segment.person else Segment(_with_typo(dice, segment.text))
            for segment in segments
        ]
    if kind in ("chat", "social") and dice.chance(0.1 if language == "en" else 0.02):
        segments = _with_outburst(dice, segments)
    if kind in ("chat", "social") and dice.chance(0.1):
        segments = [p._replace(text=p.text.lower()) if p.label in ("FIRSTNAME", "SURNAME") else p for p in segments]
    if dice.chance(0.03):
        segments = [
            segment if segment.label else segment._replace(text=_with_capitals(dice, segment.text))
            for segment in segments
        ]
    if dice.chance(0.25 if casual else 0.1) and segments and not segments[-1].label:
        segments[-1] = segments[-1]._replace(text=segments[-1].text.rstrip(SENTENCE_ENDS))
    if dice.chance(0.1 if kind == "social" else 0.03):
        segments = [p if p.label else p._replace(text=_PUNCTUATION.sub(r" \g<0>", p.text)) for p in segments]
    if dice.chance(0.04):
        segments = _decorated(dice, segments)
    if dice.chance(0.05 if casual else 0.02):
        segments = _glued(dice, segments)
    if dice.chance(0.01):
        segments = _replaced(segments, " ", dice.pick(_ODD_SPACES))
    if dice.chance(0.03):
        segments = _replaced(segments, "\n", "\r\n")
    return vary_case(dice, segments, 0.2 if casual else 0.07)


def vary_case(dice: Dice, segments: Segments, lower_share: float) -> Segments:
    """The whole text, or only its values, in another letter case."""
    if dice.chance(lower_share):
        return [segment._replace(text=segment.text.lower()) for segment in segments]
    if dice.chance(0.02):
        return [segment._replace(text=segment.text.upper()) for segment in segments]
    if dice.chance(0.05):
        change = dice.one_of(str.lower, str.upper)
        only = ("SURNAME",) if change is str.upper and dice.chance(0.4) else None
        return [
            segment._replace(text=change(segment.text))
            if segment.label and segment.label not in _CASE_SENSITIVE and (only is None or segment.label in only)
            else segment
            for segment in segments
        ]
    return segments


def vary_nouns(dice: Dice, segments: Segments, nouns: Sequence[str]) -> Segments:
    """For a language that gives every noun a capital, where an unfamiliar one must not pass for a name."""

    def swap(noun: re.Match[str]) -> str:
        return dice.pick(nouns) if dice.chance(_NOUN_SHARE) else noun[0]

    return [segment if segment.label else segment._replace(text=_NOUN.sub(swap, segment.text)) for segment in segments]


def wrap_lines(dice: Dice, segments: Segments) -> Segments:
    """Break lines at a fixed width, as plain mail, comments and text from a PDF do. No value is broken."""
    width, margin = dice.between(30, 80), dice.one_of("", "", "", "", "> ", "# ", "  ")
    wrapped, column = [Segment(margin)], 0
    for segment in segments:
        text = ""
        for part in [segment.text] if segment.label or segment.person else re.split("([ \n])", segment.text):
            breaks = part == "\n" or (part == " " and column >= width)
            text += f"\n{margin}" if breaks else part
            column = 0 if breaks else column + len(part)
        wrapped.append(segment._replace(text=text))
    return wrapped


def _without_doubled_stops(segments: Segments) -> Segments:
    """A sentence that ends in "Inc." has one full stop."""
    return [
        segment._replace(text=segment.text[1:])
        if before.text.endswith(".") and not segment.label and segment.text[:2].rstrip() == "."
        else segment
        for before, segment in zip([Segment(""), *segments], segments, strict=False)
    ]


def _with_typo(dice: Dice, text: str) -> str:
    def mistype(match: re.Match[str]) -> str:
        word = match[0]
        if not dice.chance(0.15):
            return word
        at = dice.between(1, len(word) - 2)
        swapped = word[at + 1] + word[at]
        middle = dice.one_of(swapped, word[at + 1], word[at] + word[at : at + 2], dice.pick(LOWER) + word[at + 1])
        return word[:at] + middle + word[at + 2 :]

    return _LONG_WORD.sub(mistype, text)


def _with_outburst(dice: Dice, segments: Segments) -> Segments:
    """Laughter, a stretched word or a mashed keyboard: words that no vocabulary has, and that name nobody."""
    word = dice.word("interjections")
    at = dice.between(1, len(word) - 1)
    stretched = word[:at] + word[at] * dice.between(1, 5) + word[at + 1 :]
    laughter = dice.one_of("ha", "ha", "he", "ja", "lo") * dice.between(2, 5)
    outburst = dice.weighted({stretched: 7, laughter: 2, dice.string("asdfghjkl", dice.between(5, 10)): 1})
    outburst = dice.one_of(outburst, outburst, outburst.title(), outburst.upper()) + dice.one_of("", "", "!", "!!!")
    return concat(outburst, " ", segments) if dice.chance(0.5) else concat(segments, " ", outburst)


def _with_capitals(dice: Dice, text: str) -> str:
    """People capitalise for emphasis, and that makes no word a name."""
    return _LONG_WORD.sub(lambda word: dice.weighted({word[0]: 7, word[0].title(): 2, word[0].upper(): 1}), text)


def _decorated(dice: Dice, segments: Segments) -> Segments:
    """Quote, bracket or flank one value that stands between spaces. Harmless values get the same."""
    alone = [
        index
        for index in range(1, len(segments) - 1)
        if segments[index - 1].text.endswith(" ")
        and len(segments[index - 1].text) > 2
        and segments[index + 1].text[:1] in " .,?!"
        and segments[index + 1].text.strip()
        and (segments[index].label or segments[index].text.isalnum())
    ]
    if not alone:
        return segments
    index = dice.pick(alone)
    if dice.chance(0.25):
        opening, closing = dice.one_of((f"{dice.word('decorations')} ", ""), ("", f" {dice.word('decorations')}"))
    else:
        wrapper = dice.pick(_WRAPPERS)
        opening, closing = wrapper[: len(wrapper) // 2], wrapper[len(wrapper) // 2 :]
    return concat(segments[:index], opening, [segments[index]], closing, segments[index + 1 :])


def _glued(dice: Dice, segments: Segments) -> Segments:
    """Typed in haste: no space after a mark, and at times a mark in place of the space before a name."""
    glued = list(segments)
    for index, (segment, after) in enumerate(zip(segments, [*segments[1:], Segment("")], strict=True)):
        if not segment.label:
            text = _SPACE_AFTER_MARK.sub("", segment.text)
            if after.person and after.label and text[-2:-1].isalpha() and text.endswith(" ") and dice.chance(0.4):
                text = text[:-1] + dice.pick(_GLUE)
            glued[index] = segment._replace(text=text)
    return glued


def _replaced(segments: Segments, old: str, new: str) -> Segments:
    return [segment if segment.label else segment._replace(text=segment.text.replace(old, new)) for segment in segments]
