"""Decides which column is the label, and which must not become features."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from qiskit_genbound.checks import Array
from qiskit_genbound.data.grid import Column, Table, Values, is_words
from qiskit_genbound.data.groups import holds_subjects
from qiskit_genbound.data.words import tidy
from qiskit_genbound.errors import GenboundError

LABEL_NAMES = {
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
    r"(?i:id|idx|index|row|rownames|no\.?|nr\.?|#|unnamed: ?[\d.]+|level_\d|\.\.\.\d+"
    r"|id[ _].+|.+[ _.-](id|no\.?)"
    r"|(row|sample|record|case|serial)[ _]?(id|num|number|code number))|.*[a-z]I[Dd]"
)
IDENTIFYING = _IDENTIFIER, _INDEX = "an identifier", "an index"
FREE_TEXT, SUBJECT = "free text, a date or an identifier", "a subject's identifier"
FEW_VALUES = 12
_FEWEST_ROWS = 8
_GLANCE = 1000
# Random whole numbers that should repeat this often are all distinct about once in 100,000 times.
_EXPECTED_REPEATS = 12
_LEAST_SERIAL = 10**5


def column_named(names: Collection[str], wanted: str) -> str | None:
    """The column of that name, whatever its letter case, and with _ for a space."""

    def plain(name: str) -> str:
        return tidy(name.replace("_", " ")).casefold()

    text = tidy(wanted)
    if text in names:
        return text
    alike = [name for name in names if plain(name) == plain(text)]
    return alike[0] if len(alike) == 1 else None


def find_column(names: Collection[str], wanted: str | int, option: str) -> str:
    """A column by name, or by position from 1."""
    text = tidy(str(wanted))
    if found := column_named(names, text):
        return found
    if text.isdecimal() and 1 <= int(text) <= len(names):
        return list(names)[int(text) - 1]
    raise GenboundError(f"{option}: no column is named {text!r}; there are {listed(names)}")


def guess_label(columns: Mapping[str, Values], usual: str | None) -> str:
    """The label column, where only one reading makes sense or the format has a `usual` one."""
    few = [name for name, values in columns.items() if _has_few_values(values)]
    text = [name for name in few if is_words(columns[name])]
    named = [name for name in columns if name.casefold() in LABEL_NAMES]
    # A y among coordinates is a feature if another column could be the label.
    if few and usual != "y":
        named = [name for name in named if name in few or name.casefold() != "y"]
    if usual in columns and len(named) != 1:
        return str(usual)
    candidates = named or (text if text == list(columns)[-1:] else few)
    if len(candidates) == 1:
        return candidates[0]
    raise GenboundError(
        "cannot tell which column is the label; name it with --label "
        f"({listed(candidates or list(columns))})"
    )


def _has_few_values(values: Values) -> bool:
    most = min(FEW_VALUES, max(2, len(values) // 2))
    if is_words(values):
        return 2 <= len(values.categories) <= most
    return (
        pd.Series(values[:_GLANCE]).nunique() <= most and 2 <= pd.Series(values).nunique() <= most
    )


def reason_by_name(name: str) -> str | None:
    """Why a column's name rules it out as a feature."""
    return _IDENTIFIER if _ID_NAME.fullmatch(name) else None


def reason_by_text(column: Column) -> str | None:
    """Why a column of text is no feature."""
    present, glance = len(column) - column.null_count, column[: 10 * _GLANCE]
    if 10 * pc.count_distinct(glance).as_py() < len(glance) - glance.null_count > _GLANCE:
        return None
    distinct = pc.count_distinct(column).as_py()
    if present >= _FEWEST_ROWS and (distinct > max(FEW_VALUES, present / 2) or distinct == present):
        return FREE_TEXT
    return None


def reason_by_values(table: Table, name: str, values: Values) -> str | None:
    """Why a typed column is no feature. In a file sorted by class, a row number gives it away."""
    present = ~pd.isna(values)
    if 2 * np.count_nonzero(present) < len(values):
        return "mostly empty"
    if is_words(values) or (values[:_GLANCE] % 1 > 0).any():
        return None
    blank_headed = name in table.unnamed and table.has_header and table.label is None
    first = name in table.unnamed and name == next(iter(table.columns))
    glance = values[:_GLANCE][present[:_GLANCE]]
    if not (blank_headed and first) and 2 * len(np.unique(glance)) < len(glance):
        return None
    whole = values[present]
    if (whole % 1).any():
        return None
    repeats = len(whole) - len(pd.unique(whole))
    if blank_headed and (first or not repeats):
        return _INDEX
    if len(whole) >= _FEWEST_ROWS and not repeats and _is_running(whole):
        return "a row number"
    if len(whole) >= _FEWEST_ROWS and first and 10 * repeats <= len(whole) and _is_serial(whole):
        return _IDENTIFIER
    return None


def reason_by_subject(name: str, values: Values) -> str | None:
    """Why a column that names each row's subject is no feature: new subjects have other names."""
    return SUBJECT if holds_subjects(name, values) else None


def _is_running(distinct: Array) -> bool:
    """In order, or packed too closely to be all distinct by chance, as a shuffled index is."""
    steps, span = np.diff(distinct), np.ptp(distinct) + 1
    packed = span == len(distinct) or len(distinct) ** 2 / (2 * span) > _EXPECTED_REPEATS
    return bool(packed or (steps > 0).all() or (steps < 0).all())


def _is_serial(whole: Array) -> bool:
    """Long numbers that are mostly in order, or that all have as many digits."""
    rising = np.mean(np.diff(whole) >= 0) > 0.8
    same_length = whole.min() >= _LEAST_SERIAL and len(f"{whole.min():.0f}") == len(
        f"{whole.max():.0f}"
    )
    return bool((rising and np.median(whole) >= _LEAST_SERIAL / 100) or same_length)


def listed(names: Collection[str]) -> str:
    """Some of the names, for a message."""
    return ", ".join(list(names)[:12]) + (", ..." if len(names) > 12 else "")
