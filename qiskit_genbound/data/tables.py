"""Reads a user's table, and says what was used and what was left out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qiskit_genbound.checks import Array
from qiskit_genbound.data import columns, roles
from qiskit_genbound.data.dataset import Dataset, among_classes
from qiskit_genbound.data.decimals import decimal_marks
from qiskit_genbound.data.files import naming, open_table
from qiskit_genbound.data.grid import Table, Values, for_each, is_words, line_note
from qiskit_genbound.data.reading import Reading
from qiskit_genbound.errors import GenboundError


def read_table(
    path: str | Path,
    label: str | int | None = None,
    *,
    classes: Sequence[Any] | None = None,
    features: Sequence[str | int] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a CSV, TSV, xlsx, ARFF or npz file. Rows with a gap in a used column are left out.

    Every line ends as a row, as the header, or in one of the `notes`, which gives its number.

    Args:
        label: The label column, by name or by position from 1. Needed where it is ambiguous.
        classes: Keep only these labels.
        features: Use exactly these columns. By default, all but identifiers and free text.
        decimal: "." or ",", where the file does not show which.
        sheet: The sheet of a workbook that holds several tables.
        encoding: Of a text file, such as "cp1251", where it is not recognised.
    """
    path = Path(path)
    expected = [name for name in (label, *(features or ())) if isinstance(name, str)]
    table = open_table(path, decimal=decimal, sheet=sheet, encoding=encoding, names=expected)
    with naming(path):
        target = None if label is None else roles.find_column(table.columns, label, "--label")
        chosen = [roles.find_column(table.columns, name, "--features") for name in features or ()]
        typed, marks, reasons = _typed(table, target, chosen, decimal)
        candidates = {name: values for name, values in typed.items() if name not in chosen}
        target = target or roles.guess_label(candidates, table.label)
        chosen = _features(table, target, chosen, reasons)
        labels = columns.as_labels(table, target, typed[target])
        if pd.isna(labels).all():
            raise GenboundError(f"the label column {target} is empty")
        rows = _complete_rows(table, [labels, *(typed[name] for name in chosen)])
    y = columns.label_array(labels[rows])
    if classes:
        wanted = among_classes(y, classes, path.name)
        table.notes.extend(
            line_note("left out {} row(s) of other classes", table.lines[rows[~wanted]])
        )
        rows, y = rows[wanted], y[wanted]

    X = _frame({name: typed[name] for name in chosen}, rows)
    decimals = {name: marks[name] for name in chosen if name in marks}
    Reading(list(table.columns), target, table.has_header, decimals, table.encoding).attach(X)
    return Dataset(X, y, path.name, target, tuple(table.notes))


def _typed(
    table: Table, target: str | None, chosen: list[str], decimal: str | None
) -> tuple[dict[str, Values], dict[str, str], dict[str, str | None]]:
    """The columns that may be used, their decimal marks, and why each other one is no feature."""
    asked = {target, *chosen}
    reasons = {
        name: "not among --features" if chosen and target else roles.reason_by_name(name)
        for name in table.columns
        if name not in asked
    }
    names = [name for name in table.columns if not reasons.get(name)]
    numeric = [name for name in names if columns.looks_numeric(table, name)]
    spelled = [name for name in numeric if columns.is_text(table, name)]
    marks = table.decimals | decimal_marks(table, spelled, decimal)

    def read(name: str) -> tuple[Values | None, str | None, list[str]]:
        own = replace(table, notes=[])  # threads finish in any order
        return *_column(own, name, name in numeric, marks.get(name, "."), name in asked), own.notes

    typed = {}
    for name, (values, reason, notes) in zip(names, for_each(read, names, len(table.lines))):
        reasons[name] = reason
        table.notes.extend(notes)
        if values is not None:
            typed[name] = values
    return typed, marks, reasons


def _column(
    table: Table, name: str, numeric: bool, mark: str, asked: bool
) -> tuple[Values | None, str | None]:
    """A column's values, if they may be needed, and why it is no feature unasked."""
    values = columns.as_numbers(table, name, mark, or_codes=True) if numeric else None
    if values is not None:
        return values, roles.reason_by_values(table, name, values)
    if numeric:
        table.notes.append(f"the column {name} mixes digits and text, so it is read as text")
    reason = roles.reason_by_text(table.columns[name])
    may_be_label = name == table.label or name.casefold() in roles.LABEL_NAMES
    if reason and not (asked or may_be_label):
        return None, reason
    values = columns.as_words(table, name)
    return values, reason or roles.reason_by_values(table, name, values)


def _features(
    table: Table, target: str, chosen: list[str], reasons: dict[str, str | None]
) -> list[str]:
    if target in chosen:
        raise GenboundError(f"{target} cannot be both the label and a feature")
    others = [name for name in table.columns if name != target and name not in chosen]
    if chosen:
        if others:
            table.notes.append(f"left out the columns not among --features: {', '.join(others)}")
        return list(dict.fromkeys(chosen))
    table.notes.extend(f"left out the column {n}: {reasons[n]}" for n in others if reasons[n])
    if all(reasons[name] for name in others):
        why = "".join(f"; {name} is {reasons[name]}" for name in others[:3])
        raise GenboundError(
            f"no feature column is left beside the label {target}{why}; name some with --features"
        )
    return [name for name in others if not reasons[name]]


def _complete_rows(table: Table, used: list[Values]) -> Array:
    gaps = reduce(np.logical_or, map(pd.isna, used)) & ~table.short
    table.notes.extend(line_note("left out {} row(s) with too few cells", table.lines[table.short]))
    table.notes.extend(line_note("left out {} row(s) with missing values", table.lines[gaps]))
    if (gaps | table.short).all():
        raise GenboundError("every row has a missing value; pick fuller columns with --features")
    return np.flatnonzero(~gaps & ~table.short)


def _frame(typed: dict[str, Values], rows: Array) -> pd.DataFrame:
    def kept(values: Values) -> pd.Series:
        if is_words(values):
            return pd.Series(
                values.categories.to_numpy()[values.codes[rows]], dtype=object, copy=False
            )
        return pd.Series(values.take(rows), copy=False)

    return pd.DataFrame(
        dict(zip(typed, for_each(kept, list(typed.values()), len(rows)))), copy=False
    )
