"""Writes results whole or not at all, and never over an earlier one unasked."""

import json
import math
import os
import secrets
from pathlib import Path
from typing import Any

import numpy as np

from qiskit_genbound.errors import GenboundError

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse a path that holds an earlier result, or that cannot become a file."""
    if path.is_dir() or any(parent.is_file() for parent in path.parents):
        raise GenboundError(f"cannot write {path}: a folder or a file is in the way")
    if path.exists() and not overwrite:
        raise GenboundError(
            f"{path} already exists; choose another place, or pass --force (overwrite=True)"
        )


def write_file(path: str | Path, content: str | bytes, overwrite: bool = False) -> Path:
    """Write through a temporary file, so that a crash leaves the old state."""
    path = Path(path)
    check_free(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if not overwrite:
            path.touch(exist_ok=False)  # of two writers, one fails here
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return path


def to_json(value: Any, indent: int | None = None) -> str:
    """Strict JSON. It has no infinity or NaN, so those become "inf", "-inf" and null."""
    return json.dumps(_plain(value), indent=indent, allow_nan=False)


def to_csv(table: Any) -> str:
    """A DataFrame as CSV in which no text can run as a spreadsheet formula."""
    safe = table.rename(columns=_inert)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(_inert)
    return safe.to_csv(index=False, lineterminator="\n")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return str(value) if isinstance(value, Path) else value
