"""A trained normaliser on disk."""

import json
from dataclasses import asdict
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load, save

from piicrf.errors import PiicrfError
from piicrf.files import replacing_folder
from piicrf.normalizer.alphabet import Alphabet
from piicrf.normalizer.context import Lexicon
from piicrf.normalizer.model import Model
from piicrf.normalizer.settings import Settings

FORMAT_VERSION = 1
RECORD = "normalizer.json"
WEIGHTS = "model.safetensors"


def save_model(model: Model, folder: Path) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "settings": asdict(model.settings),
        "characters": model.alphabet.characters,
        "lexicon": model.lexicon.entries,
    }
    with replacing_folder(folder, RECORD) as draft:
        (draft / WEIGHTS).write_bytes(save(model.network.state_dict()))
        (draft / RECORD).write_text(json.dumps(record, indent=1) + "\n")


def load_model(folder: Path) -> Model:
    if not (folder / RECORD).is_file():
        raise PiicrfError(f"{folder} is not a normaliser: it has no {RECORD}; write one with `piicrf normalize train`")
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if (version := record["format_version"]) == FORMAT_VERSION:
            model = Model(Settings(**record["settings"]), Alphabet(record["characters"]), Lexicon(record["lexicon"]))
            model.network.load_state_dict(load((folder / WEIGHTS).read_bytes()))
            model.network.eval()
            return model
    except (FileNotFoundError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError, PiicrfError) as error:
        raise PiicrfError(f"the normaliser in {folder} is damaged; copy it again, or train again") from error
    raise PiicrfError(
        f"the normaliser in {folder} has format version {version!r}, and this release reads version "
        f"{FORMAT_VERSION}; upgrade piicrf"
    )
