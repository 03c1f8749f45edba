"""Whether the rows fall into many tight clumps, as jittered copies and unnamed subjects do."""

from itertools import islice

import numpy as np
from scipy.spatial.distance import cdist

from qiskit_genbound.certificates.row_checks.columns import float_columns
from qiskit_genbound.certificates.row_checks.sorting import standardised
from qiskit_genbound.certificates.split import Rows

_MOST_ROWS, _MOST_COLUMNS, _MOST_TESTED = 8192, 64, 128
# Fewer clumps than this, or than a few for each class, are the shape of the distribution.
_FEWEST_CLUMPS, _CLUMPS_A_CLASS = 20, 3
_FEWEST_ROWS, _LARGEST_CLUMP = 60, 200
# A clump ends where the next row is this many times as far. Chance often brings one row close.
_GAP, _GAP_AFTER_ONE = 3.0, 6.0
_CLUMPED_SHARE = 0.6


def are_clumped(rows: Rows, classes: int) -> bool:
    """From the columns that hardly repeat a value, in the leading rows of a shuffled table."""
    some = rows[:_MOST_ROWS]
    largest = min(len(some) // max(_FEWEST_CLUMPS, _CLUMPS_A_CLASS * classes), _LARGEST_CLUMP)
    if len(some) < _FEWEST_ROWS or largest < 2:
        return False
    fine = (v for v, text in float_columns(some.X) if not text and 2 * len(np.unique(v)) > len(v))
    columns = list(islice(fine, _MOST_COLUMNS))
    if len(columns) < 2:
        return False
    table = standardised(np.column_stack(columns))
    distances = cdist(table[:_MOST_TESTED], table)
    distances[distances == 0] = np.inf  # the row itself, and its exact copies
    nearest = np.sort(np.partition(distances, largest, axis=1)[:, :largest], axis=1)
    gaps = np.append(_GAP_AFTER_ONE, np.full(largest - 2, _GAP))
    return bool((nearest[:, 1:] > gaps * nearest[:, :-1]).any(axis=1).mean() > _CLUMPED_SHARE)
