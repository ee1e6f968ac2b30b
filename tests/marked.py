"""Texts with their spans marked in them, as in fixtures/rule_cases.txt and fixtures/personal_cases.txt."""

import re
from pathlib import Path

from piicrf.masking.conversation import Redaction
from piicrf.masking.masker import Masker
from piicrf.policy.selection import Selection
from piicrf.spans import Entity

_MARK = re.compile(r"([«‹])(\w+)\|(.*?)[»›]", re.DOTALL)


def lines(name):
    content = (Path(__file__).parent / "fixtures" / name).read_text("utf-8")
    return [line for line in content.split("\n") if line and not line.startswith("# ")]


def parse(line):
    """The text, all its marked spans, and (start, end, label) of those in double marks."""
    line = line.replace("⏎", "\n").replace("␛", "\x1b")
    text, mentions, masked, position = "", [], [], 0
    for mark in _MARK.finditer(line):
        opener, label, value = mark.groups()
        text += line[position : mark.start()]
        mentions.append(Entity(len(text), len(text) + len(value), label, value, 0.9))
        masked += [(len(text), len(text) + len(value), label)] * (opener == "«")
        text, position = text + value, mark.end()
    return text + line[position:], mentions, masked


def redact(text, entities, selection=None):
    """What `Detector.redact` gives for these findings."""
    masker = Masker(selection or Selection())
    return Redaction(masker.mask([text], [entities])[0], masker.mapping)
