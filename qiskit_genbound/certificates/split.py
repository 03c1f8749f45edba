"""The rows of a certificate, and which of them may be used freely."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.streams import Stream, generator
from qiskit_genbound.training.task import checked_labels


@dataclass(frozen=True, eq=False)
class Rows:
    """Features, as an array or a DataFrame, and their labels. Index it by position."""

    X: Any
    y: Array

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: Any) -> "Rows":
        return Rows(self.X.iloc[index] if hasattr(self.X, "iloc") else self.X[index], self.y[index])


@dataclass(frozen=True, eq=False)
class Split:
    """Rows in the order in which a certificate takes them. The leading ones are not counted.

    Pass one to `certify` in place of X, with y as None.

    Attributes:
        rows: All of them, in that order.
        order: The place of each in the data that was given.
        uncounted: How many are free. None leaves that to the method.
    """

    rows: Rows
    order: Array
    uncounted: int | None = None

    @classmethod
    def shuffled(cls, X: Any, y: Any, seed: int, uncounted: int | None = None) -> "Split":
        """The split that `certify` makes for that seed."""
        rows = _checked_rows(X, y)
        order = generator(checks.whole("seed", seed, 0), Stream.SPLIT).permutation(len(rows))
        return cls(rows[order], order).setting_aside(uncounted)

    @classmethod
    def in_order(cls, X: Any, y: Any, uncounted: int) -> "Split":
        """The first `uncounted` rows free, and the rest counted. They must be a random sample."""
        rows = _checked_rows(X, y)
        return cls(rows, np.arange(len(rows))).setting_aside(uncounted)

    def setting_aside(self, uncounted: int | None) -> "Split":
        """The same rows with that many free."""
        if uncounted is None:
            return self
        count = checks.whole("uncounted", uncounted, 0)
        if count >= len(self.rows):
            raise GenboundError(
                f"no row is left to count: {len(self.rows)} sample(s), {count} set aside"
            )
        return replace(self, uncounted=count)

    def first(self, count: int) -> "Split":
        """The leading rows alone, with none set aside yet. Such splits are nested."""
        return Split(self.rows[:count], self.order[:count])

    @property
    def free(self) -> Rows:
        """The rows that anything may be fitted or tuned on."""
        return self.rows[: self._edge]

    @property
    def counted(self) -> Rows:
        """The rows whose errors make the certificate."""
        return self.rows[self._edge :]

    @property
    def _edge(self) -> int:
        if self.uncounted is None:
            raise GenboundError("this split leaves its free rows to a method; give it `uncounted`")
        return self.uncounted


def _checked_rows(X: Any, y: Any) -> Rows:
    table = X if hasattr(X, "iloc") else np.asarray(X)
    if not table.ndim:
        raise GenboundError("X must be a table of rows and columns")
    limits.check_count(len(table), limits.ROWS, "rows", "certify on a random sample")
    return Rows(table, checked_labels(y, len(table)))
