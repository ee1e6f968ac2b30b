"""The golden file of tables in a text: what the model is given to read, and how the columns are judged."""

import json
import random
import re
from pathlib import Path

from rule_goldens import AWKWARD, load, pick

from piicrf import Policy
from piicrf.policy.selection import Selection, Selector
from piicrf.policy.tables import Tables
from piicrf.spans import Entity
from piicrf.text.view import readable

CLIENTS = {path.stem: path.read_text("utf-8") for path in sorted((Path(__file__).parent / "fixtures/tables").iterdir())}
GUESTS = [
    {"Guest": guest, "orderId": f"SO-{7310 + n}", "Status": ("on hold", "Sent")[n % 2], "seen": f"199{n}-01-02"}
    | {"n": 10 + n, "Full Name": "Bo de Kim", "home": {"Latitude": 51.25 + n, "note": ("N/A", "ask Ines")[n % 2]}}
    for n, guest in enumerate(
        ["Ines Brandt", "Olu", "Zoë Roy", "Bo Kim", "n/a", "Ada Lind", "Ola Berg", "Eli Roth", "Jo"]
    )
]
TEXTS = (
    *CLIENTS.values(),
    json.dumps(GUESTS[:4]),
    json.dumps({"text": json.dumps({"rows": GUESTS[:3]})}),
    "The rows: "
    + "\n".join(";".join(map(str, row)) for row in [[*GUESTS[0]][:6], *([*g.values()][:6] for g in GUESTS)]),
    "".join(f"{n}|{guest['Guest']}|{guest['seen']}|a@b.example\n" for n, guest in enumerate(GUESTS)),
    "kde,kdy,co\n" + "".join(f"Brno,{day}.5.1970,{day * 1.25}\n" for day in range(1, 10)),
    "sku,product\n" + "A-17,Halo Pro\nB-20,Oak shelf 2\n415-555-0188,Luna\n" * 4,
    "    dob     \n------------\n 1971-03-09\n 1988-11-23\n(2 rows)\n",
    "COPY t (dob, home.note) FROM stdin (format csv);\n3.4.71,x\n\\.\nINSERT INTO u (pin) VALUES (?), (4821), ('0')",
    "| Field | Value |\n|-|-|\n| **dob** | 1971-03-09 |\n\nname, phone\nBo, 555 0100 22\nOlu, 555 0100 23\nThanks, Jo",
)
COLUMN_POLICY = """
[[rule]]
label = "NOTE"
columns = ["$.home", "members.fee", "rows[*].*.note"]

[allow]
columns = ["Last Name", "home.latitude", "guest"]
"""
WRAPPINGS = (
    str,
    lambda text: "".join(f"{number:6}\t{line}\n" for number, line in enumerate(text.splitlines(), 1)),
    lambda text: "".join(f"> {line}\r\n" for line in text.splitlines()),
    lambda text: json.dumps({"code": 0, "out": text, "more": [text[:99]]}),
    lambda text: f"result(content={text!r}, code=0)",
)


def damaged(rng, text):
    for _ in range(3):
        at = int(rng.random() * len(text))
        text = text[:at] + pick(rng, (*AWKWARD, *"()'-\n\n", "  ", "│")) + text[at + pick(rng, (0, 0, 1, 9)) :]
    return text


def guesses(rng, form):
    """A model that finds a share of the words and numbers, and now and then runs on into the next line."""
    share, found = pick(rng, (0.1, 0.5, 0.9)), [Entity(0, 0, "", "", 0.9)]
    for word in re.finditer(r"[^\s,;|:\"]+", form):
        if rng.random() < share and word.start() >= found[-1].end and not word[0].islower():
            end = min(word.end() + (9 if rng.random() < 0.05 else 0), len(form))
            found.append(Entity(word.start(), end, pick(rng, ("FIRSTNAME", "SURNAME")), form[word.start() : end], 0.9))
    return found[1:]


def table_golden(damaged_texts=40):
    rng, own = random.Random(5), load(COLUMN_POLICY)
    texts = [WRAPPINGS[number % len(WRAPPINGS)](text) for number, text in enumerate(TEXTS)] + [
        *TEXTS[len(CLIENTS) :] * 2
    ]
    texts += [pick(rng, WRAPPINGS)(damaged(rng, pick(rng, TEXTS))) for _ in range(damaged_texts)]
    cases = []
    for number, text in enumerate(texts):
        view, is_own = readable(text), number % 3 == 0
        tables = Tables(text, view)
        mentions = guesses(rng, tables.form)
        selector = Selector(text, view, tables, Selection(policy=own if is_own else Policy(), repeats=False))
        selected = selector.entities(tables.placed(mentions), 0)
        listed = {"mentions": _listed(mentions), "selected": _listed(selected)}
        cases.append({"text": text, "isOwn": is_own, "form": tables.form, **listed})
    return {"policy": COLUMN_POLICY, "cases": cases}


def _listed(entities):
    return [f"{one.start} {one.end} {one.label} {one.rule or '-'}" for one in entities]
