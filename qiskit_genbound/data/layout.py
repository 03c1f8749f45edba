"""Finds the header and the data rows in a grid, among titles, units, totals and footnotes."""

import re
from collections import Counter

import pandas as pd

from qiskit_genbound.data.cells import is_numeric, looks_numeric
from qiskit_genbound.errors import GenboundError

_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|mean|average)\b.{0,20}", re.IGNORECASE)
_LEADING_ROWS = 50


def split_header(grid: pd.DataFrame, notes: list[str]) -> tuple[pd.DataFrame, bool]:
    """The data rows under their column names, and whether the file gave those names."""
    filled = grid.astype(bool)
    used = filled.sum() >= min(2, len(grid))
    # Beyond the table, a cell in a data row means that a separator has split one of its values.
    stray = filled.loc[:, used.index > used[used].index.max()].any(axis=1)
    widths = filled.sum(axis=1)
    if used.any() and (stray & (widths > used.sum())).iloc[3:].any():
        line = (stray & (widths > used.sum())).iloc[3:].idxmax()
        raise GenboundError(
            f"line {line} has more cells than the others; quote values that hold the separator"
        )
    grid = grid.loc[:, used]
    filled = filled.loc[:, used].sum(axis=1)
    full = filled >= min(2, grid.shape[1])
    # A lone number is a row with missing values, where lone text is a title or a note.
    lone = [line for line, *row in grid[~full].itertuples() if looks_numeric("".join(row))]
    full |= grid.index.isin(lone)
    short = grid[filled < grid.shape[1]].iloc[:, :1]
    comment = grid.index.isin([line for line, first in short.itertuples() if first[:1] == "#"])
    rows = grid[full & ~comment]
    if rows.empty:
        raise GenboundError("the file holds no table")

    start = _first_data_row(rows)
    header, body = _header(rows.iloc[:start]), rows.iloc[start:]
    if header is not None:
        alike = body[body.iloc[:, -1].to_numpy() == header.iloc[-1]]
        body = body.drop(alike.index[(alike == header).all(axis=1)])  # repeated on every page
        if not header.iloc[-1] and header.iloc[0] and (body.iloc[:, -1] != "").all():
            header = header.shift(1, fill_value="")  # R leaves row names without a heading
    while len(body) and _is_summary(body):
        body = body.iloc[:-1]
    if body.empty:
        raise GenboundError("the file has a header but no rows of data")
    skipped = len(grid) - len(body) - (header is not None)
    notes += [f"skipped {skipped} line(s) of titles, notes or totals"] * bool(skipped)
    notes += ["no header, so columns are named by position"] * (header is None)
    names = [
        " ".join(cell.split()) for cell in ([""] * grid.shape[1] if header is None else header)
    ]
    return body.set_axis(_distinct(names), axis=1), header is not None


def _first_data_row(rows: pd.DataFrame) -> int:
    """The first row that reads like those below it, even if one of its cells is mistyped."""
    numeric = [is_numeric(rows.iloc[int(len(rows) > 1) :, k]) for k in range(rows.shape[1])]
    leading = rows.iloc[: 20 * _LEADING_ROWS].to_numpy().tolist()
    for position, row in enumerate(leading[:_LEADING_ROWS]):
        numbers = [cell for cell, kind in zip(row, numeric) if kind and cell]
        verdicts = [looks_numeric(cell) for cell in numbers]
        # pandas names columns 0, 1, 2, ... when it is given none.
        counting = (
            not position and len(numbers) > 2 and numbers == list(map(str, range(len(numbers))))
        )
        # A first row of numbers and one word is a header, as when wavelengths name the columns.
        mistakes = verdicts.count(True) if position else 0
        like_numbers = True in verdicts and verdicts.count(False) <= mistakes and not counting
        like_words = any(
            cell and cell == other[k] and other != row
            for k, cell in enumerate(row)
            if not numeric[k]
            for other in leading[position + 1 :]
        )
        if (like_numbers or like_words) and 2 * sum(map(bool, row)) > len(row):
            return position
    return 1


def _header(above: pd.DataFrame) -> pd.Series | None:
    """Of the rows above the data, the one with the most distinct names; a units row has fewer."""

    def names(line: int) -> int:
        return len({cell for cell in above.loc[line] if cell and cell[0] not in "(["})

    line = max(reversed(above.index), key=names, default=None)
    return None if line is None or 2 * names(line) < above.shape[1] else above.loc[line]


def _is_summary(body: pd.DataFrame) -> bool:
    last = body.iloc[-1]
    return any(
        _SUMMARY.fullmatch(cell) and (body[k] == cell).sum() == 1 for k, cell in last.items()
    )


def _distinct(names: list[str]) -> list[str]:
    counts = Counter(names)
    return [
        f"column {k}" if not name else name if counts[name] == 1 else f"{name} (column {k})"
        for k, name in enumerate(names, 1)
    ]
