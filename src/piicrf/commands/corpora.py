"""Fetch the pinned public corpora, which `piicrf train` then uses."""

import argparse
from pathlib import Path

from piicrf.corpora.public import HOST, fetch
from piicrf.errors import say
from piicrf.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path(Settings().corpora), metavar="DIR")
    parser.add_argument("--url", default=HOST, help="a host that serves OWNER/REPOSITORY/COMMIT/PATH (%(default)s)")


def run(args: argparse.Namespace) -> int:
    fetch(args.out, args.url)
    say(f"the corpora are in {args.out}, and their checksums match")
    return 0
