"""The normaliser's shape, its limits and its training."""

from dataclasses import dataclass

from piicrf.errors import PiicrfError
from piicrf.flags import check_settings, setting

CELLS = ("lstm", "gru")
PLAIN = {"attention": False, "context": 0, "gate": False}


@dataclass(frozen=True)
class Settings:
    """Each field is also a flag."""

    cell: str = setting("lstm", " or ".join(CELLS))
    embedding_size: int = setting(32, "of a character, and of a neighbouring token", 1, 4096)
    encoder_size: int = setting(96, "of an encoder layer, in each direction", 1, 4096)
    decoder_size: int = setting(192, "of a decoder layer", 1, 4096)
    layers: int = setting(1, "in the encoder, and in the decoder", 1, 8)
    max_input: int = setting(50, "the longest token, in characters", 1, 4096)
    max_output: int = setting(200, "the longest spoken form, in characters", 1, 4096)
    slots: int = setting(10, "the most distinct characters in a token that are not plain", 1, 256)
    attention: bool = setting(True, "the decoder looks back at the token's characters")
    context: int = setting(2, "neighbouring tokens read on each side", 0, 16)
    gate: bool = setting(True, "decode only the tokens that a classifier expects to change")
    steps: int = setting(3500, "length of the run, in batches", 1, 10**9)
    batch_size: int = setting(128, "tokens in a batch", 1, 65_536)
    learning_rate: float = setting(5e-3, "at its peak", 1e-8, 1)
    generated_share: float = setting(0.3, "of each batch is generated pairs; 0 trains on --data alone", 0, 0.99)
    pool: int = setting(250_000, "the most changed tokens, and unchanged ones, kept in memory", 1, 10**9)
    evaluations: int = setting(6, "how often the run validates and logs sample pairs", 1, 4096)
    seed: int = setting(0, "the same seed gives the same model", 0, 2**32 - 1)

    def __post_init__(self) -> None:
        check_settings(self)
        if self.cell not in CELLS:
            raise PiicrfError(f"the setting cell must be {' or '.join(CELLS)}")
