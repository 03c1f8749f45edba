"""The rows of a certificate, and which of them may be used freely."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.data.groups import NO_GROUP, Groups, groups_in, lost_groups
from qiskit_genbound.data.labels import checked_labels, is_labelled, present_labels
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.streams import Stream, generator

TURN_OFF = "if the rows are independent, pass independent=True (--independent)"


@dataclass(frozen=True, eq=False)
class Rows:
    """Features, as an array or a DataFrame, and their labels. Index it by position.

    Attributes:
        X: The features.
        y: The labels.
    """

    X: Any
    y: Array

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: Any) -> Rows:
        return Rows(self.X.iloc[index] if hasattr(self.X, "iloc") else self.X[index], self.y[index])

    @property
    def labelled(self) -> Rows:
        """Those that have a label."""
        known = is_labelled(self.y)
        return Rows(self.X if known.all() else self[known].X, present_labels(self.y))


@dataclass(frozen=True, eq=False)
class Split:
    """Rows in the order in which a certificate takes them. The leading ones are not counted.

    With groups, each group's rows stand together, whole groups are free, and of every other group
    only the first row is counted. A unit is a group, or without groups a row.

    Pass one to `certify` in place of X, with y as None.

    Attributes:
        rows: All of them, in that order.
        order: The place of each in the data that was given.
        uncounted: How many rows are free. None leaves that to the method.
        groups: The group of each, numbered in this order.
        independent: Whether the user's word stands for the rows, in place of the checks.
        doubt: Why no certificate can be given on these rows, if that is known already.
        earlier: Whether it repeats a device run that began under the first defaults.
        recalled: Whether its predictor may only come from a ledger, and is never trained.
    """

    rows: Rows
    order: Array
    uncounted: int | None = None
    groups: Groups | None = None
    independent: bool = False
    doubt: str | None = None
    earlier: bool = False
    recalled: bool = False

    @classmethod
    def shuffled(
        cls,
        X: Any,
        y: Any,
        seed: int,
        uncounted: int | None = None,
        *,
        groups: Any = None,
        independent: bool = False,
    ) -> Split:
        """The split that `certify` makes.

        Args:
            X: The rows.
            y: A label for each row, or for regression a number.
            seed: Fixes the shuffle.
            uncounted: How many rows are free; by default the method decides.
            groups: As for `certify`.
            independent: As for `certify`.

        Returns:
            The split.

        Raises:
            GenboundError: X, y and the groups do not fit one another, or no row is left to count.
        """
        rows, random = _checked_rows(X, y), generator(checks.whole("seed", seed, 0), Stream.SPLIT)
        found, doubt = _groups(rows, groups, independent)
        order = random.permutation(len(rows))
        if found is not None:
            order = order[found.codes[order] != NO_GROUP]
            # A place drawn for each group, since large groups would lead if the rows decided.
            places = random.permutation(found.codes.max() + 1)[found.codes[order]]
            by_group = np.argsort(places, kind="stable")
            order, found = order[by_group], replace(found, codes=places[by_group])
        split = cls(rows[order], order, None, found, doubt=doubt)
        return split.trusted(independent).setting_aside(uncounted)

    @classmethod
    def in_order(cls, X: Any, y: Any, uncounted: int) -> Split:
        """A split that keeps the rows' order. The counted ones must be a random sample.

        Args:
            X: The rows.
            y: A label for each row, or for regression a number.
            uncounted: How many leading rows are free.

        Returns:
            The split.

        Raises:
            GenboundError: y does not fit X, or no row is left to count.
        """
        rows = _checked_rows(X, y)
        found, doubt = _groups(rows, None, False)
        split = cls(rows, np.arange(len(rows)), doubt=ignoring(found) or doubt)
        return split.setting_aside(uncounted)

    def trusted(self, independent: Any) -> Split:
        """If `independent`, with the checks off and without the rows that have no label."""
        if not checks.flag("independent", independent) or self.independent:
            return self
        known = is_labelled(self.rows.y)
        kept = self if known.all() else self._keeping(known)
        doubt = None if TURN_OFF in (self.doubt or "") else self.doubt
        return replace(kept, rows=kept.rows.labelled, independent=True, doubt=doubt)

    def setting_aside(self, uncounted: int | None) -> Split:
        """The same rows with that many free, or with groups the fewest that hold so many."""
        if uncounted is None:
            return self
        count = checks.whole("uncounted", uncounted, 0)
        whole = self.rows_in(self.units_in(count))
        if whole >= len(self.rows):
            raise GenboundError(
                f"no row is left to count: {len(self.rows)} sample(s), "
                f"{max(count, whole)} set aside"
            )
        return replace(self, uncounted=whole)

    def first(self, count: int) -> Split:
        """The leading rows alone, with none set aside yet. Such splits are nested."""
        return replace(self._keeping(slice(count)), uncounted=None)

    def thinned(self, uncounted: int | None = None) -> Split:
        """Without the rows that are neither free nor counted, if that many were free."""
        if self.groups is None:
            return self
        free = np.arange(len(self.rows)) < (self._edge if uncounted is None else uncounted)
        free[self._starts] = True
        return self._keeping(free)

    @property
    def free(self) -> Rows:
        """The rows that anything may be fitted or tuned on."""
        return self.rows[: self._edge]

    @property
    def counted(self) -> Rows:
        """The rows whose errors make the certificate."""
        if self.groups is None:
            return self.rows[self._edge :]
        return self.rows[self._starts[self._starts >= self._edge]]

    @property
    def units(self) -> int:
        """The number of groups, or without them of rows."""
        return len(self.rows) if self.groups is None else len(self._starts)

    def rows_in(self, units: int) -> int:
        """The number of rows in that many leading units."""
        if units >= self.units:
            return len(self.rows)
        return units if self.groups is None else int(self._starts[units])

    def units_in(self, rows: int) -> int:
        """The number of units that that many leading rows touch."""
        return rows if self.groups is None else int(np.searchsorted(self._starts, rows))

    @cached_property
    def _starts(self) -> Array:
        assert self.groups is not None
        return np.flatnonzero(np.diff(self.groups.codes, prepend=NO_GROUP))

    @property
    def _edge(self) -> int:
        if self.uncounted is None:
            raise GenboundError("this split leaves its free rows to a method; give it `uncounted`")
        return self.uncounted

    def _keeping(self, kept: Any) -> Split:
        free = self.uncounted and int(np.sum(np.arange(len(self.rows))[kept] < self.uncounted))
        groups = self.groups and replace(self.groups, codes=self.groups.codes[kept])
        rows, order = self.rows[kept], self.order[kept]
        return replace(self, rows=rows, order=order, uncounted=free, groups=groups)


def ignoring(groups: Groups | None) -> str | None:
    """The doubt about a split that takes no notice of these groups."""
    if groups is None:
        return None
    return (
        f"rows that share a {groups.name or 'group'} are on both sides of the split; pass them as "
        f"groups= (--groups), or {TURN_OFF}"
    )


def _groups(rows: Rows, given: Any, independent: bool) -> tuple[Groups | None, str | None]:
    """The groups to split by, and why there can be no certificate if they will not do."""
    found = groups_in(rows.X) if given is None else Groups.given(given, len(rows))
    if found is None or (independent and not found.asked):
        lost = lost_groups(rows.X)
        return None, lost and ignoring(Groups(np.empty(0), lost))
    if found.codes.max() < 1:
        if independent:
            raise GenboundError("all rows are in one group, which leaves none to count")
        return None, (
            f"all rows are one group{f' by {found.name}' if found.name else ''}; name finer ones "
            f"with groups= (--groups), or {TURN_OFF}"
        )
    return found, None


def _checked_rows(X: Any, y: Any) -> Rows:
    if hasattr(X, "toarray"):
        raise GenboundError("X is a sparse matrix; pass X.toarray()")
    table = X if hasattr(X, "iloc") else np.asarray(X)
    if not table.ndim:
        raise GenboundError("X must be a table of rows and columns")
    limits.check_count(len(table), limits.ROWS, "rows", "certify on a random sample")
    return Rows(table, checked_labels(y, len(table), gaps=True))
