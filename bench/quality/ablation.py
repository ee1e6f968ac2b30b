"""Train the quick preset with and without the CRF or the coreference loss, and score each model on one file.

    python bench/quality/ablation.py test.jsonl
    python bench/quality/ablation.py dev.conll,map=none --data train.conll,map=none --variants crf no-crf

Each run's figures are kept in --out, so an interrupted comparison goes on where it stopped.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

from piicrf.corpora import Source, read_examples
from piicrf.crf.decoding import viterbi
from piicrf.evaluation.torch_tagger import TorchModel
from piicrf.files import replacing_file
from piicrf.settings import preset
from piicrf.spans import OUTSIDE
from piicrf.tags import token_spans
from piicrf.trainer import train
from piicrf.training import checkpoint
from piicrf.training.labelling import TokenLabeller
from piicrf.training.sequence_metric import StrictEntities

VARIANTS = {
    "crf": {"coref_loss_weight": 0.0},
    "no-crf": {"coref_loss_weight": 0.0, "crf": False},
    "coref": {"coref_loss_weight": 0.1},
}
# Where the data has none of these, the spans of several word pieces stand in.
LONG_TYPES = {"PHONENUMBER", "STREET", "IBAN"}

Tags = Sequence[list[str]]
Figures = dict[str, float]


def figures(predicted: Tags, gold: Tags) -> Figures:
    strict = StrictEntities(keep_in_memory=True).compute(predictions=predicted, references=gold)
    wanted, found = _spans(gold), _spans(predicted)
    masks = [{tag != OUTSIDE for tag in predicted[row][first:stop]} for row, first, stop, _ in wanted]
    by_type = any(label in LONG_TYPES for *_, label in wanted)
    wanted, found = (
        {span for span in spans if (span[3] in LONG_TYPES if by_type else span[2] - span[1] > 1)}
        for spans in (wanted, found)
    )
    return {
        "strict F1": 100 * strict["f1"],
        "multi-token F1": 200 * len(wanted & found) / (len(wanted) + len(found)),
        "half-masked spans": sum(len(mask) == 2 for mask in masks),
        "illegal sequences": strict["illegal_sequences"],
    }


def _spans(rows: Tags) -> set[tuple[int, int, int, str]]:
    """As in strict IOB2, a run that opens with I- is no span."""
    spans = ((row, *span) for row, tags in enumerate(rows) for span in token_spans(range(len(tags)), tags))
    return {span for span in spans if rows[span[0]][span[1]].startswith("B-")}


def score(folder: Path, test: str) -> dict[str, Figures]:
    """By decoder. Without a CRF the transitions are zero, so Viterbi only forbids illegal moves."""
    model, vocabulary = checkpoint.load(folder)
    labeller, run, crf = TokenLabeller(vocabulary, model.config.types), TorchModel(model), model.transitions()
    rows = [row for example in read_examples(Source.parse(test)) for row in labeller.rows(example)]
    if any(row["choices"] for row in rows) or labeller.types != model.config.types:
        raise SystemExit(f"{test} must be labelled fully, in the types that were trained; try FILE,map=none")
    emissions = [run(row["input_ids"]) for row in rows]
    decoded = {"Viterbi": [viterbi(crf, scores)[0] for scores in emissions]}
    if not model.config.use_crf:
        decoded["argmax"] = [scores.argmax(-1).tolist() for scores in emissions]
    gold = [[model.tags[tag] for tag in row["labels"]] for row in rows]
    return {name: figures([[model.tags[t] for t in path] for path in paths], gold) for name, paths in decoded.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("test", metavar="FILE")
    parser.add_argument("--data", metavar="FILE", help="train on this alone, in place of generated text")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--out", type=Path, default=Path("build/ablation"), metavar="DIR")
    args = parser.parse_args()
    base = preset("quick").updated({"validation_texts": 20})
    if args.data:
        base = base.updated({"data": [args.data], "generator_weight": 0})
    for variant in args.variants:
        runs = []
        for seed in args.seeds:
            result = args.out / f"{Path(Source.parse(args.test).path).stem}-{variant}-{seed}.json"
            if not result.exists():
                with tempfile.TemporaryDirectory() as scratch, replacing_file(result) as stream:
                    train(base.updated(VARIANTS[variant] | {"seed": seed}), Path(scratch, "model"))
                    json.dump(score(Path(scratch, "model"), args.test), stream)
            runs.append(json.loads(result.read_text()))
        for decoder, first in runs[0].items():
            columns = {name: [run[decoder][name] for run in runs] for name in first}
            cells = (f"{name} {statistics.mean(v):.1f} ({min(v):.1f} to {max(v):.1f})" for name, v in columns.items())
            print(f"{variant}, {decoder}: {'; '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
