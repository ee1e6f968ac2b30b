"""Training files, recognised from their content and read as a stream of examples."""

from piicrf.formats.reading import read_examples
from piicrf.formats.source import Source

__all__ = ["Source", "read_examples"]
