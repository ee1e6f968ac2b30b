"""The readable view of a text: its escapes decoded, with the way back to its own offsets."""

import html
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from piicrf.text.json_syntax import documents

Edit = tuple[int, int, str]  # start, end, and at most one character to stand there

MAX_NESTING = 3

_HEX = "[0-9a-fA-F]"


def _utf8(prefix: str) -> str:
    """The pattern for one character of several bytes, each in hexadecimal after `prefix`."""
    rest = f"(?:{prefix}[89abAB]{_HEX})"
    return f"{prefix}(?:[cdCD]{_HEX}{rest}|[eE]{_HEX}{rest}{{2}}|[fF][0-4]{rest}{{3}})"


_ESCAPE = re.compile(
    _utf8(r"\\x") + rf"|\\u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}|\\u{_HEX}{{4}}|\\x{_HEX}{{2}}"
    r"""|\\3[0-6][0-7](?:\\2[0-7]{2}){1,3}|\\(?:033|e)(?=\[)|\\["'\\/bfnrt]"""
)
_LETTER_ESCAPES = {"b": " ", "f": "\n", "n": "\n", "r": "\r", "t": "\t", "e": "\x1b", "0": "\x1b"}
_WORD = re.compile(r'(?:[^ \t\r\n"\\]++|\\[^ \t\r\n]?)++')
# Backslashes that only look like escapes: in a Windows path, in DOMAIN\user and in LaTeX.
_LITERAL = re.compile(
    r"""(?:^|[^A-Za-z0-9\\])(?:[A-Za-z]:|\.\.?|~|%[A-Za-z]+%|Users)\\(?:[bf]|[nrt][a-z])[a-z0-9._-]*+(?:[^@]|$)"""
    r"|^\\\\[A-Za-z0-9.-]+\\[a-z]|^[A-Z][A-Z0-9-]+\\[a-z][a-z0-9.]+$"
    r"|(?:^|[^\\])\\(?:[bf][a-z]|(?:text[a-z]*|times|theta|tau|tan|to|top|tilde|right[a-z]*|rho|ref|rangle|nabla|neq?|nu"
    r"|notin|newcommand|newline|noindent)(?:[^A-Za-z0-9@.]|$))"
)
_ENCODED = re.compile(
    # No encoder writes a letter or a digit with a percent sign, and SQL's '%David%' must stay as it is.
    _utf8("%") + f"|%(?:0[9aAdD]|2{_HEX}|3[a-fA-F]|[46]0|5[b-fB-F]|7[b-eB-E])"
    rf"|&(?:#[0-9]{{1,7}}|#[xX]{_HEX}{{1,6}}|[A-Za-z][A-Za-z0-9]{{1,9}});"
    r"|\x1b\[[0-9;?]{0,32}[A-Za-z]|[\x01\v\f\x1c-\x1f\x85\u2028\u2029\ud800-\udfff]"
)
# In a form's field, a plus between words is a space. In a key or an address it is itself.
_FORM_WORD = rf"(?:[A-Za-z.,-]|%[2C-Fc-f89ABab]{_HEX})++|[0-9]{{1,6}}+[A-Za-z]?(?:%2[Cc])?"
_FORM_VALUE = re.compile(rf"""=(?:%2[Bb])?(?:{_FORM_WORD})(?:\+(?:{_FORM_WORD}))++(?=[&"' \t\r\n]|\Z)""")

# Thai, Lao, Myanmar and Khmer; and kana and Hangul. A tokenizer may glue these to a value beside them.
_SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_KANA_AND_HANGUL = "\u1100-\u11ff\u3040-\u30ff\u3130-\u318f\uac00-\ud7af\uff66-\uff9f"
_LATIN = "0-9A-Za-z\u00c0-\u024f\uff10-\uff19\uff21-\uff3a\uff41-\uff5a"
_SCRIPT_CHANGES = [
    re.compile(f"(?<=[{scripts}])(?=[{_LATIN}])|(?<=[{_LATIN}])(?=[{scripts}])")
    for scripts in (_SOUTHEAST_ASIAN, _SOUTHEAST_ASIAN + _KANA_AND_HANGUL)
]


class _Layer(NamedTuple):
    """Where each edit of a round lies after it, and before. Tuples would take ten times the memory of arrays."""

    new_starts: "array[int]"
    new_ends: "array[int]"
    old_starts: "array[int]"
    old_ends: "array[int]"


@dataclass(frozen=True)
class View:
    """A text after rounds of edits."""

    text: str
    layers: tuple[_Layer, ...] = ()

    def edited(self, edits: Iterable[Edit]) -> "View":
        """`edits` are sorted and disjoint."""
        parts, places, position, shift = [], array("i"), 0, 0
        for start, end, replacement in edits:
            parts += [self.text[position:start], replacement]
            places.extend((start + shift, start + shift + len(replacement), start, end))
            position, shift = end, shift + len(replacement) - (end - start)
        if not places:
            return self
        layer = _Layer(*(places[column::4] for column in range(4)))
        return View("".join(parts) + self.text[position:], (*self.layers, layer))

    def original(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of the view lies in the original text. It never splits an escape."""
        for layer in reversed(self.layers):
            start, end = _moved(start, end, layer)
        return start, end

    def located(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of the original text lies in the view."""
        for layer in self.layers:
            start, end = _moved(start, end, _Layer(layer.old_starts, layer.old_ends, layer.new_starts, layer.new_ends))
        return start, end

    def widened(self, start: int, end: int) -> tuple[int, int]:
        """A stretch of the original text, with the whole of any escape that it splits."""
        return self.original(*self.located(start, end))


def _moved(start: int, end: int, layer: _Layer) -> tuple[int, int]:
    new_starts, new_ends, old_starts, old_ends = layer
    if (at := bisect_right(new_starts, start) - 1) >= 0:
        start = old_starts[at] if start < new_ends[at] else old_ends[at] + start - new_ends[at]
    if (at := bisect_left(new_starts, end) - 1) >= 0:
        end = old_ends[at] + max(end - new_ends[at], 0)
    return start, end


def readable(text: str) -> View:
    """Decode backslash escapes, percent-encoding and HTML entities, drop colours, and show separators as such."""
    view = View(text)
    for depth in range(MAX_NESTING):
        before = view
        if "\\" in view.text:
            view = view.edited(_backslash_edits(view.text, trust_json=depth == 0))
        if "+" in view.text:
            view = view.edited(_plus_edits(view.text))
        view = view.edited(_encoding_edits(view.text))
        if view is before:
            break
    return view


def unescaped(content: str) -> View:
    """The value of a JSON string."""
    return View(content).edited(_escapes(content, 0, len(content)))


def spaced(text: str, kana_and_hangul: bool) -> View:
    """The text with a space wherever Latin letters or digits touch a script that a tokenizer would glue them to."""
    changes = () if text.isascii() else _SCRIPT_CHANGES[kana_and_hangul].finditer(text)
    return View(text).edited((change.start(), change.start(), " ") for change in changes)


def _backslash_edits(text: str, trust_json: bool) -> Iterator[Edit]:
    position = 0
    for document in documents(text) if trust_json else ():
        yield from _guessed_escapes(text, position, document.start)
        yield from _escapes(text, document.start, document.end)
        position = document.end
    yield from _guessed_escapes(text, position, len(text))


def _guessed_escapes(text: str, start: int, end: int) -> Iterator[Edit]:
    """Outside JSON, a word's backslashes are escapes only if all of them can be."""
    for word in _WORD.finditer(text, start, end):
        if "\\" in word[0] and "\\" not in _ESCAPE.sub("", word[0]) and not _LITERAL.search(word[0]):
            yield from _escapes(text, *word.span())


def _escapes(text: str, start: int, end: int) -> Iterator[Edit]:
    for match in _ESCAPE.finditer(text, start, end):
        escape, kind = match[0], match[0][1]
        if kind == "u":
            character = _character(bytes.fromhex(escape.replace("\\u", "")), "utf-16-be")
        elif kind == "x":
            character = _character(bytes.fromhex(escape.replace("\\x", "")), "utf-8" if len(escape) > 4 else "latin-1")
        elif kind == "3":
            character = _character(bytes(int(byte, 8) for byte in escape[1:].split("\\")), "utf-8")
        else:
            character = _LETTER_ESCAPES.get(kind, kind)
        yield match.start(), match.end(), character


def _plus_edits(text: str) -> Iterator[Edit]:
    for value in _FORM_VALUE.finditer(text):
        yield from ((at, at + 1, " ") for at in range(*value.span()) if text[at] == "+")


def _encoding_edits(text: str) -> Iterator[Edit]:
    for match in _ENCODED.finditer(text):
        code = match[0]
        if code[0] == "%":
            character = _character(bytes.fromhex(code.replace("%", "")), "utf-8")
        elif code[:2] == "&#":
            number = int(code[3:-1], 16) if code[2] in "xX" else int(code[2:-1])
            character = _character(number.to_bytes(4), "utf-32-be")
        elif code[0] == "&":
            character = html.unescape(code)
        elif code[0] == "\x1b":
            character = ""
        else:
            character = "\t" if code in "\x01\x1f" else "\ufffd" if code >= "\ud800" else "\n"
        if len(character) <= 1:
            yield match.start(), match.end(), character


def _character(encoded: bytes, encoding: str) -> str:
    try:
        return encoded.decode(encoding)
    except UnicodeDecodeError:
        return "\ufffd"
