"""Finds the groups of a file's rows, in the column that was asked for or in its identifiers."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from qiskit_genbound.checks import Array
from qiskit_genbound.data import columns, roles
from qiskit_genbound.data.grid import Table, line_note
from qiskit_genbound.data.groups import NO_GROUP, Groups, names_subject, repeating
from qiskit_genbound.data.words import to_words
from qiskit_genbound.errors import GenboundError

_CODE = re.compile(r"(?=.*[A-Za-z])(?=.*\d)[\w#/-]+")
_DATE = re.compile(r"\d{1,4}[-/][A-Za-z]{3,9}[-/]\d{1,4}")
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")
_GLANCE = 200


def with_groups(
    X: pd.DataFrame, table: Table, rows: Array, asked: str | None, reasons: Mapping[str, str | None]
) -> pd.DataFrame:
    """X, which holds those rows of the table, with its groups attached if it has any."""
    names = [asked] if asked else [n for n in reasons if _identifies(table, n, reasons[n])]
    ids = {name: _ids(table, name)[rows] for name in names if asked or _repeats(table, name)}
    groups = Groups(pd.factorize(ids[asked])[0], asked) if asked else repeating(ids)
    if groups is None:
        return X
    if groups.codes.max() == NO_GROUP:
        raise GenboundError(f"the groups column {asked} is empty")
    if not asked:
        table.notes.append(
            f"{groups.name} repeats, so its {groups.codes.max() + 1:,} values are the groups; "
            "--groups names another column, and --independent takes each row on its own"
        )
    unknown = table.lines[rows[groups.codes == NO_GROUP]]
    table.notes.extend(line_note("{} row(s) in no group neither train nor count", unknown))
    own = ids.get(groups.name or "")
    spelled = own is not None and np.array_equal(pd.factorize(own)[0], groups.codes)
    return groups.attach(X, own if spelled else None)


def _identifies(table: Table, name: str, reason: str | None) -> bool:
    if roles.reason_by_name(name) or reason in roles.IDENTIFYING:
        return True
    if not (names_subject(name) or reason == roles.FREE_TEXT):
        return False
    cells = list(map(str, table.columns[name][:_GLANCE].drop_null().to_pylist()))
    if names_subject(name):
        return not any(map(_FRACTION.fullmatch, cells))
    return name.casefold() == "name" or all(
        _CODE.fullmatch(cell) and not _DATE.fullmatch(cell) for cell in cells
    )


def _repeats(table: Table, name: str) -> bool:
    """A quick look, which spares most identifiers the work of comparing spellings."""
    column = table.columns[name]
    if columns.is_text(table, name):
        column = pc.utf8_lower(column)
    return bool(pc.count_distinct(column).as_py() < len(column) - column.null_count)


def _ids(table: Table, name: str) -> Array:
    column = table.columns[name]
    return np.asarray(to_words(column)[0]) if columns.is_text(table, name) else column.to_numpy()
