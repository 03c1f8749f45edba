"""A text file of separated values as a `Grid`."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.data.grid import SMALLER, Column, Grid, for_each, picked, stripped
from qiskit_genbound.data.separators import NO_SEPARATOR, SAMPLE_LINES, find_separator, first_lines
from qiskit_genbound.data.text import Content, has, plain_lines
from qiskit_genbound.errors import GenboundError

_BLOCK_BYTES = 2**22
_COUNTED_BYTES = 2**19
_NEWLINE = ord("\n")


def separated(content: Content, is_one_column: Callable[[list[str]], bool]) -> tuple[Content, str]:
    """UTF-8 text without the padding around its separator, and that separator."""
    if not (sample := first_lines(content)):
        raise GenboundError("it holds no table")
    separator = NO_SEPARATOR if is_one_column(sample) else find_separator(sample)
    if separator == " ":
        content = _squeezed(bytes(plain_lines(content)).replace(b"\t", b" "), b" ")
    elif any(f'{separator} "' in line for line in sample):
        content = re.sub(rb'(%b) +"(?!")' % re.escape(separator).encode(), rb'\1"', content)
    return content, separator


def read_delimited(content: Content, separator: str) -> Grid:
    """The cells of `separated` text."""
    content = plain_lines(content)
    grid = _split(content, separator)
    if separator == "\t" and _is_aligned(grid):
        grid = _split(_squeezed(bytes(content), b"\t"), separator)
        return replace(grid, notes=("a run of tabs is read as one",))
    return grid


def count_lines(content: Content, width: int) -> int:
    """The number of lines, which is refused if a table of that width would be too large."""
    raw, step = np.frombuffer(content, np.uint8), _COUNTED_BYTES
    breaks = (np.count_nonzero(raw[k : k + step] == _NEWLINE) for k in range(0, len(raw), step))
    lines = int(sum(breaks) + (raw[-1] != _NEWLINE))
    limits.check_count(lines, limits.ROWS + SAMPLE_LINES, "lines", SMALLER)
    _check_size(lines, width)
    return lines


def _squeezed(content: bytes, gap: bytes) -> bytes:
    while gap * 2 in content:
        content = content.replace(gap * 2, gap)
    return content.replace(b"\n" + gap, b"\n").replace(gap + b"\n", b"\n").strip(gap)


def _is_aligned(grid: Grid) -> bool:
    """Whether rows of uneven width all hold as many values: their gaps are then no empty cells."""
    filled = grid.filled()
    counts = filled.sum(axis=0)
    full = counts == counts.max()
    ends = len(filled) - filled[::-1, full].argmax(axis=0)
    uneven = np.ptp(ends) > 0 and np.ptp(grid.widths[full]) > 0
    return bool(uneven and 2 * full.sum() > np.count_nonzero(counts > 1))


def _split(content: Content, separator: str) -> Grid:
    sample, raw = first_lines(content), np.frombuffer(content, np.uint8)
    width = Counter(line.count(separator) + 1 for line in sample).most_common(1)[0][0]
    lines = count_lines(content, width)
    try:
        even, uneven = _records(content, separator, width)
    except pa.ArrowInvalid, csv.Error:
        raise GenboundError("a cell runs on and on; look for a lone quote mark") from None
    widest = max([width, *map(len, uneven.values())])
    _check_size(lines, widest)
    columns, widths = _merged(even, uneven, widest)

    starts, continued = np.arange(1, len(widths) + 1), np.empty(0, int)
    if len(widths) != lines:
        breaks = sum(pc.count_substring(c, "\n").fill_null(0).to_numpy() for c in columns)
        starts += np.cumsum(breaks) - breaks
        spans = zip(starts[breaks > 0].tolist(), (starts + breaks)[breaks > 0].tolist())
        continued = _continued(bytes(content), list(spans), separator, width)
    if pc.any(reduce(pc.and_, map(pc.is_null, columns))).as_py():
        # Arrow reads a blank line as it does a line of bare separators.
        ends = np.r_[-1, np.flatnonzero(raw == _NEWLINE)]
        widths[np.isin(starts, np.flatnonzero(np.diff(ends) == 1) + 1)] = 0
    return Grid(for_each(stripped, columns, lines), starts, widths, separator, continued)


def _check_size(lines: int, width: int) -> None:
    limits.check_count(width, limits.TABLE_COLUMNS, "columns", "reduce them first")
    limits.check_count(lines * width, limits.TABLE_CELLS, "cells", SMALLER)


def _records(content: Content, separator: str, width: int) -> tuple[Any, dict[int, list[str]]]:
    """The records of the usual width, and by position the others."""
    names, uneven = list(map(str, range(width))), {}

    def set_aside(row: Any) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    even = arrow_csv.read_csv(
        pa.BufferReader(content),
        # Arrow numbers the rows that it sets aside only when it reads on one thread.
        arrow_csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=names),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=has(content, b'"'),
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return even, {k: next(csv.reader([text], delimiter=separator)) for k, text in uneven.items()}


def _merged(even: Any, uneven: dict[int, list[str]], widest: int) -> tuple[list[Column], Array]:
    """All the records' columns in the file's order, and each record's width."""
    total = len(even) + len(uneven)
    widths, order = np.full(total, even.num_columns), np.full(total, -1)
    if not uneven:
        return even.columns, widths
    widths[list(uneven)] = list(map(len, uneven.values()))
    order[list(uneven)] = len(even) + np.arange(len(uneven))
    order[order < 0] = np.arange(len(even))
    columns = []
    for k in range(widest):
        usual = even.column(k).chunks if k < even.num_columns else [pa.nulls(len(even), "string")]
        cells = [(row[k] or None) if k < len(row) else None for row in uneven.values()]
        columns.append(pa.chunked_array([*usual, pa.array(cells, pa.string())]))
    return picked(columns, order), widths


def _continued(
    content: bytes, spans: Sequence[tuple[int, int]], separator: str, width: int
) -> Array:
    """The lines onto which quoted cells run. A cell that has swallowed rows is refused."""
    lines = content.split(b"\n") if spans else []
    continued: list[int] = []
    for first, last in spans:
        held = [line for line in lines[first - 1 : last] if line.strip()]
        whole = sum(line.count(separator.encode()) >= width - 1 for line in held)
        if whole > max(1, len(held) // 2):
            raise GenboundError(
                f"a quote mark on line {first} opens a cell that runs to line "
                f'{min(last, len(lines))}, over other rows; remove it, or write it as """"'
            )
        continued += range(first + 1, last + 1)
    return np.array(continued, int)
