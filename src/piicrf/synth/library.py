"""Reads patterns, from <language>/<kind>.txt, and the word lists of slots."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from piicrf.errors import PiicrfError
from piicrf.synth.data_files import ANY_LANGUAGE, DATA
from piicrf.synth.split import rank, split_of
from piicrf.synth.syntax import PUBLIC_SLOTS, Pattern, parse, slots_in

# The word list of famous people, as `Given|Family`. It is no slot.
FIGURES = "PUBLIC_FIGURE"
SHAPE = re.compile(r"\{([#%?*]+)\}")

_WORDS = "words"
_SLOT_NAME = re.compile(r"[A-Za-z][A-Za-z_]{0,63}")

WordLists = dict[tuple[str, str], list[str]]
Patterns = dict[str, dict[str, list[Pattern]]]


@dataclass(frozen=True)
class Library:
    """One split's patterns by language and kind, those of them that a user added, and the word lists."""

    patterns: Patterns
    added: Patterns
    words: WordLists


def load_library(folders: Sequence[Path], split: str, coded_slots: Mapping[str, bool]) -> Library:
    """Check every line of the built-in folder and of `folders`, and keep the split's patterns."""
    for folder in folders:
        if not any(folder.glob("*/*.txt")):
            raise PiicrfError(f"{folder} holds no patterns; give a folder with files such as en/chat.txt")
    words = _read_word_lists(folders, coded_slots)

    kinds: dict[tuple[str, str], dict[str, Pattern]] = {}
    added_lines: set[tuple[str, str, str]] = set()
    for path in (path for folder in (DATA, *folders) for path in _text_files(folder, "*/*.txt")):
        language = path.parent.name
        if language != _WORDS:
            known = {*coded_slots, *(slot for only, slot in words if only in (ANY_LANGUAGE, language))} - {FIGURES}
            lines = {line: _checked(line, known, path, number) for number, line in _lines(path)}
            kinds.setdefault((language, path.stem), {}).update(lines)
            if path.parent.parent != DATA:
                added_lines.update((language, path.stem, line) for line in lines)

    held_out = _held_out(kinds.values())
    library = Library({}, {}, words)
    for (language, kind), lines in kinds.items():
        for line, pattern in lines.items():
            if (line in held_out) == (split == "validation"):
                library.patterns.setdefault(language, {}).setdefault(kind, []).append(pattern)
                if (language, kind, line) in added_lines:
                    library.added.setdefault(language, {}).setdefault(kind, []).append(pattern)
    return library


def _held_out(kinds: Collection[Collection[str]]) -> set[str]:
    """The lines for validation. A kind of two lines or more gives one at least, and every kind keeps one."""
    held_out: set[str] = set()
    for lines in kinds:
        ranked = sorted(lines, key=rank)[:-1]
        held_out.update(ranked[:1], (line for line in ranked if split_of(line) == "validation"))
    return held_out


def _checked(line: str, known: Collection[str], path: Path, number: int) -> Pattern:
    try:
        pattern = parse(line)
    except ValueError as error:
        raise PiicrfError(f"{path}:{number}: {error}") from None
    for slot in slots_in(pattern):
        if slot.name not in known:
            raise PiicrfError(
                f"{path}:{number}: unknown slot {{{slot.name}}}; correct it, list its values in words/{slot.name}.txt, "
                f"or write {{{{{slot.name}}}}} for literal braces"
            )
        if slot.public and slot.name not in PUBLIC_SLOTS:
            raise PiicrfError(
                f"{path}:{number}: {{{slot.name}}} cannot be public; remove the ~, which is only for "
                + ", ".join(sorted(PUBLIC_SLOTS))
            )
    return pattern


def _read_word_lists(folders: Sequence[Path], coded_slots: Mapping[str, bool]) -> WordLists:
    words: WordLists = {}
    for language, path in _word_files(folders):
        if not _SLOT_NAME.fullmatch(path.stem) or path.stem == "O":
            raise PiicrfError(f"{path}: a word list is named after its slot; use letters and underscores, not O")
        if not coded_slots.get(path.stem, True):
            raise PiicrfError(f"{path}: this slot is built from others; list values for a type, such as SURNAME")
        values = words.setdefault((language, path.stem), [])
        values += (line.strip() for _, line in _lines(path))
        if not values:
            raise PiicrfError(f"{path} is empty; write one value a line, or remove it")
        is_new_type = path.stem.isupper() and path.stem not in coded_slots
        if is_new_type and not any(SHAPE.search(value) or split_of(value) == "train" for value in values):
            raise PiicrfError(f"{path}: all its values are held out for validation; add more")
    return words


def _word_files(folders: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """Each word list with its language: ours, and then those in the `words/` of a user's folders."""
    yield from ((path.parents[1].name, path) for path in _text_files(DATA, f"*/{_WORDS}/*.txt"))
    for folder in folders:
        yield from ((ANY_LANGUAGE, path) for path in _text_files(folder / _WORDS, "*.txt"))
        yield from ((path.parent.name, path) for path in _text_files(folder / _WORDS, "*/*.txt"))


def _text_files(folder: Path, glob: str) -> list[Path]:
    return sorted(path for path in folder.glob(glob) if not path.name.startswith("."))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise PiicrfError(f"cannot read {path}: {error.strerror}") from None
    for number, raw in enumerate(content.splitlines(), 1):
        try:
            line = raw.decode().removeprefix("\ufeff")
        except UnicodeDecodeError:
            raise PiicrfError(f"{path}:{number}: not UTF-8; save the file in that encoding") from None
        if line.strip() and not line.startswith("## note:"):
            yield number, line
