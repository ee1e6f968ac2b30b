"""Dataclasses of settings, whose fields are also command-line flags."""

import argparse
import math
from dataclasses import field, fields
from typing import Any

from piicrf.errors import PiicrfError


def setting(default: Any, description: str, lowest: float = 0, highest: float = math.inf, flag: str = "") -> Any:
    metadata = {"help": description, "kind": type(default), "range": (lowest, highest), "flag": flag}
    return field(default_factory=lambda: type(default)(default), metadata=metadata)


def check_settings(settings: Any) -> None:
    for item in fields(settings):
        value, kind = getattr(settings, item.name), item.metadata["kind"]
        lowest, highest = item.metadata["range"]
        if type(value) is not kind and not (kind is float and type(value) is int):
            raise PiicrfError(f"the setting {item.name} must be of type {kind.__name__}")
        if kind in (int, float) and not (math.isfinite(value) and lowest <= value <= highest):
            raise PiicrfError(f"the setting {item.name} must be from {lowest} to {highest}")


def add_flags(group: argparse._ArgumentGroup, defaults: Any) -> None:
    """A flag that is not given is None. Tables have no flag."""
    for item in fields(defaults):
        default, text = getattr(defaults, item.name), item.metadata["help"]
        flag = item.metadata["flag"] or f"--{item.name.replace('_', '-')}"
        if isinstance(default, bool):
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=text)
        elif isinstance(default, list):
            group.add_argument(flag, action="append", dest=item.name, help=text)
        elif not isinstance(default, dict):
            group.add_argument(flag, type=type(default), help=text if default == "" else f"{text} ({default})")


def given_flags(args: argparse.Namespace, defaults: Any) -> dict[str, Any]:
    return {name: value for name in vars(defaults) if (value := getattr(args, name, None)) is not None}
