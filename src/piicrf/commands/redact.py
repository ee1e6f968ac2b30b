"""Print a text with numbered placeholders for its personal data; with --jsonl, the mapping too."""

import argparse
import json
from dataclasses import asdict

from piicrf.commands import _texts

add_arguments = _texts.add_arguments


def run(args: argparse.Namespace) -> int:
    detector, options = _texts.open_detector(args)
    for text in _texts.read_texts(args):
        redaction = detector.redact(text, **options)
        _texts.write(json.dumps(asdict(redaction)) + "\n" if args.jsonl else redaction.text)
    return 0
