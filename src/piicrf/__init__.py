"""Find personal data in text. These names are the public Python API; the modules behind them are not."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from piicrf.errors import PiicrfError
    from piicrf.inference.cache import Cache
    from piicrf.inference.conversation import Conversation
    from piicrf.inference.detector import Detector
    from piicrf.inference.policy import Policy
    from piicrf.inference.redaction import Redaction, restore
    from piicrf.inference.restorer import Restorer
    from piicrf.spans import Entity

__all__ = ["Cache", "Conversation", "Detector", "Entity", "PiicrfError", "Policy", "Redaction", "Restorer", "restore"]

_MODULES = {"Entity": "spans", "PiicrfError": "errors", "restore": "inference.redaction"}


def __getattr__(name: str) -> object:
    """Names load on first use, so that the command can answer Ctrl-C while NumPy and ONNX Runtime load."""
    if name not in __all__:
        raise AttributeError(f"module 'piicrf' has no attribute {name!r}")
    return getattr(import_module(f"piicrf.{_MODULES.get(name, f'inference.{name.lower()}')}"), name)
