"""Dicts, Arrow's batches and Parquet files."""

import copy
import json
import math
import subprocess
import sys
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as arrow
import pytest
from pyarrow import parquet

from piicrf import Detector, PiicrfError, redact_batches, redact_records
from piicrf.cli import main

SCHEMA = arrow.schema(
    [
        arrow.field("phone", arrow.int64(), nullable=False),
        ("dob", arrow.date32()),
        ("last_name", arrow.dictionary(arrow.int8(), arrow.string())),
        ("messages", arrow.list_(arrow.struct([("role", arrow.string()), ("content", arrow.large_string())]))),
        ("quota", arrow.map_(arrow.string(), arrow.int16())),
        ("total", arrow.decimal128(6, 2)),
        ("created_at", arrow.timestamp("ms")),
        ("photo", arrow.binary()),
    ],
    metadata={"origin": "shop"},
)


def row(phone=4155552671, dob=date(1981, 7, 9), name="Qorvath", photo=b"\xff\xd8"):
    messages = [{"role": "user", "content": f"this is {name}"}]
    values = (phone, dob, name, messages, [(name, 5)], Decimal("12.50"), datetime(2024, 3, 4, 5, 6), photo)
    return dict(zip(SCHEMA.names, values, strict=True))


@pytest.fixture(scope="module")
def detector(bundle):
    return Detector(bundle, threshold=1, threads=1)


@pytest.fixture
def run(bundle, tmp_path):
    def run(table, *flags):
        parquet.write_table(table, tmp_path / "in.parquet")
        arguments = ["--bundle", bundle, "--threshold", 1, tmp_path / "in.parquet", "--out", tmp_path / "out", *flags]
        return None if main(["redact", *map(str, arguments)]) else parquet.read_table(tmp_path / "out")

    return run


def test_records_come_out_as_the_command_writes_json_lines(bundle, redact):
    call = {"name": "look_up", "arguments": json.dumps({"email": "bo.kim@example.org", "phone": 4155552671})}
    messages = [
        {"role": "user", "name": "Qorvath", "content": "Hi, I am Greta Lindqvist from Denver."},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": call}]},
    ]
    records = [{"last_name": "Qorvath", "messages": messages, "quota": {"Qorvath": 5}}, {"dob": "1981-07-09"}]
    before = copy.deepcopy(records)
    results = [result.record for result in redact_records(Detector(bundle), records)]
    assert results == list(map(json.loads, redact("\n".join(map(json.dumps, records)), "jsonl").splitlines()))
    assert not any(value in json.dumps(results) for value in ("Qorvath", "bo.kim", "4155552671", "1981"))
    assert results[0]["messages"][1]["tool_calls"][0]["function"]["name"] == "look_up"
    assert records == before


def test_missing_values_pass_through_and_the_others_keep_their_types(detector):
    kept = {"ssn": None, "paid": True, "at": time(5), "total": 1.5}
    record = {**kept, "phone": np.int64(4155552671), "surname": np.array(["Qorvath"]), "dob": math.nan}
    [result] = redact_records(detector, [record])
    assert math.isnan(result.record.pop("dob"))
    assert result.record == {**kept, "phone": None, "surname": ["[SURNAME_1]"]}
    assert result.mapping == {"[PHONENUMBER_1]": "4155552671", "[SURNAME_1]": "Qorvath"}


def test_only_a_column_s_rule_decides_on_a_picture(bundle, tmp_path):
    rules = "[[rule]]\nlabel = 'X'\npattern = 'AAAA'\ncolumns = ['face']\n[allow]\ncolumns = ['logo']\n"
    (policy := tmp_path / "policy.toml").write_text(rules)
    url = "data:image/png;base64,AAAA"
    record = {"face": url, "lamp": url, "logo": b"\xff", "scan": b"\xff"}
    [result] = redact_records(Detector(bundle, policy=policy), [record])
    assert result.record == {**record, "face": "[X_1]", "scan": None}


def test_what_cannot_be_searched_is_refused(detector):
    endless = []
    endless.append(endless)
    for records, cause in (({"a": 1}, r"\[record\]"), ([{}, {"a": object()}], "records:2: "), ([endless], "nested")):
        with pytest.raises(PiicrfError, match=cause):
            list(redact_records(detector, records))


def test_a_parquet_file_keeps_its_schema(run, tmp_path):
    table = run(arrow.Table.from_pylist([row(), row(dob=None)], SCHEMA))
    assert table.schema.equals(parquet.read_schema(tmp_path / "in.parquet"), check_metadata=True)
    assert table.to_pylist() == [row(0, None, "[SURNAME_1]", None)] * 2
    assert b"Qorvath" not in (tmp_path / "out").read_bytes()


def test_typed_columns_take_stand_ins_and_batches_give_the_same(run, detector, tmp_path):
    (key := tmp_path / "key").write_text("k" * 32 + "\n")
    table = arrow.Table.from_pylist([row(name=name) for name in ("Qorvath", "Zembrisk", "Qorvath")], SCHEMA)
    first, second, third = rows = run(table, "--style", "standin", "--key-file", key).to_pylist()
    assert first == third == row(first["phone"], first["dob"], first["last_name"], None) != second
    assert str(first["phone"])[3:8] == "55501" and 0 < abs(first["dob"].year - 1981) < 10
    batches = redact_batches(detector, table.to_batches(2), style="standin", key=b"k" * 32)
    assert [each for batch in batches for each in batch.to_pylist()] == rows


def test_a_parquet_file_without_rows_keeps_its_columns(run):
    assert run(SCHEMA.empty_table()).schema.names == SCHEMA.names


def test_a_column_that_is_named_after_a_person_is_refused(run, capsys):
    assert run(arrow.table({"scores": [{"bo.kim@example.org": 1}]})) is None
    assert "the name of a column holds personal data (EMAIL)" in capsys.readouterr().err


def test_a_damaged_parquet_file_is_refused(redact):
    with pytest.raises(ValueError, match="no Parquet file"):
        redact(b"PAR1 and no more", "parquet")


@pytest.mark.slow
def test_datasets_maps_in_several_processes_and_caches(bundle, tmp_path):
    from datasets import Dataset, load_from_disk

    def mapped():
        detector = Detector(bundle, threshold=1, threads=1)

        def scrub(table):
            return arrow.Table.from_batches(redact_batches(detector, table.to_batches()), table.schema)

        return load_from_disk(tmp_path).with_format("arrow").map(scrub, batched=True, num_proc=2).with_format(None)

    Dataset.from_dict({"last_name": ["Qorvath", None] * 3}).save_to_disk(tmp_path)
    assert mapped()["last_name"][:] == ["[SURNAME_1]", None] * 3
    cached = {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache-*")}
    mapped()
    assert len(cached) == 2 and cached == {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache-*")}


def test_a_forked_worker_survives_a_detector_that_its_parent_discarded(bundle):
    program = """
import gc, os, signal, sys, time, piicrf
gc.disable()
cycle = [piicrf.Detector(sys.argv[1], threads=2)]
cycle.append(cycle)
time.sleep(0.5)  # until the runtime's threads wait
del cycle
if not os.fork():
    signal.alarm(10)
    gc.collect()
    os._exit(0)
sys.exit(os.wait()[1] != 0)
"""
    subprocess.run([sys.executable, "-c", program, bundle], check=True)
