"""Putting values back into a language model's answer, whole or as it streams."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from json import dumps
from string import ascii_letters, digits

from piicrf.masking.redaction import BRACKETED, NAME, QUOTED

_NAME_CHARACTERS = frozenset(ascii_letters + digits + "_")
_LINE_SEPARATORS = re.compile("[\u2028\u2029]")


def _escaped(text: str) -> str:
    return _LINE_SEPARATORS.sub(lambda match: dumps(match[0])[1:-1], dumps(text, ensure_ascii=False)[1:-1])


class Restorer:
    r"""Puts a mapping's values back into answers. One instance may be shared between threads.

        stream = Restorer({"[FIRSTNAME_1]": "Marta"}).stream()
        stream.next("Dear [FIRST")    # "Dear "
        stream.next("NAME_1], hello")  # "Marta, hello"
        stream.flush()                 # ""

    Besides [EMAIL_1] it takes \[EMAIL_1\], [EMAIL\_1] and the bare word EMAIL_1, unless the conversation uses that
    word itself or the answer assigns to it. With `json=True` the answer is a JSON document, such as a tool call's
    arguments, and values inside its strings are escaped.
    """

    def __init__(self, mapping: Mapping[str, str]) -> None:
        self._spellings: dict[str, str] = {}
        for placeholder, value in mapping.items():
            if QUOTED.fullmatch(placeholder):
                self._spellings[placeholder] = value
            elif BRACKETED.fullmatch(placeholder):
                self._spellings[placeholder] = value
                if (name := placeholder[1:-1]) not in mapping and NAME.fullmatch(name):
                    markdown = name.replace("_", "\\_")
                    self._spellings |= dict.fromkeys(
                        [name, f"\\[{name}\\]", f"[{markdown}]", f"\\[{markdown}\\]"], value
                    )

    def restore(self, text: str, *, json: bool = False) -> str:
        stream = self.stream(json=json)
        return stream.next(text) + stream.flush()

    def stream(self, *, json: bool = False) -> "Stream":
        return Stream({_escaped(key) if json else key: value for key, value in self._spellings.items()}, json)


class Stream:
    """Restores one text piece by piece. However the text is cut, the results add up to the same."""

    def __init__(self, values: dict[str, str], json: bool) -> None:
        self._values, self._json = values, json
        self._spellings = sorted(values)
        self._first_characters = {spelling[0] for spelling in values}
        self._held = ""
        self._variables: set[str] = set()  # bare names that the answer has assigned to
        self._after_word = self._in_string = False
        self._escape = 0  # characters left of a JSON escape; -1 after its backslash

    def next(self, piece: str) -> str:
        """All that can be shown now. Only what may begin a placeholder is held back."""
        return self._restore(self._held + piece, last=False)

    def flush(self) -> str:
        """End the text, and return what was held back."""
        return self._restore(self._held, last=True)

    def _restore(self, text: str, last: bool) -> str:
        parts, copied, at = [], 0, 0
        while at < len(text):
            match = self._match(text, at, last) if text[at] in self._first_characters and not self._escape else ""
            if match is None:
                break
            if match:
                parts += [text[copied:at], _escaped(self._values[match]) if self._in_string else self._values[match]]
                copied = at = at + len(match)
                self._after_word = match[-1] not in ']"'
            else:
                self._pass(text[at])
                at += 1
        self._held = text[at:]
        return "".join(parts) + text[copied:at]

    def _match(self, text: str, start: int, last: bool) -> str | None:
        """The placeholder at `start`, "" if there is none, or None if only more text can tell."""
        if self._after_word and text[start] in _NAME_CHARACTERS:
            return ""
        for end in range(start + 1, len(text) + 1):
            written, after = text[start:end], text[end : end + 2]
            index = bisect_left(self._spellings, written)
            if index == len(self._spellings) or not self._spellings[index].startswith(written):
                return ""
            if written not in self._values:
                continue
            if written[-1] in ']"':
                return written
            if not last and after in ("", " "):
                return None
            if after.startswith(("=", " =")):
                self._variables.add(written)
                return ""
            if after[:1] not in _NAME_CHARACTERS and written not in self._variables:
                return written
        return "" if last else None

    def _pass(self, character: str) -> None:
        self._after_word = character in _NAME_CHARACTERS and not self._escape
        if self._escape:
            self._escape = 4 if self._escape < 0 and character == "u" else max(self._escape - 1, 0)
        elif self._in_string and character == "\\":
            self._escape = -1
        elif self._json and character == '"':
            self._in_string = not self._in_string
