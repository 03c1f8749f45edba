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
from qiskit_genbound.data.identifiers import with_groups
from qiskit_genbound.data.labels import distinct_labels, with_gaps
from qiskit_genbound.data.reading import TableReading
from qiskit_genbound.errors import GenboundError


def read_table(
    path: str | Path,
    label: str | int | None = None,
    *,
    classes: Sequence[Any] | None = None,
    features: Sequence[str | int] | None = None,
    groups: str | int | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a CSV, TSV, xlsx, ARFF or npz file.

    A missing cell is NaN, and a missing label None or NaN, so that a certificate covers those rows.
    Every line ends as a row, as the header, or in one of the `notes`, which gives its number.

    Args:
        path: The file.
        label: The label column, by name or by position from 1. Needed where it is ambiguous.
        classes: Keep only these labels.
        features: Use exactly these columns. By default, all but identifiers and free text.
        groups: The column that says whom each row is about. By default an identifier that repeats.
        decimal: "." or ",", where the file does not show which.
        sheet: The sheet of a workbook that holds several tables.
        encoding: Of a text file, such as "cp1251", where it is not recognised.

    Returns:
        The features, the labels, any groups, and notes on how the file was read.

    Raises:
        GenboundError: The file is missing, damaged or ambiguous. The message names the line or the
            option that settles it.
        LimitError: It has too many bytes, columns or cells.

    Example:
        >>> from pathlib import Path
        >>> lines = ["height;species", "1,5;oak", "0,4;fern", "2,5;oak", "0,3;fern"]
        >>> _ = Path("plants.csv").write_text("\\n".join(lines))
        >>> gb.read_table("plants.csv").X["height"].tolist()
        [1.5, 0.4, 2.5, 0.3]
    """
    path = Path(path)
    expected = [name for name in (label, groups, *(features or ())) if isinstance(name, str)]
    table = open_table(path, decimal=decimal, sheet=sheet, encoding=encoding, names=expected)
    with naming(path):
        target = None if label is None else roles.find_column(table.columns, label, "--label")
        chosen = [roles.find_column(table.columns, name, "--features") for name in features or ()]
        grouping = None if groups is None else roles.find_column(table.columns, groups, "--groups")
        if grouping is not None and grouping == target:
            raise GenboundError(f"{target} cannot be both the label and the groups")
        typed, marks, reasons = _typed(table, target, chosen, grouping, decimal)
        taken = {*chosen, grouping}
        candidates = {name: values for name, values in typed.items() if name not in taken}
        target = target or roles.guess_label(candidates, table.label)
        chosen = _features(table, target, chosen, reasons)
        labels = columns.as_labels(table, target, typed[target])
        if pd.isna(labels).all():
            raise GenboundError(f"the label column {target} is empty")
        gaps = [pd.isna(typed[name]) for name in chosen]
        rows = _rows_with_data(table, gaps, ~pd.isna(labels))
    known = (~pd.isna(labels) & ~table.short)[rows]
    y = columns.label_array(labels[rows[known]])
    y = y if known.all() else with_gaps(y, known)
    if classes:
        wanted = among_classes(y, classes, path.name)
        table.notes.extend(
            line_note("left out {} row(s) of other classes", table.lines[rows[~wanted]])
        )
        rows, y, known = rows[wanted], y[wanted], known[wanted]
    lines, incomplete = table.lines[rows], reduce(np.logical_or, gaps)[rows] & known
    table.notes.extend(
        line_note("kept {} row(s) with missing cells, to be imputed", lines[incomplete])
    )
    table.notes.extend(line_note("kept {} row(s) with no label or too few cells", lines[~known]))

    X = _frame({name: typed[name] for name in chosen}, rows)
    with naming(path):
        others = {name: reasons.get(name) for name in table.columns if name != target}
        X = with_groups(X, table, rows, grouping, others)
    decimals = {name: marks[name] for name in chosen if name in marks}
    subjects = [name for name in others if others[name] == roles.SUBJECT]
    names = list(table.columns)
    TableReading(names, target, table.has_header, decimals, table.encoding, subjects).attach(X)
    asked = distinct_labels(y).tolist() if classes else None
    return Dataset(X, y, path.name, target, tuple(table.notes), classes=asked)


def _typed(
    table: Table, target: str | None, chosen: list[str], grouping: str | None, decimal: str | None
) -> tuple[dict[str, Values], dict[str, str], dict[str, str | None]]:
    """The columns that may be used, their decimal marks, and why each other one is no feature."""
    asked = {target, *chosen}
    reasons = {
        name: "not among --features" if chosen and target else roles.reason_by_name(name)
        for name in table.columns
        if name not in asked
    }
    if grouping is not None and grouping not in asked:
        reasons[grouping] = "the groups"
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
            if not (reason or name in asked):
                reasons[name] = roles.reason_by_subject(name, values)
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


def _rows_with_data(table: Table, gaps: list[Array], labelled: Array) -> Array:
    """A short row stays, without its label, if it has half of the features; else it is a scrap."""
    empty = reduce(np.logical_and, gaps) & ~labelled & ~table.short
    short = np.flatnonzero(table.short)
    scraps = short[2 * np.sum([gap[short] for gap in gaps], axis=0) > len(gaps)]
    table.notes.extend(line_note("left out {} row(s) with too few cells", table.lines[scraps]))
    table.notes.extend(line_note("left out {} row(s) with no values", table.lines[empty]))
    if not (labelled & ~table.short).any():
        raise GenboundError("every row with a label has too few cells")
    empty[scraps] = True
    return np.flatnonzero(~empty)


def _frame(typed: dict[str, Values], rows: Array) -> pd.DataFrame:
    def kept(values: Values) -> pd.Series:
        if is_words(values):
            words = np.append(values.categories.to_numpy(), np.nan)  # a gap's code is -1
            return pd.Series(words[values.codes[rows]], dtype=object, copy=False)
        return pd.Series(values.take(rows), copy=False)

    return pd.DataFrame(
        dict(zip(typed, for_each(kept, list(typed.values()), len(rows)))), copy=False
    )
