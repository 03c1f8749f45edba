"""Any table of features as columns of floats."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from qiskit_genbound.checks import Array


def float_columns(X: Any) -> Iterator[tuple[Array, bool]]:
    """Each column with NaN for gaps, and whether it is text, numbered by first appearance."""
    if isinstance(X, pd.DataFrame):
        return (as_floats(column.to_numpy()) for _, column in X.items())
    return map(as_floats, np.asarray(X).reshape(len(X), -1).T)


def as_floats(column: Array) -> tuple[Array, bool]:
    """One column of `float_columns`."""
    if column.dtype.kind in "biuf":
        return column.astype(float, copy=False), False
    kind = pd.api.types.infer_dtype(column)
    if kind in ("integer", "floating", "mixed-integer-float", "boolean", "decimal"):
        return np.where(pd.isna(column), np.nan, column).astype(float), False
    # Cells of other kinds, such as lists, may have no hash.
    codes = pd.factorize(column if kind == "string" else np.array(list(map(repr, column))))[0]
    return np.where(codes < 0, np.nan, codes), True
