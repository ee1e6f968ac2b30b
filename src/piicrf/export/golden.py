"""A bundle's golden.json: Python's results at each stage, to which the Go module is held.

Offsets in it are code points, and those of tokens lie in the text's readable view. Emissions are rounded before
anything is computed from them, so that the file is consistent in itself whatever CPU ran the model.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from piicrf.bundle.folder import MANIFEST
from piicrf.crf.decoding import Scores, viterbi
from piicrf.errors import PiicrfError
from piicrf.files import replacing_file
from piicrf.policy.policy import Policy
from piicrf.policy.selection import Selection
from piicrf.spans import Entity
from piicrf.tagger import Scored, Tagger, open_tagger
from piicrf.text.tokens import tokenize

Json = dict[str, Any]

BUNDLE_GOLDEN = "golden.json"

# Every name and number in these texts is made up.
DETECTION_TEXTS = (
    "",
    " \r\n\t",
    "Please send the lease to Marta Okonkwo at marta.okonkwo@example.org or ring 415-555-0173.",
    "Ship it to 27 Alder Lane, Dayton, Ohio 45402. Okonkwo signs for it, and Marta Okonkwo pays.",
    "The build is green again, so nothing here needs masking.",
    "My name is Ren\u00e9e Cot\u00e9, or Rene\u0301e Cote\u0301 on the old form.",
    "Write to \u0130pek I\u015f\u0131k in \u0130zmir\r\nor to \u738b\u79c0\u82f1 in \u6771\u4eac.",
    "Hi Tom\U0001f600 it is An\u200bna\x00 [SEP] call \uff14\uff11\uff15\u2011555\u20110173",
    '{"body":"Thanks,\\nMarta Okonkwo","to":"marta%40example.org","phone":4155550173}\vDB_PASS=k1temoon',
    "\u96fb\u8a71\u306f415-555-0173\u3067\u3059 Marta\ub2d8 \u0e42\u0e17\u0e234155550173",
    "Was Ada Lovelace ever in Paris? I live in Dayton, and my address is 203.0.113.57.",
)


def write_bundle_golden(bundle: Path) -> None:
    """Record fixed texts at each stage in the bundle's golden.json, for `go test -run TestBundleGolden`."""
    write_golden(bundle / BUNDLE_GOLDEN, detection_golden(bundle))


def detection_golden(bundle: Path, recorded: Json | None = None) -> Json:
    """With `recorded`, its emissions stand in for the model's, which differ a little from CPU to CPU."""
    tagger = open_tagger(bundle)
    earlier = {case["text"]: case["emissions"] for case in recorded["cases"]} if recorded else {}
    cases = []
    for text in DETECTION_TEXTS:
        scored = tagger.score(text)
        emissions = np.reshape(earlier.get(text, scored.emissions), (-1, len(tagger.tags)))
        if emissions.shape != scored.emissions.shape:
            raise PiicrfError("the recorded emissions are from another bundle; run `make golden`")
        cases.append(_detection_case(tagger, replace(scored, emissions=_rounded(emissions))))
    return {"files": json.loads((bundle / MANIFEST).read_bytes())["files"], "cases": cases}


def _detection_case(tagger: Tagger, scored: Scored) -> Json:
    crf = tagger.transitions.between_special_tokens()
    return {
        "text": scored.text,
        **asdict(scored.tokens),
        "emissions": listed_scores(scored.emissions.ravel()),
        "path": viterbi(crf, scored.emissions, scored.tokens.continues)[0],
        "entities": {
            point: listed_entities(tagger.entities(scored, Selection(operating_point=point)))
            for point in tagger.tuning.operating_points
        },
        "under_personal": listed_entities(tagger.entities(scored, Selection(policy=Policy.load("personal")))),
    }


def tokens_case(tokenizer: Tokenizer, text: str) -> Json:
    tokens = tokenize(tokenizer, text)
    return {"text": text, "ids": tokens.ids, "offsets": tokens.offsets, "continues": tokens.continues}


def listed_entities(entities: Iterable[Entity]) -> list[Json]:
    return [asdict(entity) | {"confidence": round(entity.confidence, 7)} for entity in entities]


def _rounded(emissions: Any) -> Scores:
    return np.asarray(emissions, np.float64).round(2).astype(np.float32)


def listed_scores(scores: Scores) -> Any:
    """Nested lists, with the shortest decimal that reads back as each float32."""
    return scores.astype(str).astype(np.float64).tolist()


def write_golden(path: Path, content: Json) -> None:
    with replacing_file(path) as stream:
        stream.write(json.dumps(content, separators=(",", ":"), allow_nan=False) + "\n")
