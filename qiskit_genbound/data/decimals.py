"""Decides each numeric column's decimal mark, or says where that cannot be told."""

import re
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from qiskit_genbound import checks
from qiskit_genbound.data.grid import Column, Table
from qiskit_genbound.data.numbers import MARKS, holds, sample, shown_marks
from qiskit_genbound.errors import GenboundError


def decimal_marks(
    table: Table, names: Sequence[str], given: str | None, known: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The mark of each column that has one.

    It is the one `given`; or else what the column shows, what the file's other columns show, or
    what is `known` from the training table, in that order.
    """
    if given is not None:
        checks.one_of("decimal", given, MARKS)
        if table.separator is not None:  # a workbook's numbers always come with a point
            return dict.fromkeys(names, given)
    columns, known = {name: table.columns[name] for name in names}, known or {}
    shown = {
        name: shown_marks(pa.chunked_array([sample(column)], pa.string()))
        for name, column in columns.items()
    }
    commas = "," in {given, *known.values(), *table.decimals.values()}.union(*shown.values())
    with_commas = {name for name in names if not shown[name] and holds(columns[name], ",")}
    for name, column in columns.items():
        if not shown[name] and (name in with_commas or (commas and holds(column, "."))):
            shown[name] = shown_marks(column)
    in_file = {given} if given else set(table.decimals.values()).union(*shown.values())
    marks = {}
    for name, column in columns.items():
        remembered = {known[name]} if name in known else set()
        found = next((s for s in (shown[name], in_file, remembered) if len(s) == 1), None)
        if len(shown[name]) > 1:
            found = {_commoner(column)}  # the cells with the other mark are then named as wrong
        if mark := min(found) if found else _unshown(table, name, name in with_commas):
            marks[name] = mark
    return marks


def _commoner(column: Column) -> str:
    return max(MARKS, key=lambda mark: pc.sum(pc.match_substring(column, mark)).as_py())


def _unshown(table: Table, name: str, has_comma: bool) -> str | None:
    """A point is decimal, unless 1.200 stands beside 950 in a file that could use commas."""
    column = table.columns[name]
    if has_comma:
        raise _ambiguous(table, name, ",")
    if not holds(column, "."):
        return None
    hundreds = any(re.fullmatch(r"-?\d{3}", cell) for cell in sample(column))
    if hundreds and table.separator != "," and not shown_marks(column):
        raise _ambiguous(table, name, ".")
    return "."


def _ambiguous(table: Table, name: str, mark: str) -> GenboundError:
    row = pc.index(pc.match_substring(table.columns[name], mark), True).as_py()
    return GenboundError(
        f"line {table.lines[row]}, column {name}: the {'comma' if mark == ',' else 'point'} in "
        f"{table.columns[name][row].as_py()!r} may mark decimals or thousands; say which with "
        '--decimal "," or --decimal "."'
    )
