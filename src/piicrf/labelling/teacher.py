"""A Hugging Face token classifier as a second opinion. It needs PyTorch, which labelling without it does not."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoModelForTokenClassification, AutoTokenizer

from piicrf.corpora import Source
from piicrf.corpora.labels import LabelMapper
from piicrf.corpora.offsets import cuts_word
from piicrf.corpora.rows import BadRow
from piicrf.errors import PiicrfError, say
from piicrf.labelling.findings import Finding, Level
from piicrf.settings import hub_options
from piicrf.spans import ANY_LABEL, OUTSIDE, Span

# The least probability of a word's label at each level.
_LEVELS = ((0.95, Level.SURE), (0.5, Level.LIKELY), (0.1, Level.POSSIBLE))
_WINDOW, _OVERLAP = 512, 64
_BATCH_TOKENS = 2048
_PREFIX = re.compile(r"^[BIESLU][-_]")

_Token = tuple[int, int, list[float]]  # its place, and the probability of each label


class Teacher:
    """`source` names the model, with the options of a data source for its labels. `types` are the bundle's.

    `looks_for` holds the types that the model marks wherever they occur, so that its silence says something.
    `identity` changes with the weights and with the map of labels.
    """

    def __init__(self, source: Source, types: Collection[str]) -> None:
        self._tokenizer, self._model = _load(source.path)
        config = self._model.config
        classes = [_PREFIX.sub("", config.id2label[index]) for index in range(config.num_labels)]
        mapper = LabelMapper(source, set(classes) - {OUTSIDE})
        mapped = {name: _label(mapper, name, types) for name in classes}
        self._labels = sorted(set(mapped.values()) - {OUTSIDE})
        known = {name for label in self._labels for name in Span(0, 0, label).types}
        unknown = ", ".join(sorted(name for name, label in mapped.items() if label == ANY_LABEL))
        advice = f"name their types as in --teacher {source.path},labels=WHO:SURNAME+OTHER:O"
        if not known:
            raise PiicrfError(f"none of the teacher's classes ({unknown}) is a type of the bundle; {advice}")
        if unknown:
            say(f"these classes of the teacher have no type, and are read as unsure: {unknown}; {advice}")
        self.looks_for = frozenset(known - {*(mapper.map.unmarked if mapper.map else ()), *mapper.unmarked})
        saved = sorted(file.stat().st_mtime_ns for file in Path(source.path).glob("*"))
        self.identity = f"{source.path} {getattr(config, '_commit_hash', None)} {saved} {mapped}"
        # Sums the probabilities of a label's tags, such as B- and I-.
        self._sums = torch.tensor([[float(mapped[name] == label) for label in self._labels] for name in classes])
        # RoBERTa keeps two of its positions for padding.
        positions = getattr(config, "max_position_embeddings", _WINDOW + 2) - 2
        self._window = min(_WINDOW, positions, self._tokenizer.model_max_length)

    def findings(self, texts: Sequence[str]) -> list[list[Finding]]:
        """For each text, sorted and disjoint. A long text is read in overlapping windows."""
        overlap = min(_OVERLAP, self._window // 4)
        windows = self._tokenizer(
            list(texts),
            truncation=True,
            max_length=self._window,
            stride=overlap,
            return_overflowing_tokens=True,
            split_special_tokens=True,
        )
        probabilities = self._probabilities(windows["input_ids"])
        tokens: list[list[_Token]] = [[] for _ in texts]
        for owner, window, rows in zip(
            windows["overflow_to_sample_mapping"], windows.encodings, probabilities, strict=True
        ):
            marked = zip(window.offsets, rows, window.special_tokens_mask, strict=True)
            own = [(*place, row) for place, row, is_special in marked if not is_special]
            if earlier := tokens[owner]:  # neighbours divide their overlap at its midpoint
                del earlier[len(earlier) - overlap // 2 :]
                del own[: overlap - overlap // 2]
            earlier += own
        return [list(self._spans(text, found)) for text, found in zip(texts, tokens, strict=True)]

    @torch.inference_mode()
    def _probabilities(self, windows: list[list[int]]) -> list[list[list[float]]]:
        """(window, token, label). Windows of like length share a batch."""
        results: list[list[list[float]]] = [[] for _ in windows]
        waiting = sorted((at for at, ids in enumerate(windows) if ids), key=lambda at: len(windows[at]))
        while waiting:
            width = len(windows[waiting[-1]])
            batch = [waiting.pop()]
            while waiting and len(batch) < _BATCH_TOKENS // width and len(windows[waiting[-1]]) > 0.8 * width:
                batch.append(waiting.pop())
            ids = torch.full((len(batch), width), self._tokenizer.pad_token_id or 0)
            mask = torch.zeros_like(ids)
            for row, at in enumerate(batch):
                ids[row, : len(windows[at])], mask[row, : len(windows[at])] = torch.tensor(windows[at]), 1
            device = self._model.device
            logits = self._model(input_ids=ids.to(device), attention_mask=mask.to(device)).logits.float().cpu()
            if not logits.isfinite().all():
                raise PiicrfError("the teacher's scores are not finite; choose another --teacher")
            for at, rows in zip(batch, logits.softmax(-1) @ self._sums, strict=True):
                results[at] = rows[: len(windows[at])].tolist()
        return results

    def _spans(self, text: str, tokens: list[_Token]) -> Iterator[Finding]:
        """Runs of words with one label, on one line."""
        line, end, words = 0, 0, []
        for start, stop, row in _words(text, tokens):
            line += "\n" in text[end:start]
            end, best = stop, max(row)
            level = next((level for least, level in _LEVELS if best >= least), None)
            label = OUTSIDE if level is None else self._labels[row.index(best)]
            words.append(((label, level == Level.POSSIBLE, line), start, stop, best))
        for (label, *_), group in groupby(words, lambda word: word[0]):
            if label != OUTSIDE:
                run = list(group)
                confidence = sum(word[3] for word in run) / len(run)
                level = next((level for least, level in _LEVELS if confidence >= least), Level.POSSIBLE)
                yield Finding(run[0][1], run[-1][2], label, level, round(confidence, 3))


def _words(text: str, tokens: list[_Token]) -> list[_Token]:
    """A word has the probabilities of its first piece, since many models are not trained on the others."""
    words: list[_Token] = []
    for start, end, row in tokens:
        piece = text[start:end]
        if piece.strip():
            start, end = end - len(piece.lstrip()), start + len(piece.rstrip())
            if words and (start < words[-1][1] or cuts_word(text, start)):
                words[-1] = (words[-1][0], max(end, words[-1][1]), words[-1][2])
            else:
                words.append((start, end, row))
    return words


def _label(mapper: LabelMapper, name: str, types: Collection[str]) -> str:
    try:
        label = mapper.label(name)
    except BadRow:
        return ANY_LABEL
    return label if set(Span(0, 0, label).types) <= set(types) else ANY_LABEL


def fastest_placement() -> tuple[str, torch.dtype]:
    """The device and the number format for a model that only reads. Emulated, bf16 is slower than float32."""
    cuda = torch.cuda.is_available()
    bf16 = torch.cuda.is_bf16_supported(including_emulation=False) if cuda else torch.cpu._is_avx512_bf16_supported()
    return "cuda" if cuda else "cpu", torch.bfloat16 if bf16 else torch.float32


def _load(name: str) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    device, dtype = fastest_placement()
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, **hub_options(name))
        model, loading = AutoModelForTokenClassification.from_pretrained(
            name, dtype=dtype, output_loading_info=True, **hub_options(name)
        )
    except (OSError, ValueError) as error:
        raise PiicrfError(
            f"cannot load the teacher {name!r} ({str(error).splitlines()[0]}); "
            "give a Hugging Face model's name and be online for its first use, or give its folder"
        ) from None
    if loading["missing_keys"] or not tokenizer.is_fast:
        raise PiicrfError(f"{name} is not a trained token classifier with a fast tokenizer; choose another --teacher")
    return tokenizer, model.to(device).eval()
