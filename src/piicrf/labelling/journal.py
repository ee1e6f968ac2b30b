"""Finished work, kept on disk as it is done, so that a long run goes on where it stopped."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from piicrf.errors import say
from piicrf.labelling.findings import Finding
from piicrf.terminal import StatusLine, time_left

Finder = Callable[[Sequence[str]], list[list[Finding]]]

_TEXTS_AT_ONCE, _CHARACTERS_AT_ONCE = 256, 20_000


class Journal:
    """A line holds a hash of the model and the text, with offsets and labels. It never holds the text."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._done: dict[str, list[Finding]] = {}
        with suppress(FileNotFoundError), path.open("rb") as stream:
            for line in stream:
                with suppress(ValueError, TypeError):  # a line that a kill cut short is done again
                    key, findings = json.loads(line)
                    self._done[key] = [Finding(*finding) for finding in findings]

    def findings(self, stage: str, identity: str, find: Finder, texts: Sequence[str]) -> list[list[Finding]]:
        """Those of each text. `identity` changes with whatever changes the findings, and `stage` is for the user."""
        keys = [hashlib.blake2b(f"{identity}\0{text}".encode(), digest_size=16).hexdigest() for text in texts]
        distinct = dict(zip(keys, texts, strict=True))
        waiting = [(key, text) for key, text in reversed(distinct.items()) if key not in self._done]
        if len(waiting) < len(distinct):
            say(f"{stage}: {len(distinct) - len(waiting):,} texts are done from an earlier run")
        total, read = sum(len(text) for _, text in waiting), 0
        status = StatusLine()
        while waiting:
            batch: dict[str, str] = {}
            before = read
            while waiting and len(batch) < _TEXTS_AT_ONCE and read - before < _CHARACTERS_AT_ONCE:
                key, text = waiting.pop()
                batch[key], read = text, read + len(text)
            found = dict(zip(batch, find(list(batch.values())), strict=True))
            self._path.touch(0o600)  # a short text could be guessed from its hash
            with self._path.open("a", encoding="utf-8") as stream:
                stream.writelines("\n" + json.dumps(entry) for entry in found.items())
            self._done |= found
            if status.is_due():
                done = len(distinct) - len(waiting)
                status.show(f"{stage}: {done:,}/{len(distinct):,} texts  {time_left(status.started, read, total)}")
        status.close()
        return [self._done[key] for key in keys]

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
