"""Where the entities of earlier texts were, without the texts."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import replace
from hashlib import sha256

from piicrf.policy.selection import Selection
from piicrf.spans import Entity

# What an entry and each of its entities take in memory, rounded up.
_ENTRY_BYTES, _ENTITY_BYTES = 600, 200


class Cache:
    """Lets conversations run the model only on new texts. One instance may be shared between threads.

        cache = Cache()
        Conversation(detector, cache=cache, caller=api_key).redact_messages(history)

    It holds hashes, offsets and labels, and no text. An entry serves only the same detector, options, loaded policy
    and caller, so the cache never changes an answer. It stays within `max_bytes` by forgetting what was used longest
    ago. Make a new one with each detector, since its entries keep their detector in memory.
    """

    def __init__(self, max_bytes: int = 32 << 20) -> None:
        self._max_bytes, self._bytes = max_bytes, 0
        self._entries: OrderedDict[Hashable, list[Entity]] = OrderedDict()
        self._lock = threading.Lock()

    def _through(self, scope: Hashable, text: str, detect: Callable[[str], list[Entity]]) -> list[Entity]:
        key = scope, _digest(text)
        with self._lock:
            if (kept := self._entries.get(key)) is not None:
                self._entries.move_to_end(key)
        if kept is not None:
            return [replace(entity, text=text[entity.start : entity.end]) for entity in kept]
        entities = detect(text)
        with self._lock:
            if key not in self._entries and _size(entities) <= self._max_bytes:
                self._entries[key] = [replace(entity, text="") for entity in entities]
                self._bytes += _size(entities)
                while self._bytes > self._max_bytes:
                    self._bytes -= _size(self._entries.popitem(last=False)[1])
        return entities


def scope_of(detector: object, selection: Selection, caller: str) -> Hashable:
    """Everything but the text that an entry depends on."""
    return detector, selection.policy, _digest(repr((caller, selection)))


def _digest(text: str) -> bytes:
    return sha256(text.encode(errors="surrogatepass")).digest()


def _size(entities: list[Entity]) -> int:
    return _ENTRY_BYTES + _ENTITY_BYTES * len(entities)
