"""Labels as a vector. A missing one is NaN among floats, and otherwise None."""

from typing import Any

import numpy as np
lazy import pandas as pd

from qiskit_genbound import checks
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError

_MOST_WHOLE_CLASSES = 20


def checked_labels(y: Any, rows: int, gaps: bool = False) -> Array:
    """`y` with one label for each row. Only with `gaps` may some be missing."""
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and isinstance(y, list | tuple):
        labels = np.array(y, object)  # NumPy would spell a NaN among words as "nan"
    labels = labels[:, 0] if labels.ndim == 2 and labels.shape[1] == 1 else labels
    if labels.shape != (rows,):
        raise GenboundError(f"y has shape {labels.shape}, and X has {rows} rows")
    known = is_labelled(labels)
    if not known.all() and not (gaps and known.any()):
        where = f"at row {known.argmin()}" if known.any() else "in every row"
        raise GenboundError(f"y is missing (NaN, None or empty) {where}")
    present = _typed(labels[known])
    return present if known.all() else with_gaps(present, known)


def with_gaps(present: Array, known: Array) -> Array:
    """The labels that are present, spread over the rows where `known` holds."""
    labels = np.full(len(known), np.nan if present.dtype.kind == "f" else None)
    labels[known] = present
    return labels


def is_labelled(y: Array) -> Array:
    """Which rows have a label."""
    if y.dtype.kind == "f":
        return ~np.isnan(y)
    if y.dtype.kind != "O":
        return y != "" if y.dtype.kind == "U" else np.ones(len(y), bool)
    known = pd.notna(y)
    known[known] = y[known] != ""
    return known


def present_labels(y: Array) -> Array:
    """The labels that are not missing, in their own type."""
    return _typed(y[is_labelled(y)])


def distinct_labels(y: Array) -> Array:
    """Each label once, in sorted order."""
    return np.unique(present_labels(y))


def is_quantity(y: Array) -> bool:
    """Whether labels are amounts and not classes: several fractions, or many whole numbers."""
    present = present_labels(y)
    if present.dtype.kind not in "iuf":
        return False
    distinct = np.unique(present)
    return len(distinct) > (2 if (distinct % 1).any() else _MOST_WHOLE_CLASSES)


def _typed(present: Array) -> Array:
    if present.dtype == object:
        if len({issubclass(kind, str) for kind in set(map(type, present))}) > 1:
            raise GenboundError("y mixes text with numbers")
        present = np.array(present.tolist())
    return checks.finite("y", present) if present.dtype.kind in "fc" else present
