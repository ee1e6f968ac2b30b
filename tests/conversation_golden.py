"""Random conversations and answers, for the golden file that holds Go's conversations and restorer to Python's."""

import random
from dataclasses import asdict

from piicrf.masking.masker import Masker
from piicrf.masking.restorer import Restorer
from piicrf.policy.selection import Selection
from piicrf.spans import Entity

_VALUES = [
    "Ann",
    "Lee",
    "Ann Lee",
    "Zo\u00eb",
    "Zo\\u00eb",
    "\u00c5s",
    "42",
    "4200",
    "J",
    "\u79c0\u82f1",
    "admin",
    'a"b',
    *["ANN", "ann", "AnnLee", "ZO\u00cb", "Will", "will", "@Override", "%s", "$&", "Lee & Ann"],
    *["O'Rourke", "O'\\''Rourke", "o&#39;rourke", "Rourke", "k9k9k9,\n  12\t+k8k8k8", '{"n": 4200.5}'],
]
_LONG = "k9/" * 25
_FILLERS = [*"    s_[]\\\n", "\\n", "%20", "\u0301", "\U0001f600", "_a.pdf", "[A_1]", "A_2", "A\\_1", "[LITERAL_1]"]
_FILLERS += ["\\[A\\_1\\]", "[A_1b]", "[A_1a28249c]", "a_1A28249C"]  # the last two are Ann's keyed placeholder
_ANSWER_PARTS = [
    *'0[]\\" =\u00e9',
    "[A_1]",
    "[A_10]",
    "\\[A\\_1\\]",
    "\\\\[A_10\\\\]",
    "A_1",
    "A_2",
    "\\n",
    "\\u00e9",
    "[a b]",
    *["[B_0123abcd]", "b_0123ABCD", "%5bB_0123abcd%5D", "[N_1]", '"[N_1]"', '\\"[N_1]\\"', "Eva", " Lind", "%20"],
]
MAPPING = {"[A_1]": "Zo\u00eb", "[A_10]": 'a"b\\\n\b\u2028<', "[A_2]": "[A_1]", "A_2": "A_2", "[a b]": "odd"}
MAPPING |= {"[B_0123abcd]": "a b+\u00e9@x", "[N_1]": "7", '"[N_1]"': "7", "Eva": "Ida", "Eva Lind": "Bo Ek"}


def _pick(rng, choices):
    return choices[int(rng.random() * len(choices))]  # `random` is the one generator whose sequence never changes


def random_text(rng):
    """A text, and what a detector might find in it."""
    text, found = "", []
    for _ in range(_pick(rng, range(10))):
        part = _pick(rng, [_LONG, _LONG[:70]] if rng.random() < 0.04 else _pick(rng, [_VALUES, _FILLERS]))
        if part.strip() and rng.random() < (0.1 if part in _FILLERS else 0.3):
            found.append(
                Entity(
                    len(text),
                    len(text + part),
                    _pick(rng, "AB"),
                    part,
                    _pick(rng, [0.25, 1.0]),
                    _pick(rng, ["model", "rule"]),
                )
            )
        text += part + _pick(rng, ["", " "])
    return text, found


def random_pieces(rng):
    text = "".join(_pick(rng, _ANSWER_PARTS) for _ in range(_pick(rng, range(12))))
    cuts = sorted(_pick(rng, range(len(text) + 1)) for _ in range(5))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def _conversation(rng):
    key, repeats, allow = (
        _pick(rng, ["", "", "sixteen bytes ok"]),
        rng.random() < 0.9,
        _pick(rng, [[], [], ["Ann Lee"]]),
    )
    exact, turns = rng.random() < 0.5, []
    masker = Masker(Selection(repeats=repeats, allow=allow), key.encode() or None, exact)
    for _ in range(4):
        texts, found = zip(*(random_text(rng) for _ in range(_pick(rng, [1, 1, 2]))), strict=True)
        answer = rng.random() < 0.5
        listed = [[asdict(entity) for entity in entities] for entities in found]
        turns.append({"texts": texts, "found": listed, "answer": answer, "masked": masker.mask(texts, found, answer)})
    return {"key": key, "repeats": repeats, "allow": allow, "exact": exact, "turns": turns, "mapping": masker.mapping}


def _stream(rng):
    pieces, json = random_pieces(rng), rng.random() < 0.5
    stream = Restorer(MAPPING).stream(json=json)
    return {"json": json, "pieces": pieces, "restored": [*map(stream.next, pieces), stream.flush()]}


def conversation_golden():
    rng = random.Random(4)
    conversations = [_conversation(rng) for _ in range(100)]
    return {"conversations": conversations, "mapping": MAPPING, "streams": [_stream(rng) for _ in range(200)]}
