from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

from piicrf.bundle.folder import OperatingPoint, Tuning
from piicrf.bundle.runtime import OnnxModel
from piicrf.crf.decoding import viterbi
from piicrf.evaluation.metrics import Counts
from piicrf.evaluation.torch_tagger import tagger_of
from piicrf.export.graph import export_int8
from piicrf.export.kiji_decoding import constants
from piicrf.export.windows import best_size, for_any_input
from piicrf.tagger import open_tagger
from piicrf.text.tokens import tokenize
from piicrf.text.windows import Windowing
from piicrf.training import checkpoint

TEXT = "Chelsey Okonkwo-Lindqvist, born 1978-08-11, is on 415-555-0173 or at greta.lindqvist@example.com in Dayton. "


@pytest.fixture(scope="module")
def encoder(checkpoint_folder):
    model, vocabulary = checkpoint.load(checkpoint_folder)
    graph = export_int8(model, [vocabulary.tokenizer.encode(TEXT).ids])
    return graph, replace(tagger_of(model, vocabulary), model=OnnxModel(graph))


def test_one_unpadded_window_gets_the_encoders_own_scores(encoder):
    graph, tagger = encoder
    ids = tagger.tokenizer.encode(TEXT).ids
    assert (OnnxModel(for_any_input(graph, tagger))(ids) == tagger.model(ids)).all()


@pytest.mark.parametrize(("windowing", "penalty"), [(Windowing(16, 4), 0), (Windowing(9, 3), 2)])
def test_a_padded_batch_gets_the_path_that_the_detector_finds_in_each_text(encoder, windowing, penalty):
    graph, tagger = encoder
    tagger = replace(tagger, windowing=windowing, tuning=Tuning(1, {"balanced": OperatingPoint(penalty)}))
    session, special = onnxruntime.InferenceSession(for_any_input(graph, tagger)), tagger.special_tokens
    crf, tagged = tagger.transitions.between_special_tokens(), 0
    for lengths in [*([length] for length in range(1, len(TEXT), 3)), [3, 100, 30, 31], [0, 5]]:
        texts = [tagger.score(TEXT[:length]) for length in lengths]
        ids = np.array([[special.cls, *text.tokens.ids, special.sep, *[0] * 99][:99] for text in texts])
        (found,) = session.run(None, {"input_ids": ids, "attention_mask": (ids != 0).astype(np.int64)})
        assert found.shape == (len(texts), 99, 53) and (np.sort(found)[..., -2:] == [-100, 0]).all()
        for rows, text in zip(found, texts, strict=True):
            path, _ = viterbi(crf, text.emissions - penalty * np.eye(53, dtype=np.float32)[0], text.tokens.continues)
            assert rows.argmax(axis=1).tolist() == [0, *path, *[0] * 99][:99]
            tagged += np.count_nonzero(path)
    assert tagged > 100


def test_an_input_of_padding_alone_is_all_outside(encoder):
    assert not OnnxModel(for_any_input(*encoder))([0] * 8, [0] * 8).argmax(axis=1).any()


@pytest.mark.parametrize("name", ["bundle", "bundle2"])
def test_the_graph_knows_the_same_words_as_the_tokenizer(name, request):
    tagger = open_tagger(request.getfixturevalue(name))
    tokens, tables = tokenize(tagger.tokenizer, TEXT + "Zq7_x9 isn't\nhere"), constants(tagger)
    joined = tables["joins_left"][tokens.ids[1:]] & tables["joins_right"][tokens.ids[:-1]]
    assert 10 < joined.sum() < len(joined) - 10 and joined.tolist() == tokens.continues[1:]


def test_a_shorter_window_is_chosen_only_for_a_clear_gain():
    def choice(*exact):
        return best_size({size: Counts(1000, 1000, right) for size, right in zip((256, 128, 64), exact, strict=True)})

    assert (choice(800, 810, 815), choice(700, 790, 800), choice(640, 740, 775)) == (256, 128, 64)
