"""The rows under a header in any text: cells between separators, or cells that are aligned with spaces."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

Place = tuple[int, int]
# Takes where a line's content starts. Gives its cells, or none if it is no row, and where the row ends.
Splitter = Callable[[int], tuple[list[Place], int]]

MAX_COLUMNS = 1000
_MAX_SKIPPED_LINES = 20  # that may lie between two rows, such as the rest of a long cell
_MAX_EXTRA_CELLS = _MAX_JOINED_LINES = 8

# What a reading tool, grep, a diff or a quotation puts before each line.
_MARGINS = (
    re.compile(r" *(?:[A-Za-z0-9_./-]{1,200}:)?L?[0-9]{1,7}(?:\t|→|: ?| ?\| ?)|"),
    re.compile(r"[-+> ] ?|"),
    re.compile(""),
)
_LINE = re.compile(r"[^\r\n]*")
_RULE = re.compile(r"[ +:|│║┃]*+[-=─-╿][-= +:|─-╿]*+")
_IN_NAME = r"""[^@={}<>;:,"()\[\]\r\n]*+"""
_NAME = re.compile(rf"[#%$_ \ufeff]*+[A-Za-z\xc0-\U0010ffff]{_IN_NAME}(?:[(\[]{_IN_NAME}[)\]]{_IN_NAME})?")
_QUOTED = re.compile(r' *+"((?:[^"]++|"")*+)" *+')
_DIGIT_FIRST = re.compile(r" *+[-+]?[0-9]")
_WORD, _PHRASE = re.compile(r"[^ ]+"), re.compile(r"[^ ]+(?: [^ ]+)*")


class Slot(NamedTuple):
    """Where a value lies, and the names above it."""

    names: tuple[str, ...]
    start: int
    end: int


class Table(NamedTuple):
    slots: list[Slot]  # in order, and none empty
    shows_names: bool = False  # each value stands beside its name already, or has none
    start: int = 0  # of the header's line, or of the last statement's


@dataclass(frozen=True)
class Lines:
    """A text whose lines all have one kind of margin."""

    text: str
    margin: re.Pattern[str]

    @staticmethod
    def like(text: str, line: int) -> "Lines":
        """With the margin of the line that starts there."""
        is_marked = text.startswith(("+", ">"), line)
        return Lines(text, _MARGINS[0 if _end(_MARGINS[0], text, line) > line else 1 if is_marked else 2])

    def end(self, position: int) -> int:
        return _end(_LINE, self.text, position)

    def content(self, line: int) -> int:
        return _end(self.margin, self.text, line)

    def following(self, position: int) -> int:
        """Where the next line starts."""
        end = self.end(position)
        return min(end + 1 + self.text.startswith("\r\n", end), len(self.text))

    def below(self, position: int) -> int:
        """Where the next line's content starts."""
        return self.content(self.following(position))

    def is_rule(self, start: int) -> bool:
        return _RULE.fullmatch(self.text, start, self.end(start)) is not None

    def is_spaced(self, cells: Sequence[Place]) -> bool:
        """Whether a space follows each separator, as in a sentence or in code."""
        return all(self.text[first : first + 1] in " \r\n" for first, _ in cells[1:])

    def texts(self, cells: Sequence[Place]) -> list[str]:
        return [self.text[slice(*self.trimmed(cell))] for cell in cells]

    def trimmed(self, cell: Place) -> Place:
        """Without its padding, and without quotes or Markdown's marks on both sides."""
        value = self.text[slice(*cell)].lstrip(" \t")
        start, value = cell[1] - len(value), value.rstrip(" \t")
        mark = next(
            (m for m in ("**", "`", "'") if len(value) >= 2 * len(m) and value[: len(m)] == m == value[-len(m) :]), ""
        )
        return start + len(mark), start + len(value) - len(mark)

    def split(self, start: int, separator: str, limit: int, *, may_wrap: bool = True) -> tuple[list[Place], int]:
        """The cells of a line, or none if it has more than `limit`. A quoted cell may go on over several lines."""
        text, cells, line_end = self.text, list[Place](), self.end(start)
        while len(cells) < limit:
            quoted = _QUOTED.match(text, start, len(text) if may_wrap and separator not in "|│" else line_end)
            if quoted and text[quoted.end() : quoted.end() + 1] in (separator, "\r", "\n", ""):
                end = quoted.end()
                line_end = line_end if end <= line_end else self.end(end)
                cells.append(quoted.span(1))
            else:
                end = text.find(separator, start, line_end)
                end = line_end if end < 0 else end
                cells.append((start, end))
            if end == line_end:
                return cells, end
            start = end + 1
        return [], line_end

    def delimited(self, separator: str, width: int, is_spaced: bool) -> Splitter:
        """Clients quote nothing, so a cell may hold the separator or a line break. `is_spaced`: as in "a, b"."""

        def split(start: int) -> tuple[list[Place], int]:
            cells, end = self.split(start, separator, width + _MAX_EXTRA_CELLS)
            if is_spaced or len(cells) == width == 1:
                return cells if len(cells) == width else [], end
            if len(cells) < 2 or (separator in ",;" and self.is_spaced(cells)):
                return [], end  # a sentence
            while len(cells) > width:
                at = _likeliest_inner_separator(self.text, cells, separator)
                cells[at - 1 : at + 1] = [(cells[at - 1][0], cells[at][1])]
            joined, last = cells, end
            for _ in range(_MAX_JOINED_LINES):
                if len(joined) >= width:
                    break
                more, last = self.split(self.below(last), separator, width)
                joined = [*joined[:-1], (joined[-1][0], more[0][1]), *more[1:]] if more else joined
            return (joined, last) if len(joined) == width else (cells if 2 * len(cells) > width else [], end)

        return split

    def runs(self, start: int, *, of_words: bool) -> list[Place]:
        """The words of a line, or its phrases, which two spaces part."""
        return [run.span() for run in (_WORD if of_words else _PHRASE).finditer(self.text, start, self.end(start))]

    def aligned(self, columns: Sequence[Place], is_ruled: bool) -> Splitter:
        """`columns` count from the start of a line's content. A rule gives each one's whole width."""

        def split(start: int) -> tuple[list[Place], int]:
            phrases, end = self.runs(start, of_words=False), self.end(start)
            if phrases and phrases[0][1] - start <= columns[0][0]:  # a data frame's index
                phrases = phrases[1:]
            if len(phrases) == len(columns):
                return phrases, end
            cells, at = [(start, start)] * len(columns), 0
            for first, last in self.runs(start, of_words=True) if is_ruled else phrases:
                while at + 1 < len(columns) and columns[at][1] <= first - start:
                    at += 1
                if at + 1 < len(columns) and last - start > columns[at + 1][0]:
                    return [], end
                cells[at] = (cells[at][0] if cells[at][0] < cells[at][1] else first, last)
            return cells if 2 * sum(first < last for first, last in cells) > len(columns) else [], end

        return split

    def rows(
        self, position: int, split: Splitter, is_header: Callable[[list[str]], bool]
    ) -> tuple[list[list[Place]], int]:
        """The rows on the lines after `position`, up to the next table, and where the last one ends."""
        rows: list[list[Place]] = []
        last_end, skipped, rules, last_names = position, 0, 0, list[bool]()
        while skipped + rules <= (_MAX_SKIPPED_LINES if rows else 2) and self.following(position) < len(self.text):
            start = self.below(position)
            if self.text.startswith("\\.", start):  # the end of PostgreSQL's COPY
                break
            is_rule = self.is_rule(start)
            cells, position = ([], self.end(start)) if is_rule else split(start)
            texts = self.texts(cells)
            names = [not text or is_name(text) for text in texts]
            is_apart = bool(rows) and (skipped > 0 or rules > 1)
            if any(texts) and all(names) and (is_header(texts) or (is_apart and not all(last_names))):
                break
            if any(texts) and (skipped <= 2 or names == last_names):
                rows.append(cells)
                last_end, skipped, rules, last_names = position, 0, 0, names
            else:
                skipped, rules = skipped + (not is_rule), rules + is_rule
        return rows, last_end

    def table(self, names: Sequence[tuple[str, ...]], rows: Sequence[Sequence[Place]]) -> Table:
        slots = (Slot(name, *self.trimmed(cell)) for row in rows for name, cell in zip(names, row, strict=False))
        return Table([slot for slot in slots if slot.start < slot.end])


def is_name(text: str) -> bool:
    """Whether a cell could name a column: it is short, starts with no digit, and is no address and no code."""
    return len(text) <= 64 and _NAME.fullmatch(text) is not None


def _end(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _likeliest_inner_separator(text: str, cells: Sequence[Place], separator: str) -> int:
    """The cell after the last separator that is escaped or reads as punctuation; or else between two texts."""

    def likelihood(at: int) -> tuple[bool, bool, int]:
        left, right = text[slice(*cells[at - 1])], text[slice(*cells[at])]
        is_punctuation = left.endswith("\\") or (separator in ",;" and right.startswith(" "))
        return is_punctuation, not (_DIGIT_FIRST.match(left) or _DIGIT_FIRST.match(right)), at

    return max(range(1, len(cells)), key=likelihood)
