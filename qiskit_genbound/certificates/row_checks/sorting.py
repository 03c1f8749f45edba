"""Takes out of a table what sorting explains. A sorted file is still a fair sample."""

from itertools import pairwise

import numpy as np
import pandas as pd

from qiskit_genbound.checks import Array

Columns = list[tuple[Array, bool]]
_FEW_BLOCKS, _HIDDEN_BLOCKS = 6, 3
_TELLING_STEPS = 6
_TREND_DEGREE, _VALUES_A_BEND, _MOST_BENDS = 4, 40, 32


def unsorted(columns: Columns, classes: Array) -> tuple[Array, Array]:
    """The standardised table without what sorting explains, and its blocks of comparable rows.

    The columns that it is sorted by are dropped. One with few values makes blocks, as the class
    does; of any other, the smooth trend is taken out.
    """
    table = np.column_stack([values for values, _ in columns])
    is_text = np.array([text for _, text in columns])
    blocks, ties, trends = classes, classes, []
    while (key := _sort_key(table, is_text, ties)) is not None:
        values, codes = table[:, key], pd.factorize(table[:, key])[0] + 1
        table, is_text = np.delete(table, key, axis=1), np.delete(is_text, key)
        ties = crossed(ties, codes)
        if codes.max() <= _FEW_BLOCKS:
            blocks = crossed(blocks, codes)
        else:
            ranks = pd.Series(values).rank(pct=True, na_option="bottom").to_numpy()
            trends += [standardised(values[:, None]), np.vander(ranks, _TREND_DEGREE + 1)]
            # Each bend needs many values, or it could follow single subjects.
            bends = np.linspace(0, 1, min(codes.max() // _VALUES_A_BEND, _MOST_BENDS) + 2)[1:-1]
            trends.append((ranks[:, None] - bends).clip(0))
    by_block = np.argsort(blocks, kind="stable")
    table, blocks = standardised(table)[by_block], blocks[by_block]
    basis = np.column_stack([np.ones(len(blocks)), *trends])[by_block]
    for block in np.split(np.arange(len(blocks)), np.flatnonzero(np.diff(blocks)) + 1):
        table[block] -= basis[block] @ np.linalg.lstsq(basis[block], table[block])[0]
    spread = table.std(axis=0)
    return table[:, spread > 1e-6] / spread[spread > 1e-6], blocks


def hidden_blocks(columns: Columns) -> Array:
    """Each row's block, should the file be sorted by an absent column with very few values."""
    table = standardised(np.column_stack([values for values, _ in columns]))
    edges = [0, len(table)]
    for _ in range(_HIDDEN_BLOCKS - 1):
        gains = np.concatenate([_gains(table[a:b]) for a, b in pairwise(edges)])
        edges = sorted({*edges, int(gains.argmax())})
    return np.searchsorted(edges, np.arange(len(table)), side="right") - 1


def _gains(block: Array) -> Array:
    """How much of the variance a cut before each row would explain."""
    before = np.arange(1, len(block))
    sums = np.cumsum(block - block.mean(axis=0), axis=0)[:-1]
    return np.append(0, (sums**2).sum(axis=1) * len(block) / (before * (len(block) - before)))


def _sort_key(table: Array, is_text: Array, ties: Array) -> int | None:
    """A column that is in order among the rows that the class and the earlier keys leave tied."""
    by_tie = np.argsort(ties, kind="stable")
    tied = np.diff(ties[by_tie]) == 0
    steps = np.diff(table[by_tie], axis=0)[tied]
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    in_order = (rises == 0) != (falls == 0)
    # Text, and a few codes, may be in an order of their own, in which each value has one run.
    changes, runs = rises + falls, ties.max() + 1
    for k in np.flatnonzero((changes > 0) & (is_text | (changes < _FEW_BLOCKS * runs))).tolist():
        codes = pd.factorize(table[:, k])[0] + 1
        if is_text[k] or codes.max() <= _FEW_BLOCKS:
            in_order[k] |= changes[k] == crossed(ties, codes).max() + 1 - len(np.unique(ties))
    if 2 * tied.sum() < len(tied):  # among few ties, a few steps agree by chance
        in_order &= changes >= _TELLING_STEPS
    return int(np.where(in_order, changes, len(ties)).argmin()) if in_order.any() else None


def crossed(first: Array, second: Array) -> Array:
    """A code for each pair of codes."""
    return pd.factorize(first * (second.max() + 1) + second)[0]


def standardised(table: Array) -> Array:
    """Each column with mean 0 and spread 1, and 0 in its gaps."""
    known = np.isfinite(table)
    means = np.where(known, table, 0).sum(axis=0) / known.sum(axis=0).clip(1)
    centred = np.where(known, table - means, 0)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 1e-12 * np.abs(means), spread, np.inf)
