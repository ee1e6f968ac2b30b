"""The pinned public corpora: fetching them, and finding those that are there."""

import hashlib
import re
import tomllib
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass, replace
from http.client import HTTPException
from pathlib import Path

from piicrf.corpora.reading import read_examples
from piicrf.corpora.source import Source
from piicrf.errors import PiicrfError, say
from piicrf.files import replacing_file
from piicrf.spans import Example

HOST = "https://raw.githubusercontent.com"
PINNED = Path(__file__).with_name("public.toml")
_LARGEST_FILE = 64 << 20
_MAY_HOLD_A_VALUE = re.compile(r"[\d@_]|[a-z]\.[a-z]")


@dataclass(frozen=True)
class Corpus:
    """One table of public.toml."""

    name: str
    text: str
    credit: str
    licence: str
    language: str
    weight: float
    map: str
    repository: str
    commit: str
    files: dict[str, str]

    def path(self, folder: Path, file: str) -> Path:
        return folder / self.name / Path(file).name

    def examples(self, folder: Path) -> Iterator[Example]:
        """A sentence with no sign of a number, an address or a handle holds none, so its plain words are harmless."""
        for file in self.files:
            for example in read_examples(Source(str(self.path(folder, file)), map=self.map)):
                yield example if _MAY_HOLD_A_VALUE.search(example.text) else replace(example, unmarked=())


def pinned() -> list[Corpus]:
    return [Corpus(name, **table) for name, table in tomllib.loads(PINNED.read_text(encoding="utf-8")).items()]


def fetch(folder: Path, host: str = HOST) -> None:
    """Files that are already there and whole are kept, so an interrupted fetch goes on."""
    corpora = pinned()
    for number, corpus in enumerate(corpora, 1):
        say(f"{number}/{len(corpora)} {corpus.name}: {corpus.text}, {corpus.credit} ({corpus.licence})")
        for file, digest in corpus.files.items():
            if not _is_whole(path := corpus.path(folder, file), digest):
                content = _download(f"{host.rstrip('/')}/{corpus.repository}/{corpus.commit}/{file}", digest)
                with replacing_file(path) as stream:
                    stream.buffer.write(content)


def fetched(folder: Path) -> list[Corpus]:
    """The corpora in the folder. A changed or partial one is refused, since the model card will name its commit."""
    corpora = [corpus for corpus in pinned() if (folder / corpus.name).is_dir()]
    for corpus in corpora:
        for file, digest in corpus.files.items():
            if not _is_whole(path := corpus.path(folder, file), digest):
                raise PiicrfError(f"{path} is missing or changed; run `make corpora` again, or remove its folder")
    return corpora


def _is_whole(path: Path, digest: str) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == digest


def _download(url: str, digest: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=60) as answer:
            content: bytes = answer.read(_LARGEST_FILE)
    except (OSError, ValueError, HTTPException) as error:
        raise PiicrfError(f"cannot fetch {url} ({error}); be online, or name a mirror with CORPORA_URL") from None
    if hashlib.sha256(content).hexdigest() != digest:
        raise PiicrfError(f"{url} is not the pinned file: its SHA-256 differs; try again, or check CORPORA_URL")
    return content
