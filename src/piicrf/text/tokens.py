"""Text to tokens."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tokenizers import Tokenizer, models

from piicrf.errors import PiicrfError

MAX_TEXT_LENGTH = 2_000_000  # code points
# What a newly trained model's tokenizer reads in place of a line break.
LINE_BREAK_TOKEN = " ¶ "

# Thai and Lao, Myanmar, Khmer, kana, Han and Hangul, in which no space parts a name from the word after it.
UNSPACED = (
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3005, 0x3007), (0x3040, 0x30FA), (0x30FC, 0x30FF),
    (0x3400, 0x9FFF), (0xAC00, 0xD7A3), (0xF900, 0xFAFF), (0x20000, 0x3FFFF),
)  # fmt: skip
_UNSPACED = re.compile("[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in UNSPACED) + "]")
_SURROGATE = re.compile("[\ud800-\udfff]")
# The tokenizers library takes up to a kilobyte for each character that it is given at once.
_PART_LENGTH = 20_000
_TAIL_LENGTH = 256  # how much of a part's end is tokenized again with the next one


@dataclass(frozen=True)
class Tokens:
    """A text's word pieces, without special tokens."""

    ids: list[int]
    offsets: list[tuple[int, int]]  # code points
    continues: list[bool]  # whether the piece belongs to the same word as the one before

    @classmethod
    def joined(cls, parts: Iterable["Tokens"]) -> "Tokens":
        whole = cls([], [], [])
        for part in parts:
            whole.ids.extend(part.ids)
            whole.offsets.extend(part.offsets)
            whole.continues.extend(part.continues)
        return whole


@dataclass(frozen=True)
class SpecialTokens:
    cls: int
    sep: int
    pad: int


@dataclass
class Vocabulary:
    """An encoder's tokenizer, and what else is needed to frame its input."""

    tokenizer_json: str = field(repr=False)
    special_tokens: SpecialTokens
    max_length: int
    tokenizer: Tokenizer = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.tokenizer = load_tokenizer(self.tokenizer_json)


def load_tokenizer(tokenizer_json: str) -> Tokenizer:
    """A tokenizer that never cuts or pads, and for which a literal [SEP] is ordinary text."""
    try:
        tokenizer = Tokenizer.from_str(tokenizer_json)
    except Exception as error:  # the library raises nothing narrower
        raise PiicrfError(f"tokenizer.json is not a Hugging Face tokenizer ({error}); export it again") from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return tokenizer


def tokenize(tokenizer: Tokenizer, text: str) -> Tokens:
    return Tokens.joined(tokenize_in_parts(tokenizer, text))


def tokenize_in_parts(tokenizer: Tokenizer, text: str, length: int = _PART_LENGTH) -> Iterator[Tokens]:
    """The same tokens as from the whole text, from about `length` characters at a time."""
    check_length(text)
    text = _SURROGATE.sub("\ufffd", text)  # JSON can carry a lone surrogate, which the tokenizer refuses
    unigram, previous_end = isinstance(tokenizer.model, models.Unigram), -1
    for pieces in _parts(tokenizer, text, length):
        part = Tokens([], [], [])
        for token, start, end, same_word in pieces:
            if unigram:
                # In unspaced scripts a whole phrase is one word, so a span may start at any piece with its own place.
                same_word = start < previous_end or (same_word and not _UNSPACED.match(text, start))
            part.ids.append(token)
            part.offsets.append((start, end))
            part.continues.append(same_word or _joined(text, previous_end, start))
            previous_end = end
        yield part


def check_length(text: str) -> None:
    if len(text) > MAX_TEXT_LENGTH:
        raise PiicrfError(f"a text has {len(text):,} characters and the limit is {MAX_TEXT_LENGTH:,}; split it")


_Piece = tuple[int, int, int, bool]  # id, start, end, and whether it is in the same word as the piece before


def _parts(tokenizer: Tokenizer, text: str, length: int) -> Iterator[list[_Piece]]:
    """A part ends before a word, and only if starting afresh from that word gives the same pieces after it."""
    lead, start, stop = "", 0, length
    while stop < len(text):
        pieces = _encode(tokenizer, lead, text, start, stop)
        cut = next((at for at in reversed(range(1, len(pieces))) if _may_cut(pieces, at)), 0)
        # After a full stop, a tokenizer that marks the words that follow a space does not mark the first one.
        for fresh in ("", ".") if cut else ():
            if _encode(tokenizer, fresh, text, pieces[cut][1], stop) == pieces[cut:]:
                yield pieces[:cut]
                lead, start, stop = fresh, pieces[cut][1], stop + length
                break
        else:
            stop += stop - start
    yield _encode(tokenizer, lead, text, start, len(text))


def _may_cut(pieces: list[_Piece], at: int) -> bool:
    _, start, _, same_word = pieces[at]
    return not same_word and pieces[at - 1][2] <= start <= pieces[-1][1] - _TAIL_LENGTH


def _encode(tokenizer: Tokenizer, lead: str, text: str, start: int, stop: int) -> list[_Piece]:
    """The pieces of text[start:stop] when it is read after `lead`."""
    encoding, shift = tokenizer.encode(lead + text[start:stop], add_special_tokens=False), start - len(lead)
    words = encoding.word_ids
    return [
        (token, first + shift, last + shift, word == before)
        for token, (first, last), word, before in zip(encoding.ids, encoding.offsets, words, [-1, *words], strict=False)
        if first >= len(lead)
    ]


def _joined(text: str, previous_end: int, start: int) -> bool:
    """Whether two tokens meet inside a run of ASCII letters and digits, as the parts of a very long word do."""
    pair = text[start - 1 : start + 1]
    return previous_end == start and pair.isascii() and pair.isalnum()
