"""Finds the row of a `Grid` that names its columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from qiskit_genbound.checks import Array
from qiskit_genbound.data.grid import Grid, some_cells
from qiskit_genbound.data.numbers import DASHES, is_number, is_word, mostly_numbers
from qiskit_genbound.data.roles import LABEL_NAMES
from qiskit_genbound.data.words import is_missing, tidy

_LEADING_ROWS = 200
_TYPING_ROWS = 40


@dataclass(frozen=True, eq=False)
class Shape:
    """What most of a grid's rows look like.

    Attributes:
        counts: How many cells each row fills.
        core: Which columns most rows fill.
        numeric: Which columns hold numbers.
    """

    grid: Grid
    filled: Array
    counts: Array
    core: Array
    numeric: Array

    @classmethod
    def of(cls, grid: Grid) -> Shape:
        """Judged by the lower half of the rows that are more than a lone cell."""
        filled = grid.filled()
        counts = filled.sum(axis=0, dtype=np.int16)
        rows = np.flatnonzero(counts >= min(2, int(counts.max())))
        rows = rows[len(rows) // 2 :]
        rows = rows[:: 1 + len(rows) // _TYPING_ROWS]
        cells = (some_cells(column, rows) for column in grid.columns)
        numeric = np.array([mostly_numbers(column) for column in cells])
        return cls(grid, filled, counts, 2 * filled[:, rows].sum(axis=1) >= len(rows), numeric)

    def tally(self, cells: Sequence[str]) -> tuple[int, int]:
        """How many of a row's cells in numeric columns are numbers, and how many are words."""
        among_numbers = [cell for cell, numeric in zip(cells, self.numeric) if numeric]
        return sum(map(is_number, among_numbers)), sum(map(is_word, among_numbers))

    def recurs(self, column: int, cell: str) -> bool:
        """Whether the cell stands more than once in its column, as a value does and a name not."""
        return pc.sum(pc.equal(self.grid.columns[column], cell)).as_py() > 1

    def has_category(self, cells: Sequence[str]) -> bool:
        """Whether one of a row's cells in the other columns recurs."""
        return any(c and not self.numeric[k] and self.recurs(k, c) for k, c in enumerate(cells))


def find_header(shape: Shape, names: Sequence[str], every_row: bool) -> int | None:
    """The first row that has all the `names`; or else the fullest row of names above the data."""
    leading = np.flatnonzero(shape.counts)[:_LEADING_ROWS].tolist()
    wanted, width = {tidy(name).casefold() for name in names}, shape.core.sum()
    best, most = None, (0, False)
    for row in leading:
        cells = shape.grid.row(row)
        keys = {tidy(cell).casefold() for cell in cells if cell}
        if wanted and wanted <= keys and (every_row or not any(map(is_number, wanted))):
            return row
        if cells[0].startswith("#") and abs(shape.counts[row] - width - 0.5) > 1:
            continue  # a comment
        if _names_columns(shape, cells, keys, every_row):
            distinct = sum(key[0] not in "([" for key in keys)
            touches_next = bool(shape.counts[row + 1 : row + 2].any())
            wide_enough = 2 * distinct >= width and (distinct >= min(2, width) or not cells[0])
            # Above an empty line, only a name for every column tells a header from a title.
            wide_enough &= touches_next or shape.counts[row] + (not cells[0]) >= width
            if wide_enough and (distinct, touches_next) > most:
                best, most = row, (distinct, touches_next)
        elif shape.filled[shape.core, row].all():
            break
    return best


def is_units(shape: Shape, cells: Sequence[str]) -> bool:
    """Whether the row below a header gives units, such as cm, (kg) or a dash."""
    numbers, words = shape.tally(cells)
    others = [cell for cell, numeric in zip(cells, shape.numeric) if not numeric]
    bare = all(not cell or cell in DASHES or cell[0] in "([" for cell in others)
    dashes = any(cell in DASHES for cell in cells) and not any(map(is_word, cells))
    if numbers or not (words or dashes):
        return False
    return bare or (words > 1 and not shape.has_category(cells))


def _names_columns(shape: Shape, cells: list[str], keys: set[str], every_row: bool) -> bool:
    numbers, words = shape.tally(cells)
    if words > numbers or (not numbers and keys & (LABEL_NAMES - {"y"})):
        return True
    if shape.has_category(cells):
        return False
    # pandas names columns 0, 1, 2, ... when it is given none, and spectra use wavelengths.
    digits = [(k, cell) for k, cell in enumerate(cells) if cell.isdecimal()]
    counting = len(digits) > 1 and [int(cell) for _, cell in digits] == list(range(len(digits)))
    if counting and len(digits) >= numbers and not all(shape.recurs(*pair) for pair in digits):
        return True
    if numbers:
        return bool(words or keys & LABEL_NAMES) or (not every_row and _is_axis(shape, cells))
    return not every_row and not any(map(is_missing, keys))


def _is_axis(shape: Shape, cells: list[str]) -> bool:
    """Years or wavelengths in order, beside a word that is none of its column's few values."""
    axis = [float(cell) for cell in cells if re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell)]
    columns = (
        c
        for c, cell, numeric in zip(shape.grid.columns, cells, shape.numeric)
        if cell and not numeric
    )
    categorical = any(4 * pc.count_distinct(column).as_py() <= len(column) for column in columns)
    return categorical and len(axis) > 1 and abs(np.sign(np.diff(axis)).mean()) == 1
