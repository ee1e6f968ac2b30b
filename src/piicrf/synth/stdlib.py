"""Technical prose and the names of functions, read from the running Python's standard library."""

import re
import sysconfig
from functools import cache
from pathlib import Path

from piicrf.synth.data_files import word_list
from piicrf.synth.values.names import name_pool

_SKIPPED = {
    "test", "tests", "idle_test", "site-packages", "dist-packages", "encodings", "pydoc_data", "lib2to3", "ensurepip",
    "turtledemo", "__pycache__",
}  # fmt: skip
_SMALLEST_FILE = 6_000
# Whatever might be personal, or credit someone: such a piece cannot be taught as harmless.
_SUSPECT = re.compile(
    r"(?i:\w@\w|://|www\.|\.(?:com|org|net|edu|gov|nl|de|uk)\b|copyright|\(c\)|author|contribut|thanks|courtesy|"
    r"written by|licen[sc]e|passw|guido|gvr|knuth|tim\b|fred|barry|microsoft|apple|google|netscape|mozilla|"
    r"dershowitz|ratcliff|siebren|gisle|loewis|sajip|hyndman|borland|akamai|automatrix|caldera|kwajalein|"
    r"africa|arabia|hong kong|lanka|republic|darussalam|"
    r"\b(?:ibm|intel|sun|oracle|cnri|psf|bob|joe|john|jane|alice)\b)|\b(?:by|due to|from) [A-Z][a-z]+ [A-Z]|"
    r"\b[A-Z]\. ?[A-Z][a-z]|(?:--|- )[A-Za-z]{2,8}$|(\W)\1{5}|\d{9}"
)
_CAPITALISED = re.compile(r"\b[A-Z][a-z]{2,}\b")
_DOCSTRING = re.compile(r'"""(.*?)"""', re.DOTALL)
_COMMENT_BLOCK = re.compile(r"(?:^[ \t]*# .*\n)+", re.MULTILINE)
_SENTENCE = re.compile(r"[A-Z][a-z']* (?:[^.?!>|=]|\.(?=\w)){20,220}[.?!]")


@cache
def source_files() -> tuple[Path, ...]:
    """Empty where Python was installed without its sources."""
    root = Path(sysconfig.get_path("stdlib"))
    folders = [root, *(folder for folder in root.glob("*/") if folder.name not in _SKIPPED)]
    paths = (path for folder in folders for path in folder.glob("*.py") if not path.name.startswith("_sysconfig"))
    return tuple(sorted(path for path in paths if path.is_file() and path.stat().st_size >= _SMALLEST_FILE))


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8")
    except (OSError, UnicodeDecodeError):
        return ""


@cache
def sentences(path: Path) -> list[str]:
    """Those of a file's docstrings and comments."""
    text = _text(path)
    code = _DOCSTRING.sub("", text)
    comments = (re.sub(r"^\s*# ", "", block, flags=re.MULTILINE) for block in _COMMENT_BLOCK.findall(code))
    paragraphs = (
        " ".join(part.split()) for block in (*_DOCSTRING.findall(text), *comments) for part in block.split("\n\n")
    )
    return [sentence for paragraph in paragraphs for sentence in _SENTENCE.findall(paragraph)]


@cache
def defined_names(keyword: str) -> tuple[str, ...]:
    """The public names that follow `def` or `class`."""
    definition = re.compile(rf"{keyword} ([A-Za-z]\w{{3,24}})[(:]")
    names = {name for path in source_files() for name in definition.findall(_text(path))}
    return tuple(sorted(name for name in names if is_harmless(name)))


@cache
def proper_nouns() -> frozenset[str]:
    pools = [name_pool(locale, kind) for locale in ("en", "en_US", "de_DE") for kind in ("first_names", "last_names")]
    lists = ("countries", "cities_world", "cities_us", "companies", "nicknames", "known_surnames")
    pools += [word_list(name) for name in lists]
    return frozenset(name for pool in pools for name in pool)


def is_harmless(text: str) -> bool:
    """False for text that may name a person, place, company or web address."""
    return not _SUSPECT.search(text) and proper_nouns().isdisjoint(_CAPITALISED.findall(text))
