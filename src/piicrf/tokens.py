"""Text to tokens, and tokens to windows."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from tokenizers import Tokenizer

from piicrf.errors import PiicrfError

MAX_TEXT_LENGTH = 2_000_000  # code points

_DASHES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe58\ufe63"
_LOOK_ALIKES = {
    **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width ASCII
    **{chr(zero + digit): str(digit) for zero in (0x0660, 0x06F0, 0x0966) for digit in range(10)},
    **dict.fromkeys(_DASHES, "-"),
    **dict.fromkeys("\u2018\u2019\u02bc", "'"),
}
# WordPiece turns a whole word into one [UNK] if an emoji touches it, or if it has over 100 characters.
_WORD_SPLITS = (r"[\x{2190}-\x{2BFF}\x{FE00}-\x{FE0F}\x{1F000}-\x{1FAFF}]", r".{1,100}")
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


def harden(tokenizer_json: str) -> str:
    """Stop a tokenizer from cutting or padding, and a BERT one from losing values to look-alikes and [UNK].

    The rules go into tokenizer.json itself, so that every program that loads the bundle applies them.
    """
    spec: dict[str, Any] = json.loads(tokenizer_json) | {"truncation": None, "padding": None}
    stages = [(spec.get(stage) or {}).get("type") for stage in ("normalizer", "pre_tokenizer")]
    if stages == ["BertNormalizer", "BertPreTokenizer"]:
        folds = [{"type": "Replace", "pattern": {"String": odd}, "content": to} for odd, to in _LOOK_ALIKES.items()]
        splits = [
            {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
            for pattern in _WORD_SPLITS
        ]
        spec["normalizer"] = {"type": "Sequence", "normalizers": [*folds, spec["normalizer"]]}
        spec["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": [spec["pre_tokenizer"], *splits]}
    return json.dumps(spec, ensure_ascii=False)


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
    continues = [
        index > 0 and (words[index] == words[index - 1] or _joined(text, offsets[index - 1][1], start))
        for index, (start, _) in enumerate(offsets)
    ]
    return Tokens(encoding.ids, offsets, continues)


def _joined(text: str, previous_end: int, start: int) -> bool:
    """Whether two tokens meet inside a run of ASCII letters and digits, as the parts of a very long word do."""
    pair = text[start - 1 : start + 1]
    return previous_end == start and pair.isascii() and pair.isalnum()
