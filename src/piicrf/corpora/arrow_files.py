"""Parquet files and `datasets` data sets, with ClassLabel numbers turned into names."""

import importlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from piicrf.corpora.rows import Place, Record
from piicrf.corpora.source import HUB_PREFIX, Source
from piicrf.errors import PiicrfError

_BATCH_ROWS = 256


def read_parquet(path: Path) -> Iterator[Record]:
    """The rows of a Parquet file."""
    arrow, parquet = _require("pyarrow", path), _require("pyarrow.parquet", path)
    try:
        with parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            metadata = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
            rows = (row for batch in file.iter_batches(_BATCH_ROWS, use_threads=False) for row in batch.to_pylist())
            yield from _records(str(path), rows, metadata.get("info", {}).get("features", {}))
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise PiicrfError(f"{path}: the Parquet file is cut short or damaged ({type(error).__name__})") from None


def is_saved_dataset(path: Path) -> bool:
    """Whether `save_to_disk` wrote the folder."""
    return (path / "dataset_dict.json").is_file() or ((path / "state.json").is_file() and any(path.glob("*.arrow")))


def read_dataset(source: Source) -> Iterator[Record]:
    """The rows of one split of a data set: on the hub, in a folder laid out like one, or saved to disk."""
    datasets = _require("datasets", source.path)
    name = source.path.removeprefix(HUB_PREFIX)
    try:
        if is_saved_dataset(Path(name)):
            data = datasets.load_from_disk(name)
        else:
            data = datasets.load_dataset(name, source.config, split=source.split or "train")
    except Exception as error:  # the library raises a dozen unrelated kinds
        cause = " ".join(str(error).split())[:300]
        raise PiicrfError(f"{source.path} cannot be loaded; check its name, config= and split=: {cause}") from None
    if isinstance(data, dict):
        if (source.split or "train") not in data:
            raise PiicrfError(f"{source.path}: choose a split with split=NAME; it has {', '.join(data)}")
        data = data[source.split or "train"]
    yield from _records(source.path, data.with_format(None), data.features.to_dict())


def _require(module: str, path: object) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise PiicrfError(
            f'reading {path} needs {module}; install the training extra from a clone with: pip install ".[train]"'
        ) from None


def _records(name: str, rows: Iterable[dict[str, Any]], features: dict[str, Any]) -> Iterator[Record]:
    with_classes = {column: feature for column, feature in features.items() if "ClassLabel" in str(feature)}
    for number, row in enumerate(rows, 1):
        yield Place(name, row=number), _name_classes(row, with_classes)


def _name_classes(value: Any, feature: Any) -> Any:
    if isinstance(feature, list) and feature:
        feature = feature[0]
    if not isinstance(feature, dict):
        return value
    if isinstance(value, list):
        return [_name_classes(item, feature.get("feature", feature)) for item in value]
    if isinstance(value, dict):
        children = feature.get("feature", feature)
        return {key: _name_classes(item, children.get(key)) for key, item in value.items()}
    if feature.get("_type") == "ClassLabel" and isinstance(value, int) and 0 <= value < len(feature["names"]):
        return feature["names"][value]
    return value
