"""A checkpoint to a bundle, with the check that INT8 lost nothing. `python quantize.py` is `piicrf quantize`."""

import sys

if __name__ == "__main__":  # before the slow imports, so that the command answers Ctrl-C during them
    from piicrf.cli import main

    sys.exit(main(["quantize", *sys.argv[1:]]))

import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from piicrf.crf.decoding import Scores
from piicrf.errors import PiicrfError, say
from piicrf.evaluation.metrics import Counts, count
from piicrf.evaluation.torch_tagger import tagger_of
from piicrf.export.golden import write_bundle_golden
from piicrf.export.graph import export_fp32, export_int8
from piicrf.export.tuning import Validation, fit_tuning
from piicrf.files import claiming_folder, replacing_folder, require_apart
from piicrf.formats import Source, read_examples
from piicrf.inference.bundle import MANIFEST, Bundle, SelfTest, write_bundle
from piicrf.inference.runtime import OnnxModel
from piicrf.inference.tagger import Scored, Tagger
from piicrf.spans import Example, Span
from piicrf.tokens import Vocabulary, Windowing, tokenize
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

Model = Callable[..., Scores]  # (ids, attention mask) -> emissions


def quantize(checkpoint_folder: Path, out: Path, *, max_loss: float = 0.5, validation: str | None = None) -> None:
    """Write the bundle to `out`, unless it is more than `max_loss` points of F1 or coverage below the checkpoint."""
    require_apart([out], [checkpoint_folder, *([Source.parse(validation).path] if validation else [])])
    with claiming_folder(out, MANIFEST):
        _quantize(checkpoint_folder, out, max_loss, validation)


def _quantize(checkpoint_folder: Path, out: Path, max_loss: float, validation: str | None) -> None:
    model, vocabulary = checkpoint.load(checkpoint_folder)
    own_validation = Source.from_table({"path": str(checkpoint_folder / checkpoint.VALIDATION), "map": "none"})
    examples = list(read_examples(Source.parse(validation) if validation else own_validation))
    if not any(not span.optional for example in examples for span in example.spans):
        raise PiicrfError("the validation texts have no spans, so INT8 cannot be checked; give --validation FILE")
    tagger = tagger_of(model, vocabulary)
    documents = _joined(examples, vocabulary)
    samples = [_first_window(document, vocabulary) for document in documents[:SMOOTHING_SAMPLES]]
    with tempfile.TemporaryDirectory() as scratch:
        int8 = export_int8(model, Path(scratch), samples, Forms.of(vocabulary))
        fp32 = OnnxModel(export_fp32(model, Path(scratch)))
    runs: dict[str, Model] = {"PyTorch": tagger.model, "FP32": fp32, "INT8": OnnxModel(int8)}

    say(f"{'':10}{'input':10}{'spans':>7}{'F1':>8}{'covered':>9}")
    quality = {}
    tuning_data: Validation = []
    for form, texts in (("unpadded", examples), ("padded", documents)):
        results = {}
        for name, run in runs.items():
            runner = _padding(tagger, run, vocabulary.max_length) if form == "padded" else replace(tagger, model=run)
            scored: Iterable[tuple[Example, Scored]] = ((example, runner.score(example.text)) for example in texts)
            if (name, form) == ("INT8", "unpadded"):  # the only emissions that are needed again
                scored = tuning_data = list(scored)
            results[name] = counts = _count(tagger, scored)
            say(f"{name:10}{form:10}{counts.gold:7}{counts.f1:8.4f}{counts.coverage:9.4f}")
        require_small_loss(results, form, max_loss)
        quality[form] = {name: _figures(counts) for name, counts in results.items()}

    tagger = replace(tagger, model=runs["INT8"])
    tuning, at_points = fit_tuning(tagger, tuning_data)
    for name, counts in at_points.items():
        point = tuning.operating_points[name]
        say(
            f"{name}: penalty {point.outside_penalty:g}, threshold {point.threshold:g}, "
            f"covered {counts.coverage:.4f}, word precision {counts.word_precision:.4f}"
        )
    quality["operating_points"] = {name: _figures(counts) for name, counts in at_points.items()}
    self_test = SelfTest(SELF_TEST_TOLERANCE, tuple((text, tagger.score(text).emissions) for text in SELF_TEST_TEXTS))
    bundle = Bundle(
        int8, vocabulary.tokenizer_json, tagger.transitions, tagger.special_tokens, tagger.windowing, tuning, self_test
    )
    notes = {"quality": quality, "training": {"curve": checkpoint.read_record(checkpoint_folder)["curve"]}}
    with replacing_folder(out, MANIFEST) as draft:
        write_bundle(draft, bundle, model.config.coref_classes, notes)
        write_bundle_golden(draft)  # it loads the draft, so a bundle that fails its own checks is never published
    say(f"wrote {out}: {sum(file.stat().st_size for file in out.iterdir()) / 1e6:.1f} MB")


def require_small_loss(results: dict[str, Counts], form: str, max_loss: float) -> None:
    reference = results["PyTorch"]
    for name, counts in results.items():
        for figure, loss in (("F1", reference.f1 - counts.f1), ("coverage", reference.coverage - counts.coverage)):
            if not 100 * loss <= max_loss:
                raise PiicrfError(
                    f"{name} loses {100 * loss:.2f} points of {figure} on {counts.gold} spans of {form} text, and "
                    f"{max_loss:g} are allowed, so nothing was written; train longer, measure on more spans with "
                    "--validation, or accept the loss with --max-loss"
                )


def _padding(tagger: Tagger, model: Model, length: int) -> Tagger:
    """Whole-length windows, each padded, as Kiji runs them. Padding moves INT8's scales."""

    def run(ids: list[int]) -> Scores:
        missing = length - len(ids)
        return model(ids + [tagger.special_tokens.pad] * missing, [1] * len(ids) + [0] * missing)[: len(ids)]

    return replace(tagger, model=run, windowing=Windowing(length, length // 8))


def _joined(examples: Sequence[Example], vocabulary: Vocabulary) -> list[Example]:
    """A padded run costs the same for any text, so texts share one; that also reaches the later positions."""
    groups: list[list[Example]] = []
    room = 0
    for example in examples:
        length = len(tokenize(vocabulary.tokenizer, example.text).ids)
        if not groups or length > room:
            groups.append([])
            room = vocabulary.max_length * 3 // 4
        groups[-1].append(example)
        room -= length
    return [_document(group) for group in groups]


def _document(examples: Sequence[Example]) -> Example:
    text, spans = "", []
    for example in examples:
        spans += [Span(span.start + len(text), span.end + len(text), span.label) for span in example.spans]
        text += example.text + "\n\n"
    unmarked = {name for example in examples for name in example.unmarked}
    return Example(text, tuple(spans), unmarked=tuple(sorted(unmarked)))


def _first_window(example: Example, vocabulary: Vocabulary) -> list[int]:
    ids = tokenize(vocabulary.tokenizer, example.text).ids[: vocabulary.max_length - 2]
    return [vocabulary.special_tokens.cls, *ids, vocabulary.special_tokens.sep]


def _count(tagger: Tagger, validation: Iterable[tuple[Example, Scored]]) -> Counts:
    return sum((count(example, tagger.decode(scored)) for example, scored in validation), Counts())


def _figures(counts: Counts) -> dict[str, float]:
    shares = {"f1": counts.f1, "covered": counts.coverage, "word_precision": counts.word_precision}
    return {"spans": counts.gold} | {name: round(share, 4) for name, share in shares.items()}
