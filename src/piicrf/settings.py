"""Training settings: a preset, then a TOML file, then flags."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from piicrf.errors import PiicrfError
from piicrf.flags import check_settings, setting

_MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The presets' models load at these commits, so that a change on the hub changes nobody's model.
PINNED_REVISIONS = {
    _MULTILINGUAL_MINILM: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "dslim/distilbert-NER": "dfa2838a127384aabb82ed7719e16dab84c42a2a",
    "dslim/bert-base-NER": "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    "distilbert/distilgpt2": "2290a62682d06624634c1f46a6ad5be0f47f38aa",
}


@dataclass(frozen=True)
class Settings:
    """The defaults are the default preset. Each field but `trainer` is a flag."""

    encoder: str = setting(_MULTILINGUAL_MINILM, "a BERT-family encoder, by hub name or folder")
    from_checkpoint: str = setting("", "continue from this piicrf checkpoint, in place of an encoder")
    data: list[Any] = setting([], "training examples: FILE[,weight=W][,map=NAME][,unmarked=A+B]")
    validation: list[Any] = setting([], "validation examples; without them, a part of each source is held out")
    skip_bad: bool = setting(False, "skip and count bad rows, which otherwise stop the run")
    generator_weight: float = setting(1.0, "weight of generated text in the mix; 0 trains on your data alone")
    patterns: list[str] = setting([], "a folder of your own generator patterns")
    languages: list[str] = setting([], "generate only this language", flag="--language")
    normalizer: str = setting("", "a trained normaliser that speaks the values in transcripts, in place of rules")
    corpora: str = setting("data/corpora", "the folder that `make corpora` fills, used if it is there; '' uses none")
    tokens: int = setting(0, "length of the run, in tokens; 0 is --base-tokens, or more for corpora and large data")
    base_tokens: int = setting(3_750_000, "length of a run on generated text alone", 1)
    epochs: float = setting(10.0, "the most passes over any one source", 0.001)
    batch_tokens: int = setting(768, "tokens in a batch, padding included", 1)
    validation_texts: int = setting(1200, "the most texts generated, or held out of a source, for validation", 1)
    evaluations: int = setting(3, "how often the run validates and saves", 1)
    patience: int = setting(0, "stop after this many validations without a better F1; 0 never stops early")
    adapter_rank: int = setting(0, "train the encoder's matrices through low-rank adapters; 0 trains them whole")
    learning_rate: float = setting(1.3e-4, "of the encoder's own weights")
    adapter_learning_rate: float = setting(8e-4, "of the adapters")
    head_learning_rate: float = setting(2e-3, "of the heads, and of the added letter case")
    crf_learning_rate: float = setting(1e-2, "of the transitions")
    frozen_layers: int = setting(0, "the embeddings and this many lower layers stay as they are; -1 trains all", -1)
    dropout: float = setting(0.0, "in the encoder", 0, 0.9)
    crf: bool = setting(True, "train the CRF; without it, the loss is per-token cross-entropy")
    token_loss_weight: float = setting(0.5, "of the per-token loss beside the CRF's")
    coref_loss_weight: float = setting(0.1, "of the coreference loss")
    exit_loss_weight: float = setting(0.2, "of the loss of the heads that let harmless text skip the upper layers")
    seed: int = setting(0, "the same seed gives the same model", 0, 2**32 - 1)
    trainer: dict[str, Any] = setting({}, "any fields of transformers.TrainingArguments")
    layers: int = setting(6, "keep only this many of the encoder's lower layers; 0 keeps all")
    add_case: bool = setting(False, "if the encoder is uncased, teach it letter case")
    library_prose: float = setting(1.0, "multiplies the generator's share of real prose, from Python's library")
    multilingual: bool = setting(True, "generate text in all fifteen languages, for an encoder that knows them")
    vocabulary_size: int = setting(80_000, "prune a Unigram vocabulary to this many pieces; 0 keeps all")
    row_tokens: int = setting(64, "a longer text is cut into rows of this many tokens", 16)
    swapped_words: float = setting(0.15, "the share of harmless generated words to swap for unfamiliar ones", 0, 1)
    renamed_copies: int = setting(1, "copies of each labelled text in which its people have fresh names")
    sampled_prose: int = setting(4096, "the most passages of English to sample from a language model; 0 samples none")
    prose_model: str = setting("distilbert/distilgpt2", "the causal language model that writes those passages")
    prose_teacher: str = setting("dslim/bert-base-NER", "the token classifier that labels their names")

    def updated(self, changes: dict[str, Any]) -> "Settings":
        """A copy with checked changes. The `trainer` tables are merged; other values are replaced."""
        values = dict(vars(self))
        for name, value in changes.items():
            if name not in values:
                raise PiicrfError(f"unknown setting {name!r}; the settings are {', '.join(values)}")
            if isinstance(values[name], dict) and isinstance(value, dict):
                value = values[name] | value
            values[name] = float(value) if type(values[name]) is float and type(value) is int else value
        settings = Settings(**values)
        check_settings(settings)
        return settings

    def to_toml(self) -> str:
        import tomlkit

        return tomlkit.dumps(vars(self))


# These suit any full-size encoder on a CPU. They are also what a setting was before a release added it.
_ANY_ENCODER: dict[str, Any] = {
    "encoder": "dslim/distilbert-NER",
    "layers": 0,
    "vocabulary_size": 0,
    "multilingual": False,
    "corpora": "",
    "base_tokens": 650_000,
    "row_tokens": 512,
    "swapped_words": 0.0,
    "sampled_prose": 0,
    "batch_tokens": 320,
    "validation_texts": 800,
    "adapter_rank": 32,
    "frozen_layers": 1,
    "learning_rate": 1e-4,
}
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "distilbert": _ANY_ENCODER,
    "quick": {
        **_ANY_ENCODER,
        "base_tokens": 50_000,
        "batch_tokens": 256,
        "validation_texts": 200,
        "evaluations": 1,
        "frozen_layers": 2,
        "adapter_learning_rate": 2e-3,
        "head_learning_rate": 5e-3,
        "crf_learning_rate": 3e-2,
    },
    "small": {
        **_ANY_ENCODER,
        "encoder": "sentence-transformers/all-MiniLM-L6-v2",
        "layers": 4,
        "add_case": True,
        "base_tokens": 2_000_000,
        "library_prose": 5.0,
        "batch_tokens": 1024,
        "validation_texts": 2400,
        "adapter_rank": 0,
        "frozen_layers": 0,
        "learning_rate": 3e-4,
    },
}
# A continued run goes on teaching what the checkpoint has learned, or the model would forget it.
_INHERITED = (
    "patterns", "languages", "multilingual", "corpora", "library_prose", "row_tokens", "swapped_words",
    "sampled_prose", "prose_model", "prose_teacher",
)  # fmt: skip
# At a first run's rates, a short run also undoes part of what the encoder knows.
_CONTINUING = {"learning_rate": 5e-5, "adapter_learning_rate": 2e-4}


def hub_options(model_name: str) -> dict[str, Any]:
    """For every `from_pretrained` of a model that is not ours. Its own code never runs."""
    return {"revision": PINNED_REVISIONS.get(model_name, "main"), "trust_remote_code": False}


def read_settings_file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise PiicrfError(f"{path} is not TOML in UTF-8 ({error}); docs/training.md has an example") from None
    values.pop("public_loss_weight", None)  # earlier releases saved it in every checkpoint
    return values


def preset(name: Any) -> Settings:
    if not isinstance(name, str) or name not in PRESETS:
        raise PiicrfError(f"unknown preset {name!r}; choose from {', '.join(PRESETS)}")
    return Settings().updated(PRESETS[name])


def saved_settings(values: dict[str, Any]) -> Settings:
    """From a run's or a checkpoint's settings.toml, which lacks the settings that are newer than it is."""
    return preset("distilbert").updated(values)


def chosen_settings(changes: dict[str, Any], preset_name: str | None = None) -> Settings:
    """A preset with `changes`. Unnamed, it is the default only for the default's own encoder."""
    folder = changes.get("from_checkpoint")
    is_default = not folder and changes.get("encoder", _MULTILINGUAL_MINILM) == _MULTILINGUAL_MINILM
    base = preset(preset_name or ("default" if is_default else "distilbert"))
    if not folder:
        return base.updated(changes)
    saved = Path(str(folder)) / "settings.toml"
    earlier = read_settings_file(saved) if saved.is_file() else {}
    base = base.updated({key: earlier[key] for key in _INHERITED if key in earlier} | _CONTINUING)
    settings = base.updated(changes)
    lost = [name for name in base.patterns if not Path(name).is_dir()]
    if lost and settings.generator_weight and "patterns" not in changes:
        raise PiicrfError(
            f"{folder} was trained on the patterns in {lost[0]}, which is not here, and would forget their types; "
            "give that folder's new place with --patterns"
        )
    patterns = [*(name for name in base.patterns if name not in lost), *settings.patterns]
    languages = [*base.languages, *settings.languages]
    return settings.updated({"patterns": [*dict.fromkeys(patterns)], "languages": [*dict.fromkeys(languages)]})
