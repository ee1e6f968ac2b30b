"""Redacting records that a program holds: dicts, or Arrow's batches."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from piicrf.detector import Detector
from piicrf.errors import PiicrfError
from piicrf.redact_files.finding import Finder
from piicrf.redact_files.masking import Style, masked
from piicrf.redact_files.object_parts import object_part
from piicrf.redact_files.parts import Part

_NAME = "records"  # in messages, where a file's name would stand


@dataclass(frozen=True)
class RedactedRecord:
    record: Any
    mapping: dict[str, str]  # placeholder or stand-in -> original value


def redact_records(
    detector: Detector, records: Iterable[Any], *, style: str = "placeholder", key: bytes | None = None
) -> Iterator[RedactedRecord]:
    """Redact dicts and lists as `piicrf redact` does the lines of a JSON Lines file. The originals are not changed.

        [result] = redact_records(detector, [{"dob": "1981-07-09", "total": 12}])
        result.record  # {"dob": "[DATEOFBIRTH_1]", "total": 12}

    Give it many records at once, since it judges each column by all its values. Every value keeps its type, so a
    masked number or date becomes None, unless it gets a stand-in. None and NaN pass through.

    - `style`: "placeholder", or "standin" for realistic values.
    - `key`: a secret from which they are derived, so that a value gets the same one in every record.
    """
    if isinstance(records, Mapping | str | bytes):
        raise PiicrfError("records must be a list or another iterable of records; give one record as [record]")
    parts = (object_part(record, _NAME, number) for number, record in enumerate(records, 1))
    return (RedactedRecord(part.rebuild(), part.mapping) for part in _masked(detector, parts, Style(style, key)))


def redact_batches(
    detector: Detector, batches: Iterable[Any], *, style: str = "placeholder", key: bytes | None = None
) -> Iterator[Any]:
    """Redact pyarrow's record batches as `piicrf redact` does a Parquet file. The schema stays as it is."""
    from piicrf.redact_files.arrow_parts import Rows

    rows = Rows(_NAME)
    return rows.batches(_masked(detector, rows.parts(batches), Style(style, key)))


def _masked(detector: Detector, parts: Iterable[Part], style: Style) -> Iterator[Part]:
    finder = Finder(detector)
    return masked(finder.judged(finder.detected(parts)), finder.selection, style, seed=secrets.token_hex())
