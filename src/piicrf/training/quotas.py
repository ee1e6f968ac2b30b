"""How long a run is, and how its tokens are divided."""

from collections.abc import Sequence
from typing import NamedTuple

from piicrf.settings import Settings

# Sources that give no weight share this one, by size. Beside the generator's 1, that is a third of the run.
UNWEIGHTED_SHARE = 0.5
# Beside public corpora, the generator writes this share of the base tokens.
_GENERATED_BESIDE_CORPORA = 0.77


class Part(NamedTuple):
    """A user's source or a public corpus, and its tokens in one pass."""

    weight: float | None
    size: int


class Quotas(NamedTuple):
    sources: list[int]
    corpora: list[int]
    generated: int


def token_quotas(sources: Sequence[Part], corpora: Sequence[Part], settings: Settings) -> Quotas:
    """The corpora and the generator divide what the user's sources leave, so they make up for one that runs out."""
    unweighted = sum(size for weight, size in sources if weight is None)
    weights = [UNWEIGHTED_SHARE * size / max(1, unweighted) if weight is None else weight for weight, size in sources]
    shares = [weight / (sum(weights) + settings.generator_weight or 1.0) for weight in weights]
    with_corpora = _GENERATED_BESIDE_CORPORA + sum(weight or 0 for weight, _ in corpora)
    tokens = settings.tokens or round(settings.base_tokens * max(1, with_corpora))
    own = [min(tokens * share, settings.epochs * size) for share, (_, size) in zip(shares, sources, strict=True)]
    rest = max(0, tokens - sum(map(round, own))) if settings.generator_weight else 0
    if not settings.tokens:
        own = [max(quota, min(1, settings.epochs) * size) for quota, (_, size) in zip(own, sources, strict=True)]
    public = [round(min(rest * (weight or 0) / with_corpora, settings.epochs * size)) for weight, size in corpora]
    return Quotas([round(quota) for quota in own], public, rest - sum(public))
