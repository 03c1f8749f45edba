"""Rows, labels, and an account of how they were read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from qiskit_genbound.checks import Array
from qiskit_genbound.data.reading import Reading
from qiskit_genbound.display import Readable, shortened
from qiskit_genbound.errors import GenboundError


@dataclass(frozen=True, repr=False, eq=False)
class Dataset(Readable):
    """A cleaned table.

    Attributes:
        X: The feature columns, numeric or text.
        y: The labels.
        name: The built-in set or the file.
        label: The label column's name.
        notes: What was left out or interpreted, and why.
        shared_unit: The columns have one unit, as pixels do, so they should keep their scales.
    """

    X: pd.DataFrame
    y: Array
    name: str
    label: str
    notes: tuple[str, ...] = ()
    shared_unit: bool = False

    def with_classes(self, wanted: Sequence[Any]) -> "Dataset":
        """Only the rows with those labels, matched as text and without regard to case."""
        keep = among_classes(self.y, wanted, self.name)
        notes = [] if keep.all() else [f"left out {np.sum(~keep)} rows of other classes"]
        X = self.X[keep].reset_index(drop=True)
        return replace(self, X=X, y=self.y[keep], notes=(*self.notes, *notes))

    def to_record(self) -> dict[str, Any]:
        """A form that JSON can hold."""
        columns = [[name, self.X[name].tolist()] for name in self.X]
        reading = Reading.of(self.X)
        return {
            **vars(self),
            "X": columns,
            "y": self.y.tolist(),
            "reading": reading and vars(reading),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Dataset":
        """The inverse of `to_record`."""
        X, y = pd.DataFrame(dict(record["X"])), np.array(record["y"])
        if record["reading"]:
            Reading(**record["reading"]).attach(X)
        return cls(
            X, y, record["name"], record["label"], tuple(record["notes"]), record["shared_unit"]
        )

    def __str__(self) -> str:
        head = f"{self.name}: {len(self.y):,} rows, {self.X.shape[1]} features, label {self.label}"
        return "\n  ".join([head, *map(shortened, self.notes)])


def among_classes(y: Array, wanted: Sequence[Any], source: str) -> Array:
    """Which labels are among those wanted, matched as text and without regard to case."""
    present = {str(label).casefold(): label for label in np.unique(y).tolist()}
    names = [str(name).strip().casefold() for name in wanted]
    for name in names:
        if name not in present:
            known = ", ".join(map(str, list(present.values())[:12]))
            raise GenboundError(f"{source} has no class {name!r}; it has {known}")
    return np.isin(y, [present[name] for name in names])
