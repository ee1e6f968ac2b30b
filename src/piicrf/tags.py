"""The BIO tag scheme: tag names, legal moves, and tags to spans."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from piicrf.spans import OUTSIDE

# In this order the tag ids equal the Kiji proxy's.
DEFAULT_TYPES = (
    "SURNAME", "FIRSTNAME", "BUILDINGNUM", "DATEOFBIRTH", "EMAIL", "PHONENUMBER", "CITY", "URL", "COMPANYNAME",
    "STATE", "ZIP", "STREET", "COUNTRY", "SSN", "DRIVERLICENSENUM", "PASSPORTID", "NATIONALID", "IDCARDNUM",
    "TAXNUM", "LICENSEPLATENUM", "PASSWORD", "IBAN", "AGE", "SECURITYTOKEN", "CREDITCARDNUMBER", "USERNAME",
)  # fmt: skip

# A type's name goes into placeholders, metrics labels and partial labels, so its alphabet is narrow.
TYPE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,63}")

# The score of a forbidden move or tag in files and in training, where it must be finite.
FORBIDDEN = -10_000.0


def tag_names(types: Sequence[str]) -> list[str]:
    """O, then B- and I- of each type: so B tags have odd ids, and each one's I tag follows it."""
    return [OUTSIDE] + [f"{prefix}-{name}" for name in types for prefix in "BI"]


def types_of(tags: Sequence[str]) -> list[str]:
    """The inverse of `tag_names`."""
    return [tag[2:] for tag in tags[1::2]]


def legal_starts(tags: Sequence[str]) -> NDArray[np.bool_]:
    """Which tags may open a sequence."""
    return np.array([not tag.startswith("I-") for tag in tags])


def legal_moves(tags: Sequence[str]) -> NDArray[np.bool_]:
    """[from][to]: I-X may follow only B-X or I-X."""
    return np.array([[not to.startswith("I-") or source[2:] == to[2:] for to in tags] for source in tags])


def legal_moves_inside_word(tags: Sequence[str]) -> NDArray[np.bool_]:
    """[from][to] between two pieces of one word, where no span may start or end."""
    return np.array([[to == (source if source == OUTSIDE else f"I-{source[2:]}") for to in tags] for source in tags])


def is_legal(path: Sequence[int], tags: Sequence[str]) -> bool:
    """Whether every I-X in the path follows B-X or I-X."""
    names = [OUTSIDE] + [tags[tag] for tag in path]
    return all(not to.startswith("I-") or source[2:] == to[2:] for source, to in zip(names, names[1:], strict=False))


def token_spans(path: Sequence[int], tags: Sequence[str]) -> list[tuple[int, int, str]]:
    """(first token, one past the last, type) of each span. An I-X that continues nothing opens a span."""
    spans: list[tuple[int, int, str]] = []
    for position, tag in enumerate(path):
        name = tags[tag]
        if name.startswith("I-") and spans and spans[-1][1:] == (position, name[2:]):
            spans[-1] = (spans[-1][0], position + 1, name[2:])
        elif name != OUTSIDE:
            spans.append((position, position + 1, name[2:]))
    return spans
