"""Train a detector on generated text, your own data, or both."""

import argparse
import tomllib
from pathlib import Path
from typing import Any

from piicrf.errors import PiicrfError
from piicrf.files import locked, require_apart
from piicrf.flags import add_flags, given_flags
from piicrf.settings import PRESETS, Settings, chosen_settings, read_settings_file
from piicrf.training.run import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("build/checkpoint"), metavar="DIR")
    parser.add_argument("--preset", choices=PRESETS)
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML; flags override them")
    unfinished = parser.add_mutually_exclusive_group()
    unfinished.add_argument("--resume", action="store_true", help="go on with an interrupted run")
    unfinished.add_argument("--restart", action="store_true", help="discard an interrupted run")
    parser.add_argument(
        "--set", action="append", default=[], metavar="FIELD=VALUE", help="any field of TrainingArguments"
    )
    group = parser.add_argument_group("settings", "Defaults are those of the default preset. Lists repeat their flag.")
    add_flags(group, Settings())


def run(args: argparse.Namespace) -> int:
    settings = _settings(args)
    if args.config and args.config.resolve() != args.out.resolve() / "settings.toml":  # which the run writes anew
        require_apart([args.out], [args.config])

    from piicrf.trainer import train

    train(settings, args.out, resume=args.resume)
    return 0


def _settings(args: argparse.Namespace) -> Settings:
    from_file = read_settings_file(args.config) if args.config else {}
    preset_in_file = from_file.pop("preset", None)
    name = args.preset or preset_in_file
    from_flags = given_flags(args, Settings())
    from_flags["trainer"] = dict(map(_assignment, args.set))

    earlier = Run(args.out)
    changes = from_file | from_flags
    if isinstance(table := from_file.get("trainer", {}), dict):
        table |= from_flags["trainer"]
    changes["trainer"] = table
    settings = earlier.settings().updated(changes) if args.resume and not name else chosen_settings(changes, name)
    if args.resume:
        saved = vars(earlier.settings())
        if changed := [key for key, value in vars(settings).items() if saved[key] != value]:
            raise PiicrfError(f"the interrupted run had other settings ({', '.join(changed)}); give --resume alone")
    elif earlier.last_checkpoint() and not args.restart:
        with locked(args.out):  # or the run is still going
            raise PiicrfError(f"{earlier.folder} holds an interrupted run; give --resume, or --restart to discard it")
    return settings


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise PiicrfError(f"--set {text}: write FIELD=VALUE, such as weight_decay=0.1")
    try:
        return name, tomllib.loads(f"value = {value.lower() if value in ('True', 'False') else value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, value  # a bare word
