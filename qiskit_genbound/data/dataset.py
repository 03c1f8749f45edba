"""Rows, labels, and an account of how they were read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from qiskit_genbound.checks import Array
from qiskit_genbound.data.groups import Groups, attached_groups
from qiskit_genbound.data.labels import checked_labels, distinct_labels, is_labelled, present_labels
from qiskit_genbound.data.reading import TableReading
from qiskit_genbound.display import Readable, shortened
from qiskit_genbound.errors import GenboundError


@dataclass(frozen=True, repr=False, eq=False)
class Dataset(Readable):
    """A cleaned table.

    Attributes:
        X: The feature columns, numeric or text, with NaN for gaps. Its index holds the groups, if
            there are any, and takes them to `certify` and the estimators.
        y: The labels, with None or NaN for gaps.
        name: The built-in set or the file.
        label: The label column's name.
        notes: What was left out or interpreted, and why.
        shared_unit: The columns have one unit, as pixels do, so they should keep their scales.
        classes: The classes that were asked for, if any were.
    """

    X: pd.DataFrame
    y: Array
    name: str
    label: str
    notes: tuple[str, ...] = ()
    shared_unit: bool = False
    classes: list[Any] | None = None

    @property
    def groups(self) -> Array | None:
        """The identifier of each row's subject, if the table has one."""
        return None if attached_groups(self.X) is None else self.X.index.to_numpy()

    def with_groups(self, groups: Any) -> Dataset:
        """Say which rows belong to one subject.

        Args:
            groups: An identifier for each row, or the name of a column of X.

        Returns:
            A copy with those groups.

        Raises:
            GenboundError: There is no such column, or an identifier is missing.
        """
        if not isinstance(groups, str):
            return replace(self, X=Groups.given(groups, len(self.y)).attach(self.X))
        if (known := attached_groups(self.X)) and known.name == groups:
            return replace(self, X=replace(known, asked=True).attach(self.X, self.X.index))
        if groups not in self.X:
            raise GenboundError(f"groups: {self.name} has no column {groups!r}")
        return replace(self, X=self.X.drop(columns=groups)).with_groups(self.X[groups])

    def taking(self, rows: Array) -> Dataset:
        """Those rows alone, given as places or as a mask."""
        X = self.X.iloc[rows]
        X = X.reset_index(drop=True) if self.groups is None else X
        y = self.y[rows]
        return replace(self, X=X, y=present_labels(y) if is_labelled(y).all() else y)

    def with_classes(self, wanted: Sequence[Any]) -> Dataset:
        """Keep some classes, and the rows that have no label.

        Args:
            wanted: The labels, matched as text and without regard to case.

        Returns:
            A copy with those rows.

        Raises:
            GenboundError: No row has one of the labels.
        """
        keep = among_classes(self.y, wanted, self.name)
        notes = [] if keep.all() else [f"left out {np.sum(~keep)} rows of other classes"]
        kept = self.taking(keep)
        return replace(kept, notes=(*self.notes, *notes), classes=distinct_labels(kept.y).tolist())

    def to_record(self) -> dict[str, Any]:
        """A form that JSON can hold."""
        cells = self.X.astype(object).where(self.X.notna(), None)
        columns = [[name, cells[name].tolist()] for name in cells]
        reading, groups = TableReading.of(self.X), attached_groups(self.X)
        return {
            **vars(self),
            "X": columns,
            "y": self.y.tolist(),
            "reading": reading and vars(reading),
            "groups": groups and vars(groups),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Dataset:
        """The inverse of `to_record`."""
        X, y = (
            pd.DataFrame(dict(record["X"])),
            checked_labels(record["y"], len(record["y"]), gaps=True),
        )
        if groups := record.get("groups"):
            X = Groups.from_record(groups).attach(X)
        if record["reading"]:
            TableReading(**record["reading"]).attach(X)
        facts = (record["name"], record["label"], tuple(record["notes"]), record["shared_unit"])
        return cls(X, y, *facts, record.get("classes"))

    def __str__(self) -> str:
        head = f"{self.name}: {len(self.y):,} rows, {self.X.shape[1]} features, label {self.label}"
        return "\n  ".join([head, *map(shortened, self.notes)])


def among_classes(y: Array, wanted: Sequence[Any], source: str) -> Array:
    """Which labels may be among those wanted, matched as text and without regard to case."""
    present = {str(label).casefold(): label for label in distinct_labels(y).tolist()}
    names = [str(name).strip().casefold() for name in wanted]
    for name in names:
        if name not in present:
            known = ", ".join(map(str, list(present.values())[:12]))
            raise GenboundError(f"{source} has no class {name!r}; it has {known}")
    return reduce(np.logical_or, (y == present[name] for name in names), ~is_labelled(y))
