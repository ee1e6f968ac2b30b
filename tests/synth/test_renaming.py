import re

import pytest

from piicrf.spans import Example, Span
from piicrf.synth.renaming import Renamer

NAME = "FIRSTNAME|SURNAME"


def example(marked, label=NAME, **fields):
    """Each name stands in brackets."""
    found = enumerate(re.finditer(r"\[(.*?)\]", marked))
    spans = tuple(Span(name.start() - 2 * n, name.end() - 2 * n - 2, label) for n, name in found)
    return Example(re.sub(r"[\[\]]", "", marked), spans, **fields)


def copies(original, count=200):
    renamer = Renamer(0)
    return [renamer.renamed(original) for _ in range(count)]


def test_only_the_names_change_and_spans_and_clusters_follow():
    text = "Odile Brandt left Ulm, and Odile Brandt said she would."
    spans = (Span(0, 12, NAME), Span(18, 21, "CITY"), Span(27, 39, NAME))
    for copy in copies(Example(text, spans, (((0, 12), (27, 39), (45, 48)),), ("EMAIL",))):
        first, second, pronoun = (copy.text[start:end] for start, end in copy.clusters[0])
        assert copy.text == f"{first} left Ulm, and {second} said she would." and (first, pronoun) == (second, "she")
        assert [copy.text[span.start : span.end] for span in copy.spans if span.label == "CITY"] == ["Ulm"]
        unlabelled = "".join(c for at, c in enumerate(first) if not any(s.start <= at < s.end for s in copy.spans))
        assert not re.search(r"\w\w", unlabelled) and copy.unmarked == ("EMAIL",)


def test_names_are_many_and_come_in_lower_case_with_particles_and_initials():
    names = [copy.text.removesuffix(" signed.") for copy in copies(example("[Odile Brandt] signed."), 400)]
    assert len(set(names)) > 395
    assert any(map(str.islower, names)) and any(re.match(r"[A-Z]\. ", name) for name in names)
    assert any(re.search(r" (van|de|ter|von|du) [A-Z]", name) for name in names)


@pytest.mark.parametrize(
    ("marked", "letters"), [("Письмо от [Анны Лебедь].", "[а-я]"), ("[김하늘]에게 전했다.", "[가-힣]")]
)
def test_a_name_keeps_the_text_s_script(marked, letters):
    names = [copy.text[copy.spans[0].start : copy.spans[-1].end] for copy in copies(example(marked))]
    assert sum(bool(re.search(letters, name.lower())) for name in names) > 170


def test_a_russian_name_takes_its_case():
    surnames = [copy.text for copy in copies(example("Мы говорили с [Лебедем]", "SURNAME"))]
    assert sum(text.endswith(("ым", "ой", "им")) for text in surnames) > 100


def test_a_text_without_a_sure_name_has_no_copy():
    assert copies(example("[Ulm] and [Kent]", "CITY"), 1) == copies(example("[Kent]", "SURNAME|O"), 1) == [None]
