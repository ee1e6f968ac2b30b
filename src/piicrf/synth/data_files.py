"""The generator's own data: a folder for each language, and `any/` for what they share."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"
ANY_LANGUAGE = "any"


@cache
def read_table(name: str) -> dict[str, Any]:
    """A TOML file, such as "ru/inflection"."""
    return tomllib.loads((DATA / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def word_list(name: str) -> tuple[str, ...]:
    """A list from any of the files in any/lists/."""
    tables = (read_table(f"any/lists/{path.stem}") for path in DATA.glob("any/lists/*.toml"))
    return tuple(next(table[name] for table in tables if name in table))
