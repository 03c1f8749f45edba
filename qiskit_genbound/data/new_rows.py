"""Reads a file of new rows as a model's training table was read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qiskit_genbound.checks import Array
from qiskit_genbound.data import columns, roles, words
from qiskit_genbound.data.decimals import decimal_marks
from qiskit_genbound.data.files import naming, open_table
from qiskit_genbound.data.grid import Table, line_list, line_note
from qiskit_genbound.data.reading import TableReading
from qiskit_genbound.data.separators import QUOTED
from qiskit_genbound.data.text import WINDOWS
from qiskit_genbound.errors import GenboundError

_NAMED_VALUES = 5


@dataclass(frozen=True)
class Features:
    """What a model takes.

    Attributes:
        names: Its columns, if they had names.
        categories: For each, the values that it knows, in lower case; None for a numeric one.
        reading: How its training table was read, if it came from a file.
        imputes: Whether it answers rows that have gaps.
    """

    names: Sequence[str] | None
    categories: Sequence[Sequence[str] | None]
    reading: TableReading | None
    imputes: bool


def read_new_rows(
    path: Path, features: Features, decimal: str | None, sheet: str | None, encoding: str | None
) -> tuple[pd.DataFrame, Array, list[str]]:
    """Every row, indexed by its line and with NaN for gaps; which can be answered; the notes."""
    reading, count = features.reading, len(features.categories)
    names = list(features.names or (f"column {k + 1}" for k in range(count)))
    known = reading.decimals if reading else {}

    def is_one_column(lines: list[str]) -> bool:
        """A lone feature's 1,5 is one number, and its New York one value."""
        by_comma = (decimal or known.get(names[0])) == "," and not set(lines[0]) & set(";|\t")
        named = lines[0] == QUOTED or roles.column_named(names, lines[0]) is not None
        return count == 1 and (by_comma or named)

    table = open_table(
        path,
        decimal=decimal,
        sheet=sheet,
        encoding=encoding,
        names=features.names or (),
        every_row=True,
        likely_encodings=[reading.encoding] if reading and reading.encoding in WINDOWS else WINDOWS,
        is_one_column=is_one_column,
    )
    with naming(path):
        source = dict(zip(names, _matched(table, features, names)))
        numeric = [name for name, values in zip(names, features.categories) if values is None]
        spelled = [source[name] for name in numeric if columns.is_text(table, source[name])]
        remembered = {source[name]: known[name] for name in numeric if name in known}
        marks = decimal_marks(table, spelled, decimal, remembered)
        typed = {
            name: columns.as_numbers(table, source[name], marks.get(source[name], "."))
            if values is None
            else pd.Series(_categories(table, source[name], values)).astype(object)
            for name, values in zip(names, features.categories)
        }
    rows = pd.DataFrame(typed).set_axis(table.lines)
    gaps = rows.isna().any(axis=1).to_numpy() & ~table.short
    fate = "imputed the gaps of" if features.imputes else "no prediction for"
    return (
        rows,
        ~table.short & (features.imputes | ~gaps),
        [
            *table.notes,
            *line_note("no prediction for {} row(s) with too few cells", table.lines[table.short]),
            *line_note(fate + " {} row(s) with a missing value", table.lines[gaps]),
        ],
    )


def _matched(table: Table, features: Features, names: list[str]) -> list[str]:
    """The file's column for each feature: by name if both have names, and else by position."""
    reading, present = features.reading, list(table.columns)
    named = not all(name.startswith("column ") for name in names)
    if named and table.has_header:
        found = [roles.column_named(present, name) for name in names]
        if None in found:
            raise GenboundError(
                f"no column is named {names[found.index(None)]!r}; there are "
                f"{roles.listed(present)}"
            )
        return list(map(str, found))

    layouts = [names]
    if reading and set(names) <= set(reading.names):
        in_file_order = [name for name in reading.names if name in names]
        unlabelled = [name for name in reading.names if name != reading.label]
        layouts = [in_file_order, unlabelled, reading.names]
    if table.label is not None:  # ARFF and npz say which column is the label
        present.remove(table.label)
    while True:
        for layout in layouts:
            if len(layout) == len(present):
                return [present[layout.index(name)] for name in names]
        if table.columns[present[-1]].null_count < len(table.lines):
            break
        present.pop()  # a separator at the end of each line
    if features.names and not reading and not table.has_header and set(names) <= set(present):
        return names
    raise GenboundError(
        f"it has {len(present)} columns that cannot be matched by name; give exactly the model's "
        f"{len(names)}, in order: {roles.listed(layouts[0])}"
    )


def _categories(table: Table, name: str, known: Sequence[str]) -> pd.Categorical:
    """Each cell in the spelling that the model knows. The others are named in a note."""
    exact, by_key = set(known), {words.spelling_key(value): value for value in known}
    unseen: list[str] = []

    def spell(cell: str) -> str | None:
        if cell.lower() in exact:
            return cell
        if words.spelling_key(cell) in by_key:
            return by_key[words.spelling_key(cell)]
        if words.is_missing(cell):
            return None
        unseen.append(cell)
        return cell

    column = pc.cast(table.columns[name], pa.string())
    values = words.respelled(column, spell)
    if unseen:
        lines = table.lines[pc.is_in(column, pa.array(unseen)).to_numpy()]
        more = f" and {len(unseen) - _NAMED_VALUES:,} more" if len(unseen) > _NAMED_VALUES else ""
        table.notes.append(
            f"the column {name} has unseen categories, which count as none of those fitted: "
            f"{', '.join(map(repr, unseen[:_NAMED_VALUES]))}{more}, on {line_list(lines)}"
        )
    return values
