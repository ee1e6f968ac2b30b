"""Text to tokens, and tokens to windows."""

import re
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


@dataclass(frozen=True)
class Tokens:
    """A text's word pieces, without special tokens."""

    ids: list[int]
    offsets: list[tuple[int, int]]  # code points
    continues: list[bool]  # whether the piece belongs to the same word as the one before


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


@dataclass(frozen=True)
class Window:
    """Tokens [start, end) go through the model together; [keep_start, keep_end) take their emissions from it."""

    start: int
    end: int
    keep_start: int
    keep_end: int


@dataclass(frozen=True)
class Windowing:
    """How a long text is cut. `size` counts the two special tokens."""

    size: int = 256
    overlap: int = 64

    def windows(self, token_count: int) -> list[Window]:
        """Each token is kept once: neighbouring windows divide their overlap at its midpoint."""
        body = self.size - 2
        windows: list[Window] = []
        start = kept = 0
        while kept < token_count:
            end = min(start + body, token_count)
            keep_end = end if end == token_count else end - self.overlap // 2
            windows.append(Window(start, end, kept, keep_end))
            start, kept = end - self.overlap, keep_end
        return windows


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
    if len(text) > MAX_TEXT_LENGTH:
        raise PiicrfError(f"a text has {len(text):,} characters and the limit is {MAX_TEXT_LENGTH:,}; split it")
    # JSON can carry a lone surrogate, which the tokenizer refuses.
    encoding = tokenizer.encode(_SURROGATE.sub("\ufffd", text), add_special_tokens=False)
    offsets, words = encoding.offsets, encoding.word_ids
    same_word = [index > 0 and word == words[index - 1] for index, word in enumerate(words)]
    ends = [-1, *(end for _, end in offsets)]  # of the token before
    if isinstance(tokenizer.model, models.Unigram):
        # In unspaced scripts a whole phrase is one word, so a span may start at any piece with a place of its own.
        same_word = [
            start < end or (same and not _UNSPACED.match(text, start))
            for same, (start, _), end in zip(same_word, offsets, ends, strict=False)
        ]
    continues = [
        same or _joined(text, end, start) for same, (start, _), end in zip(same_word, offsets, ends, strict=False)
    ]
    return Tokens(encoding.ids, offsets, continues)


def _joined(text: str, previous_end: int, start: int) -> bool:
    """Whether two tokens meet inside a run of ASCII letters and digits, as the parts of a very long word do."""
    pair = text[start - 1 : start + 1]
    return previous_end == start and pair.isascii() and pair.isalnum()
