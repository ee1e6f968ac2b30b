"""The normaliser's shape, its limits and its training."""

from dataclasses import dataclass, field, fields
from typing import Any

from piicrf.errors import PiicrfError

CELLS = ("lstm", "gru")
PLAIN = {"attention": False, "context": 0, "gate": False}


def _setting(default: Any, description: str, lowest: float = 1, highest: float = 4096) -> Any:
    return field(default=default, metadata={"help": description, "range": (lowest, highest)})


@dataclass(frozen=True)
class Settings:
    """Each field is also a flag."""

    cell: str = _setting("lstm", " or ".join(CELLS))
    embedding_size: int = _setting(32, "of a character, and of a neighbouring token")
    encoder_size: int = _setting(96, "of an encoder layer, in each direction")
    decoder_size: int = _setting(192, "of a decoder layer")
    layers: int = _setting(1, "in the encoder, and in the decoder", 1, 8)
    max_input: int = _setting(50, "the longest token, in characters")
    max_output: int = _setting(200, "the longest spoken form, in characters")
    slots: int = _setting(10, "the most distinct characters in a token that are not plain", 1, 256)
    attention: bool = _setting(True, "the decoder looks back at the token's characters")
    context: int = _setting(2, "neighbouring tokens read on each side", 0, 16)
    gate: bool = _setting(True, "decode only the tokens that a classifier expects to change")
    steps: int = _setting(3500, "length of the run, in batches", 1, 10**9)
    batch_size: int = _setting(128, "tokens in a batch", 1, 65_536)
    learning_rate: float = _setting(5e-3, "at its peak", 1e-8, 1)
    generated_share: float = _setting(0.3, "of each batch is generated pairs; 0 trains on --data alone", 0, 0.99)
    pool: int = _setting(250_000, "the most changed tokens, and unchanged ones, kept in memory", 1, 10**9)
    evaluations: int = _setting(6, "how often the run validates and logs sample pairs")
    seed: int = _setting(0, "the same seed gives the same model", 0, 2**32 - 1)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, kind = getattr(self, setting.name), type(setting.default)
            lowest, highest = setting.metadata["range"]
            if type(value) is not kind and not (kind is float and type(value) is int):
                raise PiicrfError(f"the setting {setting.name} must be of type {kind.__name__}")
            if kind in (int, float) and not lowest <= value <= highest:
                raise PiicrfError(f"the setting {setting.name} must be from {lowest} to {highest}")
        if self.cell not in CELLS:
            raise PiicrfError(f"the setting cell must be {' or '.join(CELLS)}")
