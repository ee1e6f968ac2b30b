"""Finding the tables in any text: delimited rows, Markdown, and what database clients and data frames print."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from piicrf.text.rows import MAX_COLUMNS, Lines, Place, Slot, Splitter, Table, is_name
from piicrf.text.sql import creations, sql_tables

Known = Callable[[str], bool]  # whether a cell is surely the name of a column
Found = tuple[Table, int]  # with where it ends

_SEPARATORS = "│|\t;,"
_MAX_HEADER_LENGTH, _MAX_HEADING_LENGTH = 16_384, 32_768
_MOST_ROWS_NEEDED = 5  # under a header with no name that we know
_MAX_FIELDS_BY_CHANCE = 8  # after more lines than this that are no records, none is tried again
# What may stand before a header on its line: "The rows: id,name", or the opening of a string.
_LEAD = re.compile(r""".*(?:: |[=(] ?[bfr]?["'`])""")
_CODE = re.compile(r"[={}<>@]")
# Only saves time: every line that starts a table matches.
_CANDIDATE = re.compile(
    r"(?<![^\r\n])(?=[^\r\n]*?(?:[│|\t;,]|[^ \r\n]  | RECORD |\. row )"
    r"|[^\r\n]*+\r?\n?[^\r\n]*?(?:[-=─-╿] *+(?![^\r\n])| =))"
)
_BANNER = re.compile(r"-\[ RECORD [0-9]+ \]|\*+ [0-9]+\. row \*")
_FIELD = re.compile(r" *+([A-Za-z_][A-Za-z0-9_]*+) *+[|│:=](?: ([^\r\n]*)|(?![^\r\n]))")


def tables_in(text: str, known: Known) -> Iterator[Table]:
    """In order. The values of one table all come before those of the next."""
    position = 0
    for table in sql_tables(text):
        yield from _headed_tables(text, position, table.slots[0].start, known)
        yield table
        position = table.slots[-1].end
    yield from _headed_tables(text, position, len(text), known)


def heading_lines(text: str, known: Known) -> str:
    """The text's CREATE TABLE statements, and the header and first rows of a table that runs to its end."""
    heading = ""
    for table in deque(tables_in(text, known), maxlen=1):
        lines, last = Lines.like(text, table.start), table.slots[-1]
        row_ends = (slot.end for slot in table.slots if slot.names == last.names and slot.start > table.start)
        end = lines.following(max(islice(row_ends, _MOST_ROWS_NEEDED + 1), default=table.start))
        if text.count("\n", last.end) <= _MOST_ROWS_NEEDED and end - table.start <= _MAX_HEADING_LENGTH:
            heading = text[table.start : end]
    return "".join(f"{statement};\n" for statement in creations(text))[-_MAX_HEADING_LENGTH:] + heading


def moved(table: Table, offset: int) -> Table:
    slots = [Slot(names, start + offset, end + offset) for names, start, end in table.slots]
    return Table(slots, table.shows_names, table.start + offset)


def _headed_tables(whole: str, first: int, last: int, known: Known) -> Iterator[Table]:
    text, line = whole[first:last], 0
    while line < len(text) and (candidate := _CANDIDATE.search(text, line)):
        lines = Lines.like(text, line := candidate.start())
        header, start = _Header(lines, known), lines.content(line)
        table, end = header.table(start) or header.without_names(start) or (Table([]), line)
        if table.slots:
            yield moved(table._replace(start=line), first)
        line = lines.following(end)


class _Header:
    """Tries a line as the first of a table."""

    def __init__(self, lines: Lines, known: Known) -> None:
        self._lines, self._text, self._known = lines, lines.text, known

    def table(self, start: int) -> Found | None:
        end = self._lines.end(start)
        if not 0 < end - start <= _MAX_HEADER_LENGTH or end == len(self._text):
            return None
        line, below = self._text[start:end], self._lines.below(end)
        if found := self._records(start, below):
            return found
        is_ruled, lead = self._lines.is_rule(below), _LEAD.match(line)
        for first in (lead.end(), 0) if lead else (0,):
            for separator in _SEPARATORS if is_ruled or not _CODE.search(line, first) else ():
                if separator in line[first:] and (found := self._delimited(start + first, separator, is_ruled)):
                    return found
        # psql pads the name of a single column, which a heading with a line under it is not.
        if is_ruled and line[0] == " " and self._text.startswith("---", below) and "  " not in line.strip(" "):
            return self._single(start, below)
        return (
            self._aligned(start, below, is_ruled)
            if is_ruled or ("  " in line.strip(" ") and not _CODE.search(line))
            else None
        )

    def without_names(self, start: int) -> Found | None:
        """Rows with no header, as sqlite3 prints them by default. Their columns go by number."""
        line = self._text[start : self._lines.end(start)]
        separator = next((one for one in _SEPARATORS if one in line), "")
        if not separator or len(line) > _MAX_HEADER_LENGTH or _CODE.search(line.replace("@", "")):
            return None
        cells, end = self._lines.split(start, separator, MAX_COLUMNS, may_wrap=False)
        if (
            len(cells) < 2
            or not all(self._lines.texts(cells[1:2]))
            or (separator in ",;" and self._lines.is_spaced(cells))
        ):
            return None
        split = self._lines.delimited(separator, len(cells), False)
        rows, end = self._lines.rows(end, split, lambda texts: any(map(self._known, texts)))
        table = self._lines.table([(str(number),) for number in range(len(cells))], [cells, *rows])
        return (table._replace(shows_names=True), end) if len(rows) >= _MOST_ROWS_NEEDED else None

    def _delimited(self, start: int, separator: str, is_ruled: bool) -> Found | None:
        cells, end = self._lines.split(start, separator, MAX_COLUMNS, may_wrap=False)
        is_spaced = separator in ",;" and self._lines.is_spaced(cells)
        if len(cells) < 2 or (is_spaced and end - cells[-1][0] <= 1):
            return None
        names = self._lines.texts(cells)
        if separator == "│" and not is_ruled and self._lines.is_rule(self._lines.below(self._lines.below(end))):
            is_ruled, end = True, self._lines.end(self._lines.below(end))  # DuckDB prints the columns' types there
        split = self._lines.delimited(separator, len(cells), is_spaced)
        return self._under(names, end, split, is_ruled and separator in "|│", is_spaced)

    def _single(self, start: int, rule: int) -> Found:
        name, rows, end = self._lines.texts([(start, self._lines.end(start))])[0], [], self._lines.end(rule)
        while self._text.startswith(" ", first := self._lines.below(end)):
            end = self._lines.end(first)
            rows.append([(first, end)])
        return self._lines.table([(name,)], rows), end

    def _aligned(self, start: int, below: int, is_ruled: bool) -> Found | None:
        lines = self._lines
        if is_ruled:
            columns = [(first - below, last - below) for first, last in lines.runs(below, of_words=True)]
            line = self._text[start : lines.end(start)]
            names = [line[first:last].strip(" ") for first, last in columns]
        else:
            cells, words = lines.runs(start, of_words=False), lines.runs(start, of_words=True)
            # A data frame may print only one space between two names, and has an index before each row.
            if len(words) + self._text.startswith(" ", start) == len(lines.runs(below, of_words=False)):
                cells = words
            columns, names = [(first - start, last - start) for first, last in cells], lines.texts(cells)
        if len(columns) < 2:
            return None
        return self._under(names, lines.end(start), lines.aligned(columns, is_ruled), is_ruled, True)

    def _under(self, names: list[str], end: int, split: Splitter, is_ruled: bool, is_spaced: bool) -> Found | None:
        """The less a line looks like a header, the more rows it takes. Spaces are weak evidence: prose has them too."""
        filled = [name for name in names if name]
        others = sum(not is_name(name) for name in filled)
        if is_ruled:
            needed = 1
        elif len(filled) < 2 or 3 * others > len(filled) or (others and is_spaced):
            return None
        elif self._is_header(filled):
            needed = 1 + is_spaced
        elif is_spaced or others or not any(names[:2]):  # the last is code that is indented with tabs
            return None
        else:
            needed = 1 if any(map(self._known, filled)) else _MOST_ROWS_NEEDED
        rows, end = self._lines.rows(end, split, self._is_header)
        if len(rows) < needed or not filled:
            return None
        if self._lists_fields(rows, names.index(filled[0])):
            return Table([]), end
        return self._lines.table([(name,) for name in names], rows), end

    def _is_header(self, cells: Sequence[str]) -> bool:
        known = sum(map(self._known, cells))
        return known >= 2 and 3 * known >= sum(map(bool, cells))

    def _lists_fields(self, rows: Sequence[Sequence[Place]], column: int) -> bool:
        """Whether the first column holds names of fields, as in a form, in code, or in a table that describes one."""
        firsts = [text for row in rows[:20] for text in self._lines.texts(row[column : column + 1])]
        return 2 * sum(map(self._known, set(firsts))) >= len(firsts)

    def _records(self, start: int, below: int) -> Found | None:
        """A line for each value: under a banner of psql or mysql, or with the names flush right, as sqlite3 has it."""
        lines, text = self._lines, self._text
        has_banner = _BANNER.match(text, start) is not None
        first = _FIELD.match(text, below if has_banner else start)
        if not first or not (has_banner or _are_flush_right(first, _FIELD.match(text, below))):
            return None
        slots, names, position, end, skipped = [], [], first.start(), start, 0
        while position < len(text) and skipped <= 2:
            field = _FIELD.match(text, position)
            if field and (has_banner or field.end(1) - position == first.end(1) - first.start()):
                names.append(field[1])
                slots += [Slot((field[1],), *lines.trimmed(field.span(2)))] if field[2] else []
                end, skipped = field.end(), 0
            else:
                skipped += 1
            position = lines.below(position)
        if has_banner or names.count(names[0]) > 1:
            return Table([slot for slot in slots if slot.start < slot.end], shows_names=True), end
        return (Table([]), end) if len(names) > _MAX_FIELDS_BY_CHANCE else None


def _are_flush_right(one: re.Match[str], other: re.Match[str] | None) -> bool:
    if not other or len(one[1]) == len(other[1]) or not one.string.startswith(" =", one.end(1)):
        return False
    return one.end(1) - one.start() == other.end(1) - other.start()
