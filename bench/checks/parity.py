"""Hold Go to Python on more input than the tests can afford. Exits with 1 on any difference.

python bench/checks/parity.py spans --bundle build/bundle FILE.jsonl...   # after `make sidecar`
python bench/checks/parity.py tokens --count 100000
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from piicrf import Detector

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests"))

from goldens import HARD_TEXTS, tokens_golden  # noqa: E402

CONFIDENCE_TOLERANCE = 1e-6
TEXTS_A_FILE = 10_000


def compare_spans(arguments: argparse.Namespace) -> bool:
    detector = Detector(arguments.bundle)
    sets = {"hard cases": list(HARD_TEXTS)}
    for path in arguments.files:
        with path.open(encoding="utf-8") as lines:
            sets[str(path)] = [json.loads(line)["text"] for line in lines if line.strip()]
    options = ["--bundle", arguments.bundle, "--operating-point", arguments.operating_point]
    same = True
    for name, texts in sets.items():
        rows = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()
        command = [arguments.sidecar, "detect", "--jsonl", *options]
        answers = subprocess.run(command, input=rows, stdout=subprocess.PIPE, check=True).stdout.splitlines()
        differing, spans, gap = [], 0, 0.0
        for number, (text, answer) in enumerate(zip(texts, answers, strict=True), 1):
            python = detector.detect(text, operating_point=arguments.operating_point)
            go = json.loads(answer)["entities"]
            spans += len(python)
            if [(e["start"], e["end"], e["label"]) for e in go] != [(e.start, e.end, e.label) for e in python]:
                differing.append(number)
            else:
                gap = max([gap, *(abs(a["confidence"] - b.confidence) for a, b in zip(go, python, strict=True))])
        print(f"{name}: {len(texts)} texts, {spans} spans, confidences within {gap:.1e}, differing texts: {differing}")
        same = same and not differing and gap <= CONFIDENCE_TOLERANCE
    return same


def random_texts(count: int, seed: int) -> Iterator[str]:
    """Each text mixes a few Unicode categories, so that rare ones meet as often as letters do."""
    rng = random.Random(seed)
    pools: dict[str, list[str]] = {}
    for character in map(chr, range(0x110000)):
        category = unicodedata.category(character)
        # What this Python calls unassigned in the first two planes, a newer Unicode may know.
        pools.setdefault("newer" if category == "Cn" and character < "\U00020000" else category, []).append(character)
        if unicodedata.combining(character):
            pools.setdefault("combining", []).append(character)
        if unicodedata.normalize("NFD", character) != character and not "\uac00" <= character <= "\ud7a3":
            pools.setdefault("composed", []).append(character)
    del pools["Cs"]
    choices = [
        *pools.values(),
        pools["newer"],
        *[[chr(code) for code in range(128)]] * 4,
        list("".join(HARD_TEXTS)),
    ]
    for _ in range(count):
        mixed = rng.sample(choices, rng.randint(1, 4))
        length = rng.randint(95, 210) if rng.random() < 0.02 else rng.randint(0, 24)
        yield "".join(rng.choice(rng.choice(mixed)) for _ in range(length))


def compare_tokens(arguments: argparse.Namespace) -> bool:
    texts = list(random_texts(arguments.count, arguments.seed))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tokens.json"
        environment = os.environ | {"PIICRF_TOKENS_GOLDEN": str(path)}
        for first in range(0, len(texts), TEXTS_A_FILE):
            path.write_text(json.dumps(tokens_golden(texts[first : first + TEXTS_A_FILE])))
            command = ["go", "test", "-count=1", "-run", "^TestTokensGolden$", "./internal/tokenizer"]
            if subprocess.run(command, cwd=ROOT / "go", env=environment).returncode:
                return False
    print(f"{len(texts):,} random texts have the same tokens, in WordPiece and Unigram")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    spans = commands.add_parser("spans", help="compare the detectors on hard Unicode cases and on JSON Lines files")
    spans.add_argument("files", nargs="*", type=Path)
    spans.add_argument("--bundle", default=ROOT / "build/bundle")
    spans.add_argument("--sidecar", default=ROOT / "build/piicrf-sidecar")
    spans.add_argument("--operating-point", default="balanced")
    spans.set_defaults(compare=compare_spans)
    tokens = commands.add_parser("tokens", help="compare the tokenizers on random Unicode")
    tokens.add_argument("--count", type=int, default=100_000)
    tokens.add_argument("--seed", type=int, default=0)
    tokens.set_defaults(compare=compare_tokens)
    arguments = parser.parse_args()
    sys.exit(0 if arguments.compare(arguments) else 1)


if __name__ == "__main__":
    main()
