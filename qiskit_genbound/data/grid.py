"""A file's cells before and after its header is found. An empty cell is null."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qiskit_genbound.checks import Array
from qiskit_genbound.threads import in_threads

type Column = pa.ChunkedArray
# A typed column: floats with NaN for its gaps, or a `pandas.Categorical` of words.
Values = Any
SMALLER = "use a random sample of the rows"
_CELLS_A_THREAD = 100_000


@dataclass(frozen=True, eq=False)
class Grid:
    """Every record of a file, as text.

    Attributes:
        lines: The line on which each record starts.
        widths: The number of cells written in each, empty ones included.
        separator: None for a workbook, whose cells cannot shift.
        continued: The lines that only continue a quoted cell.
    """

    columns: list[Column]
    lines: Array
    widths: Array
    separator: str | None = None
    continued: Array = field(default_factory=lambda: np.empty(0, int))
    notes: tuple[str, ...] = ()

    def row(self, index: int) -> list[str]:
        """One record's cells."""
        return [column[index].as_py() or "" for column in self.columns]

    def filled(self) -> Array:
        """Which cells hold anything, shaped (columns, records)."""
        filled = np.ones((len(self.columns), len(self.lines)), bool)
        for marks, column in zip(filled, self.columns):
            if column.null_count:
                marks[pc.indices_nonzero(column.is_null()).to_numpy()] = False
        return filled


@dataclass(frozen=True, eq=False)
class Table:
    """The data rows, under their columns' names.

    Attributes:
        columns: Text, or numbers where the format has types.
        short: The rows with too few cells. Which cell is missing from them cannot be told.
        unnamed: The columns that the file gives no name.
        categorical: The columns that the format declares to be text.
        label: The column that the format takes for the label.
        notes: Grows as the table is read.
        positions: Each column's place among a `Grid`'s.
        decimals: The decimal mark of each column that was text and is numbers already.
    """

    columns: dict[str, Column]
    lines: Array
    short: Array
    notes: list[str] = field(default_factory=list)
    unnamed: frozenset[str] = frozenset()
    categorical: frozenset[str] = frozenset()
    label: str | None = None
    separator: str | None = None
    encoding: str | None = None
    positions: Sequence[int] = ()
    decimals: dict[str, str] = field(default_factory=dict)

    @property
    def has_header(self) -> bool:
        """Whether the file names any column."""
        return len(self.unnamed) < len(self.columns)


def is_words(values: Values) -> bool:
    """Whether a typed column is text."""
    return not isinstance(values, np.ndarray)


def for_each(work: Callable[[Any], Any], columns: Sequence[Any], rows: int) -> list[Any]:
    """`work` on each column, on several threads if the table is large."""
    most = len(columns) * rows // _CELLS_A_THREAD
    parts = in_threads(lambda part: [work(columns[k]) for k in part], range(len(columns)), most)
    return [result for part in parts for result in part]


def picked(columns: Sequence[Column], rows: Array) -> list[Column]:
    """Those rows of each column. Consecutive ones are not copied."""
    if rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all():
        return [column.slice(rows[0], len(rows)) for column in columns]
    index = pa.array(rows)
    return for_each(lambda column: column.take(index), columns, len(rows))


def some_cells(column: Column, rows: Array) -> list[str]:
    """The filled cells among a few rows."""
    if len(column) > _CELLS_A_THREAD:  # `take` would first join the chunks
        return [cell for row in rows.tolist() if (cell := column[row].as_py())]
    return column.take(rows).drop_null().to_pylist()


def cell_bytes(column: Column) -> Iterator[Array]:
    """The bytes of all cells, run together. Far quicker to search than the cells one by one."""
    for chunk in column.chunks:
        _, offsets, text = chunk.buffers()
        if len(chunk) and text is not None:
            start, stop = np.frombuffer(offsets, np.int32)[
                [chunk.offset, chunk.offset + len(chunk)]
            ]
            yield np.frombuffer(text, np.uint8)[start:stop]


def stripped(column: Column) -> Column:
    """The cells without the space around them."""
    # Read as signed, every byte of a space, plain or not, is at most 32.
    if all(text.view(np.int8).min(initial=127) > ord(" ") for text in cell_bytes(column)):
        return column
    return emptied(pc.utf8_trim_whitespace(column))


def emptied(column: Column) -> Column:
    """The column with null for each empty text."""
    return pc.if_else(pc.equal(column, ""), None, column)


def line_list(lines: Array) -> str:
    """Ascending line numbers as "line 4" or "lines 2-5, 9"."""
    breaks = np.flatnonzero(np.diff(lines) != 1)
    runs = zip(lines[np.r_[0, breaks + 1]].tolist(), lines[np.r_[breaks, -1]].tolist())
    listed = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
    return f"line {listed}" if len(lines) == 1 else f"lines {listed}"


def line_note(what: str, lines: Array) -> list[str]:
    """A note that names the lines, if there are any. `what` may hold {} for their count."""
    return [f"{what.format(f'{len(lines):,}')}: {line_list(lines)}"] if len(lines) else []
