"""The quick way through a large file: its ends are read as text, and the rest straight to numbers.

Titles, units and totals stand at the ends. If any line between them is irregular, this gives up
and the whole file is read as text, so both ways give the same table.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.data import numbers
from qiskit_genbound.data.columns import LARGEST_EXACT, looks_numeric
from qiskit_genbound.data.decimals import decimal_marks
from qiskit_genbound.data.delimited import count_lines, read_delimited
from qiskit_genbound.data.grid import Table, emptied, stripped
from qiskit_genbound.data.layout import find_table
from qiskit_genbound.data.text import Content
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.threads import thread_count

_LEAST_BYTES = 2**22
_HEAD_LINES, _TAIL_LINES = 1000, 200
_NO_MARK = "\x01"
_GAP_SPELLINGS = ["NaN", *(f(gap) for gap in numbers.GAPS for f in (str, str.upper, str.title))]


def read_in_bulk(
    content: Content, separator: str, names: Sequence[str], decimal: str | None
) -> Table | None:
    """The table of `find_table`, with its plain numeric columns as floats; or None."""
    if len(content) < _LEAST_BYTES:
        return None
    start, stop = 0, len(content)
    for _ in range(_HEAD_LINES):
        start = content.find(b"\n", start) + 1 or len(content)
    for _ in range(_TAIL_LINES):
        stop = content.rfind(b"\n", 0, max(stop - 1, 0)) + 1
    head, tail = content[:start], content[stop:]
    if start >= stop or head.count(b'"') % 2 or tail.count(b'"') % 2:
        return None
    try:
        return _spliced(content, head, tail, separator, names, decimal)
    except GenboundError, pa.ArrowInvalid:
        return None


def _spliced(
    content: Content,
    head: bytes,
    tail: bytes,
    separator: str,
    names: Sequence[str],
    decimal: str | None,
) -> Table | None:
    grid = read_delimited(head + tail, separator)
    width = len(grid.columns)
    between = count_lines(content, width) - count_lines(head + tail, width)

    def in_file(lines: Array) -> Array:
        return lines + between * (lines > _HEAD_LINES)

    grid = replace(grid, lines=in_file(grid.lines), continued=in_file(grid.continued))
    ends = find_table(grid, names)
    cut = int(np.searchsorted(ends.lines, _HEAD_LINES + 1))
    mark, plain = _plain_columns(ends, decimal)
    if grid.notes or not plain or not 0 < cut < len(ends.lines) or np.median(grid.widths) != width:
        return None

    places = dict(zip(ends.columns, ends.positions))
    middle = memoryview(content)[len(head) : len(content) - len(tail)]
    found = _middle(middle, separator, mark, width, [places[name] for name in plain])
    unused = (column for k, column in enumerate(found) if k not in ends.positions)
    if len(found[0]) != between or any(column.null_count < between for column in unused):
        return None
    if all(c.null_count for c in found) and pc.any(reduce(pc.and_, map(pc.is_null, found))).as_py():
        return None  # an empty line

    columns = {}
    for name, place in places.items():
        known = pa.chunked_array([plain[name]]) if name in plain else ends.columns[name]
        parts = [*known[:cut].chunks, *found[place].chunks, *known[cut:].chunks]
        columns[name] = pa.chunked_array(parts)
    return replace(
        ends,
        columns=columns,
        lines=np.r_[ends.lines[:cut], _HEAD_LINES + 1 + np.arange(between), ends.lines[cut:]],
        short=np.r_[ends.short[:cut], np.zeros(between, bool), ends.short[cut:]],
        decimals=dict.fromkeys(plain, mark) if mark else {},
    )


def _plain_columns(ends: Table, decimal: str | None) -> tuple[str | None, dict[str, Array]]:
    """The file's one decimal mark, and the columns whose spelling cannot matter."""
    numeric = [name for name in ends.columns if looks_numeric(ends, name)]
    marks = set(decimal_marks(ends, numeric, decimal).values())
    mark, plain = min(marks, default=None), {}
    for name in numeric if len(marks) < 2 else ():
        values = numbers.plain_numbers(ends.columns[name], mark or ".")
        if values is not None:
            distinct = np.unique(values[np.isfinite(values)])
            exact = not (distinct % 1).any() and (np.abs(distinct) < LARGEST_EXACT).all()
            if exact or len(distinct) > limits.CLASSES:  # 1.1 and 1.10 may be two classes
                plain[name] = values
    return mark, plain


def _middle(
    text: memoryview, separator: str, mark: str | None, width: int, plain: list[int]
) -> list[Any]:
    names = list(map(str, range(width)))
    kinds = {name: pa.float64() if k in plain else pa.string() for k, name in enumerate(names)}
    table = arrow_csv.read_csv(
        pa.BufferReader(text),
        arrow_csv.ReadOptions(use_threads=thread_count() > 1, column_names=names),
        arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(
            check_utf8=False,
            column_types=kinds,
            null_values=_GAP_SPELLINGS,
            decimal_point=mark or _NO_MARK,
        ),
    )
    return [c if k in plain else stripped(emptied(c)) for k, c in enumerate(table.columns)]
