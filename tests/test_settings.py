import pytest

from piicrf.errors import PiicrfError
from piicrf.settings import PRESETS, Settings, chosen_settings, hub_options, preset, read_settings_file, saved_settings


def test_only_the_default_encoder_gets_the_default_recipe():
    assert Settings() == preset("default") == chosen_settings({}) == chosen_settings({"encoder": Settings().encoder})
    assert chosen_settings({"encoder": "other"}) == preset("distilbert").updated({"encoder": "other"})


def test_settings_that_earlier_releases_saved_keep_their_meaning(checkpoint_folder, tmp_path):
    first = saved_settings(read_settings_file(checkpoint_folder / "settings.toml"))
    assert (first.row_tokens, first.multilingual, first.layers, first.corpora) == (512, False, 0, "")
    (tmp_path / "settings.toml").write_text("public_loss_weight = 0.5\ntokens = 7")
    assert saved_settings(read_settings_file(tmp_path / "settings.toml")).tokens == 7


def test_a_continued_run_teaches_on_what_the_checkpoint_learned_and_more_gently(tmp_path):
    (old := tmp_path / "badges").mkdir()
    (tmp_path / "settings.toml").write_text(Settings(patterns=[str(old)], languages=["de"]).to_toml())
    start = {"from_checkpoint": str(tmp_path)}
    for name in (None, "default"):
        continued = chosen_settings(start | {"patterns": ["lockers"], "languages": ["de", "en"]}, name)
        assert (continued.patterns, continued.languages) == ([str(old), "lockers"], ["de", "en"])
        assert continued.row_tokens == 64 and continued.learning_rate <= 5e-5 < Settings().learning_rate / 2
    old.rmdir()
    with pytest.raises(PiicrfError, match="would forget their types"):
        chosen_settings(start)
    assert chosen_settings(start | {"patterns": ["moved"]}).patterns == ["moved"]


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_s_models_are_pinned_and_run_no_code_of_their_own(name):
    settings = preset(name)
    for options in map(hub_options, (settings.encoder, settings.prose_model, settings.prose_teacher)):
        assert len(options["revision"]) == 40 and options["trust_remote_code"] is False
