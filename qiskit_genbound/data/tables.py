"""Reads a user's table, and says what was used and what was left out."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from qiskit_genbound import checks
from qiskit_genbound.data import cells, roles
from qiskit_genbound.data.dataset import Dataset
from qiskit_genbound.data.grids import read_grid
from qiskit_genbound.data.layout import split_header
from qiskit_genbound.errors import GenboundError


def read_table(
    path: str | Path,
    label: str | int | None = None,
    *,
    classes: Sequence[Any] | None = None,
    features: Sequence[str | int] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read a CSV, TSV or xlsx file. Rows with a missing value in a used column are left out.

    Args:
        label: The label column, by name or by position from 1. Needed where it is ambiguous.
        classes: Keep only these labels.
        features: Use exactly these columns. By default, all but identifiers and free text.
        decimal: "." or ",", where the file does not show which.
        sheet: The sheet of a workbook that holds several tables.
    """
    notes: list[str] = []
    text, _ = _text_table(Path(path), sheet, notes)
    target = None if label is None else roles.find_column(text, label, "--label")
    chosen = [roles.find_column(text, name, "--features") for name in features or ()]
    table = _typed(
        text[list(dict.fromkeys([*chosen, target]))] if chosen and target else text, decimal, notes
    )
    target = target or roles.guess_label(table.drop(columns=chosen))
    if target in chosen:
        raise GenboundError(f"{target} cannot be both the label and a feature")
    if not chosen:
        reasons = {name: roles.reason_to_leave_out(table[name]) for name in table if name != target}
        notes += [f"left out the column {name}: {why}" for name, why in reasons.items() if why]
        chosen = [name for name, why in reasons.items() if not why]
    if not chosen:
        raise GenboundError(
            f"no feature column is left beside the label {target}; name some with --features"
        )

    kept = table[[*dict.fromkeys(chosen), target]].dropna()
    if kept.empty:
        raise GenboundError("every row has a missing value; pick fuller columns with --features")
    notes += [f"left out {len(table) - len(kept)} row(s) with missing values"] * (
        len(kept) < len(table)
    )
    y = kept.pop(target)
    whole = roles.is_number(y) and not (y % 1).any() and y.abs().max() < 2**53
    labels = y.to_numpy(dtype=int if whole else float if roles.is_number(y) else str)
    dataset = Dataset(kept.reset_index(drop=True), labels, Path(path).name, target, tuple(notes))
    return dataset.with_classes(classes) if classes else dataset


def read_columns(
    path: Path,
    names: Sequence[str] | None,
    is_text: Sequence[bool],
    decimal: str | None,
    sheet: str | None,
) -> pd.DataFrame:
    """A model's columns from a file of new rows, indexed by line number, with NaN where missing."""
    table, has_header = _text_table(path, sheet, [])
    if names is not None and (has_header or table.shape[1] != len(names)):
        table = table[[roles.find_column(table, name, path.name) for name in names]]
    if table.shape[1] != len(is_text):
        raise GenboundError(
            f"{path.name} has {table.shape[1]} columns; the model was fitted on {len(is_text)} "
            "without names, so give exactly those, in order"
        )
    table = table.set_axis(names or table.columns, axis=1)
    return _typed(table, decimal, [], [name for name, text in zip(table, is_text) if not text])


def _text_table(path: Path, sheet: str | None, notes: list[str]) -> tuple[pd.DataFrame, bool]:
    grid = read_grid(path, sheet)
    try:
        return split_header(grid, notes)
    except GenboundError as error:
        raise GenboundError(f"{path.name}: {error}") from None


def _typed(
    text: pd.DataFrame, decimal: str | None, notes: list[str], numeric: list[str] | None = None
) -> pd.DataFrame:
    if decimal is not None:
        checks.one_of("decimal", decimal, (".", ","))
    if numeric is None:
        numeric = [name for name in text if cells.is_numeric(text[name])]
    numbers = cells.to_numbers(text[numeric], decimal)
    return pd.DataFrame(
        {name: numbers[name] if name in numeric else _words(text[name], notes) for name in text}
    )


def _words(column: pd.Series, notes: list[str]) -> pd.Series:
    """One spelling, the commonest, for values that differ in case, spacing or a final stop."""
    column = column.mask(cells.is_missing(column))
    first: dict[str, str] = {}
    spelling = {
        value: first.setdefault(unicodedata.normalize("NFKC", tidy).casefold().rstrip("."), tidy)
        for value in column.value_counts().index
        if (tidy := " ".join(unicodedata.normalize("NFC", value).split()))
    }
    if len(first) < len(spelling):
        notes.append(f"in the column {column.name}, values that differ only in spelling are one")
    return column.map(spelling).astype(object)
