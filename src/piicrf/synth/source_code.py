"""Real source code as harmless text, from Python's and Go's libraries and the packages that training installs."""

import importlib.util
import os
import re
import shutil
import subprocess
import sysconfig
import textwrap
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from piicrf.spans import ANY_LABEL
from piicrf.synth.dice import HEX, Dice
from piicrf.synth.segments import Segment, Segments, concat, join
from piicrf.synth.split import split_of
from piicrf.synth.stdlib import proper_nouns

# Named one by one, so that a user's own packages, which may hold real data, are never read.
_PACKAGES = (
    "aiohttp", "datasets", "fsspec", "huggingface_hub", "numpy", "onnx", "onnxruntime", "pandas",
    "pip", "pyarrow", "requests", "scipy", "setuptools", "sklearn", "tensorboard", "torch", "urllib3",
)  # fmt: skip
_SKIPPED = re.compile(r"(?i)tests?|testdata|testing|idle_test|__pycache__|(?:site|dist)-packages|encodings|pydoc_data")
_CREDITS = re.compile(r"(?i)licen[sc]e|authors|credits|notice|thanks|changelog|news|history|_sysconfig")


class Kind(NamedTuple):
    weight: float
    comment: str
    endings: tuple[str, ...]


_KINDS = (
    Kind(36, "#", (".py", ".pyi", ".pyx")),
    Kind(30, "//", (".go",)),
    Kind(12, "//", (".h", ".hpp", ".c", ".cc", ".cpp", ".cuh", ".proto")),
    Kind(7, "//", (".js", ".css", ".html")),
    Kind(6, "#", (".sh", ".bash", ".cmake", ".toml", ".yaml", ".cfg", ".json", ".s", ".mod")),
    Kind(4, "", (".md", ".rst")),
    Kind(3, "#", (".sum", "RECORD")),  # lock files, full of hashes
)
_FILE_SIZES = range(400, 300_000)
_LONGEST_LINE = 160
# Nobody has labelled this code, so whatever may be personal is taught neither as harmless nor as a value.
_UNKNOWN = re.compile(
    r"(?i:^\s*(?P<credit>.*(?:copyright|\(c\) \d|author(?!i)|maintainer|contribut"
    r"|thanks|courtesy|(?:written|created) by|et al).*))"
    r"|\S*(?:://|www\.)\S*|[\w.+-]+@[\w-]+\.[\w.]+|(?<=TODO\()[^)]+|(?<=NOTE\()[^)]+|(?<=BUG\()[^)]+|(?<=\w )@\w+"
    r"|(?<=/home/)\w+|(?<=/Users/)\w+|\b(?:[A-Z]\. ?)+[A-Z][a-z]+"
    r"|(?:(?<=\bby )|(?<=[a-z,] ))[A-Z][a-z]+(?: [A-Z][a-z]+)+\b"
    r"|(?i:(?:passw\w*|secret|token|user(?:name)?)\W{1,4}[=:] ?b?[\"'])\s*(?P<literal>[^\"'\s](?:[^\"']*[^\"'\s])?)"
    r"|(?<![\w.*&\]:<])(?P<word>(?!True|None)[A-Z][a-z]{2,})\b(?![({\[<]|\.\w|::| ?:?=)"
)
_SECRET_NAME = re.compile(r"(?i)passw|secret|token|api_?key|user_?name|e?mail|phone|address|credential|_name\b")
_STRING = re.compile(r"""(?<=[ (=\[])(["'])[\w ./-]{3,40}\1""")


class Excerpt(NamedTuple):
    path: str  # the last parts alone, since the first may hold a user's name
    comment: str  # what begins one
    lines: list[Segments]


def draw_excerpt(dice: Dice, split: str) -> Excerpt:
    """A few lines of one file, with the doubtful words labelled as unknown. It may have none."""
    files = _files(split)
    kind = dice.weighted({kind: kind.weight for kind in files})
    path = Path(dice.pick(dice.pick(files[kind])))
    usable = path.is_file() and path.stat().st_size in _FILE_SIZES
    lines = [line.rstrip() for line in path.read_text("utf-8", "replace").splitlines()] if usable else []
    # Variables that are named like secrets are the likeliest false alarms.
    starts = [at for at, line in enumerate(lines) if _SECRET_NAME.search(line)] if dice.chance(0.3) else []
    start = max(0, dice.pick(starts) - dice.between(0, 2)) if starts else dice.between(0, len(lines))
    count = dice.between(1, 2) if kind is _KINDS[-1] else dice.one_of(1, 2, 3, 4, 6, 8, 12)
    text = "\n".join(line for line in lines[start : start + count] if len(line) <= _LONGEST_LINE)
    text = textwrap.dedent(text) if dice.chance(0.5) else text
    return Excerpt("/".join(path.parts[-2:]), kind.comment, [labelled(line) for line in text.splitlines()])


def labelled(line: str) -> Segments:
    segments: Segments = []
    done = 0
    for match in _UNKNOWN.finditer(line):
        is_field = len(line.split()) == 2 and line.lstrip().startswith(match[0])  # as in Go's "Page int"
        if not match["word"] or (match["word"] in proper_nouns() and not is_field):
            start, end = match.span(match.lastgroup or 0)
            segments += [Segment(line[done:start]), Segment(line[start:end], ANY_LABEL)]
            done = end
    return [*segments, Segment(line[done:])]


def with_value_in_string(line: Segments, value: Segments) -> Segments:
    """The line with `value` in place of its first string. Empty if it has none, or is not wholly harmless."""
    string = _STRING.search(text := line[0].text) if len(line) == 1 else None
    return concat(text[: string.start() + 1], value, text[string.end() - 1 :]) if string else []


def as_shown(dice: Dice, path: str, lines: list[Segments]) -> Segments:
    """Bare, with line numbers, as a search's result, as a diff, or in a fence."""
    if not lines:
        return []
    first = dice.between(1, dice.one_of(30, 300, 3000))
    match dice.weighted({"bare": 58, "numbered": 22, "found": 5, "diff": 10, "fenced": 5}):
        case "numbered":
            form = dice.one_of("{:6}\t", "{}\t", "{}→", "{}: ", "{:05}| ", "{:4} | ", "{} ")
            lines = [concat(form.format(number), line) for number, line in enumerate(lines, first)]
        case "found":
            lines = [concat(f"{path}:{number}:", line) for number, line in enumerate(lines[:3], first)]
        case "diff":
            header = [f"--- a/{path}", f"+++ b/{path}", f"@@ -{first},{len(lines)} +{first},{len(lines) + 1} @@"]
            header.insert(0, f"index {dice.string(HEX, 7)}..{dice.string(HEX, 7)} 100644")
            marked = [concat(dice.one_of(" ", " ", "+", "+", "-"), line) for line in lines]
            lines = [*map(concat, header[dice.one_of(0, 3, 3, 4) :]), *marked]
        case "fenced":
            lines = [concat(f"{path}\n```{Path(path).suffix[1:]}"), *lines, concat("```")]
    return join("\n", lines)


@cache
def _files(split: str) -> dict[Kind, list[list[str]]]:
    """For each kind, the files of each library that has some, so that a large library does not drown the others."""
    files: dict[Kind, list[list[str]]] = defaultdict(list)
    for root, paths in _libraries().items():
        own = [root + path for path in paths if split_of(path) == split]
        for kind in _KINDS:
            chosen = [path for path in own if path.endswith(kind.endings)]
            files[kind] += [chosen] * round(len(chosen) ** 0.5)
    return {kind: groups for kind, groups in files.items() if groups}


@cache
def _libraries() -> dict[str, list[str]]:
    roots = [sysconfig.get_path("stdlib"), *filter(None, map(_package_folder, _PACKAGES))]
    roots += sorted(str(folder) for root in roots[1:] for folder in Path(root).parent.glob(f"{Path(root).name}-*-info"))
    if go := shutil.which("go"):
        roots += subprocess.run([go, "env", "GOROOT"], capture_output=True, text=True).stdout.splitlines()
    return {root: _source_paths(root) for root in roots}


def _package_folder(name: str) -> str:
    spec = importlib.util.find_spec(name)
    return next(iter(spec.submodule_search_locations or ()), "") if spec else ""


def _source_paths(root: str) -> list[str]:
    """Relative to `root`, and as strings, since there are tens of thousands."""
    endings = tuple(ending for kind in _KINDS for ending in kind.endings)
    paths = []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not _SKIPPED.fullmatch(name)]
        paths += [
            f"{folder[len(root) :]}/{name}" for name in names if name.endswith(endings) and not _CREDITS.match(name)
        ]
    return sorted(paths)
