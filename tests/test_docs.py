"""The pages' examples run, their commands parse, and their links lead somewhere.

An example runs in an empty folder with the tiny models at `build/bundle`, `build/checkpoint` and `build/normalizer`,
the bundle at `bundle` too, and a copy of `tests/fixtures/docs/`. A page's Python blocks run in order, as one program.
A Go block is a whole `package main`. An example that needs a service follows the line `<!-- run by PATH -->`, which
names the script or test that runs it.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from textwrap import dedent

import pytest

from piicrf.cli import _parser

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "CHANGELOG.md", "data/README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(?: *<!-- run by (\S+) -->\n)? *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"(?:^|[|&] )(?:\.venv/bin/)?piicrf ((?:\"[^\"\n]*\"|'[^'\n]*'|[^|&<>\n])+)", re.MULTILINE)


def read(page):
    return (ROOT / page).read_text()


def examples(page, language):
    """Each block's code, after as many empty lines as stand above it, so that an error names the page's line."""
    text = read(page)
    blocks = [block for block in BLOCK.finditer(text) if block[2] == language and not block[1]]
    return ["\n" * text.count("\n", 0, block.start(3)) + dedent(block[3]) for block in blocks]


def pages_with(language):
    return [page for page in PAGES if examples(page, language)]


def anchors(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", path.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def folder(tmp_path, monkeypatch, bundle, checkpoint_folder, normalizer_folder):
    shutil.copytree(ROOT / "tests/fixtures/docs", tmp_path, dirs_exist_ok=True)
    models = {"bundle": bundle, "checkpoint": checkpoint_folder, "normalizer": normalizer_folder}
    for name, model in models.items():
        shutil.copytree(model, tmp_path / "build" / name)
    (tmp_path / "bundle").symlink_to("build/bundle")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(page, folder):
    names = {"__name__": "__main__"}
    for code in examples(page, "python"):
        exec(compile(code, ROOT / page, "exec"), names)


@pytest.mark.slow
@pytest.mark.parametrize("page", pages_with("go"))
def test_go_examples_run(page, folder, built_sidecar):
    (runtime,) = built_sidecar.parent.glob("libonnxruntime.*")
    source, program = Path("main.go").resolve(), Path("example").resolve()
    for code in examples(page, "go"):
        source.write_text(code)
        subprocess.run(["go", "build", "-o", program, source], cwd=ROOT / "go", check=True)
        subprocess.run(program, env=os.environ | {"ONNXRUNTIME_SHARED_LIBRARY_PATH": runtime}, check=True, timeout=60)


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands_have_only_flags_that_exist(page):
    for command in COMMAND.findall("".join(examples(page, "sh")).replace("\\\n", " ")):
        _parser().parse_args(shlex.split(command, comments=True))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", read(page)))
    broken = [block[1] for block in BLOCK.finditer(read(page)) if block[1] and not (ROOT / block[1]).is_file()]
    for link in re.findall(r"\]\((?!https?://)([^)\s]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken
