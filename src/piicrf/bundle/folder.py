"""The bundle: the folder that Python, Go and the Kiji proxy all load. docs/bundle.md describes it."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from piicrf.crf.decoding import Scores, Transitions
from piicrf.errors import PiicrfError
from piicrf.tags import TYPE_NAME, tag_names, types_of
from piicrf.text.paragraphs import Paragraphs
from piicrf.text.tokens import LINE_BREAK_TOKEN, SpecialTokens
from piicrf.text.windows import Windowing

FORMAT_VERSIONS = (1, 2)  # they have the same files; in 2 the tokenizer keeps line breaks
MANIFEST = "manifest.json"
MODEL = "model.onnx"
TOKENIZER = "tokenizer.json"
LABELS = "label_mappings.json"
TRANSITIONS = "crf_transitions.json"
HASHED_FILES = (MODEL, TOKENIZER, LABELS, TRANSITIONS)
OPERATING_POINTS = ("balanced", "strict")
MAX_WINDOW = 8192

_FIX = "copy the whole folder again, or rebuild it with `piicrf quantize`"


@dataclass(frozen=True)
class OperatingPoint:
    outside_penalty: float = 0.0  # taken from every token's O emission before Viterbi
    threshold: float = 0.0  # a span of lower confidence is dropped


@dataclass(frozen=True)
class Tuning:
    """What is fitted on validation data after training."""

    temperature: float = 1.0
    operating_points: dict[str, OperatingPoint] = field(
        default_factory=lambda: dict.fromkeys(OPERATING_POINTS, OperatingPoint())
    )


@dataclass(frozen=True)
class SelfTest:
    """Texts with the emissions that they had where the bundle was built."""

    tolerance: float  # of the root-mean-square error, relative to the recorded emissions
    cases: tuple[tuple[str, Scores], ...]


@dataclass(frozen=True)
class Bundle:
    model: bytes = field(repr=False)
    tokenizer_json: str = field(repr=False)
    transitions: Transitions
    special_tokens: SpecialTokens
    windowing: Windowing
    tuning: Tuning
    self_test: SelfTest


def keeps_line_breaks(tokenizer_json: str) -> bool:
    """Whether the tokenizer turns line breaks into tokens, which a reader of format version 1 does not expect."""
    steps = [json.loads(tokenizer_json).get("normalizer") or {}]
    for step in steps:
        steps += step.get("normalizers", [])
    return any(step.get("type") == "Replace" and step["content"] == LINE_BREAK_TOKEN for step in steps)


def write_bundle(folder: Path, bundle: Bundle, coref_classes: int, notes: dict[str, Any]) -> None:
    """`notes` are the manifest's free-form entries, which loading ignores."""
    clusters = ["NO_COREF"] + [f"CLUSTER_{index}" for index in range(coref_classes - 1)]
    labels = {"pii": _label_tables(list(bundle.transitions.tags)), "coref": _label_tables(clusters)}
    contents = {
        MODEL: bundle.model,
        TOKENIZER: bundle.tokenizer_json.encode(),
        LABELS: json.dumps(labels, indent=1).encode(),
        TRANSITIONS: json.dumps(bundle.transitions.to_json()).encode(),
    }
    cases = [
        {"text": text, "emissions": emissions.astype(np.float64).round(2).tolist()}
        for text, emissions in bundle.self_test.cases
    ]
    manifest = {
        "format_version": 2 if keeps_line_breaks(bundle.tokenizer_json) else 1,
        "files": {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()},
        "window": {key: value for key, value in asdict(bundle.windowing).items() if value is not None},
        "special_tokens": asdict(bundle.special_tokens),
        **asdict(bundle.tuning),
        **notes,
        "self_test": {"tolerance": bundle.self_test.tolerance, "cases": cases},
    }
    # One entry a line: readable, without a line for each recorded number.
    entries = ",\n".join(f" {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in manifest.items())
    contents[MANIFEST] = f"{{\n{entries}\n}}\n".encode()
    for name, content in contents.items():
        (folder / name).write_bytes(content)


def read_bundle(folder: Path) -> Bundle:
    """Read and check a bundle. The bytes that are hashed are the bytes that are used."""
    if not (folder / MANIFEST).is_file():
        raise PiicrfError(f"{folder} is not a bundle: it has no {MANIFEST}; build one with `piicrf quantize`")
    try:
        return _parse(folder, json.loads((folder / MANIFEST).read_bytes()))
    except KeyError as error:
        raise PiicrfError(f"the bundle in {folder} lacks the entry {error}; {_FIX}") from None
    except (OSError, ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise PiicrfError(f"the bundle in {folder} is damaged: {error}; {_FIX}") from None


def _parse(folder: Path, manifest: dict[str, Any]) -> Bundle:
    if manifest["format_version"] not in FORMAT_VERSIONS:
        raise PiicrfError(
            f"the bundle in {folder} has format version {manifest['format_version']!r}, and this release reads "
            f"versions up to {FORMAT_VERSIONS[-1]}; upgrade piicrf"
        )
    contents = {name: (folder / name).read_bytes() for name in HASHED_FILES}
    for name, content in contents.items():
        if hashlib.sha256(content).hexdigest() != manifest["files"][name]:
            raise ValueError(f"{name} does not match its SHA-256 in {MANIFEST}")
    points = {
        name: OperatingPoint(_number(point, "outside_penalty", -1e3, 1e3), _number(point, "threshold", 0, 1))
        for name, point in manifest["operating_points"].items()
    }
    if missing := [name for name in OPERATING_POINTS if name not in points]:
        raise KeyError(missing[0])
    cases = tuple(
        (str(case["text"]), np.array(case["emissions"], np.float32)) for case in manifest["self_test"]["cases"]
    )
    if not cases:
        raise ValueError("the self-test has no texts")
    return Bundle(
        model=contents[MODEL],
        tokenizer_json=contents[TOKENIZER].decode(),
        transitions=Transitions.from_json(_tags(json.loads(contents[LABELS])), json.loads(contents[TRANSITIONS])),
        special_tokens=SpecialTokens(
            *(_integer(manifest["special_tokens"], name, 0, 2**31 - 1) for name in ("cls", "sep", "pad"))
        ),
        windowing=read_windowing(manifest["window"]),
        tuning=Tuning(_number(manifest, "temperature", 0.01, 100), points),
        self_test=SelfTest(_number(manifest["self_test"], "tolerance", 0, 1), cases),
    )


def read_windowing(table: dict[str, Any]) -> Windowing:
    size, paragraphs = _integer(table, "size", 4, MAX_WINDOW), None
    if (rule := table.get("paragraphs")) is not None:
        lead_ins = tuple(_integer({"lead_ins": token}, "lead_ins", 0, 2**31 - 1) for token in rule["lead_ins"])
        line_break, shortest = _integer(rule, "line_break", 0, 2**31 - 1), _integer(rule, "shortest", 1, MAX_WINDOW)
        paragraphs = Paragraphs(line_break, lead_ins, shortest)
    return Windowing(size, _integer(table, "overlap", 0, (size - 2) // 2), paragraphs)


def _label_tables(names: list[str]) -> dict[str, Any]:
    return {"id2label": dict(enumerate(names)), "label2id": {name: index for index, name in enumerate(names)}}


def _tags(labels: dict[str, Any]) -> list[str]:
    id2label = labels["pii"]["id2label"]
    tags = [id2label[str(index)] for index in range(len(id2label))]
    types = types_of(tags)
    if tags != tag_names(types) or len(set(types)) != len(types) or not all(map(TYPE_NAME.fullmatch, types)):
        raise ValueError(f"{LABELS} must list O, then B- and I- of each type")
    if labels["pii"]["label2id"] != _label_tables(tags)["label2id"]:
        raise ValueError(f"id2label and label2id in {LABELS} disagree")
    return tags


def _number(table: dict[str, Any], key: str, lowest: float, highest: float) -> float:
    value = table[key]
    if type(value) not in (int, float) or not math.isfinite(value) or not lowest <= value <= highest:
        raise ValueError(f"{key} in {MANIFEST} must be a number from {lowest} to {highest}")
    return float(value)


def _integer(table: dict[str, Any], key: str, lowest: int, highest: int) -> int:
    value = _number(table, key, lowest, highest)
    if not value.is_integer():
        raise ValueError(f"{key} in {MANIFEST} must be a whole number")
    return int(value)
