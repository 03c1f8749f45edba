"""Whether rows repeat far more often than chance would make them."""

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from qiskit_genbound.certificates.row_checks.columns import float_columns
from qiskit_genbound.certificates.split import Rows
from qiskit_genbound.checks import Array

# A smaller share of surplus rows moves the chance of failure by less than the bound's slack.
_LEAST_SURPLUS = 0.04
_UNLIKELY, _SIGNIFICANT, _ASTONISHING = 0.1, 1e-3, 1e-4
# One or two repeated rows are an atom of the distribution, such as a row of zeros.
_FEWEST_REPEATED = 3
_FEWEST_DISTINCT = 11
_MOST_TESTED, _MOST_NEIGHBOURS, _MOST_COLUMNS = 256, 2048, 64
_NEAR = 2
_ROUNDED_STEPS = 0.05
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(rows: Rows) -> Array:
    """A number for each row's features, equal for equal rows."""
    prints = np.full(len(rows), _MIXER)
    for values, _ in float_columns(rows.X):
        prints ^= (values + 0.0).view(np.uint64)
        prints *= _MIXER
        prints ^= prints >> np.uint64(32)
    return prints


def first_sightings(rows: Rows) -> Array:
    """Which rows have features that no earlier row has."""
    return ~pd.Index(fingerprints(rows)).duplicated()


def are_copied(rows: Rows) -> bool:
    """Whether the rows hold copies, and not only the repeats that few possible values bring."""
    prints = fingerprints(rows)
    ordered = np.sort(prints)
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    if np.count_nonzero(~is_new) < _LEAST_SURPLUS * len(rows):
        return False
    starts = np.flatnonzero(is_new)
    counts = np.diff(starts, append=len(rows))
    # In a file that was repeated whole, every count has a common factor.
    if len(counts) >= _FEWEST_DISTINCT and np.gcd.reduce(counts) > 1:
        return True
    # The smallest fingerprints are a random sample of the distinct rows.
    places = np.flatnonzero(prints <= ordered[starts[:_MOST_NEIGHBOURS][-1]])
    places = places[~pd.Index(prints[places]).duplicated()]
    distinct, tested = rows[places[np.argsort(prints[places])]], counts[:_MOST_TESTED]
    expected = len(rows) * _chances(distinct, len(tested))
    unlikely = expected < _UNLIKELY
    repeated = unlikely & (tested > 1)
    by_chance = pdtrc(repeated.sum() - 1, 2 * expected[unlikely].sum())
    if repeated.sum() < _FEWEST_REPEATED or by_chance > _SIGNIFICANT:
        # Oversampling repeats a few rows so often that it shows where one repeat would not.
        repeated = (expected < 1) & (tested > 1) & (pdtrc(tested - 2, expected) < _ASTONISHING)
        if repeated.sum() < 2 * _FEWEST_REPEATED:
            return False
    surplus = (tested[repeated] - 1).sum() * len(counts) / len(tested)
    return bool(surplus >= _LEAST_SURPLUS * len(rows))


def _chances(distinct: Rows, tested: int) -> Array:
    """A generous chance that a new row equals each of the first few.

    It is the larger of two: that of independent columns, and that of taking another row and drawing
    afresh the one or two cells in which it differs, which allows for columns that go together.
    """
    codes, shares = _informative_columns(distinct)
    shares = shares[:, :tested]
    differences = np.zeros((tested, len(distinct)), np.int8)
    redrawn = np.ones(differences.shape)
    for column, share in zip(codes, shares):
        differs = column[:tested, None] != column
        differences += differs
        np.multiply(redrawn, share[:, None], out=redrawn, where=differs)
    near = (differences > 0) & (differences <= _NEAR)
    return np.maximum(shares.prod(axis=0), (redrawn * near).mean(axis=1))


def _informative_columns(distinct: Rows) -> tuple[Array, Array]:
    """Each column's codes, and the chance of each cell's value. Equivalent columns count once."""
    found: dict[bytes, tuple[Array, Array]] = {}
    for values, is_text in float_columns(distinct.X):
        codes, levels = pd.factorize(values, use_na_sentinel=False)
        if len(levels) > 1:
            elsewhere = (np.bincount(codes)[codes] - 1) / (len(codes) - 1)
            shares = np.maximum(elsewhere, 1 / len(levels) if is_text else _resolution(levels))
            known = found.get(codes.tobytes(), (codes, 1.0))[1]
            found[codes.tobytes()] = codes, np.minimum(shares, known)
    kept = sorted(found.values(), key=lambda column: column[1].mean())[:_MOST_COLUMNS]
    kept = kept or [(np.zeros(len(distinct), int), np.ones(len(distinct)))]
    return np.array([codes for codes, _ in kept]), np.array([shares for _, shares in kept])


def _resolution(levels: Array) -> float:
    """The chance of one value, from the step that the column is rounded to, or else its finest."""
    steps = np.diff(np.sort(levels[np.isfinite(levels)]))
    if not len(steps):
        return 0.5
    sizes, counts = np.unique((steps / np.median(steps)).round(6), return_counts=True)
    is_rounded = counts.max() > _ROUNDED_STEPS * len(steps) + 1
    return float(sizes[counts.argmax() if is_rounded else 0] / len(levels))
