"""The ways people really type. Every edit keeps the pieces, and so the spans, intact."""

import re
from collections.abc import Sequence

from piicrf.synth.dice import LOWER, Dice
from piicrf.synth.pieces import Piece, Pieces, concat
from piicrf.synth.scripts import SENTENCE_ENDS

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


def vary_prose(dice: Dice, pieces: Pieces, kind: str, language: str = "en") -> Pieces:
    casual = kind in _CASUAL_KINDS
    pieces = _without_doubled_stops(pieces)
    if dice.chance(0.12 if casual else 0.03):
        pieces = [piece if piece.label or piece.person else Piece(_with_typo(dice, piece.text)) for piece in pieces]
    if kind in ("chat", "social") and dice.chance(0.1 if language == "en" else 0.02):
        pieces = _with_outburst(dice, pieces)
    if kind in ("chat", "social") and dice.chance(0.1):
        pieces = [p._replace(text=p.text.lower()) if p.label in ("FIRSTNAME", "SURNAME") else p for p in pieces]
    if dice.chance(0.03):
        pieces = [piece if piece.label else piece._replace(text=_with_capitals(dice, piece.text)) for piece in pieces]
    if dice.chance(0.25 if casual else 0.1) and pieces and not pieces[-1].label:
        pieces[-1] = pieces[-1]._replace(text=pieces[-1].text.rstrip(SENTENCE_ENDS))
    if dice.chance(0.1 if kind == "social" else 0.03):
        pieces = [p if p.label else p._replace(text=_PUNCTUATION.sub(r" \g<0>", p.text)) for p in pieces]
    if dice.chance(0.04):
        pieces = _decorated(dice, pieces)
    if dice.chance(0.05 if casual else 0.02):
        pieces = _glued(dice, pieces)
    if dice.chance(0.01):
        pieces = _replaced(pieces, " ", dice.pick(_ODD_SPACES))
    if dice.chance(0.03):
        pieces = _replaced(pieces, "\n", "\r\n")
    return vary_case(dice, pieces, 0.2 if casual else 0.07)


def vary_case(dice: Dice, pieces: Pieces, lower_share: float) -> Pieces:
    """The whole text, or only its values, in another letter case."""
    if dice.chance(lower_share):
        return [piece._replace(text=piece.text.lower()) for piece in pieces]
    if dice.chance(0.02):
        return [piece._replace(text=piece.text.upper()) for piece in pieces]
    if dice.chance(0.05):
        change = dice.one_of(str.lower, str.upper)
        only = ("SURNAME",) if change is str.upper and dice.chance(0.4) else None
        return [
            piece._replace(text=change(piece.text))
            if piece.label and piece.label not in _CASE_SENSITIVE and (only is None or piece.label in only)
            else piece
            for piece in pieces
        ]
    return pieces


def vary_nouns(dice: Dice, pieces: Pieces, nouns: Sequence[str]) -> Pieces:
    """For a language that gives every noun a capital, where an unfamiliar one must not pass for a name."""

    def swap(noun: re.Match[str]) -> str:
        return dice.pick(nouns) if dice.chance(_NOUN_SHARE) else noun[0]

    return [piece if piece.label else piece._replace(text=_NOUN.sub(swap, piece.text)) for piece in pieces]


def wrap_lines(dice: Dice, pieces: Pieces) -> Pieces:
    """Break lines at a fixed width, as plain mail, comments and text from a PDF do. No value is broken."""
    width, margin = dice.between(30, 80), dice.one_of("", "", "", "", "> ", "# ", "  ")
    wrapped, column = [Piece(margin)], 0
    for piece in pieces:
        text = ""
        for part in [piece.text] if piece.label or piece.person else re.split("([ \n])", piece.text):
            breaks = part == "\n" or (part == " " and column >= width)
            text += f"\n{margin}" if breaks else part
            column = 0 if breaks else column + len(part)
        wrapped.append(piece._replace(text=text))
    return wrapped


def _without_doubled_stops(pieces: Pieces) -> Pieces:
    """A sentence that ends in "Inc." has one full stop."""
    return [
        piece._replace(text=piece.text[1:])
        if before.text.endswith(".") and not piece.label and piece.text[:2].rstrip() == "."
        else piece
        for before, piece in zip([Piece(""), *pieces], pieces, strict=False)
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


def _with_outburst(dice: Dice, pieces: Pieces) -> Pieces:
    """Laughter, a stretched word or a mashed keyboard: words that no vocabulary has, and that name nobody."""
    word = dice.word("interjections")
    at = dice.between(1, len(word) - 1)
    stretched = word[:at] + word[at] * dice.between(1, 5) + word[at + 1 :]
    laughter = dice.one_of("ha", "ha", "he", "ja", "lo") * dice.between(2, 5)
    outburst = dice.weighted({stretched: 7, laughter: 2, dice.string("asdfghjkl", dice.between(5, 10)): 1})
    outburst = dice.one_of(outburst, outburst, outburst.title(), outburst.upper()) + dice.one_of("", "", "!", "!!!")
    return concat(outburst, " ", pieces) if dice.chance(0.5) else concat(pieces, " ", outburst)


def _with_capitals(dice: Dice, text: str) -> str:
    """People capitalise for emphasis, and that makes no word a name."""
    return _LONG_WORD.sub(lambda word: dice.weighted({word[0]: 7, word[0].title(): 2, word[0].upper(): 1}), text)


def _decorated(dice: Dice, pieces: Pieces) -> Pieces:
    """Quote, bracket or flank one value that stands between spaces. Harmless values get the same."""
    alone = [
        index
        for index in range(1, len(pieces) - 1)
        if pieces[index - 1].text.endswith(" ")
        and len(pieces[index - 1].text) > 2
        and pieces[index + 1].text[:1] in " .,?!"
        and pieces[index + 1].text.strip()
        and (pieces[index].label or pieces[index].text.isalnum())
    ]
    if not alone:
        return pieces
    index = dice.pick(alone)
    if dice.chance(0.25):
        opening, closing = dice.one_of((f"{dice.word('decorations')} ", ""), ("", f" {dice.word('decorations')}"))
    else:
        wrapper = dice.pick(_WRAPPERS)
        opening, closing = wrapper[: len(wrapper) // 2], wrapper[len(wrapper) // 2 :]
    return concat(pieces[:index], opening, [pieces[index]], closing, pieces[index + 1 :])


def _glued(dice: Dice, pieces: Pieces) -> Pieces:
    """Typed in haste: no space after a mark, and at times a mark in place of the space before a name."""
    glued = list(pieces)
    for index, (piece, after) in enumerate(zip(pieces, [*pieces[1:], Piece("")], strict=True)):
        if not piece.label:
            text = _SPACE_AFTER_MARK.sub("", piece.text)
            if after.person and after.label and text[-2:-1].isalpha() and text.endswith(" ") and dice.chance(0.4):
                text = text[:-1] + dice.pick(_GLUE)
            glued[index] = piece._replace(text=text)
    return glued


def _replaced(pieces: Pieces, old: str, new: str) -> Pieces:
    return [piece if piece.label else piece._replace(text=piece.text.replace(old, new)) for piece in pieces]
