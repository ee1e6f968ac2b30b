import shutil
from functools import partial

import pytest
from huggingface_hub import cached_assets_path
from tiny import write_teacher
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast, set_seed

from piicrf.cli import main
from piicrf.errors import PiicrfError
from piicrf.labelling.prose import Prose


@pytest.fixture(scope="module")
def models_used(tmp_path_factory):
    """An untrained GPT-2 that knows three words, and a teacher that knows which of them is a name."""
    folder = tmp_path_factory.mktemp("writer")
    tokenizer = Tokenizer(models.WordLevel({"<end>": 0, "to": 1, "Voss": 2, "on": 3}, unk_token="to"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<end>").save_pretrained(folder)
    set_seed(0)
    config = GPT2Config(vocab_size=4, n_positions=64, n_embd=4, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
    GPT2LMHeadModel(config).save_pretrained(folder)
    return str(folder), write_teacher(tmp_path_factory.mktemp("teacher"))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "piicrf.labelling.prose.cached_assets_path", partial(cached_assets_path, assets_dir=tmp_path / "cache")
    )
    return tmp_path / "cache"


def test_passages_are_varied_labelled_and_made_once(models_used, cache, capsys):
    passages = Prose(*models_used).passages(130)
    assert len({passage.text for passage in passages}) == 130 and capsys.readouterr().err.count("sampling") == 2
    for passage in passages:
        names = [word for span in passage.spans for word in passage.text[span.start : span.end].split()]
        assert names == ["Voss"] * passage.text.count("Voss") and "<end>" not in passage.text
    assert Prose(*models_used).passages(100) == passages[:100] and not capsys.readouterr().err
    shutil.rmtree(cache)
    assert Prose(*models_used).passages(130) == passages


def test_a_damaged_cache_and_a_missing_model_are_named(models_used, cache, tmp_path):
    Prose(*models_used).passages(1)
    next(cache.rglob("0.jsonl")).write_text('{"text": "to')
    with pytest.raises(PiicrfError, match=r"0\.jsonl is damaged"):
        Prose(*models_used).passages(1)
    with pytest.raises(PiicrfError, match="--sampled-prose 0"):
        Prose(str(tmp_path), models_used[1]).passages(1)


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "parts"), [([], 1), (["--language", "de"], 0)])
def test_a_run_samples_only_what_it_has_room_for(models_used, encoders, cache, tmp_path, flags, parts):
    flags = [*flags, "--sampled-prose", "5000", "--prose-model", models_used[0], "--prose-teacher", models_used[1]]
    flags += ["--encoder", str(encoders["distilbert"]), "--tokens", "2000", "--validation-texts", "5"]
    assert main(["train", *flags, "--evaluations", "1", "--out", str(tmp_path / "out")]) == 0
    assert len(list(cache.rglob("*.jsonl"))) == parts
