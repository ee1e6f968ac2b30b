"""The golden files of the stages around the model: the view, the rules, and the policies."""

import json
import random
import tempfile
from pathlib import Path

import marked

from piicrf import PiicrfError, Policy
from piicrf.policy.selection import Selection, Selector
from piicrf.policy.tables import Tables
from piicrf.spans import Entity
from piicrf.text.structure import Cells, json_syntax
from piicrf.text.view import readable, spaced

AWKWARD = (
    "Ines", "Brandt", "Birch Row", "4200", "-1.5e3", "true", "é", "\U0001f600", "です", "님", "ไทย", "\U00031350",
    *' \n\t\v\x1f"",,;|:{}[]=+&%\\', "\r\n", " | ", '":"', '","', "</td><td>", "<br/>", "A_KEY=", "a_key: ",
    r"\n", r"\\n", r"\"", r"\\", r"\u00e9", r"\ud83d\ude00", r"\ud83d", r"\xc3\xa9", r"\xe9", r"\303\251", r"\033[1m",
    r"\b", r"\times", r"C:\new", r"CORP\tom", r"\\host\new", "\x1b[0;32m", "%20", "%2540", "%C3%A9", "%E0%80%80", "%Da",
    "=Ines+Brandt", "&amp;", "&amp;lt;", "&eacute;", "&#233;", "&#x1F600;", "&#9999999;", "&nope;", "&notit;",
)  # fmt: skip

OWN_POLICY = """
base = "personal"

[[rule]]
label = "EMPLOYEEID"
pattern = 'EMP-\\d{6}'

[[rule]]
label = "LOCKER"
pattern = '(?i)locker (?P<value>\\d+)'

[[rule]]
label = "PROJECT"
values = ["Bluefin", "Große Möwe", "ΟΔΟΣ İki"]

[allow]
values = ["Ines Brandt"]
patterns = ['\\S+@shop\\.example']
types = ["IPADDRESS"]
"""
OWN_CASES = (
    "«EMPLOYEEID|EMP-204817» has Locker «LOCKER|31»; «PROJECT|BLUEFIN» and «PROJECT|große möwe», not Bluefins",
    '{"a":"x\\n«EMPLOYEEID|EMP-204817»","b":"«PROJECT|Gro\\u00dfe M\\u00f6we»","c":"«PROJECT|οδος iki»"}',
    "‹FIRSTNAME|Ines› ‹SURNAME|Brandt› met «FIRSTNAME|Ines» «SURNAME|Varga».",
    "help@shop.example and «EMAIL|help@other.example» from 203.0.113.57",
)
FILE_NAMES = "«SURNAME|Brandt» sent notes_brandt_2031.txt, not brandt_count or brandts_a.pdf"
# Each file is refused, at the line that ends in "# here".
BAD_POLICIES = (
    'base = "personal"\nbase = "broad" # here\n',
    '\nbase = "strict" # here',
    '[[rule]]\nlabel = "A"\npattern = "\\d" # here\n',
    "[[rule]]\nlabel = 'A'\npattern = 'a'\n\n[[rule]]\nlabel = 'B'\npattern = 'secret(?=x)' # here",
    "[[rule]]\nlabel = 'A'\npattern = '(secret)*' # here",
    "[[rule]]\nlabel = 'A'\npattern = ['secret'] # here",
    "[[rule]]\nlabel = 'A'\npatern = 'secret' # here",
    "[[rule]]\npattern = 'secret'\nlabel = 'A B' # here",
    "[[rule]] # here\npattern = 'secret'\n[[rule]]\nlabel = 'A'\nvalues = ['a']",
    "[[rule]] # here\nlabel = 'A'\nvalues = []",
    "[[rule]]\nlabel = 'A'\nvalues = 'secret' # here",
    "[[rule]]\nlabel = 'A'\nvalues = ['secret', ' '] # here",
    "\n[rule] # here\nlabel = 'A'",
    "\n[[rules]] # here\nlabel = 'A'",
    "\r\n[allow]\r\nvalues = ['a']\r\npatterns = ['[secret'] # here",
    "\n[[allow]] # here\nvalues = ['secret']",
    "[allow]\nbase = 'personal' # here",
    "[allow]\ncolumns = ['a', 'secret[0].b'] # here",
    "[[rule]]\nlabel = 'A'\ncolumns = ['secret..b'] # here",
)


def load(source):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "policy.toml").write_bytes(source.encode())
        return Policy.load(Path(folder) / "policy.toml")


def pick(rng, choices):
    """`random.random` is the one generator whose sequence never changes."""
    return choices[int(rng.random() * len(choices))]


def awkward_text(rng, pieces=10):
    return "".join(pick(rng, AWKWARD) for _ in range(pieces))


def awkward_json(rng, depth=0):
    kind = rng.random() if depth else rng.random() * 0.4
    if kind < 0.4 and depth < 3:
        items = [awkward_json(rng, depth + 1) for _ in range(pick(rng, (1, 2, 3)))]
        return items if kind < 0.1 else {awkward_text(rng, 1) + str(at): item for at, item in enumerate(items)}
    if kind < 0.5 and depth < 3:
        return json.dumps({"inner": awkward_json(rng, depth + 1)}, ensure_ascii=rng.random() < 0.5)
    return awkward_text(rng, 4) if kind < 0.8 else pick(rng, (4155550132, -48.13, 1e30, True, None))


def awkward_document(rng):
    return json.dumps(awkward_json(rng), ensure_ascii=rng.random() < 0.5, indent=pick(rng, (None, None, 1)))


def wild_mentions(rng, text):
    """What a very bad model might find in a readable text."""
    edges = sorted({int(rng.random() * (len(text) + 1)) for _ in range(6)})
    return [
        Entity(start, end, pick(rng, ("FIRSTNAME", "STREET", "CITY", "PASSWORD")), text[start:end], 0.9)
        for start, end in zip(edges[::2], edges[1::2], strict=False)
    ]


def select(text, mentions, policy, **options):
    """The stages after Viterbi."""
    view = readable(text)
    cut = [
        Entity(start, end, one.label, view.text[start:end], one.confidence)
        for one in mentions
        for start, end in Cells(view.text).cut(one.start, one.end, one.label)
    ]
    return Selector(text, view, Tables(text, view), Selection(policy=policy, **options)).entities(cut, 0)


def view_golden():
    rng = random.Random(3)
    texts = [awkward_text(rng) for _ in range(150)] + [awkward_document(rng) for _ in range(25)]
    texts += [awkward_text(rng, 1) + awkward_document(rng)[:-9] + awkward_text(rng, 1) for _ in range(15)]

    def listed(view):
        edited = [at for at in range(len(view.text)) if view.original(at, at + 1) != (at, at + 1)]
        return {"text": view.text, "places": [[at, at + 1, *view.original(at, at + 1)] for at in edited[:12]]}

    return {
        "cases": [
            {
                "text": text,
                "readable": listed(readable(text)),
                "spaced": [spaced(text, kana).text for kana in (False, True)],
                "syntax": [part._asdict() for part in json_syntax(text)],
            }
            for text in texts
        ]
    }


def rules_golden():
    texts = [marked.parse(line)[0] for line in marked.lines("rule_cases.txt")]
    return {"cases": [_case(text, [], "personal") for text in texts]}


def policy_golden():
    rng = random.Random(4)
    cases = [_case(*marked.parse(line)[:2], "personal") for line in marked.lines("personal_cases.txt")]
    cases += [_case(text, [] if "\\" in text else found, OWN_POLICY) for text, found, _ in map(marked.parse, OWN_CASES)]
    cases.append(_case(*marked.parse(FILE_NAMES)[:2], "broad"))
    for number in range(160):
        text = awkward_document(rng) if number % 4 == 0 else awkward_text(rng, 16)
        cases.append(_case(text, wild_mentions(rng, readable(text).text), pick(rng, ("broad", "personal"))))
    return {"cases": cases, "refused": [{"policy": source, "line": refused_line(source)} for source in BAD_POLICIES]}


def refused_line(source):
    try:
        load(source)
    except PiicrfError as error:
        return int(str(error).split(", line ")[1].split(":")[0])
    return None


def _case(text, mentions, policy):
    selected = select(text, mentions, Policy.load(policy) if policy in ("broad", "personal") else load(policy))
    return {
        "text": text,
        "policy": policy,
        "mentions": [{"start": one.start, "end": one.end, "label": one.label} for one in mentions],
        "selected": [{"start": one.start, "end": one.end, "label": one.label, "rule": one.rule} for one in selected],
    }
