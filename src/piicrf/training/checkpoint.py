"""The checkpoint: a trained model in Hugging Face's format, with what quantizing and further training need."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import transformers
from safetensors import SafetensorError

from piicrf.errors import PiicrfError
from piicrf.files import replacing_folder
from piicrf.model import PiiCrfModel, max_length
from piicrf.settings import Settings, read_settings_file, saved_settings
from piicrf.text.tokens import SpecialTokens, Vocabulary

FORMAT_VERSION = 1
RECORD = "training.json"
SETTINGS = "settings.toml"
VALIDATION = "validation.jsonl"


def save(
    out: Path, model: PiiCrfModel, vocabulary: Vocabulary, settings: Settings, validation: Path, record: dict[str, Any]
) -> None:
    record = {"format_version": FORMAT_VERSION, "special_tokens": asdict(vocabulary.special_tokens), **record}
    # For the model card, which credits the first run's encoder and every run's corpora.
    earlier = _earlier_record(settings)
    record["encoder"] = earlier.get("encoder", "")
    record["corpora"] = [*dict.fromkeys([*earlier.get("corpora", []), *record.get("corpora", [])])]
    with replacing_folder(out, RECORD) as draft:
        model.save_pretrained(draft)
        shutil.copymode(draft / "config.json", draft / "model.safetensors")  # safetensors lets only its owner read
        (draft / "tokenizer.json").write_text(vocabulary.tokenizer_json, encoding="utf-8")
        (draft / SETTINGS).write_text(settings.to_toml(), encoding="utf-8")
        (draft / RECORD).write_text(json.dumps(record, indent=1) + "\n")
        shutil.copy(validation, draft / VALIDATION)  # with its mode: it is for its owner alone


def _earlier_record(settings: Settings) -> dict[str, Any]:
    if not settings.from_checkpoint:
        return {} if Path(settings.encoder).exists() else {"encoder": settings.encoder}
    try:
        return read_record(Path(settings.from_checkpoint))
    except PiicrfError:  # it was removed during the run
        return {}


def read_settings(folder: Path) -> dict[str, Any]:
    """As they were saved. Using a checkpoint does not need them, so they may be missing."""
    return read_settings_file(folder / SETTINGS) if (folder / SETTINGS).is_file() else {}


def row_tokens(folder: Path) -> int:
    return saved_settings(
        {key: value for key, value in read_settings(folder).items() if key == "row_tokens"}
    ).row_tokens


def read_record(folder: Path) -> dict[str, Any]:
    if not (folder / RECORD).is_file():
        raise PiicrfError(f"{folder} is not a checkpoint: it has no {RECORD}; write one with `piicrf train`")
    record: dict[str, Any] = json.loads((folder / RECORD).read_bytes())
    if record["format_version"] != FORMAT_VERSION:
        raise PiicrfError(
            f"the checkpoint in {folder} has format version {record['format_version']!r}, and this release reads "
            f"version {FORMAT_VERSION}; upgrade piicrf"
        )
    return record


def load(folder: Path) -> tuple[PiiCrfModel, Vocabulary]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        special_tokens = SpecialTokens(**read_record(folder)["special_tokens"])
        tokenizer_json = (folder / "tokenizer.json").read_text(encoding="utf-8")
        model, loading = PiiCrfModel.from_pretrained(folder, output_loading_info=True)
        if unfit := [*loading["missing_keys"], *loading["unexpected_keys"]]:  # the library only warns
            raise ValueError(f"the weights and the config disagree on {unfit[0]}")
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise PiicrfError(f"the checkpoint in {folder} is damaged ({error}); copy it again, or train again") from None
    return model.eval(), Vocabulary(tokenizer_json, special_tokens, max_length(model.encoder))
