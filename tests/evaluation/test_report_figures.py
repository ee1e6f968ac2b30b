import random
from dataclasses import replace

import numpy as np
import pytest
from seqeval.metrics import classification_report
from seqeval.scheme import IOB2

from piicrf.errors import PiicrfError
from piicrf.evaluation.metrics import Counts, count
from piicrf.evaluation.report.floors import Floor, check_not_worse
from piicrf.evaluation.report.intervals import wilson_interval
from piicrf.evaluation.report.summary import evaluate
from piicrf.policy.selection import Selection

NAMES = {"Ada": "B-FIRSTNAME", "Byron": "B-SURNAME", "Oslo": "B-CITY"}


def measure(model, examples, baseline=None, **selection):
    return evaluate(model, [("data", examples)], Selection(**selection), baseline)


def counts(row):
    return tuple(row[name] for name in ("spans", "found", "exact", "leaks", "false_alarms"))


def test_strict_figures_equal_seqevals(lookup_model, labelled):
    chance = random.Random(0)
    types = ["FIRSTNAME", "SURNAME", "CITY"]
    lexicon, examples, truth, predicted = {}, [], [], []
    for _ in range(60):
        parts, gold, guess = [], [], []
        for _ in range(chance.randint(1, 8)):
            label, words = chance.choice([None, *types]), []
            for position in range(chance.randint(1, 3)):
                gold.append(f"{'I' if position else 'B'}-{label}" if label else "O")
                tag = gold[-1] if chance.random() < 0.75 else chance.choice(["O", *(f"B-{name}" for name in types)])
                guess.append(f"B-{label}" if tag[0] == "I" and guess[-1][2:] != label else tag)
                words.append(f"w{len(truth)}x{len(gold)}")
                if guess[-1] != "O":
                    lexicon[words[-1]] = guess[-1]
            parts.append((" ".join(words), label) if label else " ".join(words))
        examples.append(labelled(*parts))
        truth.append(gold)
        predicted.append(guess)

    model = measure(lookup_model(lexicon), examples)["model"]

    expected = classification_report(truth, predicted, mode="strict", scheme=IOB2, output_dict=True)
    assert 0.3 < expected["micro avg"]["f1-score"] < 0.9
    assert set(model["types"]) == set(types)
    for name, row in (model["types"] | {"micro avg": model["overall"]}).items():
        ours = [row["precision"]["value"], row["recall"]["value"], row["f1"]["value"], row["spans"]]
        assert ours == pytest.approx([expected[name][key] for key in ("precision", "recall", "f1-score", "support")])
    assert tuple(np.sum([counts(row) for row in model["types"].values()], axis=0)) == counts(model["overall"])


def test_each_kind_of_mistake_is_told_apart(lookup_model, labelled):
    examples = [
        labelled(("Ada", "FIRSTNAME"), "waved"),
        labelled(("Byron", "CITY"), "waved"),
        labelled(("Oslo East", "CITY")),
        labelled(("Bergen", "CITY")),
        labelled("the Ada compiler"),
    ]
    model = measure(lookup_model(NAMES), examples)["model"]
    assert counts(model["overall"]) == (4, 4, 1, 2, 1)
    assert counts(model["types"]["CITY"]) == (3, 1, 0, 2, 0)
    assert model["overall"]["false_alarm_rate"]["value"] == pytest.approx(1 / 10)
    assert model["types"]["SURNAME"]["leak_rate"] is None
    assert {(one["kind"], one["gold"], one["found"], one["count"]) for one in model["confusions"]} == {
        ("wrong_type", "CITY", "SURNAME", 1),
        ("wrong_boundary", "CITY", "CITY", 1),
        ("missed", "CITY", None, 1),
        ("spurious", None, "FIRSTNAME", 1),
    }


def test_a_partial_label_takes_its_types_matches_and_false_alarms(lookup_model, labelled):
    partial = [labelled(("Ada Byron", "FIRSTNAME|SURNAME")), labelled("the Ada compiler")]
    full = [labelled(("Ada", "FIRSTNAME"), "and Byron")]
    model = evaluate(lookup_model(NAMES), [("partial", partial), ("full", full)], Selection())["model"]
    assert {label: counts(row) for label, row in model["types"].items()} == {
        "FIRSTNAME|SURNAME": (1, 2, 1, 0, 1),
        "FIRSTNAME": (1, 1, 1, 0, 0),
        "SURNAME": (0, 1, 0, 0, 1),
    }
    assert [row["texts"] for row in model["sources"].values()] == [2, 1]


def test_optional_spans_and_unmarked_types_count_neither_way(lookup_model, labelled):
    examples = [labelled(("Oslo", "CITY|O"), ("Bergen", "CITY|O"), ("Byron", "*"), "Ada", unmarked=("FIRSTNAME",))]
    model = measure(lookup_model(NAMES), examples)["model"]
    assert counts(model["overall"]) == (0, 0, 0, 0, 0)
    assert (model["types"], model["confusions"], model["overall"]["f1"]) == ({}, [], None)
    assert model["calibration"]["expected_calibration_error"] is None


def test_every_setting_is_measured_as_detection_would_run_it(lookup_model, labelled):
    model = lookup_model({"Ada": ("B-FIRSTNAME", 0.85), "May": ("B-FIRSTNAME", 0.65), "Oslo": ("B-CITY", 0.3)})
    examples = [labelled(("Ada", "FIRSTNAME"), "in May"), labelled(("Oslo", "CITY"))]

    def detected(selection):
        found = (count(one, model.tagger.entities(model.tagger.score(one.text), selection)) for one in examples)
        total = sum(found, Counts())
        return {"f1": total.f1, "leak_rate": 1 - total.coverage, "false_alarm_rate": total.wrong_words / 4}

    report = measure(model, examples, threshold=0.75)["model"]
    sweep = {point.pop("threshold"): point for point in report["thresholds"]}
    assert sweep == {threshold: detected(Selection(threshold=threshold)) for threshold in sweep}
    assert [sweep[threshold]["leak_rate"] for threshold in (0, 0.75, 0.9)] == [0.5, 0.5, 1]
    assert counts(report["overall"]) == (2, 1, 1, 1, 0)
    assert report["operating_points"] == {name: detected(Selection(name)) for name in ("balanced", "strict")}
    assert measure(model, examples, operating_point="strict")["model"]["overall"]["leaks"] == 0


def test_calibration_error_is_the_weighted_gap_before_the_threshold(lookup_model, labelled):
    model = lookup_model({"Ada": ("B-FIRSTNAME", 0.95), "May": ("B-FIRSTNAME", 0.65)})
    examples = [labelled(("Ada", "FIRSTNAME"))] * 6 + [labelled(("May", "FIRSTNAME"))] + [labelled("May")] * 3
    calibration = measure(model, examples, threshold=0.9)["model"]["calibration"]
    assert [(one["low"], one["entities"], one["accuracy"]) for one in calibration["bins"]] == [
        (0.6, 4, 0.25),
        (0.9, 6, 1),
    ]
    assert calibration["expected_calibration_error"] == pytest.approx(0.4 * 0.4 + 0.6 * 0.05, abs=1e-6)


def test_spans_that_fail_together_widen_the_interval(lookup_model, labelled):
    def leak_interval(spans_in_a_text):
        texts = [labelled(*[(word, "CITY")] * spans_in_a_text) for word in ("Oslo", "Bergen")]
        estimate = measure(lookup_model(NAMES), texts * (200 // spans_in_a_text))["model"]["overall"]["leak_rate"]
        return estimate["low"], estimate["high"]

    for spans_in_a_text, texts in ((1, 400), (10, 40)):
        spread = 1.96 * (0.25 / texts) ** 0.5
        assert leak_interval(spans_in_a_text) == pytest.approx((0.5 - spread, 0.5 + spread), abs=0.15 * spread)
    assert leak_interval(10) == leak_interval(10)


def test_a_few_spans_without_a_leak_do_not_prove_a_rate_of_zero(lookup_model, labelled):
    report = measure(lookup_model(NAMES), [labelled(("Oslo", "CITY"))] * 5)
    overall = report["model"]["overall"]
    assert overall["leak_rate"] == pytest.approx({"value": 0, "low": 0, "high": 0.4345}, abs=1e-4)
    assert overall["f1"]["low"] < 0.8
    assert "fewer than 30 texts" in report["warnings"][0]


def test_wilson_interval_equals_scipys():
    from scipy.stats import binomtest

    for successes, trials in ((0, 7), (3, 11), (50, 50)):
        expected = binomtest(successes, trials).proportion_ci(method="wilson")
        assert wilson_interval(successes / trials, trials) == pytest.approx(tuple(expected), abs=1e-6)


def test_pairing_finds_a_change_that_overlapping_intervals_would_hide(lookup_model, labelled):
    examples = [labelled((word, "CITY")) for word in ["Oslo"] * 96 + ["Bergen"] * 96 + ["Lund"] * 8]
    old, new = lookup_model(NAMES), lookup_model(NAMES | {"Lund": "B-CITY"})
    report = measure(new, examples, old)
    assert report["model"]["overall"]["leak_rate"]["high"] > report["baseline"]["overall"]["leak_rate"]["low"]
    change = report["comparison"]["overall"]
    assert change["leak_rate"]["value"] == pytest.approx(-0.04)
    assert [one["verdict"] for one in change.values()] == ["better", "better", "unclear"]
    assert [floor["passed"] for floor in check_not_worse(report["comparison"])] == [True, True, True]
    reverse = measure(old, examples, new)["comparison"]
    assert [floor["passed"] for floor in check_not_worse(reverse)] == [False, False, True]


@pytest.mark.parametrize(("spans", "verdict"), [(1, "unclear"), (9, "unclear"), (10, "better")])
def test_a_rare_type_gets_no_verdict(lookup_model, labelled, spans, verdict):
    comparison = measure(lookup_model(NAMES), [labelled(("Oslo", "CITY"))] * spans, lookup_model({}))["comparison"]
    assert comparison["types"]["CITY"]["leak_rate"]["verdict"] == verdict


def test_a_type_that_only_the_baseline_reports_is_compared(lookup_model, labelled):
    comparison = measure(lookup_model({}), [labelled("Oslo rules")] * 20, lookup_model(NAMES))["comparison"]
    assert comparison["types"]["CITY"]["false_alarm_rate"]["value"] == -0.5
    assert comparison["types"]["CITY"]["f1"] is None


@pytest.mark.parametrize(
    ("figure", "spec", "passed"),
    [
        ("f1", "0.8", True),
        ("f1", "0.81", False),
        ("f1", "FIRSTNAME=1", True),
        ("leak_rate", "CITY=0.5", True),
        ("leak_rate", "CITY=0.49", False),
        ("leak_rate", "CTIY=1", False),
        ("false_alarm_rate", "0", True),
    ],
)
def test_floors(lookup_model, labelled, figure, spec, passed):
    examples = [labelled(("Ada", "FIRSTNAME"), ("Oslo", "CITY"), ("Bergen", "CITY"))]
    assert Floor.parse(figure, spec).check(measure(lookup_model(NAMES), examples)["model"])["passed"] is passed


@pytest.mark.parametrize("spec", ["95", "-0.1", "nan", "5%", "EMAIL", "EMAIL=", ""])
def test_a_floor_that_is_no_share_is_refused(spec):
    with pytest.raises(PiicrfError, match="--max-leak-rate takes a number from 0 to 1"):
        Floor.parse("leak_rate", spec)


def test_labels_that_the_model_lacks_are_named(lookup_model, labelled):
    report = measure(lookup_model(NAMES), [labelled(("Ada", "PERSON"), ("Oslo", "CITY|STATE"))])
    assert "never match exactly: PERSON. " in report["warnings"][0]


def test_a_text_that_cannot_be_scored_stops_the_run(lookup_model, labelled):
    examples = [labelled("fine"), replace(labelled(), text="x" * 2_000_001)]
    with pytest.raises(PiicrfError, match="data, example 2: a text has 2,000,001 characters"):
        measure(lookup_model(NAMES), examples)
