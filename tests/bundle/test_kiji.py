"""The bundle, decoded the way the Kiji proxy does it. The tiny model is too unsure for Kiji's softmax threshold."""

import runpy
from itertools import islice
from pathlib import Path

import pytest

from piicrf import Detector
from piicrf.synth import generate

KijiDetector = runpy.run_path(Path(__file__).parents[2] / "bench/checks/kiji.py")["KijiDetector"]
MAIL = "My email is greta.lindqvist@example.com"


@pytest.mark.slow
def test_kijis_way_agrees_with_ours_on_confident_spans(bundle):
    kiji, detector, agreements = KijiDetector(bundle, min_softmax=0), Detector(bundle), []
    for example in islice(generate(split="validation"), 300):
        theirs = kiji.detect(example.text)
        found = detector.detect(example.text, threshold=0.8, repeats=False)
        ours = [span for span in found if span.source == "model"]  # Kiji has no rules
        agreements += [{"start": span.start, "end": span.end, "label": span.label} in theirs for span in ours]
    assert len(agreements) > 20 and sum(agreements) >= 0.9 * len(agreements)


def test_emissions_alone_pass_kijis_threshold_inside_a_value_in_every_raw_window(bundle):
    text = f"{MAIL}\n" * 70
    found = KijiDetector(bundle).detect(text)
    lines = {text.count("\n", 0, entity["start"]) for entity in found if entity["label"] == "EMAIL"}
    assert len(lines) >= 63
