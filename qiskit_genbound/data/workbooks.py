"""A sheet of an xlsx workbook as a `Grid`."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
lazy import openpyxl

from qiskit_genbound import limits
from qiskit_genbound.data.grid import Grid, stripped
from qiskit_genbound.errors import GenboundError, one_line

_FEWEST_TABLE_ROWS = 6


def read_workbook(path: Path, sheet: str | None) -> Grid:
    """The named sheet, or the only one that holds a table."""
    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        pages = {page.title: _rows(page) for page in book.worksheets if sheet in (None, page.title)}
    except GenboundError:
        raise
    except Exception as error:  # openpyxl passes on XML, key and zip errors as they come
        raise GenboundError(f"it cannot be read as xlsx or npz: {one_line(error)}") from None
    # A cover or a notes sheet is not a rival to the data.
    tables = [name for name, rows in pages.items() if _is_table(rows)]
    if len(tables or pages) != 1:
        raise GenboundError(
            f"it has the sheets {', '.join(book.sheetnames)}; pick one with --sheet"
        )
    name = next(iter(tables or pages))
    rows = pages[name]
    width = max(map(len, rows), default=0)
    columns = [
        stripped(
            pa.chunked_array(
                [[row[k] or None if k < len(row) else None for row in rows]], pa.string()
            )
        )
        for k in range(width)
    ]
    notes = (f"read only the sheet {name}",) if len(pages) > 1 else ()
    widths = np.array([width if any(row) else 0 for row in rows], int)
    return Grid(columns, np.arange(1, len(rows) + 1), widths, notes=notes)


def _is_table(rows: list[list[str]]) -> bool:
    return sum(sum(map(bool, row)) > 1 for row in rows) >= _FEWEST_TABLE_ROWS


def _rows(page: Any) -> list[list[str]]:
    page.reset_dimensions()  # the stated size may be wrong, or huge
    rows, widest = [], 0
    for row in page.iter_rows(values_only=True):
        rows.append(list(map(_text, row)))
        widest = max(widest, len(row))
        limits.check_count(len(rows) * widest, limits.TABLE_CELLS, "cells", "save it as CSV")
    return rows


def _text(cell: Any) -> str:
    text = "" if cell is None else str(cell)
    # A number's 2.901 must never be taken for the thousands that the text 2.901 can be.
    return f"{text}0" if isinstance(cell, float) and re.search(r"\.\d{3}$", text) else text
