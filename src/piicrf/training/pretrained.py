"""The model that a run starts with: on a pretrained encoder, or grown from a checkpoint."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoModelForTokenClassification, AutoTokenizer, PreTrainedModel

from piicrf.errors import PiicrfError
from piicrf.model import PiiCrfConfig, PiiCrfModel, max_length
from piicrf.settings import Settings, hub_options
from piicrf.spans import OUTSIDE
from piicrf.synth.data_files import DATA
from piicrf.text.tokens import SpecialTokens, Vocabulary
from piicrf.training import checkpoint
from piicrf.training.adapters import add_adapters
from piicrf.training.casing import Forms, add_case_offsets, with_case
from piicrf.training.pruning import prune
from piicrf.training.tokenizer_rules import with_our_rules

# The classes of a CoNLL-style NER model that know something of our types.
_NER_CLASSES = {
    **dict.fromkeys(("FIRSTNAME", "SURNAME"), "PER"),
    **dict.fromkeys(("STREET", "CITY", "STATE", "COUNTRY"), "LOC"),
    "COMPANYNAME": "ORG",
}
# After these layers, a window with nothing in it may leave the encoder.
_EXIT_LAYERS = (1, 2)


@dataclass(frozen=True)
class StartingPoint:
    encoder: PreTrainedModel
    vocabulary: Vocabulary
    trained: PiiCrfModel | None = None
    ner_head: dict[str, torch.Tensor] = field(default_factory=dict)  # a weight row for O and for each class
    forms: Forms | None = None  # if the vocabulary has just been given letter case
    unpruned: Vocabulary | None = None  # if it has just been pruned

    @property
    def types(self) -> list[str]:
        return list(self.trained.config.types) if self.trained else []


def load_starting_point(settings: Settings) -> StartingPoint:
    if settings.from_checkpoint:
        trained, vocabulary = checkpoint.load(Path(settings.from_checkpoint))
        start = StartingPoint(trained.encoder, vocabulary, trained)
    else:
        start = _load_encoder(settings.encoder)
        if 0 < settings.vocabulary_size < start.vocabulary.tokenizer.get_vocab_size():
            start = _pruned(start, settings.vocabulary_size)
    if settings.add_case and (cased := with_case(start.vocabulary)):
        return replace(start, vocabulary=cased, forms=Forms.of(cased))
    return start


def _load_encoder(name: str) -> StartingPoint:
    options = hub_options(name)
    try:
        is_ner = {OUTSIDE, *_NER_CLASSES.values()} <= set(
            map(_ner_class, AutoConfig.from_pretrained(name, **options).id2label.values())
        )
        loader = AutoModelForTokenClassification if is_ner else AutoModel
        loaded, loading = loader.from_pretrained(name, dtype=torch.float32, output_loading_info=True, **options)
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        raise PiicrfError(
            f"cannot load the encoder {name!r} ({str(error).splitlines()[0]}); "
            "give a Hugging Face model's name and be online for its first use, or give its folder"
        ) from None
    if any(not key.startswith("pooler.") for key in loading["missing_keys"]):
        raise PiicrfError(f"{name} lacks weights of its encoder; for a piicrf checkpoint, use --from-checkpoint")
    ids = (tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.pad_token_id)
    if None in ids or not hasattr(tokenizer, "backend_tokenizer"):
        raise PiicrfError(f"{name} has no fast tokenizer with CLS, SEP and PAD tokens; choose a BERT-family encoder")
    tokenizer_json = with_our_rules(tokenizer.backend_tokenizer.to_str())
    vocabulary = Vocabulary(tokenizer_json, SpecialTokens(*ids), max_length(loaded))
    return StartingPoint(loaded.base_model, vocabulary, ner_head=_class_rows(loaded) if is_ner else {})


def _pruned(start: StartingPoint, size: int) -> StartingPoint:
    patterns = (path.read_text(encoding="utf-8") for path in DATA.glob("*/*.txt"))
    vocabulary, rows = prune(start.vocabulary, size, patterns)
    table = start.encoder.get_input_embeddings().weight.detach()[rows]
    start.encoder.set_input_embeddings(torch.nn.Embedding.from_pretrained(table))
    start.encoder.config.vocab_size = len(rows)
    return replace(start, vocabulary=vocabulary, unpruned=start.vocabulary)


def _ner_class(tag: str) -> str:
    return tag.rpartition("-")[2]


def _class_rows(ner: PreTrainedModel) -> dict[str, torch.Tensor]:
    """The mean of each class's B- and I- rows: a surname begins a span of ours, and continues one of theirs."""
    classes = [_ner_class(ner.config.id2label[index]) for index in range(ner.config.num_labels)]
    rows = ner.classifier.weight.detach()
    return {name: rows[torch.tensor([other == name for other in classes])].mean(0) for name in classes}


def build_model(start: StartingPoint, types: Sequence[str], settings: Settings) -> PiiCrfModel:
    """`types` begin with the starting point's own."""
    encoder_config = _encoder_config(start, settings)
    weights_of_losses = {name: value for name, value in vars(settings).items() if name.endswith("_loss_weight")}
    depth = AutoConfig.for_model(**encoder_config).num_hidden_layers
    exits = [layer for layer in _EXIT_LAYERS if layer < depth and settings.exit_loss_weight]
    model = PiiCrfModel(PiiCrfConfig(encoder_config, types, settings.crf, exit_layers=exits, **weights_of_losses))
    weights = start.encoder.state_dict(keep_vars=True)
    if start.forms:
        table = start.encoder.get_input_embeddings().weight
        weights |= {key: table[start.forms.rows] for key, weight in weights.items() if weight is table}
    model.encoder.load_state_dict({key: weights[key] for key in model.encoder.state_dict()})
    if start.trained:
        _copy_heads(start.trained, model)
    if start.ner_head:
        _start_from_ner(start.ner_head, model)
    model.crf.requires_grad_(settings.crf)
    model.coref_head.requires_grad_(settings.coref_loss_weight > 0)
    if settings.frozen_layers >= 0:
        _freeze(model.encoder, settings.frozen_layers)
    if settings.adapter_rank:
        add_adapters(model.encoder, settings.adapter_rank)
    if start.forms:
        add_case_offsets(model.encoder, start.forms)
    return model


def _encoder_config(start: StartingPoint, settings: Settings) -> dict[str, Any]:
    config = copy.deepcopy(start.encoder.config)
    if 0 < settings.layers < config.num_hidden_layers:
        config.num_hidden_layers = settings.layers
    if start.forms:
        config.vocab_size = len(start.forms.rows)
    return {
        key: settings.dropout if "dropout" in key and isinstance(value, float) else value
        for key, value in config.to_dict().items()
        if key not in ("_name_or_path", "architectures", "id2label", "label2id")
    }


@torch.no_grad()
def _start_from_ner(rows: dict[str, torch.Tensor], model: PiiCrfModel) -> None:
    """A random head would first undo what the encoder knows of names. Types that are new to it start as a weak O."""
    for row, tag in zip(model.pii_head.weight, model.tags, strict=True):
        known = OUTSIDE if tag == OUTSIDE else _NER_CLASSES.get(tag[2:])
        row.mul_(0.2).add_(rows[known] if known else rows[OUTSIDE] / 2)


@torch.no_grad()
def _copy_heads(trained: PiiCrfModel, model: PiiCrfModel) -> None:
    """Added types have the last tag ids, so each old tensor fits into a corner of the new one."""
    for part in ("pii_head", "coref_head", *(["crf"] if model.config.use_crf else [])):
        for old, new in zip(getattr(trained, part).parameters(), getattr(model, part).parameters(), strict=True):
            new[tuple(slice(size) for size in old.shape)] = old
    if trained.config.exit_layers == model.config.exit_layers:
        model.exit_heads.load_state_dict(trained.exit_heads.state_dict())


def _freeze(encoder: PreTrainedModel, layer_count: int) -> None:
    """A frozen layer needs no backward pass, so it costs a third as much."""
    encoder.embeddings.requires_grad_(False)
    layers = next(module for module in encoder.modules() if isinstance(module, torch.nn.ModuleList))
    for layer in layers[: min(layer_count, len(layers) - 1)]:
        layer.requires_grad_(False)
