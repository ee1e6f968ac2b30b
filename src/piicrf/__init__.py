"""Find personal data in text. These names are the public Python API; the modules behind them are not."""

from piicrf.errors import PiicrfError
from piicrf.inference.cache import Cache
from piicrf.inference.conversation import Conversation
from piicrf.inference.detector import Detector
from piicrf.inference.policy import Policy
from piicrf.inference.redaction import Redaction, restore
from piicrf.inference.restorer import Restorer
from piicrf.spans import Entity

__all__ = ["Cache", "Conversation", "Detector", "Entity", "PiicrfError", "Policy", "Redaction", "Restorer", "restore"]
