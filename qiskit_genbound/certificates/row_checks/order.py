"""Whether neighbouring rows are far more alike than chance, as those of a time series are."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from qiskit_genbound.certificates.row_checks.columns import as_floats, float_columns
from qiskit_genbound.certificates.row_checks.sorting import crossed, hidden_blocks, unsorted
from qiskit_genbound.certificates.split import Rows
from qiskit_genbound.checks import Array

# The mean squared distance between neighbours, over that between any two rows of a class.
_ALIKE = 0.5
# A few blocks explain the likeness if, within them, the ratio is this high and has grown this much.
_UNLIKE, _EXPLAINED = 0.72, 1.2
# Less is asked if the labels too come in runs, and the file is not simply sorted by them.
_ALIKE_WITH_LABELS, _FEWEST_RUNS_A_CLASS = 0.8, 3
_SHUFFLES = 499
# With this many pairs, chance cannot bring the ratio that low.
_CERTAIN_PAIRS = 1500
_FEWEST_PAIRS = 8
_MOST_ROWS, _MOST_CELLS, _STRETCHES = 8192, 2**20, 16


def are_ordered(rows: Rows, places: Array, by_class: bool) -> bool:
    """Whether the rows, taken by their `places` or by a frame's own index, run in a series."""
    return any(
        _runs_in_series(rows[_stretches(order, rows)], by_class) for order in _orders(rows, places)
    )


def _orders(rows: Rows, places: Array) -> Iterator[Array]:
    yield places
    # A frame that was shuffled or sampled still shows in its index where each row stood.
    index = getattr(rows.X, "index", None)
    if isinstance(index, pd.Index) and index.dtype.kind in "iM" and index.name != "groups":
        stood = index.asi8 if index.dtype.kind == "M" else index.to_numpy()
        glance = slice(_MOST_ROWS)
        if not np.array_equal(np.argsort(stood[glance]), np.argsort(places[glance])):
            yield stood


def _stretches(order: Array, rows: Rows) -> Array:
    """All the rows in that order or, of many, some stretches of neighbours."""
    width = int(np.prod(rows.X.shape[1:]))
    wanted = min(_MOST_ROWS, max(_MOST_CELLS // max(width, 1), 256))
    if len(order) <= wanted:
        return np.argsort(order, kind="stable")
    offsets = order - order.min()
    period = offsets.max() // _STRETCHES + 1
    inside = np.flatnonzero(offsets % period <= period * (wanted / len(order)))[: 2 * wanted]
    return inside[np.argsort(order[inside], kind="stable")]


def _runs_in_series(rows: Rows, by_class: bool) -> bool:
    columns = [*float_columns(rows.X), *([] if by_class else [as_floats(rows.y)])]
    classes = pd.factorize(rows.y)[0] + 1 if by_class else np.zeros(len(rows), int)
    table, blocks = unsorted(columns, classes)
    observed = _ratio(table, blocks)
    if observed >= _ALIKE_WITH_LABELS:
        return False
    hidden = hidden_blocks(columns)
    changes, parts = np.count_nonzero(np.diff(classes)), crossed(hidden, classes)
    # Classes that hardly alternate are sorted, or belong to a few subjects.
    is_mixed = changes > _FEWEST_RUNS_A_CLASS * classes.max() or not by_class
    labels_persist = is_mixed and changes < _ALIKE_WITH_LABELS * _changes_by_chance(hidden, classes)
    if observed >= _ALIKE and not labels_persist:
        return False
    if is_mixed and _ratio(*unsorted(columns, parts)) > max(_UNLIKE, _EXPLAINED * observed):
        return False
    if len(table) - blocks.max() >= _CERTAIN_PAIRS:
        return True
    random = np.random.default_rng(0)
    shuffles = (np.argsort(blocks + random.random(len(blocks))) for _ in range(_SHUFFLES))
    return all(_ratio(table[order], blocks) > observed * (1 + 1e-9) for order in shuffles)


def _ratio(table: Array, blocks: Array) -> float:
    """Of neighbours in a block. Its rows are centred, and differ by twice their variance."""
    together = blocks[1:] == blocks[:-1]
    if together.sum() < _FEWEST_PAIRS or not table.shape[1]:
        return 1.0
    return float((np.diff(table, axis=0)[together] ** 2).sum() / (2 * (table**2).sum()))


def _changes_by_chance(blocks: Array, classes: Array) -> float:
    """How often the class would change if each block were shuffled."""
    counts = [np.bincount(classes[blocks == block]) for block in range(blocks.max() + 1)]
    return float(sum(each.sum() - each @ each / each.sum() for each in counts))
