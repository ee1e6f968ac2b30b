import itertools
import re
import unicodedata
from collections import Counter

import pytest

from piicrf.synth import generate, locale_tables
from piicrf.synth.dice import Dice
from piicrf.synth.inflection import inflect
from piicrf.synth.mix import LANGUAGE_WEIGHTS
from piicrf.synth.scene import CODED_SLOTS, PERSONAL, Scene, Stage
from piicrf.synth.scripts import word_pieces
from piicrf.synth.segments import Segment, assemble, plain
from piicrf.synth.split import split_of
from piicrf.synth.variation import vary_nouns

SCRIPTS = {
    "ru": "CYRILLIC",
    "zh": "CJK",
    "ja": "CJK KATAKANA HIRAGANA",
    "ko": "HANGUL",
    "ar": "ARABIC",
    "hi": "DEVANAGARI",
}


def script(text):
    return next((unicodedata.name(c).split()[0] for c in text if c.isalpha()), "")


def drawn(language, slot, count=100):
    stage = Stage(Dice(slot), {}, "train")
    return [Scene(stage, language).slot(slot) for _ in range(count)]


def test_every_row_of_the_tables_can_be_drawn():
    dice = Dice("tables")
    for language, homes in locale_tables.HOMES.items():
        for home in [*homes, f"{language}_XX"]:
            rows = {row for heading in (home, language, "any") for row in locale_tables.tables().get(heading, {})}
            for row in sorted(rows - {"dates"}):
                for _ in range(min(60, 4 * len(locale_tables.options(home, row)))):
                    assert not re.search(r"\{[a-z]", locale_tables.draw(dice, home, row)), (home, row)


@pytest.mark.parametrize("language", LANGUAGE_WEIGHTS)
def test_every_personal_slot_has_values(language):
    for slot in filter(str.isupper, CODED_SLOTS):
        for segments in drawn(language, slot, 8):
            labelled = [segment for segment in segments if segment.label]
            assert labelled and all(
                segment.label in PERSONAL and segment.text == segment.text.strip() for segment in labelled
            )


@pytest.mark.parametrize("language", SCRIPTS)
@pytest.mark.parametrize("slot", ["FULLNAME", "CITY", "STATE", "COUNTRY", "STREET"])
def test_names_and_places_are_mostly_in_the_script_of_the_language(language, slot):
    assert sum(script(plain(segments)) in SCRIPTS[language].split() for segments in drawn(language, slot)) > 80


@pytest.mark.parametrize(("language", "foreign_mark"), [("zh", "·"), ("ja", "・"), ("ko", " ")])
def test_local_names_put_the_surname_first_and_foreign_ones_last(language, foreign_mark):
    layouts = Counter(
        tuple(segment.label or segment.text for segment in segments) for segments in drawn(language, "FULLNAME")
    )
    assert layouts.most_common(1)[0][0] == ("SURNAME", "FIRSTNAME")
    assert layouts["FIRSTNAME", foreign_mark, "SURNAME"] > 3


@pytest.mark.parametrize(
    ("before", "value", "after", "span"),
    [
        ("请找", "秀英", "谈谈", "秀英"),
        ("", "민수", "에게", "민수"),
        ("今年", "34", "歳です", "34"),
        ("", "Tom", "さん", "Tom"),
        ("ที่", "สมชาย", "บอก", "สมชาย"),
        ("جاء و", "سامي", " معه", "وسامي"),
        ("", "शर्मा", "जी आए", "शर्माजी"),
    ],
)
def test_a_span_grows_only_in_scripts_that_space_their_words(before, value, after, span):
    example = assemble([Segment(before), Segment(value, "FIRSTNAME"), Segment(after)])
    assert [example.text[s.start : s.end] for s in example.spans] == [span]


@pytest.mark.parametrize(
    ("language", "lead", "name", "label", "expected"),
    [
        ("ru", "живу в ", "Казань", "CITY", "Казани"),
        ("ru", "письмо от ", "Петрова", "SURNAME", "Петровой"),
        ("ru", "иду к ", "Андрей", "FIRSTNAME", "Андрею"),
        ("ru", "говорил с ", "Островский", "SURNAME", "Островским"),
        ("ru", "Город: ", "Казань", "CITY", "Казань"),
        ("pl", "mieszkam w ", "Kraków", "CITY", "Krakowie"),
        ("pl", "list od ", "Kowalski", "SURNAME", "Kowalskiego"),
    ],
)
def test_a_preposition_decides_the_case(language, lead, name, label, expected):
    segments = [Segment(lead), Segment(name, label)]
    assert inflect(Dice("case"), segments, language, split_of(expected))[1] == Segment(expected, label)


def test_only_the_multilingual_mix_has_much_text_in_other_scripts():
    def shares(**arguments):
        segments = Counter()
        for example in itertools.islice(generate(**arguments), 1500):
            for word in example.text.split():
                segments[script(word)] += word_pieces(word)
        return [segments[name.split()[0]] / segments.total() for name in SCRIPTS.values()]

    assert max(shares()) < 0.003
    assert min(shares(multilingual=True)) > 0.007


def test_the_splits_share_no_value_in_any_language():
    train, validation = (
        {e.text[s.start : s.end].casefold() for e in itertools.islice(stream, 800) for s in e.spans}
        for stream in (generate(split=split, languages=list(LANGUAGE_WEIGHTS)) for split in ("train", "validation"))
    )
    assert min(len(train), len(validation)) > 500
    assert not train & validation


def test_german_nouns_are_swapped_but_not_values_or_their_cues():
    segments = [Segment("Heute liegt der Brief auf dem Tisch, mit dem Kennwort "), Segment("im Garten.", "PASSWORD")]
    texts = {plain(vary_nouns(Dice(str(seed)), segments, ["Anker"])) for seed in range(60)}
    assert texts == {
        f"Heute liegt der {first} auf dem {second}, mit dem Kennwort im Garten."
        for first in ("Brief", "Anker")
        for second in ("Tisch", "Anker")
    }
