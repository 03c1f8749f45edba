"""Fills the gaps in a table with values that were learned from other rows."""

from typing import Any

import numpy as np
import pandas as pd

from qiskit_genbound import checks
from qiskit_genbound.checks import Array
from qiskit_genbound.training.scaler_records import steps_of

_ROWS_TO_LEARN_FROM = 4096


def numbers_with_gaps(name: str, values: Any) -> Array:
    """`checks.finite`, but a missing value of any kind passes, as NaN."""
    array = np.asarray(values)
    gaps = pd.isna(array)
    if not np.any(gaps):
        return checks.finite(name, array)
    return np.where(gaps, np.nan, checks.finite(name, np.where(gaps, 0, array)))


def has_missing_numbers(X: Any) -> bool:
    """Whether a column of numbers has a gap."""
    table = X.infer_objects().select_dtypes("number") if isinstance(X, pd.DataFrame) else X
    values = np.asarray(table)
    return values.dtype.kind == "f" and bool(np.isnan(values).any())


def fill_values(X: Any, preprocessor: Any) -> list[Any]:
    """For each column, its median or its commonest word; none if the preprocessor imputes.

    Each is a value that occurs, so an encoder of categories knows it. With no rows it is 0.
    """
    if X.ndim != 2 or _imputes(preprocessor):
        return []
    table = pd.DataFrame(X[:_ROWS_TO_LEARN_FROM])
    return [_typical(column.dropna()) for _, column in table.items()]


def filled(X: Any, values: list[Any]) -> Any:
    """X with `values` in its gaps. One of another shape is left for its reader to refuse."""
    if not values or X is None or hasattr(X, "toarray"):
        return X
    table = X if isinstance(X, pd.DataFrame) else np.asarray(X)
    fits = table.shape[-1:] == (len(values),) or (table.ndim == len(values) == 1)
    if not fits or not (gaps := np.asarray(pd.isna(table))).any():
        return X
    if not isinstance(table, pd.DataFrame):
        return np.where(gaps, np.array(values, table.dtype), table)
    whole = table.copy()
    for k in np.flatnonzero(gaps.any(axis=0)).tolist():
        whole.isetitem(
            k, table.iloc[:, k].astype(object).mask(gaps[:, k], values[k]).infer_objects()
        )
    return whole


def _typical(present: pd.Series) -> Any:
    if present.empty:
        return 0.0
    present = present.infer_objects()
    if present.dtype.kind in "biuf":
        return np.sort(present.to_numpy())[(len(present) - 1) // 2].item()
    return present.astype(object).value_counts().index[0]


def _imputes(preprocessor: Any) -> bool:
    steps = steps_of(preprocessor)
    inner = [
        part for step in steps if hasattr(step, "get_params") for part in step.get_params().values()
    ]
    names = [type(part).__name__ for part in (*steps, *inner)]
    return names[:1] == ["AngleScaler"] or any(name.endswith("Imputer") for name in names)
