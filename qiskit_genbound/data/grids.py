"""A CSV or xlsx file as a grid of text cells, indexed by line number."""

import csv
import io
import itertools
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
from bs4.dammit import UnicodeDammit

from qiskit_genbound import limits
from qiskit_genbound.errors import GenboundError, one_line

# In order of preference: a file with decimal commas also splits evenly at its commas.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_SAMPLE_LINES = 200
_SMALLER = "use a random sample of the rows"


def read_text(path: Path, limit: int, way_out: str) -> str:
    """A text file as Windows, Excel or anything else saved it."""
    limits.check_file(path, limit, way_out)
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise GenboundError(f"{path.name} is not a text file; save it as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_grid(path: Path, sheet: str | None) -> pd.DataFrame:
    """The stripped cells, without the rows and columns that are wholly empty."""
    limits.check_file(path, limits.TABLE_BYTES, _SMALLER)
    grid = _read_workbook(path, sheet) if zipfile.is_zipfile(path) else _read_delimited(path)
    grid = grid.apply(_stripped)
    grid.index += 1
    filled = grid.to_numpy().astype(bool)
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    if grid.empty:
        raise GenboundError(f"{path.name} holds no table")
    return grid


def _stripped(column: pd.Series) -> pd.Series:
    cells = column.tolist()
    spaced = len(f"a{''.join(cells)}a".split(maxsplit=1)) > 1
    return pd.Series([cell.strip() for cell in cells], column.index, object) if spaced else column


def _read_delimited(path: Path) -> pd.DataFrame:
    text = read_text(path, limits.TABLE_BYTES, _SMALLER)
    lines = text.count("\n")
    limits.check_count(lines, limits.ROWS + _SAMPLE_LINES, f"lines in {path.name}", _SMALLER)
    stream = io.StringIO(text)
    sample = list(itertools.islice(filter(str.strip, stream), _SAMPLE_LINES))
    columns = 1 + max((line.count(mark) for line in sample for mark in "\t;|"), default=0)
    columns = columns if columns > 1 else 1 + max((line.count(",") for line in sample), default=0)
    limits.check_count(columns, limits.TABLE_COLUMNS, "columns", "reduce them first")
    try:
        separator, widest = _separator(sample)
        limits.check_count(lines * widest, limits.TABLE_CELLS, "cells", _SMALLER)
        stream.seek(0)
        grid = pd.read_csv(
            stream,
            sep=separator,
            names=range(widest),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (pd.errors.ParserError, csv.Error) as error:
        raise GenboundError(f"{path.name} has uneven rows: {one_line(error)}") from None
    return grid


def _separator(lines: list[str]) -> tuple[str, int]:
    """The separator that splits the most lines evenly, with the greatest width."""
    found = []
    for separator in _SEPARATORS:
        widths = [len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
        usual, count = Counter(widths or [1]).most_common(1)[0]
        if usual > 1:
            found.append((count / len(widths), separator, max(widths)))
    evenest = max((share for share, separator, *_ in found if separator != " "), default=0)
    return next((f[1:] for f in found if f[0] >= 0.8 * evenest), ("\t", 1))


def _read_workbook(path: Path, sheet: str | None) -> pd.DataFrame:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    limits.check_count(
        unpacked, limits.TABLE_BYTES, f"bytes in {path.name} once unpacked", "save it as CSV"
    )
    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        pages = {
            page.title: _cells(page) for page in book.worksheets if sheet in (None, page.title)
        }
    except GenboundError:
        raise
    except Exception as error:  # openpyxl passes on XML, key and zip errors as they come
        raise GenboundError(f"{path.name} cannot be read as xlsx: {one_line(error)}") from None
    # A cover or a notes sheet is not a rival to the data.
    tables = [name for name, rows in pages.items() if sum(sum(map(bool, r)) > 1 for r in rows) > 5]
    if len(tables or pages) != 1:
        raise GenboundError(
            f"{path.name} has the sheets {', '.join(book.sheetnames)}; pick one with --sheet"
        )
    return pd.DataFrame(pages[next(iter(tables or pages))], dtype=object)


def _cells(page: Any) -> list[list[str]]:
    page.reset_dimensions()  # the stated size may be wrong, or huge
    rows, widest = [], 0
    for row in page.iter_rows(values_only=True):
        rows.append(["" if cell is None else str(cell) for cell in row])
        widest = max(widest, len(row))
        limits.check_count(len(rows) * widest, limits.TABLE_CELLS, "cells", "save it as CSV")
    return [row + [""] * (widest - len(row)) for row in rows]
