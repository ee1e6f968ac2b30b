"""The public face of detection."""

import os
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, Unpack

from piicrf.bundle.folder import MANIFEST
from piicrf.bundle.hub import bundle_folder, is_on_hub
from piicrf.errors import PiicrfError
from piicrf.masking.conversation import Conversation, Redaction
from piicrf.policy.policy import Policy, layered
from piicrf.policy.selection import Options, Selection
from piicrf.spans import Entity
from piicrf.tagger import open_tagger
from piicrf.tags import types_of


class Detector:
    """Finds personal data with a bundle. Offsets are code points. One instance may be shared between threads.

    `bundle` is a folder, or a Hugging Face repository as "hf:org/name" or "hf:org/name@revision". `threads` is how many
    cores the model may use; the default is all. A detector is pickled as its bundle's path and its options.

        detector = Detector("build/bundle", policy="personal")
        detector.redact("Write to marta.okonkwo@gmail.com.").text  # "Write to [EMAIL_1]."

    The options apply to every call, unless the call gives its own:

    - `policy`: "broad", "personal", the path of a policy file, or a `Policy`.
    - `operating_point`: "balanced", or "strict" for the fewest leaks.
    - `threshold`: drop spans of lower confidence, in place of the operating point's own threshold.
    - `types`: report only these types.
    - `allow`: exact values that are never reported.
    - `repeats`: report a found value at its other whole-word occurrences too.
    """

    def __init__(
        self, bundle: str | os.PathLike[str], *, threads: int | None = None, **options: Unpack[Options]
    ) -> None:
        if threads is not None and (not isinstance(threads, int) or threads < 1):
            raise PiicrfError("threads must be a whole number, at least 1")
        folder = bundle_folder(bundle)
        self._tagger = open_tagger(folder, threads)
        self._bundle = os.fspath(bundle if is_on_hub(bundle) else Path(bundle).absolute())
        self._threads, self._manifest_hash = threads, sha256((folder / MANIFEST).read_bytes()).hexdigest()
        self._selection = Selection()
        self._selection = self.selection(**options)

    @property
    def types(self) -> tuple[str, ...]:
        return tuple(types_of(self._tagger.tags))

    def detect(self, text: str, **options: Unpack[Options]) -> list[Entity]:
        """The text's entities, sorted and disjoint."""
        return self.entities(text, self.selection(**options))

    def redact(self, text: str, **options: Unpack[Options]) -> Redaction:
        """The text with numbered placeholders, and the mapping that `piicrf.restore` takes."""
        conversation = Conversation(self, **options)
        return Redaction(conversation.redact(text), conversation.mapping)

    def selection(self, **options: Unpack[Options]) -> Selection:
        """The detector's options with these in their place, checked. It is not public."""
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"unknown option {min(unknown)}; choose from {', '.join(Options.__annotations__)}")
        changes: dict[str, Any] = dict(options)
        for name in ("types", "allow"):
            if not isinstance(changes.get(name), str | None):
                changes[name] = tuple(sorted(changes[name]))  # a copy, and the same for the cache in any order
        if "policy" in options:
            changes["policy"] = layered(self._selection.policy, Policy.load(options["policy"]))
        selection = replace(self._selection, **changes)
        self._tagger.check(selection)
        return selection

    def entities(self, text: str, selection: Selection) -> list[Entity]:
        """`detect` with options that `selection` has checked. It is not public."""
        return self._tagger.detect(text, selection)

    def remember_windows(self, count: int) -> None:
        """Run the model once for a window that recurs. It is not public, since the windows are users' text."""
        model = self._tagger.model
        cached = lru_cache(count)(lambda ids: model(list(ids)))
        self._tagger = replace(self._tagger, model=lambda ids: cached(tuple(ids)))

    def __getstate__(self) -> dict[str, Any]:
        # The manifest's hash makes a retrained bundle another pickle, or `datasets.map` would reuse the old results.
        return {name: value for name, value in vars(self).items() if name != "_tagger"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._tagger = open_tagger(bundle_folder(self._bundle), self._threads)
