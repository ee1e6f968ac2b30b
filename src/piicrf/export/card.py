"""A bundle's README.md: a model card in the Hugging Face format. It holds none of the user's paths or text."""

import json
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import jinja2

from piicrf.corpora.public import pinned


@dataclass(frozen=True)
class _Encoder:
    licence: str
    note: str


# The presets' encoders, from their own model cards.
_ENCODERS = {
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": _Encoder(
        "apache-2.0", "Its card does not list the data that it was trained on."
    ),
    "sentence-transformers/all-MiniLM-L6-v2": _Encoder(
        "apache-2.0", "Its card lists the data sets that it was trained on, which have terms of their own."
    ),
    "dslim/distilbert-NER": _Encoder(
        "apache-2.0",
        "It was trained on CoNLL-2003, whose Reuters news text is offered for research. Check that it suits your use.",
    ),
}
# The template has the terms of these two.
_PROSE_MODELS = ("distilbert/distilgpt2", "dslim/bert-base-NER")


def model_card(settings: dict[str, Any], record: dict[str, Any], types: list[str], notes: dict[str, Any]) -> str:
    """`settings` and `record` are the checkpoint's, and `notes` the manifest's."""
    name = record.get("encoder", "")
    if "encoder" not in record and not settings.get("from_checkpoint") and settings.get("encoder") in _ENCODERS:
        name = settings["encoder"]  # in version 0.1.0 any other name may be a folder's
    metadata = {"pipeline_tag": "token-classification", "library_name": "onnx", "tags": ["piicrf", "pii", "crf"]}
    if name:
        metadata |= {"base_model": name, "base_model_relation": "finetune"}
    # Words may be paths, so only numbers are shown.
    numbers = {
        key: value
        for key, value in (
            settings | {f"trainer.{key}": value for key, value in settings.get("trainer", {}).items()}
        ).items()
        if isinstance(value, int | float)
    }
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
    template = environment.from_string(files("piicrf.export").joinpath("card.md.jinja").read_text(encoding="utf-8"))
    return template.render(
        metadata={key: json.dumps(value) for key, value in metadata.items()},  # JSON values are YAML values
        name=name,
        encoder=_ENCODERS.get(name),
        numbers={key: json.dumps(value) for key, value in numbers.items()},
        settings=settings,
        prose_is_default=(settings.get("prose_model"), settings.get("prose_teacher")) == _PROSE_MODELS,
        corpora=[corpus for corpus in pinned() if corpus.name in record.get("corpora", [])],
        types=types,
        **notes,
    )
