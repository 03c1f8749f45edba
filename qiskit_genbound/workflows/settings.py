"""Reads a TOML file of settings into a checked model."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from qiskit_genbound import checks, limits
from qiskit_genbound.data.text import read_text
from qiskit_genbound.errors import GenboundError, one_line


class Strict(BaseModel):
    """Refuses unknown keys, so that a misspelled one is never silently ignored."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True
    )


def read_toml(path: Path) -> dict[str, Any]:
    """The file's keys and values."""
    try:
        return tomllib.loads(read_text(path, limits.SETTINGS_BYTES, "it cannot be a settings file"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise GenboundError(f"{path.name} is not valid TOML: {one_line(error)}") from None


def plain_key(key: str) -> str:
    """A key in any letter case, and with - for _."""
    return key.lower().replace("-", "_")


def checked[Kind: Strict](
    kind: type[Kind], values: dict[str, Any], source: str = "", others: Collection[str] = ()
) -> Kind:
    """`values` as `kind`, or one line about the first that does not fit.

    `others` are further keys to offer for a mistyped one.
    """
    try:
        return kind(**{plain_key(key): value for key, value in values.items()})
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0]) if first["loc"] else "settings"
        problem = f"{first['msg'].lower()}, not {first['input']!r}"
        if first["type"] == "missing":
            problem = "is required"
        elif first["type"] == "extra_forbidden":
            problem = f"is not a setting{checks.nearest(key, {*kind.model_fields, *others})}"
        where = f"{source}: " if source else ""
        raise GenboundError(f"{where}{key} {problem.removeprefix('input ')}") from None
