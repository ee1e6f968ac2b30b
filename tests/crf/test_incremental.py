import numpy as np
import pytest
from oracle import TAGS

from piicrf.crf.decoding import Posterior, Transitions, viterbi
from piicrf.crf.incremental import IncrementalDecoder
from piicrf.tags import token_spans

LENGTH = 500


@pytest.mark.parametrize("seed", range(12))
def test_decoding_in_parts_equals_decoding_the_whole(seed):
    random, penalty, temperature = np.random.default_rng(seed), seed % 3 - 1, 1 + seed % 4 // 2
    crf = Transitions.constrained(TAGS, random.normal(size=(5, 5)), *random.normal(size=(2, 5)))
    emissions, continues = random.normal(size=(LENGTH, 5)).astype(np.float32), list(random.random(LENGTH) < 0.3)
    if seed % 2:  # a span that outlasts several parts
        emissions[seed * 5 : 420 + seed * 9, 2] += 9
    untouched, posterior = emissions.copy(), Posterior(crf, emissions, continues, temperature)
    path, _ = viterbi(crf, emissions - np.float32([penalty, 0, 0, 0, 0]), continues)
    spans = token_spans(path, TAGS)

    blocks = np.array_split(emissions, 1 + seed * 3)
    found = list(IncrementalDecoder(160, 100).decode(crf, blocks, continues, penalty, temperature))

    assert [finding[:3] for finding in found] == spans and (emissions == untouched).all()
    assert not seed % 2 or max(stop - first for first, stop, _ in spans) > 160
    for first, stop, _, confidence in found:
        assert confidence == pytest.approx(posterior.span_probability(first, stop, path[first]), rel=1e-5)


def test_emissions_are_asked_for_only_a_part_ahead():
    crf, taken = Transitions.constrained(TAGS, np.zeros((5, 5)), np.zeros(5), np.zeros(5)), []
    rows = (taken.append(at) or np.float32([[0, 9, 0, 0, 0]]) for at in range(LENGTH))
    ahead = [len(taken) - finding.first for finding in IncrementalDecoder(50, 10).decode(crf, rows, [False] * LENGTH)]
    assert len(ahead) == LENGTH and max(ahead) == 50


def test_viterbi_is_spared_only_where_it_would_find_nothing():
    random, spared = np.random.default_rng(0), 0
    for _ in range(300):
        crf = Transitions.constrained(TAGS, random.normal(size=(5, 5)) * 3, *random.normal(size=(2, 5)) * 3)
        emissions = np.float32(random.normal(size=(random.integers(1, 4), 5)) + [random.uniform(0, 25), 0, 0, 0, 0])
        if crf.surely_outside(emissions):
            spared += 1
            assert not any(viterbi(crf, emissions)[0])
    assert 30 < spared < 270
