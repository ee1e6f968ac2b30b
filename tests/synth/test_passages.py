import itertools
import re

import pytest

from piicrf.errors import PiicrfError
from piicrf.spans import Example, Span
from piicrf.synth import generate

NAME = "FIRSTNAME|SURNAME"


def written(text, *spans, count=150):
    passage = Example(text, tuple(Span(at := text.index(value), at + len(value), label) for value, label in spans))
    return list(itertools.islice(generate(sources=["sampled_prose"], passages=[passage]), count))


def values(example):
    return [(example.text[span.start : span.end], span.label) for span in example.spans]


def test_a_sure_name_is_kept_or_replaced_and_always_labelled():
    examples = written("So Qorvath won.", ("Qorvath", NAME))
    labels = [label for example in examples for _, label in values(example)]
    assert len(labels) == len(examples) and set(labels) == {NAME, "FIRSTNAME", "SURNAME"}
    for example in examples:
        ((value, label),) = values(example)
        assert (value.lower() == "qorvath") == (label == NAME)


def test_a_doubtful_name_and_a_body_with_an_article_stay_optional():
    examples = written("So Qorvath met the Zenate.", ("Qorvath", f"{NAME}|O"), ("Zenate", "COMPANYNAME|O"))
    assert all([span.optional for span in example.spans] == [True, True] for example in examples)


def test_a_pronoun_becomes_a_name_only_where_the_verb_fits():
    examples = written("So I am up, he's in, and I saw it")
    assert all(re.search(r"so\si\sam\sup", example.text.replace("\u00a0", " "), re.I) for example in examples[:20])
    named = [example for example in examples if example.spans]
    assert 10 < len(named) < 80
    assert all("and" in example.text[: example.spans[0].start].lower() for example in named)


def test_what_the_teacher_does_not_look_for_is_never_taught_as_harmless():
    for example in written("Try 555-0100 or qor@example.org now"):
        assert [(value.lower(), label) for value, label in values(example)] == [
            ("555-0100", "*"),
            ("qor@example.org", "*"),
        ]


def test_the_source_needs_passages():
    with pytest.raises(PiicrfError, match="language model"):
        generate(sources=["sampled_prose"])
