"""Replace the personal data in a text, a file of records or a folder with numbered placeholders."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from piicrf.commands import _texts
from piicrf.errors import PiicrfError
from piicrf.files import require_apart


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _texts.add_arguments(parser)
    parser.add_argument(
        "--format",
        choices=("text", "json", "jsonl", "csv"),
        help="what FILE holds (default: text); the result has the same shape. FILE may be a folder",
    )
    parser.add_argument("--out", type=Path, metavar="PATH", help="a file, or a new folder (default: standard output)")
    parser.add_argument("--mapping", type=Path, metavar="FILE", help="write the original values here, as JSON Lines")


def run(args: argparse.Namespace) -> int:
    source = None if args.file == "-" else Path(args.file)
    writes_files = args.format or args.out or args.mapping
    if args.jsonl and writes_files:
        raise PiicrfError("--jsonl prints answers with their mappings; to redact records, give --format jsonl")
    detector, options = _texts.open_detector(args)
    if writes_files or (source and source.is_dir() and not args.jsonl):
        from piicrf.redact_files.redacting import FileRedactor

        require_apart(filter(None, (args.out, args.mapping)), [args.policy, *args.bundle.iterdir()])
        FileRedactor(detector, options, args.format or "text").run(source, args.out, args.mapping)
        return 0
    for text in _texts.read_texts(args):
        redaction = detector.redact(text, **options)
        _texts.write(json.dumps(asdict(redaction)) + "\n" if args.jsonl else redaction.text)
    return 0
