"""What `piicrf label` gains: continue a checkpoint on chosen texts, on random ones, and on a teacher's labels.

    python bench/quality/labelling.py --corpus ewt-train.iob2 wnut17-train.conll --sets social.jsonl web.jsonl

The corpora's labels are hidden from `label`, and then stand in for a reviewer. A set has `text`, `spans` and perhaps
`optional` spans in each row. Its texts are kept out of training. Findings, checkpoints and scores stay in --out, so
an interrupted comparison goes on where it stopped. Use another --out for another bundle, checkpoint or corpus.
"""

import argparse
import json
import random
import re
import statistics
import time
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from piicrf.corpora import Source, read_examples
from piicrf.evaluation.metrics import Counts, count
from piicrf.evaluation.torch_tagger import tagger_of
from piicrf.files import replacing_file
from piicrf.labelling.journal import Journal
from piicrf.labelling.labeller import Labeller
from piicrf.labelling.tasks import write_tasks
from piicrf.labelling.texts import Row
from piicrf.policy.selection import Selection
from piicrf.settings import chosen_settings
from piicrf.spans import ANY_LABEL, Example, Span
from piicrf.trainer import train
from piicrf.training import checkpoint

SEEDED = ("chosen", "random")
RUNS = ("start", "generator", "all", *SEEDED)


def read_set(path: Path) -> list[Example]:
    examples = []
    for row in map(json.loads, path.read_bytes().splitlines()):
        spans = [Span(span["start"], span["end"], span["label"]) for span in row["spans"]]
        spans += [Span(span["start"], span["end"], ANY_LABEL) for span in row.get("optional", ())]
        examples.append(Example(row["text"], tuple(sorted(spans))))
    return examples


@torch.no_grad()
def score(folder: Path, examples: Sequence[Example]) -> Counts:
    """As `detect` would, in PyTorch. Windows of one length run together, which needs no padding."""
    model, vocabulary = checkpoint.load(folder)
    tagger = tagger_of(model, vocabulary, checkpoint.row_tokens(folder))
    by_length: defaultdict[int, list[list[int]]] = defaultdict(list)

    def collect(ids: list[int]) -> np.ndarray:
        by_length[len(ids)].append(ids)
        return np.zeros((len(ids), len(tagger.tags)), np.float32)

    collector = replace(tagger, model=collect)
    for example in examples:
        collector.score(example.text)
    emissions = {}
    for windows in by_length.values():
        for batch in torch.tensor(windows).split(64):
            rows = model(batch, torch.ones_like(batch)).emissions.numpy()
            emissions.update(zip(map(tuple, batch.tolist()), rows, strict=True))
    tagger = replace(tagger, model=lambda ids: emissions[tuple(ids)])
    found = (tagger.entities(tagger.score(example.text), Selection()) for example in examples)
    return sum(map(count, examples, found), Counts())


class Experiment:
    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._sets = {path.stem: read_set(path) for path in args.sets}
        args.out.mkdir(parents=True, exist_ok=True)

    @cached_property
    def _pool(self) -> list[Example]:
        held_out = {example.text for path in (*self._args.sets, *self._args.hold_out) for example in read_set(path)}
        corpora = (example for name in self._args.corpus for example in read_examples(Source.parse(name)))
        return [example for example in corpora if example.text not in held_out]

    def _label(self, indexes: Sequence[int], number: int | None, teacher: str | None = None) -> list[dict]:
        labeller = Labeller(self._args.bundle, Selection(), Journal(self._args.out / "progress"), teacher)
        rows = [Row(self._pool[at].text, at, "") for at in indexes]
        return list(labeller.tasks(rows, labeller.findings(rows), number))

    def _chosen(self, number: int) -> list[int]:
        return [task["data"]["id"] for task in self._label(range(len(self._pool)), number)]

    def _write_data(self, run: str, seed: int, path: Path) -> int:
        """Returns the number of words that a person would have read."""
        with replacing_file(path) as stream:
            if run not in RUNS:
                write_tasks(stream, self._label(self._chosen(self._args.teacher_count), None, run))
                return 0
            indexes: Sequence[int] = range(len(self._pool))
            if run in SEEDED:
                number = self._args.count
                indexes = self._chosen(number) if run == "chosen" else random.Random(seed).sample(indexes, number)
            stream.writelines(json.dumps(self._pool[at].to_json()) + "\n" for at in indexes)
        return sum(len(self._pool[at].text.split()) for at in indexes)

    def figures(self, run: str, seed: int) -> dict[str, float]:
        """`run` is one of RUNS, or a teacher."""
        args = self._args
        name = run if run == "start" else re.sub(r"\W+", "-", " ".join([run, *args.setting, str(seed)]))
        folder, result = args.checkpoint if run == "start" else args.out / name, args.out / f"{name}.result.json"
        figures = json.loads(result.read_text()) if result.exists() else {}
        if run != "start" and not figures:
            data = [] if run == "generator" else [args.out / f"{name}.data.json"]
            figures["words reviewed"] = sum(self._write_data(run, seed, path) for path in data)
            changes = {"from_checkpoint": str(args.checkpoint), "data": list(map(str, data)), "seed": seed}
            changes |= {"tokens": 65_000, "evaluations": 1, "validation_texts": 20}
            started = time.process_time()
            train(chosen_settings(changes | tomllib.loads("\n".join(args.setting))), folder)
            figures["CPU seconds"] = time.process_time() - started
            _save(figures, result)
        for title, examples in self._sets.items():
            if f"{title} mask F1" not in figures:
                counts = score(folder, examples)
                shares = {"mask F1": counts.mask_f1, "covered": counts.coverage, "precision": counts.word_precision}
                figures |= {f"{title} {key}": 100 * share for key, share in shares.items()}
                _save(figures, result)
        return figures


def _save(figures: dict[str, float], path: Path) -> None:
    with replacing_file(path) as stream:
        json.dump(figures, stream)


def _cell(values: Sequence[float]) -> str:
    return f"{statistics.mean(values):.1f}" + (f" ({min(values):.1f} to {max(values):.1f})" if values[1:] else "")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--corpus", nargs="+", required=True, metavar="FILE")
    parser.add_argument("--sets", nargs="+", required=True, type=Path, metavar="FILE")
    parser.add_argument("--hold-out", nargs="+", default=[], type=Path, metavar="FILE", help="more sets to keep out")
    parser.add_argument("--checkpoint", type=Path, default=Path("build/small/checkpoint"), metavar="DIR")
    parser.add_argument("--bundle", type=Path, default=Path("build/small/bundle"), metavar="DIR")
    parser.add_argument("--runs", nargs="+", default=RUNS, help=f"of {', '.join(RUNS)}, or a teacher's name")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2], help="the other runs take only the first")
    parser.add_argument("--count", type=int, default=200, metavar="N", help="texts for the reviewer")
    parser.add_argument("--teacher-count", type=int, default=1500, metavar="N", help="chosen texts for a teacher")
    parser.add_argument("--setting", action="append", default=[], metavar="NAME=VALUE", help="of training, in TOML")
    parser.add_argument("--out", type=Path, default=Path("build/labelling"), metavar="DIR")
    args = parser.parse_args(argv)
    experiment = Experiment(args)
    for run in args.runs:
        results = [experiment.figures(run, seed) for seed in (args.seeds if run in SEEDED else args.seeds[:1])]
        cells = (f"{name} {_cell([result[name] for result in results])}" for name in results[0])
        print(f"{run}: {'; '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
