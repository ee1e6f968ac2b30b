"""Training files, recognised from their content and read as a stream of examples."""

from piicrf.corpora.reading import read_examples
from piicrf.corpora.source import Source

__all__ = ["Source", "read_examples"]
