import pytest
from tiny import plain_settings

from piicrf.tags import DEFAULT_TYPES
from piicrf.training import checkpoint
from piicrf.training.data import prepare_data


@pytest.fixture
def warned(checkpoint_folder, tmp_path):
    def prepare(known=(), **changes):
        vocabulary = checkpoint.load(checkpoint_folder)[1]
        settings = plain_settings(validation_texts=5, **changes)
        summary = prepare_data(settings, vocabulary, [*DEFAULT_TYPES, *known], tmp_path / "data")
        return [line.split()[4] for line in summary.splitlines() if line.startswith("warning: the new type")]

    return prepare


def test_a_new_type_needs_enough_spans_in_the_run(warned, write_rows):
    data = [str(write_rows([{"text": f"Badge Q{n}", "spans": [[6, 9, "BADGE"]]} for n in range(10, 70)]))]
    assert warned(data=data, generator_weight=0, epochs=1) == ["BADGE"]
    assert warned(data=data, generator_weight=0, epochs=3) == []
    assert warned(["BADGE"], data=data, generator_weight=0, epochs=1) == []


def test_a_word_list_that_no_pattern_uses_is_reported(warned, tmp_path):
    files = {"en/staff.txt": "{BADGE} in\n{BADGE} out", "words/BADGE.txt": "Q{####}", "words/LOCKER.txt": "L{###}"}
    for name, content in files.items():
        (path := tmp_path / "mine" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    assert warned(patterns=[str(tmp_path / "mine")], tokens=20_000) == ["LOCKER"]
