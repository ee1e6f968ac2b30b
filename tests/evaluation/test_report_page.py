import json
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from piicrf.crf.decoding import Transitions
from piicrf.evaluation.report import charts, page, table, wording
from piicrf.evaluation.report.summary import evaluate
from piicrf.evaluation.report.tally import MAX_MISTAKES
from piicrf.policy.selection import Selection

NAMES = {"Ada": "B-FIRSTNAME", "Byron": "B-SURNAME", "Oslo": ("B-CITY", 0.699)}
CURVE = [{"step": 1, "loss": 9.0}, {"step": 2, "loss": 4.0}, {"step": 2, "eval_f1": 0.5, "eval_covered": 0.6}]
MARKUP = "<script>alert('x')</script><img src=x>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text, self.marks = [], "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data
        if self.get_starttag_text() and self.elements[-1][0] == "mark" and "marked" not in self.elements[-1][1]:
            self.elements[-1][1]["marked"] = data
            self.marks.append((self.elements[-1][1]["class"], data))


@pytest.fixture
def examples(labelled):
    return [labelled("confidential", ("Oslo Quarter", "CITY"), MARKUP), labelled("the Ada compiler \ud800")]


def test_no_output_holds_the_text_unless_asked(lookup_model, examples):
    report = evaluate(lookup_model(NAMES), [("data", examples)], Selection(), lookup_model({}))
    everything = json.dumps(report) + table.render(report) + page.render(report)
    assert not [word for word in ("confidential", "Oslo", "Quarter", "Ada", "alert") if word in everything]


def test_mistakes_are_marked_in_their_text_but_not_printed(lookup_model, examples):
    report = evaluate(lookup_model(NAMES), [("data", examples)], Selection(), keep_mistakes=True)
    assert Page(page.render(report)).marks == [("gold masked", "Oslo"), ("gold", " Quarter"), ("alarm masked", "Ada")]
    assert "Oslo" not in table.render(report)


def test_markup_in_text_and_names_stays_text_and_nothing_is_fetched(lookup_model, examples):
    model = lookup_model(NAMES, path=MARKUP, curve=CURVE)
    html = page.render(evaluate(model, [(MARKUP, examples), ("other", examples)], Selection(), model, True))
    parsed = Page(html)
    assert f"Quarter {MARKUP}" in parsed.text
    assert {tag for tag, _ in parsed.elements}.isdisjoint({"script", "img", "link", "iframe"})
    assert not [found for _, found in parsed.elements if {"src", "href"} & found.keys()]
    assert all(found.get("xlink:href", "#").startswith("#") for _, found in parsed.elements)
    assert "O to B-CITY: 0.000" in parsed.text and "step 2: 4.000" in parsed.text  # tooltips
    assert "url(" not in html.replace("url(#", "") and "@import" not in html
    assert sum(found.get("role") == "img" for _, found in parsed.elements) == 5
    html.encode()


def test_markup_and_dollar_signs_in_a_chart_stay_text(lookup_model, examples):
    report = evaluate(lookup_model(NAMES), [("data", examples)], Selection())
    points = report["model"]["operating_points"]
    points[f"$a^$ {MARKUP}"] = points.pop("strict")
    chart = Page(str(charts.draw({"model": report["model"]})["trade_off"]))
    assert f"$a^$ {MARKUP}" in chart.text and {tag for tag, _ in chart.elements}.isdisjoint({"script", "img"})


def test_mistakes_are_bounded_in_number_and_length(lookup_model, labelled):
    examples = [labelled("far " * 500, ("long " * 500, "CITY"))] + [labelled(("Bergen", "CITY"))] * MAX_MISTAKES
    leaks = evaluate(lookup_model(NAMES), [("data", examples)], Selection(), keep_mistakes=True)["mistakes"]["leaks"]
    assert (leaks["count"], len(leaks["first"])) == (MAX_MISTAKES + 1, MAX_MISTAKES)
    assert len(leaks["first"][0]["excerpt"]["text"]) == 400
    assert leaks["first"][0]["excerpt"]["continues"]


@pytest.mark.parametrize("text", ["", "?!", "nothing here", "Ada"])
def test_data_without_spans_still_gives_a_report(lookup_model, labelled, text):
    report = evaluate(lookup_model(NAMES), [("data", [labelled(text)])], Selection(), lookup_model({}), True)
    assert "The data has no span that could leak" in page.render(report)
    assert "(all)" in table.render(report)
    assert json.loads(json.dumps(report, allow_nan=False))["model"]["overall"]["leak_rate"] is None


def test_the_table_prints_the_reports_figures(lookup_model, labelled):
    examples = [labelled(("Oslo", "CITY"), ("Bergen", "CITY"), "by Ada")]
    report = evaluate(lookup_model(NAMES), [("data", examples)], Selection())
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in table.render(report).splitlines() if line}
    assert rows["CITY"] == "2 1.000 0.500 0.667 [0.173 to 0.950] 50.0% [9.5% to 90.5%] 0 (0.00%)"
    assert rows["FIRSTNAME"] == "0 0.000 - 0.000 [0.000 to 0.885] - 1 (25.00%)"
    assert rows["Expected"] == "calibration error: 0.650"


def test_the_heat_map_shows_every_legal_move_in_its_place(lookup_model, labelled):
    model = lookup_model(NAMES)
    tags = model.tagger.tags
    moves = np.arange(len(tags) ** 2).reshape(len(tags), -1) / 100
    transitions = Transitions.constrained(tags, moves, moves[0], moves[0])
    model = replace(model, tagger=replace(model.tagger, transitions=transitions))
    columns, rows = charts.transition_table(evaluate(model, [("data", [labelled("text")])], Selection())["model"])
    shown = {
        (source, f"I-{source[2:]}" if target == charts.SAME_TYPE else target): score
        for target, scores in rows.items()
        for source, score in zip(columns, scores, strict=True)
        if score is not None
    }
    assert shown == {(tags[i], tags[j]): moves[i, j] for i, j in np.argwhere(np.isfinite(transitions.moves))}


def test_a_long_training_curve_is_averaged():
    curve = [{"step": step, "loss": step % 2} for step in range(2 * charts.MAX_CURVE_POINTS)]
    assert [loss for _, loss in charts.curve({"training_curve": curve}, "loss")] == [0.5] * charts.MAX_CURVE_POINTS


def test_a_rare_leak_is_not_rounded_to_none():
    assert [wording.number(rate, "leak_rate") for rate in (0, 0.0002, 0.002)] == ["0.0%", "<0.1%", "0.2%"]
    assert [wording.number(change, "f1", signed=True) for change in (-0.0001, 0.01)] == ["0.000", "+0.010"]
