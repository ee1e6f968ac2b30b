"""A checkpoint to a bundle, with the check that INT8 lost nothing. `python quantize.py` is `piicrf quantize`."""

import sys

if __name__ == "__main__":  # before the slow imports, so that the command answers Ctrl-C during them
    from piicrf.cli import main

    sys.exit(main(["quantize", *sys.argv[1:]]))

import hashlib
import math
import os
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from piicrf.bundle.folder import MANIFEST, Bundle, SelfTest, write_bundle
from piicrf.bundle.runtime import OnnxModel
from piicrf.corpora import Source
from piicrf.errors import PiicrfError, say
from piicrf.evaluation.metrics import Counts
from piicrf.export import mixed_precision
from piicrf.export.card import model_card
from piicrf.export.exits import with_exits
from piicrf.export.gate import Comparison, Results
from piicrf.export.golden import write_bundle_golden
from piicrf.export.graph import Smoothed
from piicrf.export.tuning import fit_tuning, real_texts
from piicrf.export.validation import Trial, choose_texts, take, token_budget
from piicrf.export.windows import for_any_input
from piicrf.files import CARD, CARD_HASH, claiming_folder, has_own_card, replacing_folder, require_apart
from piicrf.model import PiiCrfModel
from piicrf.tagger import Tagger
from piicrf.text.tokens import Vocabulary
from piicrf.training import checkpoint
from piicrf.training.casing import Forms

# Never the user's own texts: the manifest travels with the bundle. Each has values that any model notices, since an
# early exit that is a close call could fall the other way on another CPU.
SELF_TEST_TEXTS = (
    "Ring Noor Halvorsen on +44 7700 900461, or write to noor.h@example.org.",
    "My name is Maria Keller, and I live at 27 Alder Lane in Dayton, Ohio.",
)
# Far above the rounding differences between CPUs, and far below what saturated INT8 sums do.
SELF_TEST_TOLERANCE = 0.15
SMOOTHING_TOKENS = 4000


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
        say(f"windows of {trial.tagger.windowing.size} tokens")
        encoder, results, notes = _checked_encoder(model, vocabulary, trial, max_loss)

        tagger = replace(trial.tagger, model=OnnxModel(encoder))
        real = [] if validation else take(real_texts(checkpoint_folder), vocabulary, token_budget(model))
        known = {one.text: one for one in results.scored}
        scored = [(example, known.get(example.text) or tagger.score(example.text)) for example in real or texts[:own]]
        tuning, at_points = fit_tuning(tagger, scored, is_real=bool(real or validation))
        for name, counts in at_points.items():
            point = tuning.operating_points[name]
            say(
                f"{name}: penalty {point.outside_penalty:g}, threshold {point.threshold:g}, "
                f"covered {counts.coverage:.4f}, word precision {counts.word_precision:.4f}"
            )
        notes["quality"]["operating_points"] = {name: _figures(counts) for name, counts in at_points.items()}
        graph = for_any_input(encoder, replace(tagger, tuning=tuning))
        tagger = replace(tagger, model=OnnxModel(graph))
        framing = (tagger.transitions, tagger.special_tokens, tagger.windowing)
        bundle = Bundle(graph, vocabulary.tokenizer_json, *framing, tuning, _self_test(tagger))
        _publish(out, bundle, model, checkpoint_folder, notes)


def _checked_encoder(
    model: PiiCrfModel, vocabulary: Vocabulary, trial: Trial, max_loss: float
) -> tuple[bytes, Results, dict[str, Any]]:
    """The fastest graph that passes the gate, with its results and the manifest's notes on it."""
    smoothed = Smoothed(model, trial.samples(SMOOTHING_TOKENS), Forms.of(vocabulary))
    plain_bytes = len(smoothed.int8())
    room = mixed_precision.room(plain_bytes, len(vocabulary.tokenizer_json.encode()))

    def choices_to_keep() -> Iterator[list[str]]:
        yield []
        say("looking for the products that cause it")
        if kept := mixed_precision.most_sensitive(smoothed, trial.samples(token_budget(model) // 100), room):
            say(f"kept {len(kept)} of {len(smoothed.products)} products in higher precision")
            yield kept

    for kept in choices_to_keep():
        quantized = smoothed.int8(kept)
        for exits in [trial.exits, []] if trial.exits else [[]]:
            say(", ".join(f"exit after layer {at.layer} below {at.threshold:g}" for at in exits) or "no early exit")
            encoder = with_exits(quantized, model, exits)
            found, results = trial.run(for_any_input(encoder, trial.tagger))
            _report(found)
            if not (fault := found.fault(max_loss)):
                quantization = {
                    **{"products": len(smoothed.products), "kept_in_fp16": kept, "exits": [*map(asdict, exits)]},
                    **{"added_bytes": len(quantized) - plain_bytes, "max_loss": max_loss},
                }
                return encoder, results, {"quality": _compared(found), "quantization": quantization}
            say(f"this graph {fault}")
    raise PiicrfError(
        f"INT8 {fault}, so nothing was written; train again with another seed or encoder, "
        "or accept the loss with a larger --max-loss"
    )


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


def _report(found: Comparison) -> None:
    say(f"on {found.candidate.gold:,} spans, F1 is {found.candidate.f1:.4f} and covered {found.candidate.coverage:.4f}")
    lost = f"F1 {found.f1}, covered {found.coverage}, covered under strict {found.strict_coverage}"
    say(f"points lost: {lost}; drift {found.drift:.2f}")


def _compared(found: Comparison) -> dict[str, Any]:
    losses = {"f1": found.f1, "covered": found.coverage, "strict_covered": found.strict_coverage}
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
