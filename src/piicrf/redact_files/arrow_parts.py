"""Arrow's record batches and Parquet files as parts, one for each row. They need pyarrow."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as arrow
from pyarrow import parquet

from piicrf.errors import PiicrfError
from piicrf.redact_files import keys
from piicrf.redact_files.object_parts import object_part
from piicrf.redact_files.parts import Part

_BATCH_ROWS = 256
_ROW_GROUP_BYTES = 16 << 20
_SCHEMA_RECORD = 0


class Rows:
    """Takes batches apart, and puts the masked rows together again under the same schema."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._waiting: deque[arrow.RecordBatch] = deque()

    def parts(self, batches: Iterable[arrow.RecordBatch]) -> Iterator[Part]:
        names: dict[str, None] = {}
        number = 0
        for batch in batches:
            if not names:
                names = dict.fromkeys(chain.from_iterable(map(_names_in, batch.schema)))
                yield Part("", [keys.key_field(name)[0] for name in names], _SCHEMA_RECORD, 0, file=self._name)
            if batch.num_rows:
                self._waiting.append(batch)
            for row in self._rows(batch):
                number += 1
                yield object_part(row, self._name, number, names)

    def batches(self, parts: Iterable[Part]) -> Iterator[arrow.RecordBatch]:
        rows = []
        for part in parts:
            if part.record != _SCHEMA_RECORD:
                rows.append(part.rebuild())
            elif found := [entity for name in part.fields for entity in name.found]:
                raise PiicrfError(
                    f"{self._name}: the name of a column holds personal data ({found[0].label}); "
                    "rename the column, or allow its name"
                )
            if rows and len(rows) == self._waiting[0].num_rows:
                yield self._batch(self._waiting.popleft(), rows)
                rows = []

    def _rows(self, batch: arrow.RecordBatch) -> list[dict[str, Any]]:
        if len(set(batch.schema.names)) < batch.num_columns:
            raise PiicrfError(f"{self._name}: two columns have the same name; rename one")
        try:
            return list(batch.to_pylist(maps_as_pydicts="strict"))
        except (arrow.ArrowException, ValueError, KeyError, OverflowError):
            raise PiicrfError(
                f"{self._name}: a column has a map with a repeated key, invalid text or a time out of range; "
                "correct it, and for times in nanoseconds install pandas"
            ) from None

    def _batch(self, original: arrow.RecordBatch, rows: list[dict[str, Any]]) -> arrow.RecordBatch:
        """Every column is made anew, since one that is only sliced would bring along a dictionary of other rows."""
        columns = []
        for field, column in zip(original.schema, original.columns, strict=True):
            try:
                is_time = arrow.types.is_time(field.type)  # Python's times have no nanoseconds
                columns.append(
                    column if is_time else arrow.array([_fitted(row[field.name], field) for row in rows], field.type)
                )
            except (arrow.ArrowException, ValueError, TypeError, OverflowError):
                raise PiicrfError(
                    f"{self._name}: the type of column {len(columns) + 1} cannot hold its masked values; "
                    "cast it to strings, or keep it in the policy file"
                ) from None
        return arrow.RecordBatch.from_arrays(columns, schema=original.schema)


class ParquetDocument:
    def __init__(self, path: Path) -> None:
        self._path, self._rows = path, Rows(str(path))

    def parts(self) -> Iterator[Part]:
        try:
            with self._path.open("rb") as stream:
                file = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
                self._schema, self._metadata = file.schema_arrow, file.metadata
                empty = arrow.RecordBatch.from_pylist([], self._schema)  # a file without rows has a schema too
                for part in self._rows.parts(chain([empty], file.iter_batches(_BATCH_ROWS, use_threads=False))):
                    part.share_read = part.record / max(self._metadata.num_rows, 1)
                    yield part
        except (arrow.ArrowException, OSError) as error:
            if getattr(error, "filename", None):
                raise
            raise PiicrfError(f"{self._path}: this is no Parquet file, or it is cut short; copy it again") from None

    def write(self, parts: Iterable[Part], sink: IO[bytes]) -> None:
        old_times = any(
            self._metadata.schema.column(at).physical_type == "INT96" for at in range(self._metadata.num_columns)
        )
        with parquet.ParquetWriter(sink, self._schema, use_deprecated_int96_timestamps=old_times) as writer:
            group: list[arrow.RecordBatch] = []
            size = 0
            for batch in self._rows.batches(parts):
                group.append(batch)
                if (size := size + batch.nbytes) > _ROW_GROUP_BYTES:
                    writer.write_table(arrow.Table.from_batches(group))
                    group, size = [], 0
            if group:
                writer.write_table(arrow.Table.from_batches(group))


def _names_in(field: arrow.Field) -> Iterator[str]:
    yield field.name
    kind = field.type
    # The names that Arrow gives the parts of a map or a list are no keys of a row.
    if arrow.types.is_map(kind):
        inner = [kind.item_field.with_name(field.name)]
    elif arrow.types.is_struct(kind):
        inner = list(kind)
    else:
        inner = [kind.value_field.with_name(field.name)] if hasattr(kind, "value_field") else []
    yield from chain.from_iterable(map(_names_in, inner))


def _fitted(value: Any, field: arrow.Field) -> Any:
    """With zero in the place of None where the schema forbids None."""
    kind = field.type
    if value is None:
        if field.nullable or kind.num_fields:
            return None
        zeros = [arrow.py_buffer(bytes(256))] * (kind.num_buffers - 1)
        return arrow.Array.from_buffers(kind, 1, [None, *zeros])[0].as_py()
    if arrow.types.is_struct(kind):
        return {child.name: _fitted(value[child.name], child) for child in kind}
    if arrow.types.is_map(kind):
        return [(key, _fitted(item, kind.item_field)) for key, item in value.items()]
    return [_fitted(item, kind.value_field) for item in value] if hasattr(kind, "value_field") else value
