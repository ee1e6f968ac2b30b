"""Written English to spoken English. Only `Normalizer` needs torch, so it is imported on first use."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from piicrf.normalizer.normalizing import Normalizer

__all__ = ["Normalizer"]


def __getattr__(name: str) -> Any:
    if name != "Normalizer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from piicrf.normalizer.normalizing import Normalizer

    return Normalizer
