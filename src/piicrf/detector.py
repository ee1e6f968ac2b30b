"""The public face of detection."""

import os
from collections.abc import Collection

from piicrf.bundle.hub import bundle_folder
from piicrf.masking.redaction import Redaction, redact
from piicrf.policy.policy import Policy
from piicrf.policy.selection import Selection
from piicrf.spans import Entity
from piicrf.tagger import open_tagger
from piicrf.tags import types_of


class Detector:
    """Finds personal data with a bundle. Offsets are code points. One instance may be shared between threads.

    `bundle` is a folder, or a Hugging Face repository as "hf:org/name" or "hf:org/name@revision".

        detector = Detector("build/bundle")
        detector.redact("Write to marta@example.org.").text  # "Write to [EMAIL_1]."

    `detect` and `redact` take the same options:

    - `operating_point`: "balanced", or "strict" for the fewest leaks.
    - `threshold`: drop spans of lower confidence, in place of the operating point's own threshold.
    - `types`: report only these types.
    - `allow`: exact values that are never reported.
    - `repeats`: report a found value at its other whole-word occurrences too.
    - `policy`: "broad", "personal", the path of a policy file, or a `Policy`.
    """

    def __init__(self, bundle: str | os.PathLike[str]) -> None:
        self._tagger = open_tagger(bundle_folder(bundle))

    @property
    def types(self) -> tuple[str, ...]:
        return tuple(types_of(self._tagger.tags))

    def detect(
        self,
        text: str,
        *,
        operating_point: str = "balanced",
        threshold: float | None = None,
        types: Collection[str] | None = None,
        allow: Collection[str] = (),
        repeats: bool = True,
        policy: str | os.PathLike[str] | Policy = "broad",
    ) -> list[Entity]:
        """The text's entities, sorted and disjoint."""
        selection = Selection(operating_point, threshold, types, allow, repeats, Policy.load(policy))
        self._tagger.check(selection)
        return self._tagger.detect(text, selection)

    def redact(
        self,
        text: str,
        *,
        operating_point: str = "balanced",
        threshold: float | None = None,
        types: Collection[str] | None = None,
        allow: Collection[str] = (),
        repeats: bool = True,
        policy: str | os.PathLike[str] | Policy = "broad",
    ) -> Redaction:
        """The text with numbered placeholders, and the mapping that `piicrf.restore` takes."""
        entities = self.detect(
            text,
            operating_point=operating_point,
            threshold=threshold,
            types=types,
            allow=allow,
            repeats=repeats,
            policy=policy,
        )
        return redact(text, entities)
