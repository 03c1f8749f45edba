"""Gives a table's columns their types: numbers with NaN for gaps, or words with None."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.data import numbers
from qiskit_genbound.data.grid import Table, Values, is_words
from qiskit_genbound.data.roles import FEW_VALUES
from qiskit_genbound.data.words import respelled, tidy, to_words
from qiskit_genbound.errors import GenboundError

_LEAST_CODE_SHARE = 0.02
LARGEST_EXACT = 2**53


def is_text(table: Table, name: str) -> bool:
    """Whether the column's cells are text that may still spell numbers."""
    return table.columns[name].type == pa.string()


def looks_numeric(table: Table, name: str) -> bool:
    """Whether most of a sample of the column's cells are numbers."""
    if not is_text(table, name):
        return True
    cells = numbers.sample(table.columns[name])
    return name not in table.categorical and numbers.mostly_numbers(cells)


def as_numbers(table: Table, name: str, mark: str, or_codes: bool = False) -> Array | None:
    """The column's values. A word among them is refused, unless `or_codes` and all are codes."""
    column = table.columns[name]
    if is_text(table, name):
        values, wrong = numbers.to_numbers(column, mark)
    else:
        values = column.to_numpy()
        wrong = np.isinf(values)
    wrong &= ~table.short
    if not wrong.any():
        return values
    if or_codes and is_text(table, name) and _are_codes(values, column.filter(wrong).to_pylist()):
        return None
    row = int(wrong.argmax())
    raise GenboundError(
        f"line {table.lines[row]}, column {name}: {column[row].as_py()!r} is not a number like "
        "the rest of its column; correct or empty that cell"
    )


def _are_codes(values: Array, words: Sequence[str]) -> bool:
    """Whole numbers beside more than a stray word: tickets such as PC 17599, or sizes 1, 2, 3+."""
    whole = values[np.isfinite(values)]
    if len(words) < max(2, _LEAST_CODE_SHARE * len(values)) or (whole % 1).any():
        return False
    numbered = sum(bool(re.search(r"\d", word)) and not numbers.is_number(word) for word in words)
    return len(np.unique(whole)) <= FEW_VALUES or 2 * numbered > len(words)


def as_words(table: Table, name: str) -> Values:
    """The column's values, each in one spelling."""
    values, merged = to_words(table.columns[name])
    if merged:
        pairs = ", ".join(f"{cell!r} as {spelling!r}" for cell, spelling in merged.items())
        table.notes.append(f"in the column {name}, other spellings of a value are read: {pairs}")
    return values


def as_labels(table: Table, name: str, values: Values) -> Values:
    """The label column's values, kept as text where reading them as numbers would merge classes."""
    if is_words(values) and name in table.categorical:
        # ARFF declares the classes {0, 1} as it does {yes, no}.
        spelled, wrong = numbers.to_numbers(table.columns[name], ".")
        whole = not wrong.any() and not (spelled[~np.isnan(spelled)] % 1).any()
        values = (
            spelled
            if whole and np.isnan(spelled).sum() == table.columns[name].null_count
            else values
        )
    if is_words(values) or not is_text(table, name):
        return values
    present = ~np.isnan(values)
    most = min(limits.CLASSES, max(FEW_VALUES, len(values) // 2))
    if len(np.unique(values[present][: 10 * most])) > most:
        return values
    cells = pc.unique(table.columns[name]).drop_null()[: 2 * most].to_pylist()
    spellings, distinct = list(filter(numbers.is_number, cells)), pd.unique(values[present])
    if len(spellings) == len(distinct) or len(spellings) > most:
        return values
    listed = ", ".join(sorted(spellings))
    if (distinct % 1).any() or np.abs(distinct).max() >= LARGEST_EXACT:
        table.notes.append(f"the labels {listed} are read as text, since some are equal as numbers")
        return respelled(pc.if_else(present, table.columns[name], None), tidy)
    table.notes.append(f"of the labels {listed}, those that are equal as numbers are one class")
    return values


def label_array(values: Values) -> Array:
    """Labels with no gaps, as text, whole numbers or fractions."""
    if is_words(values):
        return values.categories.to_numpy(dtype=str)[values.codes]
    whole = (values == np.round(values)).all() and np.abs(values).max() < LARGEST_EXACT
    return values.astype(int) if whole else values
