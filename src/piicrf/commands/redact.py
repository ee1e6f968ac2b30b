"""Mask the personal data in a text, a file or a folder, with placeholders or with realistic stand-ins."""

import argparse
import codecs
import json
import signal
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from piicrf.bundle.hub import bundle_folder
from piicrf.commands import _texts
from piicrf.errors import PiicrfError
from piicrf.files import require_apart
from piicrf.masking.placeholders import MIN_KEY_BYTES
from piicrf.redact_files.documents import SUFFIXES
from piicrf.redact_files.finding import Finder
from piicrf.redact_files.masking import STYLES, Style
from piicrf.redact_files.redacting import FileRedactor
from piicrf.redact_files.workers import detect_in_workers, open_detector, usable_cores

_MAX_KEY_BYTES = 4096


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _texts.add_arguments(parser, file_help="a file or a folder")
    add = parser.add_argument
    add("--format", choices=SUFFIXES, help="what FILE holds (default: what its name shows, or else text)")
    add("--encoding", metavar="NAME", help="of files that are not Unicode, such as cp1252")
    add("--out", type=Path, metavar="PATH", help="a file, or a new folder (default: standard output)")
    add("--mapping", type=Path, metavar="FILE", help="write the original values here, as JSON Lines")
    add("--style", choices=STYLES, help="what takes a value's place (default: placeholder)")
    add("--key-file", type=Path, metavar="FILE", help="a secret that gives a value the same one in every record")
    add("--workers", type=int, metavar="N", help="the cores to use (default: all)")


def run(args: argparse.Namespace) -> int:
    if args.jsonl:
        return _answer_lines(args)
    workers = usable_cores() if args.workers is None else args.workers
    if workers < 1:
        raise PiicrfError("--workers must be 1 or more")
    style, encoding = Style(args.style or STYLES[0], _key(args.key_file)), _encoding(args.encoding)
    bundle = bundle_folder(args.bundle)
    options: Any = _texts.options_of(args)
    detector = open_detector(bundle, options, workers)
    require_apart(filter(None, (args.out, args.mapping)), filter(None, [args.policy, args.key_file, *bundle.iterdir()]))
    finder = Finder(detector, partial(detect_in_workers, detector, partial(open_detector, bundle, options, 1), workers))
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the drafts are removed
    try:
        source = None if args.file == "-" else Path(args.file)
        FileRedactor(finder, style, args.format, encoding).run(source, args.out, args.mapping)
    finally:
        signal.signal(signal.SIGTERM, usual)
    return 0


def _answer_lines(args: argparse.Namespace) -> int:
    if any((args.format, args.encoding, args.out, args.mapping, args.style, args.key_file, args.workers)):
        raise PiicrfError("--jsonl prints answers with their mappings; to redact records, give --format jsonl")
    detector = _texts.open_detector(args)
    for text in _texts.read_texts(args):
        _texts.write(json.dumps(asdict(detector.redact(text))) + "\n")
    return 0


def _key(path: Path | None) -> bytes | None:
    """Without the white space around it, as the gateway reads it."""
    if not path:
        return None
    with path.open("rb") as stream:
        key = stream.read(_MAX_KEY_BYTES + 1)
    if len(key) > _MAX_KEY_BYTES or len(key.strip()) < MIN_KEY_BYTES:
        raise PiicrfError(
            f"{path} must hold a secret of {MIN_KEY_BYTES} to {_MAX_KEY_BYTES:,} bytes; "
            "make one with: openssl rand -hex 32"
        )
    return key.strip()


def _encoding(name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except (LookupError, UnicodeError):
        raise PiicrfError("--encoding must name an encoding, such as cp1252, cp1251, shift_jis or gbk") from None
    return name and codecs.lookup(name).name
