"""Training settings: a preset, then a TOML file, then flags."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from piicrf.errors import PiicrfError
from piicrf.flags import check_settings, setting


@dataclass(frozen=True)
class Settings:
    """The defaults are the `distilbert` preset, which suits any encoder. Each field but `trainer` is a flag."""

    encoder: str = setting("dslim/distilbert-NER", "a BERT-family encoder, by hub name or folder")
    from_checkpoint: str = setting("", "continue from this piicrf checkpoint, in place of an encoder")
    data: list[Any] = setting([], "training examples: FILE[,weight=W][,map=NAME][,unmarked=A+B]")
    validation: list[Any] = setting([], "validation examples; without them, a part of each source is held out")
    skip_bad: bool = setting(False, "skip and count bad rows, which otherwise stop the run")
    generator_weight: float = setting(1.0, "weight of generated text in the mix; 0 trains on your data alone")
    patterns: list[str] = setting([], "a folder of your own generator patterns")
    languages: list[str] = setting([], "generate only this language", flag="--language")
    normalizer: str = setting("", "a trained normaliser that speaks the values in transcripts, in place of rules")
    tokens: int = setting(650_000, "length of the run, in tokens", 1)
    epochs: float = setting(10.0, "the most passes over any one source", 0.001)
    batch_tokens: int = setting(320, "tokens in a batch, padding included", 1)
    validation_texts: int = setting(800, "the most texts generated, or held out of a source, for validation", 1)
    evaluations: int = setting(3, "how often the run validates and saves", 1)
    patience: int = setting(0, "stop after this many validations without a better F1; 0 never stops early")
    adapter_rank: int = setting(32, "train the encoder's matrices through low-rank adapters; 0 trains them whole")
    learning_rate: float = setting(1e-4, "of the encoder's own weights")
    adapter_learning_rate: float = setting(8e-4, "of the adapters")
    head_learning_rate: float = setting(2e-3, "of the two heads, and of the added letter case")
    crf_learning_rate: float = setting(1e-2, "of the transitions")
    frozen_layers: int = setting(1, "the embeddings and this many lower layers stay as they are; -1 trains all", -1)
    dropout: float = setting(0.0, "in the encoder", 0, 0.9)
    crf: bool = setting(True, "train the CRF; without it, the loss is per-token cross-entropy")
    token_loss_weight: float = setting(0.5, "of the per-token loss beside the CRF's")
    coref_loss_weight: float = setting(0.1, "of the coreference loss")
    seed: int = setting(0, "the same seed gives the same model", 0, 2**32 - 1)
    trainer: dict[str, Any] = setting({}, "any fields of transformers.TrainingArguments")
    layers: int = setting(0, "keep only this many of the encoder's lower layers; 0 keeps all")
    add_case: bool = setting(False, "if the encoder is uncased, teach it letter case")
    library_prose: float = setting(1.0, "multiplies the generator's share of real prose, from Python's library")
    multilingual: bool = setting(False, "generate text in all fifteen languages, for an encoder that knows them")
    vocabulary_size: int = setting(0, "prune a Unigram vocabulary to this many pieces; 0 keeps all")
    public_loss_weight: float = setting(0.0, "of the loss that tells public mentions from private ones")
    row_tokens: int = setting(512, "a longer text is cut into rows of this many tokens", 16)
    swapped_words: float = setting(0.0, "the share of harmless generated words to swap for unfamiliar ones", 0, 1)
    sampled_prose: int = setting(0, "the most passages of English to sample from a language model; 0 samples none")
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


PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "encoder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "layers": 6,
        "vocabulary_size": 80_000,
        "multilingual": True,
        "tokens": 2_300_000,
        "row_tokens": 64,
        "swapped_words": 0.15,
        "sampled_prose": 4096,
        "batch_tokens": 768,
        "validation_texts": 1200,
        "adapter_rank": 0,
        "frozen_layers": 0,
        "learning_rate": 2.5e-4,
        "public_loss_weight": 0.5,
    },
    "distilbert": {},
    "quick": {
        "tokens": 50_000,
        "batch_tokens": 256,
        "validation_texts": 200,
        "evaluations": 1,
        "frozen_layers": 2,
        "adapter_learning_rate": 2e-3,
        "head_learning_rate": 5e-3,
        "crf_learning_rate": 3e-2,
    },
    "small": {
        "encoder": "sentence-transformers/all-MiniLM-L6-v2",
        "layers": 4,
        "add_case": True,
        "tokens": 2_000_000,
        "library_prose": 5.0,
        "batch_tokens": 1024,
        "validation_texts": 2400,
        "adapter_rank": 0,
        "frozen_layers": 0,
        "learning_rate": 3e-4,
    },
}


_INHERITED = (
    "multilingual", "library_prose", "public_loss_weight", "row_tokens", "swapped_words", "sampled_prose",
    "prose_model", "prose_teacher",
)  # fmt: skip


def read_settings_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise PiicrfError(f"{path} is not TOML in UTF-8 ({error}); docs/training.md has an example") from None


def preset(name: Any) -> Settings:
    if not isinstance(name, str) or name not in PRESETS:
        raise PiicrfError(f"unknown preset {name!r}; choose from {', '.join(PRESETS)}")
    return Settings().updated(PRESETS[name])


def implied_settings(changes: dict[str, Any]) -> Settings:
    """What `changes` apply to when no preset is named. The default preset's settings suit only its own encoder."""
    if folder := changes.get("from_checkpoint"):
        # A continued run goes on teaching what the checkpoint has learned, or the model would forget it.
        saved = Path(str(folder)) / "settings.toml"
        earlier = read_settings_file(saved) if saved.is_file() else {}
        return Settings().updated({key: earlier[key] for key in _INHERITED if key in earlier})
    default = preset("default")
    return default if changes.get("encoder", default.encoder) == default.encoder else Settings()
