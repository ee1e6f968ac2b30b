"""Putting values back into a language model's answer, whole or as it streams."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cached_property
from json import dumps
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple
from urllib.parse import quote

from piicrf.masking.placeholders import BRACKETED
from piicrf.text.words import LETTERS

# In the place of a JSON number a placeholder has quotes, escaped as deep as that JSON is nested in strings.
_QUOTES = ['"', r"\"", r"\\\"", r"\\\\\\\""]
_QUOTED = re.compile(rf'\\*"({BRACKETED.pattern})\\*"')
_KEYED = re.compile(r"\[.+_[0-9a-f]{8}\]")
_TWO_LETTERS = re.compile(f"[{LETTERS}]{{2}}")
_ENDS_IN_ESCAPE = re.compile(r"(?:\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9a-fA-F]{2})\Z")
_LONGEST_ESCAPE = len(r"\u00e9")
_LINE_SEPARATORS = re.compile("[\u2028\u2029]")
_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


class _Spelling(NamedTuple):
    """A way in which a placeholder may be written."""

    written: str
    value: str
    any_case: bool = False
    whole_word: bool = False


def restore(text: str, mapping: Mapping[str, str]) -> str:
    """Put the values back, in a redacted text or in an answer to it. For many texts, make one `Restorer`."""
    return Restorer(mapping).restore(text)


class Restorer:
    r"""Puts a mapping's values back into answers. One instance may be shared between threads.

        stream = Restorer({"[FIRSTNAME_1]": "Marta"}).stream()
        stream.next("Dear [FIRST")    # "Dear "
        stream.next("NAME_1], hello")  # "Marta, hello"
        stream.flush()                 # ""

    Besides [EMAIL_1] it takes Markdown's \[EMAIL_1\] and [EMAIL\_1]. A keyed placeholder cannot be anything else, so it
    is also taken without brackets, in any letter case and percent-encoded. With `json=True` the answer is a JSON
    document, such as a tool call's arguments, and values inside its strings are escaped.
    """

    def __init__(self, mapping: Mapping[str, str]) -> None:
        self._spellings = [spelling for key in mapping for spelling in _spellings_of(key, mapping)]

    def restore(self, text: str, *, json: bool = False) -> str:
        stream = self.stream(json=json)
        return stream.next(text) + stream.flush()

    def stream(self, *, json: bool = False) -> "Stream":
        return Stream(self._json_index if json else self._text_index, json)

    @cached_property
    def _text_index(self) -> "_Index":
        return _Index(self._spellings)

    @cached_property
    def _json_index(self) -> "_Index":
        return _Index([spelling._replace(written=_escaped(spelling.written)) for spelling in self._spellings])


def _spellings_of(key: str, mapping: Mapping[str, str]) -> Iterator[_Spelling]:
    value = mapping[key]
    if quoted := _QUOTED.fullmatch(key):
        yield from (_Spelling(mark + quoted[1] + mark, value) for mark in _QUOTES)
    elif BRACKETED.fullmatch(key):
        name, keyed = key[1:-1], bool(_KEYED.fullmatch(key))
        yield _Spelling(key, value, keyed)
        if "_" in name and name not in mapping:  # a stored mapping may list a name that the text used as its own
            markdown = name.replace("_", r"\_")
            yield from (_Spelling(form, value, keyed) for form in (rf"\[{name}\]", f"[{markdown}]", rf"\[{markdown}\]"))
            if keyed:
                yield _Spelling(name, value, keyed)
                yield _Spelling(f"%5B{name}%5D", quote(value, safe="", errors="surrogatepass"), keyed)
    elif key and key != value:  # a stand-in
        yield _Spelling(key, value, whole_word=True)


def _escaped(text: str) -> str:
    return _LINE_SEPARATORS.sub(lambda match: dumps(match[0])[1:-1], dumps(text, ensure_ascii=False)[1:-1])


class _Index:
    """Spellings by their text in lower case."""

    def __init__(self, spellings: list[_Spelling]) -> None:
        self.spellings: dict[str, list[_Spelling]] = {}
        first_characters = {'"', "\\"}  # these also change the state of JSON
        for spelling in spellings:
            self.spellings.setdefault(spelling.written.translate(_LOWER), []).append(spelling)
            first = spelling.written[0]
            first_characters.update([first, first.swapcase()[0]] if spelling.any_case else first)
        self.first_character = re.compile(f"[{re.escape(''.join(sorted(first_characters)))}]")
        self._sorted = sorted(self.spellings)

    def has_longer(self, start: str) -> bool:
        index = bisect_left(self._sorted, start + "\0")
        return index < len(self._sorted) and self._sorted[index].startswith(start)


class Stream:
    """Restores one text piece by piece. However the text is cut, the results add up to the same."""

    def __init__(self, index: _Index, json: bool) -> None:
        self._index, self._json = index, json
        self._before = ""  # the end of what has been given out, as it came in
        self._held = ""
        self._in_string = False

    def next(self, piece: str) -> str:
        """All that can be shown now. Only what may begin a placeholder is held back."""
        return self._restore(piece, last=False)

    def flush(self) -> str:
        """End the text, and return what was held back."""
        return self._restore("", last=True)

    def _restore(self, piece: str, last: bool) -> str:
        text, parts = self._before + self._held + piece, []
        copied = at = len(self._before)
        while candidate := self._index.first_character.search(text, at):
            at = candidate.start()
            match, undecided = self._match(text, at)
            in_escape = self._in_string and text[at] == "\\"
            if not last and (undecided or in_escape and at + 1 == len(text)):
                break
            if match:
                parts += [text[copied:at], _escaped(match.value) if self._in_string else match.value]
                copied = at = at + len(match.written)
            else:
                self._in_string ^= self._json and text[at] == '"'
                at += 2 if in_escape else 1
        else:
            at = len(text)
        self._before, self._held = text[max(at - _LONGEST_ESCAPE, 0) : at], text[at:]
        return "".join(parts) + text[copied:at]

    def _match(self, text: str, start: int) -> tuple[_Spelling | None, bool]:
        """The longest spelling at `start`, and whether more text could change that."""
        match = None
        for end in range(start + 1, len(text) + 1):
            written = text[start:end]
            lower, undecided = written.translate(_LOWER), False
            for spelling in self._index.spellings.get(lower, ()):
                fits = spelling.any_case or spelling.written == written
                if fits and not (spelling.whole_word and _is_inside_word(text, start, end)):
                    match, undecided = spelling, spelling.whole_word and end == len(text)
            if not self._index.has_longer(lower):
                return match, undecided
        return match, True


def _is_inside_word(text: str, start: int, end: int) -> bool:
    after_letter = start > 0 and _TWO_LETTERS.match(text, start - 1)
    after_escape = _ENDS_IN_ESCAPE.search(text, max(start - _LONGEST_ESCAPE, 0), start)
    return bool(after_letter and not after_escape or _TWO_LETTERS.match(text, end - 1))
