"""Print the personal data in a text as JSON, with offsets in code points."""

import argparse
import json
from dataclasses import asdict

from piicrf.commands import _texts

add_arguments = _texts.add_arguments


def run(args: argparse.Namespace) -> int:
    detector = _texts.open_detector(args)
    for text in _texts.read_texts(args):
        entities = [asdict(entity) for entity in detector.detect(text)]
        _texts.write(json.dumps({"entities": entities}, indent=None if args.jsonl else 2) + "\n")
    return 0
