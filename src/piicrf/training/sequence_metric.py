"""seqeval as an `evaluate` metric. `evaluate.load("seqeval")` would need the hub, and forgives illegal spans."""

import datasets
import evaluate
from seqeval.metrics.v1 import classification_report
from seqeval.scheme import IOB2

from piicrf.spans import OUTSIDE
from piicrf.tags import is_legal, token_spans

_FIGURES = {"precision": "precision", "recall": "recall", "f1": "f1-score"}


class StrictEntities(evaluate.Metric):
    """Strict IOB2 figures of tag sequences."""

    def _info(self) -> evaluate.MetricInfo:
        tags = datasets.Sequence(datasets.Value("string"))
        features = datasets.Features({"predictions": tags, "references": tags})
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)

    def _compute(self, predictions: list[list[str]], references: list[list[str]]) -> dict[str, float]:
        covered = [
            OUTSIDE not in predicted[first:stop]
            for predicted, gold in zip(predictions, references, strict=True)
            for first, stop, _ in token_spans(range(len(gold)), gold)
        ]
        figures: dict[str, float] = {
            **dict.fromkeys(_FIGURES, 0.0),
            "covered": sum(covered) / max(1, len(covered)),
            "illegal_sequences": sum(not is_legal(range(len(path)), path) for path in predictions),
            "sequences": len(references),
            "spans": len(covered),
        }
        if covered:
            report = classification_report(references, predictions, scheme=IOB2, output_dict=True, zero_division=0)
            for name, row in report.items():
                if name == "micro avg" or not name.endswith(" avg"):
                    prefix = "" if name == "micro avg" else f"{name}/"
                    figures |= {prefix + ours: float(row[theirs]) for ours, theirs in _FIGURES.items()}
        return figures
