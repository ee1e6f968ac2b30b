"""What `detect` and `redact` share: their flags, and reading texts."""

import argparse
import codecs
import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from piicrf.detector import Detector
from piicrf.errors import PiicrfError
from piicrf.policy.policy import Policy
from piicrf.text.tokens import MAX_TEXT_LENGTH

BUNDLE_HELP = "a bundle's folder, or hf:ORG/NAME[@REVISION]"
# JSON may spend twelve bytes on one code point.
_MAX_LINE_BYTES = 12 * MAX_TEXT_LENGTH + 1024


def add_arguments(parser: argparse.ArgumentParser, file_help: str = "UTF-8") -> None:
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help=f"{file_help} (default: standard input)")
    parser.add_argument("--bundle", type=Path, default=Path("build/bundle"), metavar="DIR", help=BUNDLE_HELP)
    parser.add_argument("--jsonl", action="store_true", help='read {"text"} lines, and print a JSON line for each')
    add_options(parser)


def add_options(parser: argparse.ArgumentParser) -> None:
    """The flags that say what is masked, which `evaluate` takes too."""
    parser.add_argument("--policy", default="broad", metavar="NAME|FILE", help="broad (default), personal or a file")
    parser.add_argument("--operating-point", default="balanced", metavar="NAME", help="balanced (default) or strict")
    parser.add_argument("--threshold", type=float, help="drop spans of lower confidence")
    parser.add_argument("--types", action="append", metavar="A,B", help="only these types; may repeat")
    parser.add_argument("--allow", action="append", default=[], metavar="VALUE", help="never mask this exact value")
    parser.add_argument("--no-repeats", action="store_true", help="do not mask a value's other occurrences")


def options_of(args: argparse.Namespace) -> dict[str, Any]:
    return {
        "operating_point": args.operating_point,
        "threshold": args.threshold,
        "types": None if args.types is None else [name.strip() for name in ",".join(args.types).split(",")],
        "allow": args.allow,
        "repeats": not args.no_repeats,
        "policy": Policy.load(args.policy),
    }


def open_detector(args: argparse.Namespace) -> Detector:
    return Detector(args.bundle, **options_of(args))


def read_texts(args: argparse.Namespace) -> Iterator[str]:
    name = "standard input" if args.file == "-" else args.file
    with nullcontext(sys.stdin.buffer) if args.file == "-" else Path(args.file).open("rb") as stream:
        if args.jsonl:
            yield from _json_texts(stream, name)
        else:
            yield _decode(stream.read(_MAX_LINE_BYTES + 1), name)


def write(output: str) -> None:
    """UTF-8 with the input's own line ends, whatever the locale, and at once for a caller that waits."""
    sys.stdout.buffer.write(output.encode())
    sys.stdout.buffer.flush()


def _json_texts(stream: BinaryIO, name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(_MAX_LINE_BYTES + 1), b""), 1):
        place = f"{name}, line {number}"
        content = _decode(line.removeprefix(codecs.BOM_UTF8), place)
        if not content.strip():
            continue
        try:
            pairs = json.loads(content, object_pairs_hook=tuple)
        except (ValueError, RecursionError):
            raise PiicrfError(f'{place}: not JSON; give one {{"text": ...}} a line, or leave out --jsonl') from None
        row = dict(pairs) if isinstance(pairs, tuple) else {}
        if row and sum(key.casefold() == "text" for key, _ in pairs) > ("text" in row):
            raise PiicrfError(f'{place}: "text" is repeated or in another letter case; give it once, in lower case')
        if not isinstance(row.get("text"), str):
            raise PiicrfError(f'{place}: no "text" string; give one {{"text": ...}} a line')
        yield _within_limit(row["text"], place)


def _decode(content: bytes, place: str) -> str:
    if len(content) > _MAX_LINE_BYTES:
        raise _too_long(place)
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise PiicrfError(f"{place}: not UTF-8 at byte {error.start}; save it as UTF-8") from None


def _within_limit(text: str, place: str) -> str:
    if len(text) > MAX_TEXT_LENGTH:
        raise _too_long(place)
    return text


def _too_long(place: str) -> PiicrfError:
    return PiicrfError(f"{place}: longer than the limit of {MAX_TEXT_LENGTH:,} characters; split it")
