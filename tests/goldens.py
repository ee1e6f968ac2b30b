"""Writes the golden files, which hold each stage of the Go module to Python: `make golden`."""

import json
import random
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import rule_goldens
from conversation_golden import conversation_golden
from marked import redact
from table_golden import table_golden
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from piicrf.crf.decoding import MAX_SCORE, Posterior, Scores, Transitions, viterbi
from piicrf.errors import PiicrfError
from piicrf.export.golden import (
    DETECTION_TEXTS,
    Json,
    detection_golden,
    listed_entities,
    listed_scores,
    tokens_case,
    write_golden,
)
from piicrf.policy.selection import Selection, select
from piicrf.spans import Entity
from piicrf.tagger import open_tagger
from piicrf.tags import tag_names, token_spans
from piicrf.text.tokens import load_tokenizer
from piicrf.training.tokenizer_rules import LINE_MARK, WORD_START, with_our_rules

DETECTION_GOLDEN = "detection.json"
HARD_TEXTS = (
    *DETECTION_TEXTS,
    "[CLS] [SEP] [UNK] [PAD] [MASK] a[SEP]b ##ing",
    "\x00",
    "\u0301\u0301 opens with accents, and closes with them: Zoe\u0308\u0323",
    "\u1e69 s\u0307\u0323 \u0344 \u0f73 a\U0001d16d\u0316\U0001d165 \U0001d160\u0334 \u302e\u0316",  # NFD sorts these
    "\uae40\ubbfc\uc900 \u1100\u1175\u11b7 \u304c\u304b\u3099 \uf900\U0002f800 \U0002b820\U00030000",
    "\u039f\u0394\u03a5\u03a3\u03a3\u0395\u03a5\u03a3 Stra\u00dfe \u1e9e \u01c5 \ufb01n \u212a\u212b \u2160",
    "\U0001f469\u200d\U0001f469\u200d\U0001f467 \u2764\ufe0fAnna\u2764\ufe0f \U0001f1f3\U0001f1f4 1\ufe0f\u20e3",
    "a\u00adb a\u2060b \ufeffa \u202eb\u202c a\ufffdb a\ue000b a\U000e0041b a\u0378b",
    "a\u00a0b\u2003c\u3000d\u2028e\x85f\x0bg\x0ch\x1ci\x7fj\u180ek",
    "\u0660\u0661\u06f2\u0969 O\u2019Neil \uff21\uff20\uff42\uff0e\uff43 1\u22122 $5+^`|~ \u00bf\u00a7\u20ac",
    "\u2e43a\u2e4fb \u0898c\u1ac0d\u0890e \ua7c0\u1c90\U00010d50 \U00011938 \u166d\u1885",  # new, or reclassified
    "\u0645\u064f\u062d\u0645\u062f \u05e9\u05c1\u05b8\u05dc \u0930\u093e\u091c\u0947\u0936 \u0e19\u0e49\u0e33",
    "\u738b\u79c0\u82f1\uff0c\u96fb\u8a710312 \u3055\u3093\u30fbAnn\ub2d8 (3\u00ba\u2026) a\u2581b \u00b6\n\n<s>",
    f"key={'Zq7' * 84} and {'x' * 100} {'y' * 101} {'e' * 99}\u00e9\u0301\uac01z",
)


def tokens_golden(texts: Sequence[str]) -> Json:
    """The texts under a cased and an uncased WordPiece tokenizer, each plain and with our rules, and a Unigram one."""
    plain = [_revealing_tokenizer(texts, lowercase) for lowercase in (False, True)]
    groups = []
    for spec in (*plain, *map(with_our_rules, [*plain, _revealing_unigram(texts)])):
        tokenizer = load_tokenizer(spec)
        groups.append({"tokenizer": json.loads(spec), "cases": [tokens_case(tokenizer, text) for text in texts]})
    return {"groups": groups}


def _revealing_unigram(texts: Sequence[str]) -> str:
    """Pieces of the texts themselves. Few scores make many ties, and the missing pieces make unknown tokens."""
    rng = random.Random(3)
    marked = [WORD_START + text.replace(" ", WORD_START) for text in texts]
    parts = {text[at : at + size] for text in marked for size in (1, 2, 3) for at in range(len(text))}
    kept = [part for part in sorted(parts | {LINE_MARK}) if rng.random() < (0.9 if len(part) == 1 else 0.4)]
    pieces = [(piece, -2.1 * (1 + int(rng.random() * 3))) for piece in kept]
    return str(Tokenizer(models.Unigram([("<unk>", 0.0), *pieces], unk_id=0)).to_str())


def _revealing_tokenizer(texts: Sequence[str], lowercase: bool) -> str:
    """Nearly every character has ids of its own, so that a wrong normalization cannot hide in an [UNK]."""
    normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    alphabet = set(normalizer.normalize_str("".join({*"".join(texts), *map(chr, range(128))})))
    pieces = sorted(alphabet - {" ", "\u00df"} | {"an", "ann", "na", "mar", "marta", "ing", "555", "xxxxxxxx"})
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    vocabulary = {piece: index for index, piece in enumerate([*special, *pieces, *(f"##{piece}" for piece in pieces)])}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens(special)
    return str(tokenizer.to_str())


def windows_golden(bundle: Path) -> Json:
    """Random lines, some of them numbered, as the model reads them: shortened, in stretches and in windows."""
    rng, tagger = random.Random(2), open_tagger(bundle)
    words = (
        "the", "order", "was late. Then", "Mr. Lee", "card:", "why?", "well,", "\u738b", "\U0001f600", "\r", "\n", "\t",
        "\x00", "-----", "======", "~~~~~~~~x", "a1" * 31, "b2" * 32, "Zm9v/" * 16, "Zm9vYmFyYmF6cXV4+" * 4,
        "c3" * 30 + "//+/",
    )  # fmt: skip
    margins = ("", "", "{:6}\t", "{}\u2192", "{:05}| ", "{}:", "{}: ")
    cases = []
    for _ in range(40):
        margin, number, text = rule_goldens.pick(rng, margins), rule_goldens.pick(rng, (0, 7, 9997)), ""
        for _ in range(int(rng.random() * 10)):
            line = " ".join(words[int(rng.random() ** 2 * len(words))] for _ in range(int(rng.random() * 5)))
            text, number = f"{text}{margin.format(number)}{line}\n", number + 1 + (rng.random() < 0.1)
        size, overlap = rule_goldens.pick(rng, ((4, 0), (9, 3), (16, 4), (32, 8), (32, 15)))
        windowing, tokens = replace(tagger.windowing, size=size, overlap=overlap), tagger.score(text).tokens
        stretches = list(windowing.stretches(text, tokens.ids, [start for start, _ in tokens.offsets]))
        windows = [window for part in stretches for window in windowing.windows(part.stop, part.start)]
        cut = {
            "size": size,
            "overlap": overlap,
            "stretches": [(part.start, part.stop) for part in stretches],
            "windows": windows,
        }
        cases.append({"text": text, **asdict(tokens), **cut})
    return {"cases": cases}


def crf_golden() -> Json:
    """Paths, scores, spans and confidences. `random.random` is the one generator whose sequence never changes."""
    rng = random.Random(1)
    tags = tag_names(["NAME", "CITY"])

    def draw(choices: Sequence[float], *shape: int) -> Scores:
        values = [choices[int(rng.random() * len(choices))] for _ in range(int(np.prod(shape)))]
        return np.array(values, np.float32).reshape(shape)

    tenths = [step / 10 for step in range(-40, 41)]
    kinds: dict[str, tuple[Sequence[float], Sequence[float], Sequence[int]]] = {  # moves, emissions, lengths
        "ordinary": (tenths, tenths, (0, 1, 2, 7, 512, 1030)),
        "all tied": ([0], [0], (1, 2, 9)),
        "many ties": ([0, 1], [0, 1], (3, 8, 60)),
        "tied by rounding": (tenths, [0, 2**24, 2**25], (2, 5, 40)),
        "underflow": ([-900, -1, 0, 2, 900], [-2000, -900, 0, 0.5, 1, 900], (1, 4, 30, 60)),
        "extreme": ([-MAX_SCORE / 2, 0, 1, MAX_SCORE / 2], [-MAX_SCORE / 2, -1e-40, 3, MAX_SCORE / 2], (1, 6, 520)),
    }
    cases = []
    for kind, (moves, emissions, lengths) in kinds.items():
        for length in lengths:
            for in_words in (False, True):
                scores = draw(moves, len(tags), len(tags)), draw(moves, len(tags)), draw(moves, len(tags))
                continues = [rng.random() < 0.3 for _ in range(length)] if in_words else None
                # Beyond this size float64 keeps none of the differences that a probability is made of.
                temperature = (1.7 if in_words else 1.0) if max(emissions) < 1e6 else None
                case = _crf_case(tags, scores, draw(emissions, length, len(tags)), continues, temperature)
                cases.append({"name": f"{kind}, length {length}{', in words' if in_words else ''}", **case})
    return {"tags": tags, "cases": cases}


def _crf_case(
    tags: list[str],
    scores: tuple[Scores, Scores, Scores],
    emissions: Scores,
    continues: list[bool] | None,
    temperature: float | None,
) -> Json:
    crf = Transitions.constrained(tags, *scores)
    path, score = viterbi(crf, emissions, continues)
    spans = token_spans(path, tags)
    confidences = None
    if temperature:
        posterior = Posterior(crf, emissions, continues, temperature)
        confidences = [round(posterior.span_probability(first, stop, path[first]), 7) for first, stop, _ in spans]
    return {
        # The scores as drawn: the reader must forbid the illegal moves itself.
        "crf": dict(
            zip(("transitions", "start_transitions", "end_transitions"), map(listed_scores, scores), strict=True)
        ),
        "emissions": listed_scores(emissions.ravel()),
        "continues": continues,
        "temperature": temperature,
        "path": path,
        "score": score,
        "spans": [{"first": first, "stop": stop, "label": label} for first, stop, label in spans],
        "confidences": confidences,
    }


def selection_golden() -> Json:
    """Random texts of awkward pieces, with random findings, through selection and redaction."""
    rng = random.Random(2)
    pieces = (
        "Ann", "Ann", "Anna", "Lee", "Ann Lee", "Lee Ann", "J", "42", "4200", "e\u0301", "\u738b", "\u79c0\u82f1",
        "\U00031350", "\u00b2", "[NAME_1]", "[CITY_1]", "[NAME_2]", "[", "]", "NAME_1", "_", "-", "\n", "\U0001f600",
        *" " * 12,
    )  # fmt: skip

    def pick(choices: Sequence[Any]) -> Any:
        return choices[int(rng.random() * len(choices))]

    cases = []
    for number in range(160):
        text = ""
        found: list[Entity] = []
        words = [pick(pieces) for _ in range(24)] if number > 1 else ["\u00e9" * (256 + number), " "] * 2
        for word in words:
            if not word.isspace() and (rng.random() < 0.25 if number > 1 else not found):
                label, confidence = pick(("NAME", "CITY")), pick((0.25, 0.5, 0.75))
                found.append(Entity(len(text), len(text) + len(word), label, word, confidence))
            text += word
        selection = Selection("balanced", 0.0)
        if number > 1:
            types, allow = pick((None, None, ["NAME"])), pick(([], ["Ann", "4200"]))
            selection = Selection("balanced", pick((0.0, 0.5)), types, allow, rng.random() < 0.8)
        selected = select(text, found, selection, selection.threshold or 0.0)
        options = {name: value for name, value in vars(selection).items() if name != "policy"}
        outcome = {"selected": listed_entities(selected), "redaction": asdict(redact(text, selected, selection))}
        cases.append({"text": text, "found": listed_entities(found), **options, **outcome})
    return {"cases": cases}


def repository_goldens(folder: Path, recorded: Json | None = None) -> dict[str, Json]:
    """The content of each golden file in `folder`, whose bundle/ is the trained model."""
    return {
        "tokens.json": tokens_golden(HARD_TEXTS),
        "windows.json": windows_golden(folder / "bundle2"),
        "crf.json": crf_golden(),
        "view.json": rule_goldens.view_golden(),
        "rules.json": rule_goldens.rules_golden(),
        "policy.json": rule_goldens.policy_golden(),
        "tables.json": table_golden(),
        "selection.json": selection_golden(),
        "conversation.json": conversation_golden(),
        DETECTION_GOLDEN: detection_golden(folder / "bundle", recorded),
    }


def main(arguments: Sequence[str]) -> None:
    if len(arguments) != 1:
        sys.exit("usage: python tests/goldens.py FOLDER")
    folder = Path(arguments[0])
    try:
        for name, content in repository_goldens(folder).items():
            write_golden(folder / name, content)
    except PiicrfError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
