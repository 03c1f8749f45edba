"""Decides which column is the label, and which must not become features."""

import re

import numpy as np
import pandas as pd

from qiskit_genbound.errors import GenboundError

_LABEL_NAMES = {
    "label",
    "labels",
    "class",
    "classes",
    "target",
    "y",
    "species",
    "variety",
    "outcome",
    "diagnosis",
}
_ID_NAME = re.compile(
    r"(?i:id|idx|index|row|rownames|no\.?|nr\.?|#|unnamed: ?\d+|id[ _].+|.+[ _.-](id|no\.?)"
    r"|(row|sample|record|case|serial)[ _]?(id|num|number|code number))|.*[a-z]I[Dd]"
)
_FEW_VALUES = 12
_FEWEST_ROWS = 8


def find_column(table: pd.DataFrame, wanted: str | int, option: str) -> str:
    """A column by name, whatever its letter case, or by position from 1."""
    text = " ".join(str(wanted).split())
    alike = [name for name in table if name.casefold() == text.casefold()]
    if text in table or len(alike) == 1:
        return text if text in table else alike[0]
    if text.isdigit() and 1 <= int(text) <= table.shape[1]:
        return table.columns[int(text) - 1]
    raise GenboundError(f"{option}: no column is named {text!r}; there are {_listed(list(table))}")


def guess_label(table: pd.DataFrame) -> str:
    """The label column, where only one reading makes sense."""
    most = min(_FEW_VALUES, max(2, len(table) // 2))
    few = [name for name in table if 2 <= table[name].nunique() <= most]
    text = [name for name in few if not is_number(table[name])]
    named = [name for name in table if name.casefold() in _LABEL_NAMES]
    # A y among coordinates is a feature if another column could be the label.
    if few and len(named) > len(set(named) & set(few)):
        named = [name for name in named if name in few or name.casefold() != "y"]
    candidates = named or (text if text == [table.columns[-1]] else few)
    if len(candidates) == 1:
        return candidates[0]
    raise GenboundError(
        "cannot tell which column is the label; name it with --label "
        f"({_listed(candidates or list(table))})"
    )


def reason_to_leave_out(column: pd.Series) -> str | None:
    """Why a column is no feature. In a file sorted by class, a row number gives the label away."""
    values = column.dropna()
    if 2 * len(values) < len(column):
        return "mostly empty"
    if _ID_NAME.fullmatch(str(column.name)):
        return "an identifier"
    if len(values) < _FEWEST_ROWS:
        return None
    if not is_number(column):
        return (
            "free text, a date or an identifier"
            if values.nunique() > max(_FEW_VALUES, len(values) / 2) or values.is_unique
            else None
        )
    if values.is_unique and not (values % 1).any():
        in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
        if in_order or np.ptp(values) == len(values) - 1:
            return "a row number"
    return None


def is_number(column: pd.Series) -> bool:
    """Whether a typed column is numeric."""
    return column.dtype.kind == "f"


def _listed(names: list[str]) -> str:
    return ", ".join(names[:12]) + ", ..." * (len(names) > 12)
