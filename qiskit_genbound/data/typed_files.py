"""ARFF and .npz files, which state their own columns and types, as a `Table`."""

import math
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
lazy import arff

from qiskit_genbound import limits
from qiskit_genbound.data.grid import SMALLER, Column, Table, emptied, line_note, stripped
from qiskit_genbound.errors import GenboundError, one_line

ARFF_START = re.compile(rb"(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)
_ATTRIBUTE = r"""(?im)^[ \t]*@attribute[ \t]+('[^'\n]*'|"[^"\n]*"|[^\s{]+)[ \t]*"""


def read_arff(text: str) -> Table:
    """The attributes as columns. The last is the label, unless another is named like one."""
    lines = [line.strip() for line in text.removesuffix("\n").split("\n")]
    declared = len(re.findall(_ATTRIBUTE, text))
    limits.check_count(declared, limits.TABLE_COLUMNS, "columns", "reduce them first")
    limits.check_count(declared * len(lines), limits.TABLE_CELLS, "cells", SMALLER)
    try:
        found = arff.load(map(_plainly_declared, lines))
    except (arff.ArffException, ValueError) as error:
        raise GenboundError(f"it cannot be read as ARFF: {_arff_message(error)}") from None
    start = next(k for k, line in enumerate(lines) if line.lower().startswith("@data"))
    is_row = np.array([k > start and line[:1] not in ("", "%") for k, line in enumerate(lines)])
    if not is_row.any():
        raise GenboundError("it has a header but no rows of data")
    text_columns = {name for name, kind in found["attributes"] if kind not in ("NUMERIC", "REAL")}
    columns = {
        name: pa.chunked_array([cells], pa.string() if name in text_columns else pa.float64())
        for (name, _), cells in zip(found["attributes"], zip(*found["data"]))
    }
    notes = line_note("the ARFF header and comments", np.flatnonzero(~is_row) + 1)
    rows = np.flatnonzero(is_row) + 1
    return Table(
        columns,
        rows,
        np.zeros(len(rows), bool),
        notes,
        categorical=frozenset(text_columns),
        label=list(columns)[-1],
    )


def _plainly_declared(line: str) -> str:
    """The library takes no dates, would truncate integers, and wants a space after the keyword."""
    if not line.startswith("@"):
        return line
    line = re.sub(rf"{_ATTRIBUTE}(.*)", r"@attribute \1 \2", line.replace("\t", " "))
    line = re.sub(rf"{_ATTRIBUTE} date\b.*", r"@attribute \1 string", line)
    return re.sub(rf"{_ATTRIBUTE} (integer|real|numeric)\b.*", r"@attribute \1 numeric", line)


def _arff_message(error: Exception) -> str:
    try:
        return one_line(error)
    except TypeError, ValueError:  # the library formats a row's own text with %
        return f"line {getattr(error, 'line', '?')} does not fit the attributes"


def read_npz(path: Path) -> Table:
    """The arrays X and y. Rows are numbered from 1, as lines are."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name.removesuffix(".npy"): name for name in archive.namelist()}
            by_key = {name.lower(): name for name in members}
            if not {"x", "y"} <= set(by_key):
                raise GenboundError(f"it holds {', '.join(members)}; save the arrays as X and y")
            X, y = (_array(archive, members[by_key[key]]) for key in "xy")
    except GenboundError:
        raise
    except Exception as error:  # zip, zlib and NumPy errors alike
        raise GenboundError(f"it cannot be read as npz: {one_line(error)}") from None
    X = X[:, None] if X.ndim == 1 else X
    if X.ndim != 2 or not X.size or y.shape not in ((len(X),), (len(X), 1)):
        raise GenboundError(
            f"X has shape {X.shape} and y {y.shape}; they must be (rows, features) and (rows,)"
        )
    limits.check_count(X.shape[1], limits.TABLE_COLUMNS, "columns", "reduce them first")
    columns = {f"column {k}": _column(values) for k, values in enumerate(X.T, 1)}
    others = [name for name in members if name not in (by_key["x"], by_key["y"])]
    return Table(
        {**columns, "y": _column(y.ravel())},
        np.arange(1, len(X) + 1),
        np.zeros(len(X), bool),
        [f"left out the array {name}" for name in others],
        unnamed=frozenset(columns),
        label="y",
    )


def _array(archive: zipfile.ZipFile, member: str) -> Any:
    with archive.open(member) as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        read_header = (
            np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        )
        shape, _, kind = read_header(file)
        if kind.kind not in "biufUS":
            raise GenboundError(
                f"{member} holds {kind} values, and objects need pickle; save numbers, or text "
                "with .astype(str)"
            )
        limits.check_count(math.prod(shape), limits.TABLE_CELLS, "cells", SMALLER)
        limits.check_count(math.prod(shape) * kind.itemsize, limits.TABLE_BYTES, "bytes", SMALLER)
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def _column(values: Any) -> Column:
    if values.dtype.kind in "US":
        return stripped(emptied(pa.chunked_array([values.astype(str).tolist()], pa.string())))
    return pa.chunked_array([values.astype(float)])
