"""Writes results whole or not at all, and never over an earlier one unasked."""

import json
import math
import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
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
        _write(draft, content)
        if not overwrite:
            path.touch(exist_ok=False)  # of two writers, one fails here
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return path


def write_folder(
    folder: Path, files: Mapping[str, str | bytes], overwrite: bool, stale: Iterable[str] = ()
) -> list[Path]:
    """Write all the files or none, and remove the `stale` ones of an earlier run with them.

    Every old file leaves before a new one arrives, so even a kill cannot mix two runs.
    """
    for name in files:
        check_free(folder / name, overwrite)
    is_new, hidden = not folder.exists(), f".genbound-{secrets.token_hex(4)}"
    staging = (folder.parent if is_new else folder) / hidden
    new, old = staging / "new", staging / "old"
    try:
        new.mkdir(parents=True)
        for name, content in files.items():
            _write(new / name, content)
        if is_new:
            new.rename(folder)
        else:
            old.mkdir()
            leaving = [
                name for name in dict.fromkeys([*files, *stale]) if (folder / name).is_file()
            ]
            moves = [(folder / name, old / name) for name in leaving]
            _move_all([*moves, *((new / name, folder / name) for name in files)])
    finally:
        # Old files stay hidden there only if they could not be put back.
        if not (old.exists() and any(old.iterdir()) and any(new.iterdir())):
            shutil.rmtree(staging, ignore_errors=True)
    return [folder / name for name in files]


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        raise


def _write(path: Path, content: str | bytes) -> None:
    with path.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())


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
