import html
import json
import random
import re
import shlex
from dataclasses import replace

import pytest
from conversation_golden import random_text
from marked import parse

from piicrf import restore
from piicrf.masking.masker import Masker
from piicrf.policy.selection import Selection

KEY = b"sixteen bytes ok"


def mask(masker, marked, answer=False, confidence=0.99):
    text, found, _ = parse(marked)
    return masker.mask([text], [[replace(entity, confidence=confidence) for entity in found]], answer)[0]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("«X|Torvald»", "its torvald, TORVALD, Torvald", "its [X_1b], [X_1c], [X_1]"),
        ("«X|łucja»", '{"Łucja": 1}', '{"[X_1b]": 1}'),
        ("«X|Will» «X|Elif»", "Will will, Elif elif", "[X_1] will, [X_2] elif"),
        ("«X|elif» «X|@Override» «X|will»", "elif @Override will", "elif @Override will"),
        ("«X|Nancy»", r'{"a": "x\nancy"}', '{"a": "x[X_2]"}'),
        ("«X|Al»", "Al et al", "[X_1] et al"),
        ("«X|4155550173»", '{"a": 4155550173.5}', '{"a": "[X_2]"}'),
        ("X_1 = «X|Torvald»", r"X_1 \[X\_1\] [X_2] «X|Bo»", r"X_1 \[LITERAL_1] [X_2] [X_3]"),
    ],
)
def test_a_value_is_carried_as_far_as_it_is_telling(first, second, expected):
    masker = Masker(Selection())
    mask(masker, first)
    assert mask(masker, second) == expected
    assert restore(expected, masker.mapping) == parse(second)[0]


@pytest.mark.parametrize("word", ["gizmo", "@parseRow", "RowParser", "MAX_ROWS"])
def test_a_doubtful_word_of_code_is_carried_only_into_answers_until_it_is_found_with_confidence(word):
    masker = Masker(Selection())
    assert mask(masker, f"«X|{word}»", confidence=0.3) == "[X_1]"
    assert mask(masker, word) == word
    assert mask(masker, word, answer=True) == "[X_1]"
    mask(masker, f"«X|{word}»")
    assert mask(masker, word) == "[X_1]"


def test_a_doubtful_name_is_carried_as_it_is_written():
    masker = Masker(Selection())
    mask(masker, "«X|Tiller» «X|سلمى»", confidence=0.3)
    assert mask(masker, "Tiller tiller سلمى") == "[X_1] tiller [X_2]"


def test_a_keyed_placeholder_in_an_answer_keeps_its_value_when_the_history_is_trimmed():
    placeholder, masker = mask(Masker(Selection(), KEY), "«X|Torvald»"), Masker(Selection(), KEY)
    mask(masker, f"I will ask {placeholder}", answer=True)
    assert mask(masker, "«X|Torvald»") == placeholder


@pytest.mark.parametrize("key", [None, KEY])
@pytest.mark.parametrize("exact", [False, True])
def test_every_turn_is_restored_exactly_whatever_comes_later(key, exact):
    rng = random.Random(1)
    for _ in range(150):
        masker, texts = Masker(Selection(), key, exact), [random_text(rng) for _ in range(5)]
        masked = [masker.mask([text], [found], answer=not key and rng.random() < 0.5)[0] for text, found in texts]
        assert [restore(text, masker.mapping) for text in masked] == [text for text, _ in texts]


QUOTINGS = {
    "json": lambda text: json.dumps(text, ensure_ascii=False),
    "json in json": lambda text: json.dumps(json.dumps(text, ensure_ascii=False), ensure_ascii=False),
    "python": lambda text: repr(f"\"'{text}"),
    "shell": lambda text: shlex.quote(f" {text}"),
    "template": lambda text: re.sub(r"[\\`$]", r"\\\g<0>", text),
    "xml": html.escape,
    "printf": lambda text: text.replace("\\", "\\\\").replace("%", "%%"),
    "format": lambda text: text.replace("{", "{{").replace("}", "}}"),
    "sql": lambda text: text.replace("'", "''"),
    "patch": lambda text: text.replace("\n", "\n+"),
}
FILE = r"""name = «NAME|D'Arcangelo», «NAME|Zoë»
password = «PASSWORD|kx7"qq$vv`zz\ww%yy&jj<2>{f}»
{"phone": «PHONE|4155550173», "name": "«NAME|\u041e\u043b\u044f»"}
«KEY|-----BEGIN KEY-----⏎MIIEvQIBADANBg/kq⏎hkiG9w0BAQEF+AASC⏎-----END KEY-----»"""


@pytest.mark.parametrize("quote", QUOTINGS.values(), ids=QUOTINGS)
def test_what_a_model_copies_comes_back_exactly_and_is_masked_again_in_any_quoting(quote):
    masker = Masker(Selection(), KEY, exact=True)
    written = quote(mask(masker, FILE))
    restored = restore(written, masker.mapping)
    assert restored == quote(parse(FILE)[0])
    for seen in (written, masker.mask([restored], [[]], answer=True)[0]):
        rest = re.sub(r"\[\w+\]", " ", seen)
        assert not re.search("Arcangelo|Zoë|kx7|qq|vv|zz|ww|yy|jj|555|04[134]|MIIE|hkiG", rest), seen


@pytest.mark.parametrize("margin", ["{:6}\t", "{:6}→", "{:05}| ", "{}: ", "+", "> "])
def test_a_key_leaves_the_margin_of_its_lines_visible(margin):
    lines, masker = ["MIIEvQIBADANBg/kq", "12345hkiG9w0BAQEF", "AASCBKcwggSj=="], Masker(Selection(), exact=True)
    shown = lines[0] + "".join(f"\n{margin.format(number)}{line}" for number, line in enumerate(lines[1:], 2))
    masked = mask(masker, f"«KEY|{shown}»")
    assert masked == f"[KEY_1]\n{margin.format(2)}[KEY_2]\n{margin.format(3)}[KEY_3]"
    assert restore("[KEY_1]\n[KEY_2]\n[KEY_3]", masker.mapping) == "\n".join(lines)


def test_the_pieces_of_escaped_letters_are_no_cipher():
    masked = mask(Masker(Selection(), KEY, exact=True), r"«X|\u0410\u043d\u043d\u0430» «X|\u042f\u043d»")
    assert len(set(re.findall(r"\[\w+\]", masked))) == 6


def test_a_short_value_with_a_sign_is_not_found_after_other_signs():
    masker = Masker(Selection(), exact=True)
    assert [mask(masker, text) for text in ("«X|%s» «X|$&»", "it's %s")] == ["%[X_1] [X_2]", "it's %[X_1]"]


def test_the_spaces_beside_a_visible_character_stay_visible():
    assert mask(Masker(Selection(), exact=True), "«X|Lind Brothers & Daughters»") == "[X_1] & [X_2]"
