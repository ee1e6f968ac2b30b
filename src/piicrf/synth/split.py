"""Which patterns and values belong to the validation split. No seed has a say in it."""

import hashlib

SPLITS = ("train", "validation")
HELD_OUT_SHARE = 0.08
# Chosen so that the commonest members of closed sets ("USA", "California", "London") are trained on.
_SALT = b"485"
# Names and places that the hash would hold out, and that are too common in their languages to go unseen.
_ALWAYS_TRAINED = {"刘", "日本", "北京", "정", "сша", "иванов", "københavn", "nielsen", "brasil", "garcía"}


def rank(text: str) -> float:
    """A stable number in [0, 1) that ignores letter case."""
    # Upper case first, so that a dotless i ranks as it would in a text turned to capitals.
    digest = hashlib.blake2b(text.upper().casefold().encode(), digest_size=4, salt=_SALT).digest()
    return int.from_bytes(digest) / 2**32


def split_of(text: str) -> str:
    return "validation" if rank(text) < HELD_OUT_SHARE and text.upper().casefold() not in _ALWAYS_TRAINED else "train"
