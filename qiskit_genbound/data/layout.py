"""Sorts a grid's lines into the header, the data rows, and others that a note names."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from qiskit_genbound.checks import Array
from qiskit_genbound.data.grid import Column, Grid, Table, line_note, picked
from qiskit_genbound.data.header import Shape, find_header, is_units
from qiskit_genbound.data.numbers import is_word
from qiskit_genbound.data.words import tidy
from qiskit_genbound.errors import GenboundError

_SUMMARY = re.compile(r"(?i)((grand |sub)?totals?|sum|summe|mean|average)( ?[:(].{0,20})?")


def find_table(grid: Grid, names: Sequence[str] = (), every_row: bool = False) -> Table:
    """The table in a grid.

    Args:
        names: Columns that are expected. A row that has them all is the header.
        every_row: Keep whatever may be a row, as predictions must, and not only what surely is.
    """
    if not any(column.null_count < len(column) for column in grid.columns):
        raise GenboundError("it holds no table")
    shape = Shape.of(grid)
    header = find_header(shape, names, every_row)
    cells = [] if header is None else grid.row(header)
    is_row = shape.counts > 0
    is_row[: 0 if header is None else header + 1] = False
    _drop_remarks(shape, is_row, cells)
    _drop_summaries(shape, is_row, every_row)
    if not is_row.any():
        raise GenboundError("it has a header but no rows of data")
    if every_row:  # bare separators are a row of gaps, unless they only pad the end of a sheet
        inside = slice(
            int(is_row.argmax()) if header is None else header + 1, np.flatnonzero(is_row)[-1]
        )
        is_row[inside] |= (shape.counts[inside] == 0) & (grid.widths[inside] >= len(shape.core))

    rows, other = np.flatnonzero(is_row), ~is_row
    if header is not None:
        other[header] = False
        cells = _aligned(shape, rows, header)
    notes = [
        *grid.notes,
        *line_note("a quoted cell continues the row above", grid.continued),
        *line_note("skipped as empty", grid.lines[other & (shape.counts == 0)]),
        *line_note("skipped as titles, notes or totals", grid.lines[other & (shape.counts > 0)]),
    ]
    if header is None:
        notes.append("no header, so columns are named by position")
    elif shape.tally(cells)[0]:
        notes.append(f"line {grid.lines[header]} is taken as the header, numbers and all")
    _check_widths(shape, rows, header, cells)

    titles = [tidy(cell) for cell in cells] or [""] * len(grid.columns)
    columns = picked(grid.columns, rows)
    kept = [k for k, column in enumerate(columns) if titles[k] or column.null_count < len(rows)]
    if every_row and header is None and grid.separator:  # an empty column keeps its position
        kept = list(range(max(kept[-1] + 1, _usual(grid.widths[rows]))))
    distinct = _distinct([titles[k] for k in kept])
    return Table(
        {name: columns[k] for name, k in zip(distinct, kept)},
        grid.lines[rows],
        grid.widths[rows] < _extent(shape.core),
        notes,
        unnamed=frozenset(name for name, k in zip(distinct, kept) if not titles[k]),
        separator=grid.separator,
        positions=kept,
    )


def _drop_remarks(shape: Shape, is_row: Array, header: list[str]) -> None:
    """Units below the header, the header again, comments, and words that stand alone."""
    grid = shape.grid
    if header:
        for row in np.flatnonzero(is_row)[:2].tolist():
            if not is_units(shape, grid.row(row)):
                break
            is_row[row] = False
        again = np.flatnonzero(is_row)
        for column, cell in zip(grid.columns, header):
            if cell and len(again):
                again = again[
                    pc.equal(picked([column], again)[0], cell).fill_null(False).to_numpy()
                ]
        if shape.numeric.any() or 10 * len(again) < is_row.sum():
            is_row[again] = False
    hashed = pc.starts_with(grid.columns[0], "#").fill_null(False).to_numpy()
    narrow = grid.widths < _extent(shape.core)
    odd = np.flatnonzero(is_row & (hashed | ((shape.counts == 1) & (shape.core.sum() > 1))))
    first = shape.filled[:, odd].argmax(axis=0)
    for k in np.unique(first).tolist():
        rows = odd[(first == k) & (narrow[odd] | shape.numeric[k])]
        is_row[rows] = [not is_word(cell) for cell in grid.columns[k].take(rows).to_pylist()]


def _drop_summaries(shape: Shape, is_row: Array, every_row: bool) -> None:
    """Last rows that say Total or Mean. "average" can also be a grade in a complete row."""
    for row in np.flatnonzero(is_row)[::-1]:
        complete = shape.filled[shape.core, row].all()
        for k, cell in enumerate(shape.grid.row(row)):
            if _SUMMARY.fullmatch(cell) and not shape.recurs(k, cell):
                may_be_grade = complete and k > 0 and cell.casefold() in ("mean", "average")
                if shape.numeric[k] or not (every_row or may_be_grade):
                    is_row[row] = False
        if is_row[row]:
            break


def _aligned(shape: Shape, rows: Array, header: int) -> list[str]:
    """The header's cells, each over its own column."""
    grid, cells = shape.grid, shape.grid.row(header)
    surplus = grid.widths[header] - _usual(grid.widths[rows])
    if surplus == 1 and cells[0] == "#":  # as numpy.savetxt writes it
        return [*cells[1:], ""]
    if surplus == -1 and _extent(shape.core) > grid.widths[header]:
        first = picked(grid.columns[:1], rows)[0]
        if pc.count_distinct(first).as_py() == len(rows) > 1 and not _has_fractions(shape, first):
            return ["", *cells[:-1]]  # R leaves its row names without a heading
    return cells


def _has_fractions(shape: Shape, column: Column) -> bool:
    return bool(shape.numeric[0] and pc.any(pc.match_substring_regex(column, "[.,]")).as_py())


def _check_widths(shape: Shape, rows: Array, header: int | None, cells: list[str]) -> None:
    """Refuse a row with too many cells: a separator has split one of its values."""
    widths = shape.grid.widths[rows]
    usual = allowed = _usual(widths)
    extent = _extent(shape.core)
    if header is not None:
        written = max(int(shape.grid.widths[header]), _extent(np.array(cells) != ""))
        allowed, extent = (
            min(usual, written),
            max(_extent(np.array(cells) != ""), min(extent, written)),
        )
    long = (widths > allowed) & shape.filled[extent:, rows].any(axis=0)
    if not shape.filled[extent - 1][rows].all():  # the cell that is pushed out may be empty
        long |= widths > max(usual, extent)
    if long.any():
        raise GenboundError(
            f"line {shape.grid.lines[rows[long.argmax()]]} has more cells than the "
            f"{'others' if header is None else 'header'}; quote values that hold the separator"
        )


def _usual(widths: Array) -> int:
    return int(np.bincount(widths).argmax())


def _extent(chosen: Array) -> int:
    """The number of columns up to the last chosen one."""
    return int(np.flatnonzero(chosen).max(initial=-1)) + 1


def _distinct(names: list[str]) -> list[str]:
    plain = [name or f"column {k}" for k, name in enumerate(names, 1)]
    counts = Counter(plain)
    return [n if counts[n] == 1 else f"{n} (column {k})" for k, n in enumerate(plain, 1)]
