"""Outputs that appear whole or not at all."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from piicrf.errors import PiicrfError


def _sibling(path: Path, purpose: str) -> Path:
    return path.with_name(f".{path.name}.{purpose}-{uuid.uuid4().hex[:8]}")


def run_folder(out: Path) -> Path:
    """Where a training run keeps its logs and its unfinished work."""
    return out.resolve().with_name(f"{out.resolve().name}.run")


@contextmanager
def replacing_file(path: Path) -> Iterator[TextIO]:
    """Write UTF-8 under a temporary name, and rename it to `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _sibling(path, "new")
    try:
        with draft.open("w", encoding="utf-8", newline="") as stream:
            yield stream
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_replaceable(path: Path, marker: str) -> None:
    """Refuse to replace anything but an empty folder or an earlier output, known by its `marker` file."""
    if path.exists() and not (path / marker).is_file() and (not path.is_dir() or any(path.iterdir())):
        raise PiicrfError(f"{path} exists and was not written by this command; choose another --out, or remove it")


@contextmanager
def replacing_folder(path: Path, marker: str) -> Iterator[Path]:
    """Fill a temporary folder, and swap it for `path` on success."""
    require_replaceable(path, marker)
    path = path.resolve()
    draft, previous = _sibling(path, "new"), _sibling(path, "old")
    draft.mkdir(parents=True)
    try:
        yield draft
        if path.exists():
            path.rename(previous)
        draft.rename(path)
    finally:
        if previous.exists() and not path.exists():
            previous.rename(path)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(previous, ignore_errors=True)
