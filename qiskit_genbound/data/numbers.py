"""Text cells as numbers, however they are spelled."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qiskit_genbound.checks import Array
from qiskit_genbound.data.grid import Column, cell_bytes, some_cells

MARKS = (".", ",")
MISSING_WORDS = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?"})
DASHES = frozenset({"-", "--", "\u2013", "\u2014", "."})
# Among numbers these are gaps too. Among words they can be values, as - is beside +.
GAPS = MISSING_WORDS | DASHES | {"none", "nil", "missing", "#div/0!", "#value!", "#num!", "#ref!"}
# Typographic minus signs, currencies and per cent, and accountants' negatives (1) and 1-.
_DRESSING = (
    ("\u2212", "-"),
    (" ?[%$\u20ac\u00a3\u00a5] ?", ""),
    (r"^\((.*)\)$", r"-\1"),
    (r"^(.*\d)-$", r"-\1"),
)
_SPACERS = " '\u2019"
_SAMPLE = 200


def _pattern(mark: str) -> str:
    """A number with that decimal mark. Thousands are grouped as 1,234,567 or 12,34,567."""
    point, group = f"[{mark}]", f"[{_SPACERS}{'.,'.replace(mark, '')}]"
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    return rf"^[-+]?({whole}({point}[0-9]*)?|{point}[0-9]+)([eE][-+]?[0-9]+)?$"


_PATTERNS = {mark: _pattern(mark) for mark in MARKS}
_ANY_NUMBER = re.compile("|".join(_PATTERNS.values()))


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    if _ANY_NUMBER.match(cell):
        return True
    cell = unicodedata.normalize("NFKC", cell)
    for dressing, plain in _DRESSING:
        cell = re.sub(dressing, plain, cell)
    return bool(_ANY_NUMBER.match(cell))


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a gap among numbers."""
    return cell.casefold() not in GAPS and not is_number(cell)


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Whether the cells hold numbers, and no more words than that."""
    present = [cell for cell in cells if cell.casefold() not in GAPS]
    return bool(present) and 2 * sum(map(is_number, present)) >= len(present)


def sample(column: Column) -> list[str]:
    """Some of the filled cells, from all along the column."""
    rows = np.linspace(0, len(column) - 1, min(len(column), _SAMPLE)).astype(int)
    return some_cells(column, rows) or column.drop_null()[:_SAMPLE].to_pylist()


def holds(column: Column, mark: str) -> bool:
    """Whether any cell has that character."""
    return any((text == ord(mark)).any() for text in cell_bytes(column))


def shown_marks(column: Column) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    cells = _undressed(column)
    fits = [pc.match_substring_regex(cells, _PATTERNS[mark]) for mark in MARKS]
    return {
        m
        for m, own, other in zip(MARKS, fits, fits[::-1])
        if pc.any(pc.and_not(own, other)).as_py()
    }


def plain_numbers(column: Column, mark: str) -> Array | None:
    """The values, with NaN for the gaps, if every other cell is a number with no dressing."""
    values = _plain(column, mark)
    return _plain(_without_gaps(column), mark) if values is None else values


def to_numbers(column: Column, mark: str) -> tuple[Array, Array]:
    """The values, with NaN for the gaps, and which cells are words or infinite."""
    if (values := plain_numbers(column, mark)) is not None:
        return values, np.isinf(values)
    column = _without_gaps(column)
    cells = _undressed(column)
    fits = pc.match_substring_regex(cells, _PATTERNS[mark]).fill_null(True)
    grouping = f"[{_SPACERS}{'.,'.replace(mark, '')}]"
    digits = pc.replace_substring_regex(pc.if_else(fits, cells, None), grouping, "")
    values = pc.cast(pc.replace_substring(digits, mark, "."), pa.float64()).to_numpy()
    values = np.where(pc.match_substring(column, "%").fill_null(False), values / 100, values)
    return values, ~fits.to_numpy() | np.isinf(values)


def _without_gaps(column: Column) -> Column:
    return pc.if_else(pc.is_in(pc.ascii_lower(column), pa.array(sorted(GAPS))), None, column)


def _plain(column: Column, mark: str) -> Array | None:
    if mark == ",":
        if holds(column, "."):
            return None
        column = pc.replace_substring(column, ",", ".")
    try:
        return pc.cast(column, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def _undressed(column: Column) -> Column:
    if not pc.all(pc.string_is_ascii(column)).as_py():
        column = pc.utf8_normalize(column, "NFKC")
    if pc.any(pc.match_substring_regex(column, r"[^-+0-9.,eE]|-$")).as_py():
        for dressing, plain in _DRESSING:
            column = pc.replace_substring_regex(column, dressing, plain)
    return column
