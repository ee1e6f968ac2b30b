"""Cutting a value around the characters that some kind of quoting escapes.

A model that copies a placeholder into a string of JavaScript, a shell or XML cannot escape what it does not see, and
we cannot know which language it writes. So those characters stay visible, and the model escapes them itself.
"""

import re
from dataclasses import replace
from hashlib import sha256

from piicrf.spans import Entity

ESCAPABLE = r"""'"`\\$%&<>{}\x00-\x1f\x7f"""
# A piece of this many characters tells of its value, and is a value of its own.
TELLING_LENGTH = 5

# A line break comes with what a tool puts around the lines of a key: commas, line numbers, the marks of a diff.
_VISIBLE = re.compile(
    r" ?(?:[,+]?(?:\r?\n|\\+n)[ \t]*(?:[0-9]{1,6}(?:\t|\\+t|→|[|:]))?[-+>#| ]*"
    r"|\\+[rtux]?|&(?:amp|lt|gt|quot|apos);"
    f"|[{ESCAPABLE}]) ?"
)


def pieces_of(entity: Entity) -> list[Entity]:
    """The stretches that may be hidden. A value with none is hidden whole, since it would otherwise leak whole."""
    edges = [0, *(edge for match in _VISIBLE.finditer(entity.text) for edge in match.span()), len(entity.text)]
    pieces = [
        replace(entity, start=entity.start + start, end=entity.start + end, text=entity.text[start:end])
        for start, end in zip(edges[::2], edges[1::2], strict=True)
        if start < end
    ]
    return pieces or [entity]


def identities_of(pieces: list[Entity]) -> list[str]:
    r"""A short piece is named after its place in the value. Named after its text, \u0410\u043d would be a cipher."""
    if len(pieces) == 1:
        return [pieces[0].text]
    value = sha256("\n".join(piece.text for piece in pieces).encode(errors="surrogatepass")).hexdigest()
    return [
        piece.text if len(piece.text) >= TELLING_LENGTH else f"{value}:{index}" for index, piece in enumerate(pieces)
    ]
