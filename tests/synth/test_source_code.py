import re
from itertools import islice

import pytest

from piicrf.synth import generate, source_code
from piicrf.synth.segments import plain


@pytest.mark.parametrize(
    ("line", "unknown"),
    [
        ("# Author: Wenzel Okoro", ["# Author: Wenzel Okoro"]),
        ("x++ // TODO(wokoro): see https://example.org/a", ["wokoro", "https://example.org/a"]),
        ("// the method of Wenzel Okoro, as Steven said", ["Wenzel Okoro", "Steven"]),
        ('password = "tangerine7"', ["tangerine7"]),
        ("elif isinstance(password, bool): return Page(token, True)", []),
        ("@Override", []),
    ],
)
def test_what_may_be_personal_is_unknown_and_the_rest_harmless(line, unknown):
    segments = source_code.labelled(line)
    assert plain(segments) == line and [segment.text for segment in segments if segment.label] == unknown


def test_code_comes_as_tools_show_it_and_some_has_planted_values():
    examples = list(islice(generate(sources=["library_code"]), 600))
    for sign in (r"^ *\d+\t", "^@@ -", r"sha256=|h1:", r"^\s*def "):
        assert any(re.search(sign, example.text, re.MULTILINE) for example in examples), sign
    assert 60 < sum(any(span.label != "*" for span in example.spans) for example in examples) < 180


def test_training_and_validation_read_different_files():
    train, validation = (
        {path for groups in source_code._files(split).values() for group in groups for path in group}
        for split in ("train", "validation")
    )
    assert train and validation and train.isdisjoint(validation)
