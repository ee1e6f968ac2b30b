import numpy as np
import pytest
import torch
from oracle import TAGS, legal, log_sum, path_scores, random_crf
from torchcrf import CRF

from piicrf import PiicrfError
from piicrf.crf.decoding import Posterior, Transitions, viterbi
from piicrf.tags import DEFAULT_TYPES, tag_names, token_spans


def whole_words(path, continues):
    """Inside a word, O stays O and a span goes on."""
    return all(path[at] == path[at - 1] + path[at - 1] % 2 for at in range(1, len(path)) if continues[at])


def cases(scale=1):
    for seed in range(30):
        *scores, emissions = random_crf(seed, length=1 + seed % 5)
        emissions *= scale
        continues = [bool(seed * 7 >> at & 1) for at in range(len(emissions))]
        paths = {path: s for path, s in path_scores(*scores, emissions).items() if whole_words(path, continues)}
        yield Transitions.constrained(TAGS, *scores), emissions, continues, paths


def test_viterbi_finds_the_best_of_all_legal_paths():
    for crf, emissions, continues, paths in cases():
        path, score = viterbi(crf, emissions, continues)
        assert tuple(path) == max(paths, key=paths.get)
        assert score == pytest.approx(max(paths.values()), abs=1e-4)


@pytest.mark.parametrize("temperature", [1.0, 2.5])
@pytest.mark.parametrize("scale", [1, 30, 100, 1000])
def test_a_confidence_is_the_share_of_paths_that_hold_the_span(temperature, scale):
    checked = 0
    for crf, emissions, continues, paths in cases(scale):
        posterior = Posterior(crf, emissions, continues, temperature)
        total = log_sum(score / temperature for score in paths.values())
        best = max(paths, key=paths.get)
        for span in token_spans(best, TAGS):
            holding = log_sum(score / temperature for path, score in paths.items() if span in token_spans(path, TAGS))
            found = posterior.span_probability(span[0], span[1], best[span[0]])
            assert found == pytest.approx(np.exp(holding - total), abs=1e-5)
            checked += 1
    assert checked > 20


@pytest.mark.parametrize("swing", [1, 5, 7.4, 20])
def test_a_long_word_keeps_a_type_that_falls_far_behind_and_catches_up(swing):
    crf = Transitions.constrained(TAGS, np.zeros((5, 5)), np.zeros(5), np.zeros(5))
    emissions = np.zeros((200, 5))
    emissions[:100, 1:3], emissions[100:, 1:3] = -swing, swing
    # One word has three paths, O, A and B, and here their scores are equal.
    assert Posterior(crf, emissions, [False] + [True] * 199).span_probability(0, 200, 1) == pytest.approx(1 / 3)


@pytest.mark.parametrize("length", [1, 2, 40, 512])
@pytest.mark.parametrize("tied", [False, True])
def test_viterbi_equals_pytorch_crf(length, tied):
    tags, random = tag_names(DEFAULT_TYPES), np.random.default_rng(length)

    def draw(*shape):
        return (random.integers(0, 2, shape) if tied else random.normal(0, 3, shape)).astype(np.float32)

    ours, theirs = Transitions.constrained(tags, draw(53, 53), draw(53), draw(53)), CRF(53, batch_first=True)
    theirs.load_state_dict({name: torch.tensor(scores) for name, scores in ours.to_json().items()})
    emissions = draw(length, 53)
    assert viterbi(ours, emissions)[0] == theirs.decode(torch.tensor(emissions[None]))[0]


def test_no_emission_buys_an_illegal_move():
    moves, start, end, _ = random_crf(0, 1)
    crf = Transitions.from_json(TAGS, Transitions.constrained(TAGS, moves, start, end).to_json())
    emissions = np.zeros((4, 5))
    emissions[range(4), [2, 4, 2, 4]] = 1e9
    assert legal(viterbi(crf, emissions)[0])


def test_a_long_text_keeps_small_differences():
    crf = Transitions.constrained(TAGS, np.zeros((5, 5)), np.zeros(5), np.zeros(5))
    emissions = np.zeros((20_000, 5))
    emissions[:, 0] = 20
    emissions[-1, 3] = 20.005  # lost beside a float32 sum of 400,000
    assert viterbi(crf, emissions)[0][-2:] == [0, 3]


def test_no_tokens_give_no_path():
    assert viterbi(Transitions.constrained(TAGS, *random_crf(0, 1)[:3]), []) == ([], 0.0)


@pytest.mark.parametrize("bad", [[[0] * 4] * 5, [[0] * 5] * 4 + [[0]], [[np.nan] * 5] * 5, [["0"] * 5] * 5])
def test_bad_scores_are_refused(bad):
    moves, start, end, _ = random_crf(0, 1)
    with pytest.raises(PiicrfError, match="transitions must be"):
        Transitions.constrained(TAGS, bad, start, end)
    with pytest.raises(PiicrfError, match="emissions must be"):
        viterbi(Transitions.constrained(TAGS, moves, start, end), bad)
