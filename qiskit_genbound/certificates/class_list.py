"""Reads the list of classes from rows that are then not counted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_genbound.certificates.problem import Call
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.data.labels import distinct_labels

_TOO_FEW = (
    "no row or group is left to count once every class has been seen; add more, or list the "
    "classes beforehand"
)


@dataclass(frozen=True, eq=False)
class ClassList:
    """The classes, how many leading rows must be free for them, and why that may be impossible."""

    classes: Any
    rows: int = 0
    doubt: str | None = None


def list_classes(split: Split, free: int, fewest: int = 2) -> ClassList:
    """The labels of the `free` leading rows and of the units that a hold-out would train on.

    If those are not `fewest`, later units are read until they are. Proof: docs/theorems.md.
    """
    present = distinct_labels(split.rows.y)
    if split.earlier or len(present) < fewest:
        return ClassList(present)
    labels, free_units = split.thinned(free).rows.y, split.units_in(free)
    # The unit, counted from 1, by which each class has shown itself.
    shown_by = np.full(len(present), split.units + 1)
    for k, label in enumerate(present.tolist()):
        if (places := np.flatnonzero(labels == label)).size:
            shown_by[k] = free_units + max(places[0] - free + 1, 0)
    looked = free_units if split.uncounted else max(free_units, Call().training_size(split.units))
    listed = shown_by <= max(looked, np.sort(shown_by)[fewest - 1])
    if (needed := int(shown_by[listed].max())) >= split.units:
        return ClassList(present, doubt=_TOO_FEW)
    return ClassList(present[listed], split.rows_in(needed))
