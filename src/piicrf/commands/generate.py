"""Write generated examples as JSON Lines."""

import argparse
import itertools
import json
import sys
from contextlib import nullcontext
from pathlib import Path

from piicrf.errors import PiicrfError
from piicrf.files import replacing_file, require_apart


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--count", type=int, default=1000, help="how many examples (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same examples (default: 0)")
    parser.add_argument("--split", choices=("train", "validation"), default="train", help="(default: %(default)s)")
    parser.add_argument(
        "--patterns", type=Path, action="append", default=[], metavar="DIR", help="a further pattern folder; repeatable"
    )
    parser.add_argument(
        "--language", action="append", default=[], metavar="CODE", help="only this language, such as de; repeatable"
    )
    parser.add_argument(
        "--source", action="append", default=[], metavar="NAME", help="only this source, such as transcript; repeatable"
    )
    parser.add_argument(
        "--normalizer", type=Path, metavar="DIR", help="a trained normaliser to speak transcripts (default: rules)"
    )
    parser.add_argument("--multilingual", action="store_true", help="the default model's mix of fifteen languages")
    parser.add_argument("--out", type=Path, metavar="FILE", help="(default: standard output)")


def run(args: argparse.Namespace) -> int:
    from piicrf.synth import generate

    if not 0 <= args.count <= sys.maxsize:
        raise PiicrfError(f"--count must be from 0 to {sys.maxsize}")
    if args.out and args.out.is_dir():
        raise PiicrfError(f"{args.out} is a folder; give --out the name of a file")
    if args.out:
        patterns = [file for folder in args.patterns for file in folder.rglob("*.txt")]
        require_apart([args.out], [*patterns, *(args.normalizer.glob("*") if args.normalizer else ())])
    examples = generate(
        seed=args.seed,
        split=args.split,
        patterns=args.patterns,
        languages=args.language,
        sources=args.source,
        normalizer=args.normalizer,
        multilingual=args.multilingual,
    )
    with replacing_file(args.out) if args.out else nullcontext(sys.stdout) as stream:
        for example in itertools.islice(examples, args.count):
            stream.write(json.dumps(example.to_json(), ensure_ascii=False) + "\n")
    return 0
