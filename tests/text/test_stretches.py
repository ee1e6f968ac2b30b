import json
import random
import subprocess

import pytest

from piicrf import Detector
from piicrf.tagger import open_tagger
from piicrf.text.shortening import shortened
from piicrf.text.view import View

WORDS = "the order was late and we sent it to Marta Okonkwo on 415-555-0173".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def tagger(bundle2):
    return open_tagger(bundle2)


def lines(count, seed=0, most_words=7):
    dice = random.Random(seed)
    return [" ".join(dice.choices(WORDS, k=dice.randint(1, most_words))) + "\n" for _ in range(count)]


def stretches(tagger, text):
    """Each one's tokens and text."""
    tokens = tagger.score(text).tokens
    starts = [start for start, _ in tokens.offsets]
    found = list(tagger.windowing.stretches(text, tokens.ids, starts))
    assert [at for part in found for at in part] == list(range(len(starts)))
    return [(tuple(tokens.ids[p.start : p.stop]), text[starts[p.start] : [*starts, None][p.stop]]) for p in found]


def test_a_stretch_ends_with_a_line_and_fits_one_window(tagger):
    found = stretches(tagger, "".join(lines(200, most_words=4)))
    assert len(found) > 20 and all(text.endswith("\n") and len(ids) <= 62 for ids, text in found)


def test_a_long_line_is_cut_after_a_sentence_and_not_after_a_title(tagger):
    found = stretches(tagger, "We told Mrs. Lee that it was late. " * 30)
    assert len(found) > 5 and all(text.endswith("late. ") for _, text in found)


@pytest.mark.parametrize("cue", ["My card is:\r\n", "What is it called? ", "Regards,\n\n"])
def test_a_cue_is_never_cut_from_what_it_announces(tagger, cue):
    found = stretches(tagger, "".join(f"{cue}X {line}" for line in lines(60, most_words=4)))
    assert len(found) > 10 and all(text.startswith(cue) for _, text in found)


@pytest.mark.parametrize("seed", range(5))
def test_a_new_line_changes_only_the_stretches_near_it(tagger, seed):
    before = lines(300, seed)
    old, new = (set(stretches(tagger, "".join(each))) for each in (before, [*before[:9], "a new line\n", *before[9:]]))
    assert len(old) > 60 and 0 < len(new - old) <= 8


def test_an_earlier_paragraph_changes_no_emission(tagger):
    last = "Please ring Marta Okonkwo on 415-555-0173"
    alone, after_gap, after_line = (tagger.score(lead + last).emissions for lead in ("", "a b " * 9 + "\n\n", "a b\n"))
    assert (after_gap[-len(alone) :] == alone).all() and (after_line[-len(alone) :] != alone).any()


@pytest.mark.parametrize("margin", ["{:6}\t", "{}→", "{:05}| ", "{}: "])
def test_line_numbers_change_nothing_that_the_model_finds(tagger, margin):
    plain = lines(40)
    numbered = "".join(margin.format(number) + line for number, line in enumerate(plain, 95))
    old, new = (tagger.decode(tagger.score(text)) for text in ("".join(plain), numbered))
    assert len(old) > 10 and {(e.text, e.confidence) for e in old} <= {(e.text, e.confidence) for e in new}


@pytest.mark.parametrize(
    "text",
    [
        "17\tElm Street\n18\tElm Street\n19\tElm Street\n",  # too few
        "34\tAnna\n71\tBo\n35\tCy\n36\tDi\n37\tEd\n",
        "40211\tAnna\n40212\tBo\n40213\tCy\n40214\tDi\n",
        "9:30 Anna\n10:30 Bo\n11:30 Cy\n12:30 Di\n",
        "Hello+my+name+is+Marta+Okonkwo+and+I+would+like+to+move+my+order+to+Friday",
        "/home/marta/projects/billing/services/invoices/templates/reminders/first/german",
        "ghp_" + "a1B2" * 15,
    ],
)
def test_what_may_be_a_value_is_not_shortened(text):
    assert shortened(View(text)).text == text


@pytest.mark.parametrize("run", ["0f3a" * 16, "QUJDREVGR0hJSktMTU5PUFFS/" * 99 + "Zg", "=" * 70])
def test_the_beginning_of_a_long_run_stands_for_all_of_it(run):
    view = shortened(View(f"see {run} now"))
    assert len(view.text) <= 48 and view.original(4, len(view.text) - 4) == (4, 4 + len(run))


def test_go_finds_the_same_spans_in_a_long_text(bundle2, built_sidecar):
    text = "".join(f"{number}\t{line}" for number, line in enumerate(lines(90, most_words=30), 1)) + "9c1e" * 40
    command = [built_sidecar, "detect", "--bundle", bundle2]
    in_go = json.loads(subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout)["entities"]
    ours = Detector(bundle2).detect(text)
    assert len(ours) > 50 and [(e["start"], e["end"], e["label"]) for e in in_go] == [
        (e.start, e.end, e.label) for e in ours
    ]
    assert [e["confidence"] for e in in_go] == pytest.approx([e.confidence for e in ours], abs=1e-4)
