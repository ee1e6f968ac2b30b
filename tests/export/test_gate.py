import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from piicrf.evaluation.metrics import Counts
from piicrf.export.gate import STANDARD_ERRORS, Results, compare, divergence
from piicrf.export.graph import export_fp32
from piicrf.export.mixed_precision import room
from piicrf.export.validation import Trial, choose_texts, generated
from piicrf.training import checkpoint

sys.path.append(str(Path(__file__).parents[2] / "bench/checks"))

import gate as bench  # noqa: E402


def results(found):
    """Texts of one span each, which the model finds or misses."""
    counts = [Counts(1, int(hit), int(hit), int(hit)) for hit in found]
    return Results([], counts, [], counts)


def test_the_margin_is_mcnemars():
    old, new = [1] * 30 + [0] * 10 + [1] * 960, [0] * 30 + [1] * 10 + [1] * 960
    found = compare(results(old), results(new))
    assert (found.coverage.points, found.coverage.margin) == pytest.approx((2, STANDARD_ERRORS * 40**0.5 / 10))
    assert found.f1.points == pytest.approx(100 * (found.reference.f1 - found.candidate.f1))


@pytest.mark.slow
def test_chance_flips_are_not_refused_and_one_sided_ones_are():
    random = np.random.default_rng(0)

    def pair(lost, gained):
        luck = random.random(1300)
        return compare(results(luck < 0.9), results((luck < 0.9 - lost) | (luck > 1 - gained)))

    even = [pair(0.015, 0.015) for _ in range(30)]
    assert any(found.coverage.points > 0.5 for found in even) and not any(found.fault(0.5) for found in even)
    for found in (pair(0.03, 0) for _ in range(10)):
        assert "loses" in found.fault(0.5) and found.fault(5) is None


def test_the_divergence_is_blind_to_the_mean():
    name, plain_word = np.float32([[-6, 8, -2]]), np.float32([[12, -6, -6]])
    assert divergence(name, plain_word) == pytest.approx(2, abs=0.01)
    assert divergence(name - 9, name + 9) == pytest.approx(0, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("tokens", [300, 3000])  # about a dozen spans, and a hundred
def test_a_saturated_or_corrupted_graph_is_refused_on_every_sample(checkpoint_folder, tokens, monkeypatch):
    monkeypatch.setattr(bench, "DAMAGE", {name: bench.DAMAGE[name] for name in ("healthy", "saturated", "corrupted")})
    refused = {row["Graph"]: row["Refused"] for row in bench.verdicts(checkpoint_folder, 3, tokens)}
    assert refused == {"healthy": "0 of 3", "saturated": "3 of 3", "corrupted": "3 of 3"}


def test_a_loss_that_only_strict_suffers_is_refused():
    old = results([1] * 1000)
    new = replace(old, strict_counts=results([0] * 30 + [1] * 970).counts)
    assert "strict coverage" in compare(old, new).fault(0.5)


def test_the_reference_is_that_of_each_text_alone(checkpoint_folder):
    model, vocabulary = checkpoint.load(checkpoint_folder)
    trial = Trial(model, vocabulary, list(islice(generated(checkpoint.read_settings(checkpoint_folder)), 30)))
    found, _ = trial.run(export_fp32(model))
    assert found.drift < 1e-4 and not found.fault(0.5) and replace(found, drift=float("nan")).fault(0.5)


def test_text_is_generated_only_for_a_model_that_learned_from_the_generator(checkpoint_folder, monkeypatch):
    _, vocabulary = checkpoint.load(checkpoint_folder)
    texts, own = choose_texts(checkpoint_folder, None, vocabulary, 8000)
    assert own == 60 < len({example.text for example in texts})
    assert len(choose_texts(checkpoint_folder, f"{checkpoint_folder}/validation.jsonl", vocabulary, 100)[0]) == 60
    for settings in ({"generator_weight": 0.0}, {"generator_weight": 1.0, "patterns": ["left/behind"]}):
        monkeypatch.setattr(checkpoint, "read_settings", lambda _, settings=settings: settings)
        assert len(choose_texts(checkpoint_folder, None, vocabulary, 8000)[0]) == 60


def test_higher_precision_never_takes_a_bundle_past_50_mb():
    assert room(40_000_000, 2_000_000) == 4_000_000 and room(66_000_000, 700_000) == 6_600_000
    assert room(46_000_000, 2_000_000) == 1_500_000 and room(48_000_000, 1_900_000) == 0
