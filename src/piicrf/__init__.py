"""Find personal data in text. These names are the public Python API; the modules behind them are not."""

from piicrf.detector import Detector
from piicrf.errors import PiicrfError
from piicrf.redaction import Redaction, restore
from piicrf.spans import Entity

__all__ = ["Detector", "Entity", "PiicrfError", "Redaction", "restore"]
