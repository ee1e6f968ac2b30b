"""From a source to its decoded rows, whatever holds them."""

import re
from collections.abc import Iterator
from pathlib import Path

from piicrf.corpora.arrow_files import is_saved_dataset, read_dataset, read_parquet
from piicrf.corpora.conll_files import find_layout, read_conll
from piicrf.corpora.csv_files import header_with, names_labels, read_csv
from piicrf.corpora.json_files import looks_like_json, read_json
from piicrf.corpora.rows import Record
from piicrf.corpora.source import HUB_PREFIX, Source
from piicrf.corpora.span_rows import TEXT_FIELDS
from piicrf.corpora.text_files import head_of, open_text
from piicrf.errors import PiicrfError

_HEAD_CHARACTERS = 1 << 16
# Any other file in a folder must be data: passing over what is not recognised would lose rows unseen.
_NOT_DATA = re.compile(
    r"\..*|__\w+|(readme|licen[cs]e)(\.\w+)?|dataset_infos?\.json|thumbs\.db|.*\.(md|py|ipynb|toml|ya?ml|xml|ini|png)",
    re.IGNORECASE,
)


def read_records(source: Source) -> Iterator[Record]:
    """Every row of the source, in a stable order."""
    path = Path(source.path).expanduser()
    try:
        if source.path.startswith(HUB_PREFIX) or is_saved_dataset(path):
            yield from read_dataset(source)
        elif source.config or source.split:
            raise PiicrfError(f"{source.path}: config= and split= apply to a data set, written {HUB_PREFIX}NAME")
        else:
            for file in _files(path):
                yield from _read_file(file, source)
    except OSError as error:
        raise PiicrfError(f"{error.filename or source.path} cannot be read: {error.strerror}") from None


def _files(path: Path) -> Iterator[Path]:
    if path.is_dir():
        for name in sorted(child.name for child in path.iterdir() if not _NOT_DATA.fullmatch(child.name)):
            yield from _files(path / name)
    elif path.is_file():
        yield path
    elif path.exists():
        raise PiicrfError(f"{path} is a pipe or a device, and data is read more than once; save it to a file")
    else:
        raise PiicrfError(f"{path} does not exist; give a file, a folder or {HUB_PREFIX}NAME")


def _read_file(path: Path, source: Source) -> Iterator[Record]:
    with path.open("rb") as file:
        parquet = file.read(4) == b"PAR1"
    if parquet:
        yield from read_parquet(path)
        return
    with open_text(path) as stream:
        head = head_of(stream, str(path), _HEAD_CHARACTERS)
        if not head.strip() and len(head) < _HEAD_CHARACTERS:
            return
        lines = re.split("\r\n|\r|\n", head)
        if looks_like_json(head):
            yield from read_json(stream, str(path), head)
            return
        header = header_with(lines, names_labels)
        has_objects = any(line.startswith('{"') for line in lines[:5])
        # A table of one token a row can have the same header as one of whole sentences.
        separators = header.separator if header else "\t ,;"
        if layout := find_layout(lines[:1000], separators, numeric_tags=bool(source.tags)):
            yield from read_conll(stream, str(path), layout)
        elif header:
            yield from read_csv(stream, str(path), header)
        elif has_objects or {".json", ".jsonl", ".ndjson"} & set(path.suffixes):
            yield from read_json(stream, str(path), head)
        elif header := header_with(lines, lambda names: not names.isdisjoint(TEXT_FIELDS)):
            yield from read_csv(stream, str(path), header)  # its labels have an unknown name, or there are none
        elif {"before", "after"} <= set(re.findall(r"\w+", lines[0].lower())):
            raise PiicrfError(
                f"{path} holds text normalization pairs (before, after), not labelled personal data; "
                "it is for `piicrf normalize train`"
            )
        else:
            raise PiicrfError(
                f"{path} is in no known training format. Give JSON, JSON Lines, Parquet, CoNLL (a token and a tag "
                "such as B-PER a line; name numeric tags with tags=O+B-PER+...), or CSV with the columns text and "
                "spans, or tokens and ner_tags"
            )
