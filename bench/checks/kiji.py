"""Detect the way the Kiji proxy does, from a bundle's files alone: `python bench/checks/kiji.py BUNDLE < texts.jsonl`.

It reads and prints the lines of `piicrf detect --jsonl`, and shares no code with the package.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np  # noqa: E402
import onnxruntime  # noqa: E402
from numpy.typing import NDArray  # noqa: E402
from tokenizers import Tokenizer  # noqa: E402

WINDOW, STRIDE = 512, 448


class KijiDetector:
    def __init__(self, bundle: Path, min_softmax: float = 0.25) -> None:
        self._min_softmax = min_softmax
        self._session = onnxruntime.InferenceSession(bundle / "model.onnx")
        self._tokenizer = Tokenizer.from_file(str(bundle / "tokenizer.json"))
        self._tags = json.loads((bundle / "label_mappings.json").read_bytes())["pii"]["id2label"]
        crf = json.loads((bundle / "crf_transitions.json").read_bytes())
        self._crf = {name: np.array(scores, np.float32) for name, scores in crf.items()}

    def detect(self, text: str) -> list[dict[str, Any]]:
        encoding = self._tokenizer.encode(text)
        tags: list[str] = []
        for start in range(0, max(1, len(encoding.ids) - WINDOW + STRIDE), STRIDE):
            shared = (len(tags) - start) // 2  # neighbouring windows divide their overlap
            tags[start + shared :] = self._window_tags(encoding.ids[start : start + WINDOW])[shared:]
        entities: list[dict[str, Any]] = []
        for before, tag, (start, end) in zip(["O", *tags], tags, encoding.offsets, strict=False):
            if tag == "O" or start == end:
                continue
            if tag[0] == "I" and before[2:] == tag[2:] and entities:
                entities[-1]["end"] = end
            else:
                entities.append({"start": start, "end": end, "label": tag[2:]})
        return entities

    def _window_tags(self, ids: list[int]) -> list[str]:
        inputs = {"input_ids": ids, "attention_mask": [1] * len(ids)}
        padded = {name: np.array([row + [0] * (WINDOW - len(ids))], np.int64) for name, row in inputs.items()}
        emissions = self._session.run(["pii_logits"], padded)[0][0, : len(ids)]
        softmax = np.exp(emissions - np.logaddexp.reduce(emissions, axis=1, keepdims=True))
        path = self._viterbi(emissions)
        return [self._tags[str(tag if softmax[at, tag] >= self._min_softmax else 0)] for at, tag in enumerate(path)]

    def _viterbi(self, emissions: NDArray[np.float32]) -> list[int]:
        score, history = self._crf["start_transitions"] + emissions[0], []
        for row in emissions[1:]:
            candidates = score[:, None] + self._crf["transitions"] + row
            history.append(candidates.argmax(axis=0))
            score = candidates.max(axis=0)
        path = [int((score + self._crf["end_transitions"]).argmax())]
        for best in reversed(history):
            path.append(int(best[path[-1]]))
        return path[::-1]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    detector = KijiDetector(Path(sys.argv[1]))
    for line in sys.stdin:
        print(json.dumps({"entities": detector.detect(json.loads(line)["text"])}))
