"""Lets a script find the device jobs that it paid for under the first defaults.

Those trained on a quarter of the rows, took the classes from all of them, knew no groups, and read
no row that had a gap. Under today's, the same call would train another predictor and pay again.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from qiskit_genbound.certificates.split import Rows, Split, ignoring
from qiskit_genbound.checks import Array
from qiskit_genbound.data.labels import is_labelled
from qiskit_genbound.data.reading import TableReading
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.streams import Stream, generator


class WeightsMissingError(GenboundError):
    """The ledger has no weights for these options, these rows and this circuit."""


def never_trained() -> NoReturn:
    """In place of training, for a run that can only be recalled."""
    raise WeightsMissingError("its trained weights are missing")


def resumed[Made](runner: Runner, split: Split, seed: int, freeze: Callable[[Split], Made]) -> Made:
    """`freeze` of the split as it was then, if the runner recalls that; else of today's."""
    asks_for_groups = split.groups is not None and split.groups.asked
    if not (split.earlier or asks_for_groups) and runner.has_earlier_proposals():
        with suppress(GenboundError):  # what fails under those defaults was never paid for
            return freeze(_as_it_was(split, seed))
    return freeze(split)


def complete(X: Any, y: Array) -> Array:
    """Which rows have their label and, if they come from a file, every cell."""
    return is_labelled(y) & (TableReading.of(X) is None or np.asarray(pd.notna(X)).all(axis=1))


def _as_it_was(split: Split, seed: int) -> Split:
    given = split.rows[np.argsort(split.order)]
    kept = complete(given.X, given.y)
    if split.groups is None and kept.all():
        return replace(split, earlier=True)
    rows: Rows = given[kept].labelled
    order = generator(seed, Stream.SPLIT).permutation(len(rows))
    doubt = ignoring(split.groups) or split.doubt
    return Split(rows[order], order, split.uncounted, None, split.independent, doubt, earlier=True)
