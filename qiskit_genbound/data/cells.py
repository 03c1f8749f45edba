"""Reads text cells as numbers, however they are spelled, or says where that is ambiguous."""

import re
import unicodedata

import numpy as np
import pandas as pd

from qiskit_genbound.errors import GenboundError

_MISSING = {
    "",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "<na>",
    "nan",
    "null",
    "?",
    "-",
    "--",
    "\u2013",
    "\u2014",
    ".",
}
_MISSING_NUMBER = _MISSING | {"none", "nil", "missing", "#div/0!", "#value!", "#num!", "#ref!"}
_DECORATION = r"[\s'\u2019%$\u20ac\u00a3\u00a5]"
_NUMBER = re.compile(r"[-+]?(?=[.,]?\d)[\d.,]+(?:[eE][-+]?\d+)?")
_GROUPED = {mark: rf"[-+]?[1-9]\d{{0,2}}(?:\{mark}\d{{2,3}})*\{mark}\d{{3}}" for mark in ".,"}
_OTHER = {".": ",", ",": "."}


def is_missing(column: pd.Series, numeric: bool = False) -> pd.Series:
    """The cells that stand for no value."""
    words = _MISSING_NUMBER if numeric else _MISSING
    return column.isin([cell for cell in column.unique() if cell.casefold() in words])


def looks_numeric(cell: str) -> bool | None:
    """Whether a cell is a number in some spelling, or None if it is missing."""
    if cell.casefold() in _MISSING_NUMBER:
        return None
    return bool(_NUMBER.fullmatch(_bare(cell)))


def is_numeric(column: pd.Series) -> bool:
    """Whether most of the column's values, judged by a sample, are numbers."""
    verdicts = [looks_numeric(cell) for cell in column.iloc[:: 1 + len(column) // 500]]
    return verdicts.count(True) > verdicts.count(False)


def to_numbers(table: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    """Numeric columns as floats, with NaN for missing cells. The index gives line numbers."""
    plain = {} if decimal == "," else {name: _plain(table[name]) for name in table}
    rest = [name for name in table if plain.get(name) is None]
    if not rest:
        return pd.DataFrame(plain, index=table.index)
    bare = {
        name: table[name].mask(is_missing(table[name], numeric=True), "").map(_bare)
        for name in table
    }
    marks = {name: _decimal_marks(column) for name, column in bare.items()}
    in_file = set().union(*marks.values())
    for name, column in bare.items():
        shown = {decimal} if decimal else marks[name] or in_file
        if len(shown) != 1 and column.str.contains(",").any():
            line = column.str.contains(",").idxmax()
            raise GenboundError(
                f"line {line}, column {name}: the comma in {table[name][line]!r} may mark "
                "decimals or "
                'thousands; say which with --decimal "," or --decimal "."'
            )
        plain[name] = _parsed(table[name], column, min(shown) if len(shown) == 1 else ".")
    return pd.DataFrame(plain, index=table.index)


def _plain(column: pd.Series) -> pd.Series | None:
    try:
        numbers = pd.Series(column.to_numpy(dtype=object).astype(float), column.index)
    except ValueError:
        return None
    return None if np.isinf(numbers).any() else numbers


def _bare(cell: str) -> str:
    cell = re.sub(_DECORATION, "", unicodedata.normalize("NFKC", cell)).replace("\u2212", "-")
    if cell[:1] == "(" and cell[-1:] == ")":  # accountants' negatives
        return f"-{cell[1:-1]}"
    return f"-{cell[:-1]}" if cell[-1:] == "-" else cell


def _decimal_marks(column: pd.Series) -> set[str]:
    """The marks that some cell shows to be the decimal one."""
    shown = set()
    for mark, grouped in _GROUPED.items():
        last = column[column.str.contains(rf"\{mark}[^.,]*$")]
        if not last.str.fullmatch(grouped).all():
            shown.add(mark)
        if last.str.count(rf"\{mark}").gt(1).any():
            shown.add(_OTHER[mark])
    return shown


def _parsed(original: pd.Series, column: pd.Series, decimal: str) -> pd.Series:
    thousands = _OTHER[decimal]
    whole_part = column.str.split(decimal, regex=False).str[0]
    misplaced = column.str.contains(thousands, regex=False) & ~whole_part.str.fullmatch(
        _GROUPED[thousands]
    )
    cleaned = column.str.replace(thousands, "", regex=False).str.replace(decimal, ".", regex=False)
    bad = misplaced | (~np.isfinite(pd.to_numeric(cleaned, errors="coerce")) & (column != ""))
    if bad.any():
        raise GenboundError(
            f"line {bad.idxmax()}, column {original.name}: {original[bad.idxmax()]!r} is not a "
            "number "
            "like the rest of its column; correct or empty that cell"
        )
    numbers = pd.Series(
        cleaned.replace("", "nan").to_numpy(dtype=object).astype(float), column.index
    )
    return numbers.mask(original.str.endswith("%"), numbers / 100)
