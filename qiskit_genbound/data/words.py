"""Text cells as categories. Values that differ in case, spacing or a final stop are one."""

import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd

from qiskit_genbound.data.grid import Column
from qiskit_genbound.data.numbers import MISSING_WORDS


def tidy(cell: str) -> str:
    """The cell with single spaces and composed accents."""
    return " ".join(unicodedata.normalize("NFC", cell).split())


def spelling_key(cell: str) -> str:
    """What all spellings of one value share."""
    return unicodedata.normalize("NFKC", tidy(cell)).casefold().rstrip(".")


def is_missing(cell: str) -> bool:
    """Whether a cell among words stands for no value."""
    return cell.casefold() in MISSING_WORDS


def respelled(column: Column, spell: Callable[[str], str | None]) -> pd.Categorical:
    """`spell` of each cell, where None is a gap. It is called commonest value first."""
    coded = column.combine_chunks().dictionary_encode()
    values = coded.dictionary.to_pylist()
    codes = coded.indices.fill_null(len(values)).to_numpy()
    counts = np.bincount(codes, minlength=len(values) + 1)[:-1]
    spellings: dict[str, int] = {}
    recoded = np.full(len(values) + 1, -1, np.int32)
    for code in np.argsort(-counts, kind="stable").tolist():
        if (spelling := spell(values[code])) is not None:
            recoded[code] = spellings.setdefault(spelling, len(spellings))
    return pd.Categorical.from_codes(recoded[codes], pd.Index(list(spellings), dtype=object))


def to_words(column: Column) -> tuple[pd.Categorical, dict[str, str]]:
    """Each cell in its value's commonest spelling, and the spellings that gave way to it."""
    commonest: dict[str, str] = {}
    merged: dict[str, str] = {}

    def spell(cell: str) -> str | None:
        if is_missing(cell):
            return None
        spelling = commonest.setdefault(spelling_key(cell), tidy(cell))
        if spelling != tidy(cell):
            merged[cell] = spelling
        return spelling

    return respelled(column, spell), merged
