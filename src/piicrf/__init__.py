"""Find personal data in text. These names are the public Python API; the modules behind them are not."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from piicrf.detector import Detector
    from piicrf.errors import PiicrfError
    from piicrf.masking.cache import Cache
    from piicrf.masking.conversation import Conversation, Redaction
    from piicrf.masking.restorer import Restorer, restore
    from piicrf.policy.policy import Policy
    from piicrf.redact_files.records import RedactedRecord, redact_batches, redact_records
    from piicrf.spans import Entity

__all__ = [
    "Cache",
    "Conversation",
    "Detector",
    "Entity",
    "PiicrfError",
    "Policy",
    "RedactedRecord",
    "Redaction",
    "Restorer",
    "redact_batches",
    "redact_records",
    "restore",
]

_MODULES = {
    "Cache": "masking.cache",
    "Conversation": "masking.conversation",
    "Detector": "detector",
    "Entity": "spans",
    "PiicrfError": "errors",
    "Policy": "policy.policy",
    "RedactedRecord": "redact_files.records",
    "Redaction": "masking.conversation",
    "Restorer": "masking.restorer",
    "redact_batches": "redact_files.records",
    "redact_records": "redact_files.records",
    "restore": "masking.restorer",
}


def __getattr__(name: str) -> object:
    """Names load on first use, so that the command can answer Ctrl-C while NumPy and ONNX Runtime load."""
    if name == "__version__":
        return import_module("importlib.metadata").version("piicrf")
    if name not in __all__:
        raise AttributeError(f"module 'piicrf' has no attribute {name!r}")
    return getattr(import_module(f"piicrf.{_MODULES[name]}"), name)
