"""Writes a table of records as JSON, XML, SQL and the other formats that people paste."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote_plus
from xml.sax.saxutils import escape as escape_xml

from piicrf.synth.dice import Dice
from piicrf.synth.records import Table, camel, constant, heading, kebab, pascal, snake
from piicrf.synth.segments import Segments, concat, join, plain

Style = Callable[[str], str]

_LITERAL = re.compile(r"(?:0|[1-9]\d{0,8})(?:\.\d+)?|true|false|null")
_NEEDS_QUOTES = re.compile(r"""[\s"'#,=]""")


def _escaped(value: Segments, escape: Style) -> Segments:
    return [segment._replace(text=escape(segment.text)) for segment in value]


def double_quoted(value: Segments) -> Segments:
    return concat('"', _escaped(value, lambda text: json.dumps(text, ensure_ascii=False)[1:-1]), '"')


def _json_value(value: Segments) -> Segments:
    return value if _LITERAL.fullmatch(plain(value)) else double_quoted(value)


def _sql_value(value: Segments) -> Segments:
    if _LITERAL.fullmatch(plain(value)):
        return value
    return concat("'", _escaped(value, lambda text: text.replace("'", "''")), "'")


def _quoted_if_needed(value: Segments) -> Segments:
    return double_quoted(value) if _NEEDS_QUOTES.search(plain(value)) else value


def _pairs(
    table: Table, style: Style, between: str, write: Callable[[Segments], Segments], row: int = 0
) -> list[Segments]:
    return [concat(style(key), between, write(value)) for key, value in zip(table.keys, table.rows[row], strict=True)]


def as_json(dice: Dice, table: Table) -> Segments:
    style = dice.weighted({snake: 5, camel: 4, pascal: 1, heading: 1})
    colon, comma, pad = dice.one_of((":", ",", ""), (": ", ", ", ""), (": ", ",\n  ", "\n"))
    objects = []
    for row in range(len(table.rows)):
        members = _pairs(table, lambda key: f'"{style(key)}"', colon, _json_value, row)
        if len(members) > 2 and dice.chance(0.2):
            inner = dice.one_of("details", "meta", "data", "attributes", "info")
            members[-2:] = [concat(f'"{inner}"{colon}{{', join(comma, members[-2:]), "}")]
        objects.append(concat("{", pad and "\n  ", join(comma, members), pad, "}"))
    many = len(objects) > 1
    body = concat("[", join(comma, objects), "]") if many else objects[0]
    return concat(f'{{"{table.name}{"s" * many}"{colon}', body, "}") if dice.chance(0.25) else body


def as_xml(dice: Dice, table: Table) -> Segments:
    style = dice.weighted({snake: 3, camel: 3, pascal: 4, kebab: 1})
    root, row = style(table.name), table.rows[0]
    values = [_escaped(value, lambda text: escape_xml(text, {'"': "&quot;"})) for value in row]
    fields = list(zip(map(style, table.keys), values, strict=True))
    if dice.chance(0.3):
        return concat(f"<{root} ", join(" ", (concat(f'{key}="', value, '"') for key, value in fields)), "/>")
    if dice.chance(0.15):
        tag, attribute = dice.one_of(("field", "name"), ("property", "name"), ("entry", "key"), ("td", "class"))
        return join("\n", (concat(f'<{tag} {attribute}="{key}">', value, f"</{tag}>") for key, value in fields))
    if dice.chance(0.15):
        fields = [(style(key), concat("<![CDATA[", value, "]]>")) for key, value in zip(table.keys, row, strict=True)]
    gap = dice.one_of("", "\n  ")
    elements = join(gap, (concat(f"<{key}>", value, f"</{key}>") for key, value in fields))
    prolog = '<?xml version="1.0" encoding="UTF-8"?>\n' if dice.chance(0.06) else ""
    return concat(prolog, f"<{root}>{gap}", elements, f"{gap[:1]}</{root}>") if dice.chance(0.7) else elements


def as_sql(dice: Dice, table: Table) -> Segments:
    style = dice.weighted({snake: 8, pascal: 1, camel: 1})
    keyword = dice.weighted({str.upper: 5, str.lower: 1})
    name = style(f"{table.name}s")
    if len(table.rows) > 1 or dice.chance(0.45):
        columns = f" ({', '.join(map(style, table.keys))})" if dice.chance(0.92) else ""
        rows = join(", ", (concat("(", join(", ", map(_sql_value, row)), ")") for row in table.rows))
        return concat(f"{keyword('insert into')} {name}{columns} {keyword('values')} ", rows, ";")
    terms = _pairs(table, style, dice.one_of(" = ", " = ", "="), _sql_value)
    if len(terms) > 1 and dice.chance(0.5):
        return concat(keyword("update "), name, keyword(" set "), join(", ", terms[1:]), keyword(" where "), terms[0])
    verb = dice.one_of("select * from ", "select id from ", "select count(*) from ", "delete from ")
    conditions = join(keyword(dice.one_of(" and ", " and ", " or ")), terms)
    return concat(keyword(verb), name, keyword(" where "), conditions, dice.one_of(";", "", keyword(" limit 1;")))


def as_csv(dice: Dice, table: Table) -> Segments:
    style, separator = dice.one_of(snake, heading, pascal), dice.one_of(",", ",", ",", ";", "\t", "|")
    quote_all = dice.chance(0.12)

    def cell(value: Segments) -> Segments:
        if quote_all or any(mark in plain(value) for mark in (separator, '"', "\n")):
            return concat('"', _escaped(value, lambda text: text.replace('"', '""')), '"')
        return value

    header = [concat(separator.join(map(style, table.keys)))] if dice.chance(0.9) else []
    return join("\n", header + [join(separator, map(cell, row)) for row in table.rows])


def as_markdown_table(dice: Dice, table: Table) -> Segments:
    header = [concat(heading(key)) for key in table.keys]
    rows = [header, *table.rows]
    if len(table.rows) == 1 and dice.chance(0.6):
        rows = [[concat("Field"), concat("Value")], *map(list, zip(header, table.rows[0], strict=True))]
    lines = [concat("| ", join(" | ", row), " |") for row in rows]
    return join("\n", [lines[0], "|" + dice.one_of("-|", "---|") * len(rows[0]), *lines[1:]])


def as_columns(dice: Dice, table: Table) -> Segments:
    """Aligned with spaces, as a database client or a data frame prints it."""
    style, gap = dice.one_of(snake, constant, heading), dice.one_of("  ", "  ", " | ")
    rows = [[concat(style(key)) for key in table.keys], *table.rows]
    widths = [max(len(plain(cell)) for cell in column) for column in zip(*rows, strict=True)]

    def padded(cell: Segments, width: int) -> Segments:
        return concat(cell, " " * (width - len(plain(cell))))

    lines = [join(gap, map(padded, row, [*widths[:-1], 0])) for row in rows]
    rule = ["-+-".join("-" * min(width, 12) for width in widths)] if "|" in gap else []
    return join("\n", [lines[0], *rule, *lines[1:]])


def as_form(dice: Dice, table: Table) -> Segments:
    label = dice.one_of(
        "{}: ", "{}: ", "{}: ", "**{}:** ", "**{}**: ", "- **{}:** ", "- {}: ", "{} - ", "{}\n", "{} : "
    )
    style = dice.weighted({heading: 6, str.capitalize: 2, str.upper: 1, str.lower: 1})
    separator = dice.one_of("\n", "\n", "\n", ", ", " | ", "; ") if label == "{}: " else "\n"
    title = dice.one_of("## {} Details\n", "**{} Information**\n", "{} Summary\n") if dice.chance(0.15) else ""
    fields = _pairs(table, lambda key: label.format(style(key)), "", list)
    return concat(title.format(table.name.title()), join(separator, fields))


def as_yaml(dice: Dice, table: Table) -> Segments:
    quote_all = dice.chance(0.3)

    def scalar(value: Segments) -> Segments:
        if dice.chance(0.08):
            return concat(dice.one_of("|", "|-", ">", ">-"), "\n    ", value)
        return _json_value(value) if quote_all or re.search(r"^\W|: | #|\n", plain(value)) else value

    lines = _pairs(table, dice.one_of(snake, snake, camel, kebab), ": ", scalar)
    opening = dice.one_of("", f"{table.name}:\n  ", "- ")
    return concat(opening, join("\n  " if opening else "\n", lines))


def as_ini(dice: Dice, table: Table) -> Segments:
    lines = _pairs(table, snake, " = ", _json_value if dice.chance(0.6) else list)
    return join("\n", [f"[{table.name}]", *lines])


def as_env(dice: Dice, table: Table) -> Segments:
    prefix = dice.one_of("", "", "export ", "APP_", f"{table.name.upper()}_")
    write = double_quoted if dice.chance(0.25) else _quoted_if_needed
    return join("\n", _pairs(table, lambda key: prefix + constant(key), "=", write))


def as_query(dice: Dice, table: Table) -> Segments:
    """Without a host: a whole address would be one URL."""
    safe = dice.one_of("@/,:", "@/,:", "")
    pairs = _pairs(table, dice.one_of(snake, camel), "=", lambda value: _escaped(value, lambda t: quote_plus(t, safe)))
    return concat(dice.one_of("", "?", f"GET /api/{table.name}s?", f"POST /{table.name}?"), join("&", pairs))


def as_log(dice: Dice, table: Table) -> Segments:
    event = f"{table.name} {dice.one_of('created', 'updated', 'not found', 'rejected', 'synced')}"
    opening = dice.one_of(f'level=info msg="{event}" ', f"[WARN] {event}: ", f"INFO {event} ", f"ERROR {event} - ", "")
    return concat(opening, join(dice.one_of(" ", " ", ", "), _pairs(table, snake, "=", _quoted_if_needed)))


def as_code(dice: Dice, table: Table) -> Segments:
    name, kind = table.name, pascal(table.name)
    single = dice.chance(0.45)

    def literal(value: Segments) -> Segments:
        return _sql_value(value) if single and not re.search(r"['\\\n]", plain(value)) else _json_value(value)

    # Opening, key, between key and value, between fields, closing.
    layouts: tuple[tuple[str, Style, str, str, str], ...] = (
        (f"{name} = {{", lambda key: f"'{snake(key)}'", ": ", ", ", "}"),
        (f"{name} = {kind}(", snake, "=", ", ", ")"),
        (f"const {name} = {{ ", camel, ": ", ", ", " };"),
        (f"{name} := {kind}{{", pascal, ": ", ", ", "}"),
        (f"new {kind} {{ ", pascal, " = ", ", ", " };"),
        (f"${name} = [", lambda key: f"'{snake(key)}'", " => ", ", ", "];"),
        ("", lambda key: f"{name}.set{pascal(key)}", "(", ");\n", ");"),
        ("", lambda key: f"assert {name}.{snake(key)}", " == ", "\n", ""),
        ("", snake, " = ", "\n", ""),
        (f"{name}ctl add ", lambda key: f"--{kebab(key)}", " ", " ", ""),
    )
    opening, style, between, separator, closing = dice.pick(layouts)
    return concat(opening, join(separator, _pairs(table, style, between, literal)), closing)


class Format(NamedTuple):
    write: Callable[[Dice, Table], Segments]
    row_counts: tuple[int, ...] = (1,)


FORMATS = {
    "json": Format(as_json, (1,) * 9 + (2,)),
    "xml": Format(as_xml),
    "sql": Format(as_sql, (1,) * 7 + (2,)),
    "csv": Format(as_csv, (1, 2, 2, 3)),
    "markdown": Format(as_markdown_table, (1, 1, 2)),
    "columns": Format(as_columns, (1, 2, 3)),
    "form": Format(as_form),
    "yaml": Format(as_yaml),
    "ini": Format(as_ini),
    "env": Format(as_env),
    "query": Format(as_query),
    "log": Format(as_log),
    "code": Format(as_code),
}
