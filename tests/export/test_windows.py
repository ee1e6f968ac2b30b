from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

from piicrf.evaluation.metrics import Counts
from piicrf.evaluation.torch_tagger import tagger_of
from piicrf.export.graph import export_fp32
from piicrf.export.windows import best_size, cutting_windows
from piicrf.text.windows import Windowing
from piicrf.training import checkpoint


@pytest.mark.parametrize("windowing", [Windowing(16, 4), Windowing(9, 3)])
def test_the_graph_cuts_a_padded_batch_as_the_detector_cuts_each_text(checkpoint_folder, tmp_path, windowing):
    model, vocabulary = checkpoint.load(checkpoint_folder)
    tagger, special = replace(tagger_of(model, vocabulary), windowing=windowing), vocabulary.special_tokens
    session = onnxruntime.InferenceSession(cutting_windows(export_fp32(model, tmp_path), windowing, special))
    random = np.random.default_rng(0)
    for lengths in [*([length] for length in range(1, 39)), [3, 38, 14, 15], [0, 5]]:
        texts = [random.integers(5, 900, length).tolist() for length in lengths]
        for width in (max(lengths) + 2, 40):
            ids = np.array([[special.cls, *text, special.sep] + [0] * (width - 2 - len(text)) for text in texts])
            (found,) = session.run(None, {"input_ids": ids, "attention_mask": (ids != 0).astype(np.int64)})
            assert found.shape == (len(texts), width, 53) and np.isfinite(found).all()
            for rows, text in zip(found, texts, strict=True):
                np.testing.assert_allclose(rows[1 : 1 + len(text)], tagger.emissions(text), atol=1e-3)


def test_a_shorter_window_is_chosen_only_for_a_clear_gain():
    def choice(*exact):
        return best_size({size: Counts(1000, 1000, right) for size, right in zip((256, 128, 64), exact, strict=True)})

    assert (choice(800, 810, 815), choice(700, 790, 800), choice(640, 740, 775)) == (256, 128, 64)
