"""A checkpoint to a bundle, with the check that INT8 lost nothing. `python quantize.py` is `piicrf quantize`."""

import sys

if __name__ == "__main__":  # before the slow imports, so that the command answers Ctrl-C during them
    from piicrf.cli import main

    sys.exit(main(["quantize", *sys.argv[1:]]))

import hashlib
import math
import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from piicrf.bundle.folder import MANIFEST, Bundle, SelfTest, Tuning, write_bundle
from piicrf.bundle.runtime import OnnxModel
from piicrf.corpora import Source
from piicrf.errors import PiicrfError, say
from piicrf.evaluation.metrics import Counts
from piicrf.export import mixed_precision
from piicrf.export.card import model_card
from piicrf.export.gate import Comparison, Results
from piicrf.export.golden import write_bundle_golden
from piicrf.export.graph import Smoothed
from piicrf.export.tuning import fit_tuning, real_texts
from piicrf.export.validation import Trial, choose_texts, first_fault, take, token_budget
from piicrf.files import CARD, CARD_HASH, claiming_folder, has_own_card, replacing_folder, require_apart
from piicrf.model import PiiCrfModel
from piicrf.tagger import Tagger
from piicrf.text.tokens import Vocabulary
from piicrf.training import checkpoint
from piicrf.training.casing import Forms

# Never the user's own texts: the manifest travels with the bundle.
SELF_TEST_TEXTS = (
    "Ring Noor Halvorsen on +44 7700 900461, or write to noor.h@example.org.",
    "The build failed twice before lunch, so we rolled back.",
)
# Far above the rounding differences between CPUs, and far below what saturated INT8 sums do.
SELF_TEST_TOLERANCE = 0.15
SMOOTHING_SAMPLES = 8


def quantize(checkpoint_folder: Path, out: Path, *, max_loss: float = 0.5, validation: str | None = None) -> None:
    """Write the bundle to `out`, unless it is more than `max_loss` points of F1 or coverage below the checkpoint."""
    if not math.isfinite(max_loss):
        max_loss = 100 if max_loss > 0 else -100  # the manifest records it, and JSON has no infinity
    require_apart([out], [checkpoint_folder, *([Source.parse(validation).path] if validation else [])])
    with claiming_folder(out, MANIFEST):
        model, vocabulary = checkpoint.load(checkpoint_folder)
        texts, own = choose_texts(checkpoint_folder, validation, vocabulary, token_budget(model))
        say(f"comparing INT8 with PyTorch on {len(texts):,} texts")
        trial = Trial(model, vocabulary, texts, checkpoint.row_tokens(checkpoint_folder))
        long_f1 = ", ".join(f"{counts.f1:.3f} for {size}" for size, counts in trial.long_text_results.items())
        say(f"windows of {trial.tagger.windowing.size} tokens: F1 on long texts is {long_f1}")
        graph, results, notes = _checked_graph(model, vocabulary, trial, max_loss)

        tagger = replace(trial.tagger, model=OnnxModel(graph), tuning=Tuning())
        real = [] if validation else take(real_texts(checkpoint_folder), vocabulary, token_budget(model))
        scored = [(example, tagger.score(example.text)) for example in real]
        tuning, at_points = fit_tuning(tagger, scored or list(zip(texts[:own], results.scored[:own], strict=True)))
        for name, counts in at_points.items():
            point = tuning.operating_points[name]
            say(
                f"{name}: penalty {point.outside_penalty:g}, threshold {point.threshold:g}, "
                f"covered {counts.coverage:.4f}, word precision {counts.word_precision:.4f}"
            )
        notes["quality"]["operating_points"] = {name: _figures(counts) for name, counts in at_points.items()}
        framing = (tagger.transitions, tagger.special_tokens, tagger.windowing)
        bundle = Bundle(graph, vocabulary.tokenizer_json, *framing, tuning, _self_test(tagger))
        _publish(out, bundle, model, checkpoint_folder, notes)


def _checked_graph(
    model: PiiCrfModel, vocabulary: Vocabulary, trial: Trial, max_loss: float
) -> tuple[bytes, Results, dict[str, Any]]:
    """A graph that passes the gate, in mixed precision if need be, its unpadded results, and notes on it."""
    with tempfile.TemporaryDirectory() as scratch:
        samples = trial.windows(SMOOTHING_SAMPLES, vocabulary.max_length)
        smoothed = Smoothed(model, Path(scratch), samples, Forms.of(vocabulary))
    graph = plain = trial.fitted(smoothed.int8())
    comparisons, results = trial.run(OnnxModel(graph))
    _report(comparisons)
    kept: list[str] = []
    if fault := first_fault(comparisons, max_loss):
        say(f"{fault}; looking for the products that cause it")
        room = mixed_precision.room(len(plain), len(vocabulary.tokenizer_json.encode()))
        samples = trial.windows(1 + token_budget(model) // 30_000, mixed_precision.SAMPLE_LENGTH)
        if kept := mixed_precision.most_sensitive(smoothed, samples, room):
            graph = trial.fitted(smoothed.int8(kept))
            growth = f"{(len(graph) - len(plain)) / 1e6:.2f} MB of the {room / 1e6:.2f} MB allowed"
            say(f"kept {len(kept)} of {len(smoothed.products)} products in higher precision, which adds {growth}")
            comparisons, results = trial.run(OnnxModel(graph))
            _report(comparisons)
    if fault := first_fault(comparisons, max_loss):
        raise PiicrfError(
            f"{fault}, so nothing was written; train again with another seed or encoder, "
            "or accept the loss with a larger --max-loss"
        )
    quantization = {"products": len(smoothed.products), "kept_in_fp16": kept, "added_bytes": len(graph) - len(plain)}
    quality = {form: _compared(comparison) for form, comparison in comparisons.items()}
    return graph, results, {"quality": quality, "quantization": quantization | {"max_loss": max_loss}}


def _self_test(tagger: Tagger) -> SelfTest:
    cases = tuple((text, tagger.score(text).emissions) for text in SELF_TEST_TEXTS)
    # The error is measured against the emissions' size, which a large mean would inflate though it changes no tag.
    shares = [np.linalg.norm(rows - rows.mean(axis=1, keepdims=True)) / np.linalg.norm(rows) for _, rows in cases]
    return SelfTest(round(SELF_TEST_TOLERANCE * float(min(shares)), 4), cases)


def _publish(out: Path, bundle: Bundle, model: PiiCrfModel, checkpoint_folder: Path, notes: dict[str, Any]) -> None:
    record = checkpoint.read_record(checkpoint_folder)
    with replacing_folder(out, MANIFEST) as draft:
        if os.path.lexists(out / CARD) and not has_own_card(out):
            say(f"kept your {out / CARD}; to get a model card in its place, move it away and quantize again")
        else:
            card = model_card(checkpoint.read_settings(checkpoint_folder), record, model.config.types, notes).encode()
            (draft / CARD).write_bytes(card)
            notes = notes | {CARD_HASH: hashlib.sha256(card).hexdigest()}
        write_bundle(draft, bundle, model.config.coref_classes, notes | {"training": {"curve": record["curve"]}})
        write_bundle_golden(draft)  # it loads the draft, so a bundle that fails its own checks is never published
        size = sum(file.stat().st_size for file in draft.iterdir())
    say(f"wrote {out}: {size / 1e6:.1f} MB")


def _report(comparisons: dict[str, Comparison]) -> None:
    say(f"{'input':10}{'spans':>6}{'F1':>8}{'points lost':>16}{'covered':>9}{'points lost':>16}{'drift':>8}")
    for form, found in comparisons.items():
        say(
            f"{form:10}{found.candidate.gold:6}{found.candidate.f1:8.4f}{found.f1!s:>16}"
            f"{found.candidate.coverage:9.4f}{found.coverage!s:>16}{found.drift:8.2f}"
        )


def _compared(found: Comparison) -> dict[str, Any]:
    losses = {"f1": found.f1, "covered": found.coverage}
    return {
        "PyTorch": _figures(found.reference),
        "INT8": _figures(found.candidate),
        "loss": {
            name: {"points": round(loss.points, 3), "margin": round(loss.margin, 3)} for name, loss in losses.items()
        },
        "drift": round(found.drift, 3),
    }


def _figures(counts: Counts) -> dict[str, float]:
    shares = {"f1": counts.f1, "covered": counts.coverage, "word_precision": counts.word_precision}
    return {"spans": counts.gold} | {name: round(share, 4) for name, share in shares.items()}
