import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def bundle():
    """A tiny trained bundle of format version 1."""
    return ROOT / "go/testdata/bundle"


@pytest.fixture(scope="session")
def bundle2():
    """One of format version 2, with a Unigram tokenizer that sees line breaks."""
    return ROOT / "go/testdata/bundle2"


@pytest.fixture(scope="session")
def checkpoint_folder():
    """The checkpoint of format version 1 that the bundle was made from."""
    return ROOT / "tests/fixtures/checkpoint"


@pytest.fixture(scope="session")
def normalizer_folder():
    """A tiny trained normaliser of format version 1."""
    return ROOT / "tests/fixtures/normalizer"


@pytest.fixture(scope="session")
def built_sidecar():
    if not (path := ROOT / "build/piicrf-sidecar").exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("the sidecar is not built; run `make sidecar`")
    return path


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    """Untrained tiny encoders, by family."""
    from tiny import SIZES, write_encoder

    folders = {family: tmp_path_factory.mktemp(family) for family in SIZES}
    for family, folder in folders.items():
        write_encoder(folder, family, texts=100)
    return folders


@pytest.fixture
def write_rows(tmp_path):
    def write(rows, name="data.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write
