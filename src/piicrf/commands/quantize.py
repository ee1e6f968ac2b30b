"""Turn a checkpoint into an INT8 bundle, unless INT8 makes it worse."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--checkpoint", type=Path, default=Path("build/checkpoint"), metavar="DIR")
    parser.add_argument("--out", type=Path, default=Path("build/bundle"), metavar="DIR")
    parser.add_argument(
        "--max-loss", type=float, default=0.5, metavar="POINTS", help="of F1 or coverage that INT8 may lose (0.5)"
    )
    parser.add_argument(
        "--validation", metavar="FILE", help="examples to compare and tune on (default: the checkpoint's own)"
    )


def run(args: argparse.Namespace) -> int:
    from piicrf.quantize import quantize

    quantize(args.checkpoint, args.out, max_loss=args.max_loss, validation=args.validation)
    return 0
