"""How many personal cells of a pasted table are masked, and how many of the others are left untouched.

python bench/quality/table_cells.py --bundle build/bundle

The values are Faker's. The variants are: names of columns that columns.toml lists; names that it does not; "strays",
with personal values in a few cells of the other columns; and "misnamed", where they fill those columns.
"""

import argparse
import csv
import io
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from datetime import date
from itertools import islice
from typing import NamedTuple
from unittest.mock import patch

from faker import Faker

from piicrf import Detector
from piicrf.policy.tables import Tables
from piicrf.synth import generate
from piicrf.text.view import readable

Rows = list[list[str]]  # the header first
OPEN, CLOSE = "\ue000", "\ue001"  # around each value, until its place in the text has been noted
PRODUCTS = (
    "Desk lamp",
    "USB-C hub",
    "Trail shoes",
    "Espresso maker",
    "Oak shelf",
    "Nova 12",
    "Yoga mat",
    "Luna kettle",
)
NOTES = ("left at the door", "gift wrap, no receipt", "asked for a refund", "second attempt", "box was damaged")
LOCALES = ("en_US", "en_GB", "de_DE", "fr_FR", "es_ES", "pl_PL", "en_IN")


class Column(NamedTuple):
    listed: str  # a name that columns.toml knows
    unlisted: str  # and one that it does not
    value: Callable[[Faker], object]
    is_personal: bool = False


def one_of(*values: str) -> Callable[[Faker], str]:
    return lambda fake: fake.random_element(values)


def day_in(first: int, last: int) -> Callable[[Faker], date]:
    return lambda fake: fake.date_between_dates(date(first, 1, 1), date(last, 12, 31))


COLUMNS = (
    Column("id", "rec", lambda fake: fake.random_int(1, 99_999)),
    Column("order_id", "booking", lambda fake: fake.bothify("SO-#######")),
    Column("tracking_no", "waybill", lambda fake: fake.numerify("%###########")),
    Column("sku", "article", lambda fake: fake.bothify("??-####").upper()),
    Column("product", "goods", one_of(*PRODUCTS)),
    Column("status", "phase", one_of("open", "shipped", "on hold", "refunded", "PENDING")),
    Column("amount", "gross", lambda fake: f"{fake.random_int(100, 250_000) / 100:.2f}"),
    Column("order_date", "placed", day_in(2021, 2025)),
    Column("notes", "remark", one_of(*NOTES)),
    Column("last_name", "family", lambda fake: fake.last_name(), True),
    Column("birth_date", "nato_il", day_in(1945, 2004), True),
    Column("first_name", "given", lambda fake: fake.first_name(), True),
    Column("name", "attendee", lambda fake: f"{fake.first_name()} {fake.last_name()}", True),
    Column("phone", "ring_on", lambda fake: fake.phone_number(), True),
    Column("address", "lives_at", lambda fake: fake.street_address().replace("\n", ", "), True),
    Column("bank_account", "", lambda fake: fake.numerify("%#########"), True),
    Column("latitude", "", lambda fake: fake.latitude(), True),
)
# What is put into some cells of the other columns, to see whether their headings hide it.
STRAYS: tuple[Callable[[Faker], str], ...] = (
    lambda fake: f"{fake.first_name()} {fake.last_name()}",
    lambda fake: fake.phone_number(),
    lambda fake: fake.free_email(),
    lambda fake: fake.numerify("%##-%#-%###"),
    lambda fake: f"ask {fake.first_name()} first",
)
STRAY_SHARES = {"strays": 0.06, "misnamed": 1}
VARIANTS = ("listed", "unlisted", *STRAY_SHARES)


def shown(cell: str) -> int:
    return len(cell) - 2 * cell.count(OPEN)


def delimited(separator: str) -> Callable[[Rows], str]:
    def write(rows: Rows) -> str:
        csv.writer(stream := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(rows)
        return stream.getvalue()

    return write


def padded(left: str, between: str, right: str, rule: str, boxed: bool = False) -> Callable[[Rows], str]:
    """`rule` is what stands for `between` in the line under the header."""

    def write(rows: Rows) -> str:
        widths = [max(map(shown, column)) for column in zip(*rows, strict=True)]
        cells = [[cell + " " * (width - shown(cell)) for cell, width in zip(row, widths, strict=True)] for row in rows]
        header, *lines = (left + between.join(row) + right for row in cells)
        line = rule[3 - len(left) :] + rule.join("-" * width for width in widths) + rule[: len(right)]
        return "\n".join([*[line] * boxed, header, *[line] * bool(rule), *lines, *[line] * boxed, ""])

    return write


def tuples(rows: Rows) -> list[str]:
    def literal(cell: str) -> str:
        return cell if re.fullmatch(r".-?[1-9]\d{0,5}(\.\d+)?.", cell) else "'" + cell.replace("'", "''") + "'"

    return [f"({', '.join(map(literal, row))})" for row in rows[1:]]


def expanded(rows: Rows) -> str:
    return "".join(
        f"-[ RECORD {number} ]-----\n"
        + "".join(f"{name:14} | {cell}\n" for name, cell in zip(rows[0], row, strict=True))
        for number, row in enumerate(rows[1:], 1)
    )


FORMS: dict[str, Callable[[Rows], str]] = {
    "CSV": delimited(","),
    "TSV": delimited("\t"),
    "sqlite3": delimited("|"),
    "no header": lambda rows: delimited("|")(rows[1:]),
    "Markdown": padded("| ", " | ", " |", "-|-"),
    "psql": padded(" ", " | ", "", "-+-"),
    "psql -x": expanded,
    "mysql": padded("| ", " | ", " |", "-+-", boxed=True),
    "aligned": padded("", "  ", "", ""),
    "COPY": lambda rows: f"COPY t ({', '.join(rows[0])}) FROM stdin;\n" + delimited("\t")(rows[1:]) + "\\.\n",
    "INSERT": lambda rows: f"INSERT INTO t ({', '.join(rows[0])}) VALUES\n" + ",\n".join(tuples(rows)) + ";\n",
    "numbered": lambda rows: "".join(f"{n:6}\t{line}\n" for n, line in enumerate(FORMS["CSV"](rows).splitlines(), 1)),
    "in JSON": lambda rows: json.dumps({"stdout": FORMS["psql"](rows), "code": 0}, ensure_ascii=False),
    "JSON rows": lambda rows: json.dumps(
        [dict(zip(rows[0], row, strict=True)) for row in rows[1:]], ensure_ascii=False
    ),
}


def table(seed: int, count: int, variant: str) -> tuple[Rows, list[tuple[str, str]]]:
    """Five other columns and four personal ones, and for each cell its column and "personal", "other" or "stray"."""
    fake = Faker(LOCALES[seed % len(LOCALES)])
    fake.seed_instance(seed)
    usable = [column for column in COLUMNS if variant != "unlisted" or column.unlisted]
    others, personal = ([column for column in usable if column.is_personal == kind] for kind in (False, True))
    columns = [*fake.random.sample(others, 5), *personal[:2], *fake.random.sample(personal[2:], 2)]
    fake.random.shuffle(columns)
    rows, kinds = [[column.unlisted if variant == "unlisted" else column.listed for column in columns]], []
    for _ in range(count):
        rows.append([])
        for number, column in enumerate(columns):
            is_stray = not column.is_personal and fake.random.random() < STRAY_SHARES.get(variant, 0)
            stray = fake.random.choice(STRAYS) if variant == "strays" else STRAYS[(seed + number) % len(STRAYS)]
            value = (stray if is_stray else column.value)(fake)
            rows[-1].append(f"{OPEN}{value}{CLOSE}")
            kinds.append((column.listed, "stray" if is_stray else "personal" if column.is_personal else "other"))
    return rows, kinds


def outcomes(detect: Callable[[str], list], marked: str) -> Iterator[tuple[bool, bool]]:
    """For each cell, whether all that is personal in it is masked, and whether none of it is."""
    text = marked.replace(OPEN, "").replace(CLOSE, "")
    masked = {at for entity in detect(text) for at in range(entity.start, entity.end)}
    for number, cell in enumerate(re.finditer(f"{OPEN}(?:ask )?(.*?)(?: first)?{CLOSE}", marked)):
        start = cell.start(1) - 2 * number - 1
        hits = [start + at in masked for at, character in enumerate(cell[1]) if character.isalnum()]
        yield all(hits), not any(hits)


def measure(detect: Callable[[str], list], marked: str, kinds: list[tuple[str, str]]) -> Counter[tuple[str, str, bool]]:
    pairs = zip(kinds, outcomes(detect, marked), strict=True)
    return Counter(
        (name, kind, is_clean if kind == "other" else is_masked) for (name, kind), (is_masked, is_clean) in pairs
    )


def share(counts: Counter[tuple[str, str, bool]], kind: str) -> str:
    right, wrong = (sum(n for key, n in counts.items() if key[1:] == (kind, outcome)) for outcome in (True, False))
    return f"{right / max(right + wrong, 1):8.1%}"


def report(detect: Callable[[str], list], variant: str, count: int, forms: list[str]) -> None:
    kinds = {"strays": ("stray", "other"), "misnamed": ("stray",)}.get(variant, ("personal", "other"))
    print(f"\n{variant:10}", *(f"{kind:>8}" for kind in kinds))
    total = Counter()
    for seed, (name, write) in enumerate(FORMS.items()):
        if name in forms:
            rows, cells = table(seed, count, variant)
            counts = measure(detect, write(rows), cells)
            total += counts if name != "no header" else Counter()
            print(f"{name:10}", *(share(counts, kind) for kind in kinds), flush=True)
    print(f"{'all':10}", *(share(total, kind) for kind in kinds), "of those with a header")
    print("wrong:", ", ".join(f"{n} in {name} ({kind})" for (name, kind, right), n in total.most_common() if not right))


def report_cost(detect: Callable[[str], list]) -> None:
    texts = [example.text for example in islice(generate(seed=100, split="validation"), 100)]
    views = [(text, view) for text in texts if not Tables(text, view := readable(text))]
    seconds = []
    for work in (Tables, lambda text, _: detect(text)):
        start = time.process_time()
        for text, view in views:
            work(text, view)
        seconds.append(time.process_time() - start)
    print(f"\nIn {len(views)} texts with no table, the search takes {seconds[0] / seconds[1]:.1%} of detection's time.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bundle", default="build/bundle")
    parser.add_argument("--policy", default="broad")
    parser.add_argument("--rows", type=int, default=200, help="in each table (default: %(default)s)")
    parser.add_argument("--variant", choices=VARIANTS, action="append", help="default: all")
    parser.add_argument("--form", choices=FORMS, action="append", help="default: all")
    parser.add_argument("--baseline", action="store_true", help="recognise no table, so the model reads the plain text")
    arguments = parser.parse_args()
    detector = Detector(arguments.bundle, threads=1)

    def detect(text: str) -> list:
        return detector.detect(text, policy=arguments.policy)

    with patch("piicrf.policy.tables._tables", return_value=[]) if arguments.baseline else nullcontext():
        for variant in arguments.variant or VARIANTS:
            report(detect, variant, arguments.rows, arguments.form or list(FORMS))
    report_cost(detect)


if __name__ == "__main__":
    main()
