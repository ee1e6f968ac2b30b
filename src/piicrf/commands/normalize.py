"""Train or run the normaliser, which turns written English into spoken English."""

import argparse
import sys
from pathlib import Path
from typing import Any

from piicrf.errors import PiicrfError
from piicrf.flags import add_flags, given_flags
from piicrf.normalizer.settings import PLAIN, Settings

_FOLDER = Path("build/normalizer")
_MINI_ROWS = 1000
_MINI_STEPS = 300


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        return actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    train = action("train", "Train on the Text Normalization Challenge's columns, or on generated pairs.")
    train.add_argument("--data", metavar="FILE", help="sentence_id, token_id, class, before, after")
    train.add_argument("--out", type=Path, default=_FOLDER, metavar="DIR")
    train.add_argument(
        "--mini-dataset", action="store_true", help=f"the first {_MINI_ROWS:,} rows of --data, for {_MINI_STEPS} steps"
    )
    train.add_argument("--plain", action="store_true", help="no attention, no context and no gate")
    add_flags(train.add_argument_group("settings"), Settings())

    predict = action("predict", "Print id,after for the challenge's test file, or plain text as it is spoken.")
    predict.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    predict.add_argument("--text", action="store_true", help="read plain text, even if it looks like the test file")
    evaluate = action("evaluate", "Print accuracy by class on a file in the training format.")
    evaluate.add_argument("file", metavar="FILE")
    for command in (predict, evaluate):
        command.add_argument("--model", type=Path, default=_FOLDER, metavar="DIR")


def run(args: argparse.Namespace) -> int:
    if args.action == "train":
        _train(args)
    else:
        _apply(args)
    return 0


def _train(args: argparse.Namespace) -> None:
    if args.mini_dataset and args.data is None:
        raise PiicrfError("--mini-dataset takes the first rows of a file; give --data, or shorten the run with --steps")
    implied: dict[str, Any] = (PLAIN if args.plain else {}) | ({"steps": _MINI_STEPS} if args.mini_dataset else {})
    settings = Settings(**implied | given_flags(args, Settings()))

    from piicrf.normalizer.training import train

    accuracy = train(settings, args.data, args.out, max_rows=_MINI_ROWS if args.mini_dataset else None)
    if accuracy.shares():
        print(accuracy.table())


def _apply(args: argparse.Namespace) -> None:
    from piicrf.normalizer import Normalizer
    from piicrf.normalizer.predicting import evaluate, predict

    normalizer = Normalizer(args.model)
    if args.action == "evaluate":
        print(evaluate(normalizer, args.file).table())
    else:
        for piece in predict(normalizer, args.file, as_text=args.text):
            sys.stdout.buffer.write(piece.encode())  # UTF-8, whatever the locale
    for reason, count in normalizer.passed_through.items():
        print(f"passed through unchanged: {count:,} {'token' if count == 1 else 'tokens'} {reason}", file=sys.stderr)
