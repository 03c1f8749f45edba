"""One method's bound at any delta, from what was counted and what the checks found."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from qiskit_genbound.bounds import Bound
from qiskit_genbound.certificates.class_table import ClassTable
from qiskit_genbound.certificates.methods.base import Count, Method
from qiskit_genbound.checks import Array
from qiskit_genbound.data.labels import is_labelled

METRICS = ("error", "balanced")
BALANCED_LOSS = "0-1, averaged over the classes (the balanced error)"
# Copying is uneven once it moves some class's share by this factor.
_UNEVEN = 1.1


@dataclass(frozen=True, eq=False)
class Tally:
    """A count, and how it is to be read.

    Attributes:
        fresh: If there are copies, which counted rows are the first with their features.
        uneven: Whether some classes were copied more than others.
    """

    method: Method
    count: Count
    metric: str = "error"
    fresh: Array | None = None
    uneven: bool = False

    def bound(self, delta: float) -> Bound:
        """The bound on the metric, which fails with chance `delta` at most."""
        usual = self.method.bound(replace(self.count, delta=delta))
        terms = {**usual.terms, "empirical": self.count.total_loss / self.count.n}
        if self.fresh is not None:
            terms["distinct_rows"] = int(self.fresh.sum())
        if self.metric == "balanced":
            table = self._tables[0]
            errors = np.where(table.rows, table.error_rates, 1.0)
            bounds = np.max([table.joint_bounds(delta) for table in self._tables], axis=0)
            terms |= {"empirical": float(errors.mean()), "error_rate": terms["empirical"]}
            terms.pop("bound_under_drift", None)
            return replace(usual, value=float(bounds.mean()), terms=terms, loss=BALANCED_LOSS)
        value = usual.value if self.fresh is None else max(usual.value, self._without_copies(delta))
        return replace(usual, value=value, terms=terms, loss=self.count.task.loss_name)

    def classes(self, delta: float) -> ClassTable | None:
        """The counts by class, with bounds if the method has them."""
        if not self.count.task.zero_one:
            return None
        table = self._tables[0]
        return table.bounded(delta, self._tables) if self.method.bounds_classes else table

    def label_terms(self, delta: float) -> dict[str, float]:
        """If labels are missing, how many, and the figures for the rows that have one."""
        known = is_labelled(self.count.rows.y)
        terms: dict[str, float] = {} if known.all() else {"unlabelled": int(np.sum(~known))}
        if terms and known.any():
            terms["labelled_empirical"] = self.count.only(known).total_loss / int(known.sum())
            if self.method.bounds_any_rows:
                fresh = None if self.fresh is None else self.fresh[known]
                labelled = replace(self, count=self.count.only(known), fresh=fresh)
                terms["labelled_bound"] = labelled.bound(delta).value
        return terms

    def _without_copies(self, delta: float) -> float:
        everyone, *by_class = self._fresh_counts
        # Which class is the worst is fixed with the predictor, unless the counted rows chose that.
        each = delta / len(by_class) if by_class and self.method.sees_counted_rows else delta
        shares = [(everyone, delta), *((count, each) for count in by_class)]
        return max(self.method.bound(replace(c, delta=d)).value if c.n else 1.0 for c, d in shares)

    @cached_property
    def _fresh_counts(self) -> list[Count]:
        """The fresh rows and, if copying changed the mix of classes, those of each class."""
        assert self.fresh is not None
        y = self.count.rows.y
        labels = self._tables[0].labels if self.uneven else []
        masks = [True, *((y == label) | ~is_labelled(y) for label in labels)]
        return [self.count.only(self.fresh & mask) for mask in masks]

    @cached_property
    def _tables(self) -> list[ClassTable]:
        """Of all counted rows and, with copies, of the fresh ones."""
        table = ClassTable.of(self.count)
        if self.fresh is None:
            return [table]
        return [table, ClassTable.of(self.count.only(self.fresh), table.labels[table.known :])]


def is_uneven(y: Array, first: Array) -> bool:
    """Whether the classes have other shares among the `first` sightings than among all rows."""
    codes = pd.factorize(y)[0] + 1
    rows, distinct = np.bincount(codes), np.bincount(codes, first)
    return bool(np.any(rows / rows.sum() > _UNEVEN * distinct / distinct.sum()))
