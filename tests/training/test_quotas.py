import pytest

from piicrf.settings import Settings
from piicrf.training.quotas import Part, token_quotas


@pytest.mark.parametrize(
    ("sources", "generator", "own", "generated"),
    [
        ([(2.0, 10_000), (1.0, 10_000)], 1.0, [600, 300], 300),
        ([(None, 3000), (None, 1000)], 1.0, [300, 100], 800),
        ([(9.0, 20)], 1.0, [200], 1000),
        ([(None, 20)], 0.0, [200], 0),
    ],
)
def test_sources_mix_by_weight_up_to_their_epochs(sources, generator, own, generated):
    quotas = token_quotas([Part(*source) for source in sources], [], Settings(tokens=1200, generator_weight=generator))
    assert (quotas.sources, quotas.generated) == (own, generated)


def test_without_a_length_all_of_the_user_s_data_is_used():
    quotas = token_quotas([Part(None, 50_000), Part(0.001, 9000)], [], Settings(base_tokens=1200))
    assert quotas.sources == [50_000, 9000] and quotas.generated == pytest.approx(800, abs=2)


def test_corpora_lengthen_a_run_unless_its_length_is_given():
    corpora = [Part(0.5, 10_000), Part(0.23, 10_000)]
    assert token_quotas([], corpora, Settings(base_tokens=1000)) == ([], [500, 230], 770)
    assert token_quotas([], corpora, Settings(tokens=150)) == ([], [50, 23], 77)
