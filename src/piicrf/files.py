"""Outputs that appear whole or not at all, have one writer, and never cost the user a file."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TextIO

from piicrf.errors import PiicrfError


@dataclass(frozen=True)
class _Layout:
    keys: tuple[str, ...]  # in the marker file; other programs use the same file names
    files: tuple[str, ...]  # beside the marker


# What piicrf writes into each kind of folder, by its marker file. Nothing else in such a folder is ever deleted.
_LAYOUTS = {
    "manifest.json": _Layout(
        ("format_version", "files", "special_tokens", "self_test"),
        ("model.onnx", "tokenizer.json", "label_mappings.json", "crf_transitions.json", "golden.json"),
    ),
    "training.json": _Layout(
        ("format_version", "special_tokens", "curve"),
        ("config.json", "model.safetensors", "tokenizer.json", "settings.toml", "validation.jsonl"),
    ),
    "normalizer.json": _Layout(("format_version", "settings", "characters", "lexicon"), ("model.safetensors",)),
    "types.json": _Layout((), ("train.arrow", "validation.arrow", "validation.jsonl", "plan.npz", "tokenizer.json")),
}
# A bundle's model card has a name that users give their own notes, so the manifest records its hash.
CARD, CARD_HASH = "README.md", "card_sha256"
# The ends of the hidden names beside an output. They are fixed, so that the next writer finds what a killed one left.
_DRAFT, _PREVIOUS, _LOCK = "new-piicrf", "old-piicrf", "lock-piicrf"


def _sibling(path: Path, purpose: str) -> Path:
    return path.with_name(f".{path.name}.{purpose}")


def run_folder(out: Path) -> Path:
    """Where a training run keeps its logs and its unfinished work."""
    return out.resolve().with_name(f"{out.resolve().name}.run")


def remove_event_logs(folder: Path) -> None:
    """TensorBoard would draw an earlier run's curves over the new ones."""
    for log in folder.glob("events.out.tfevents.*"):
        log.unlink()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only writer of `path`. A thread may nest these, and the lock ends with its process."""
    from filelock import FileLock, Timeout

    file = _sibling(path.resolve(), _LOCK)
    made = [folder for folder in file.parents if not folder.exists()]
    file.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(file, timeout=0, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise PiicrfError(f"another piicrf is writing {path}; wait for it, or choose another --out") from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):
                file.unlink()  # before the release, or it could be the next holder's
        lock.release()
        with suppress(OSError):  # they are empty only if nothing was written
            for folder in made:
                folder.rmdir()


@contextmanager
def replacing_file(path: Path, *, private: bool = False) -> Iterator[TextIO]:
    """Write UTF-8 under a temporary name, and rename it to `path` on success. Only its owner can read a private one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _sibling(path, _DRAFT)
    with locked(draft):  # unlike `path`, it is never a link to somewhere else
        draft.unlink(missing_ok=True)
        try:
            opener = partial(os.open, mode=0o600 if private else 0o666)
            with open(draft, "x", encoding="utf-8", newline="", opener=opener) as stream:
                yield stream
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Fill a temporary folder, and rename it on success to `path`, which is absent or empty."""
    path = path.resolve()
    draft = _sibling(path, _DRAFT)
    with locked(path):
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            draft.replace(path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def require_apart(outputs: Iterable[Path], inputs: Iterable[str | Path]) -> None:
    """Refuse an output that is one of the inputs, or a folder that holds one."""
    existing = [out for out in outputs if out.exists()]
    for source in filter(os.path.exists, inputs):  # the others are names on a hub, or fail when they are read
        path = Path(source).resolve()
        for out in existing:
            if any(map(out.samefile, (path, *path.parents))):
                raise PiicrfError(f"writing {out} would endanger the input {source}; choose another --out")


def require_replaceable(path: Path, marker: str) -> None:
    """Refuse to replace anything but an empty folder or an earlier output, known by its `marker` file."""
    if path.exists() and not _is_ours(path / marker) and (not path.is_dir() or any(path.iterdir())):
        raise PiicrfError(f"{path} exists and was not written by this command; choose another --out, or remove it")


def _is_ours(marker: Path) -> bool:
    try:
        content = json.loads(marker.read_bytes())
    except (OSError, ValueError, RecursionError):
        return False
    keys = _LAYOUTS[marker.name].keys
    return not keys or (isinstance(content, dict) and all(key in content for key in keys))


def has_own_card(bundle: Path) -> bool:
    """Whether the bundle's README.md is the one that piicrf wrote, unchanged."""
    try:
        recorded = json.loads((bundle / "manifest.json").read_bytes()).get(CARD_HASH)
        return bool(recorded == hashlib.sha256((bundle / CARD).read_bytes()).hexdigest())
    except (OSError, ValueError):
        return False


@contextmanager
def claiming_folder(path: Path, marker: str) -> Iterator[None]:
    """Before long work: lock `path`, tidy up after a writer that was killed, and check that it may be replaced."""
    with locked(path):
        _tidy(path.resolve(), marker)
        require_replaceable(path, marker)
        yield


@contextmanager
def replacing_folder(path: Path, marker: str) -> Iterator[Path]:
    """Fill a temporary folder, and swap it for `path` on success. The user's own files in `path` move over."""
    with claiming_folder(path, marker):
        path = path.resolve()
        draft = _sibling(path, _DRAFT)
        draft.mkdir()
        try:
            yield draft
            require_replaceable(path, marker)
            if path.exists():
                shutil.copymode(path, draft)
                path.rename(_sibling(path, _PREVIOUS))
            draft.rename(path)
        finally:
            _tidy(path, marker)


def remove_folder(path: Path, marker: str) -> None:
    """Delete what piicrf wrote in `path`, and then the folder if that was all."""
    _tidy(path, marker)
    _remove_own_files(path, marker)


def _tidy(path: Path, marker: str) -> None:
    """Finish or undo a swap, wherever it stopped."""
    shutil.rmtree(_sibling(path, _DRAFT), ignore_errors=True)
    if not (previous := _sibling(path, _PREVIOUS)).exists():
        return
    if not path.exists():
        previous.rename(path)
    elif _is_ours(path / marker):
        for entry in list(previous.iterdir()):
            if entry.name in (marker, *_LAYOUTS[marker].files):
                continue
            if not os.path.lexists(successor := path / entry.name):
                entry.rename(successor)
            elif entry.name == CARD and has_own_card(previous):
                entry.unlink()
        _remove_own_files(previous, marker)
    if previous.exists():
        raise PiicrfError(f"{previous} holds files that were in {path}; move them back or away, and remove it")


def _remove_own_files(folder: Path, marker: str) -> None:
    for name in (marker, *_LAYOUTS[marker].files):
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
