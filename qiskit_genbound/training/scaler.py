"""Turns a table's columns into angles. Certificates fit it on rows that they do not count."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.data.labels import is_labelled, is_quantity, present_labels
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.training.missing_cells import numbers_with_gaps

_CLIP = 4.0
_MOST_CATEGORIES = 32
_GAP = "nan"
# The total rotation, in radians, that one standard deviation of the leading feature should cause.
_TURN = 0.8
# With a head, the same for all features together, which keeps the circuit smooth in them.
_HEAD_TURN = 1.0


class AngleScaler(TransformerMixin, BaseEstimator):
    """One-hot codes text, standardises, reduces by PCA if there are too many columns, and scales.

    A missing number becomes its column's mean, and missing text a category of its own.

    Args:
        n_components: The number of angles. Fewer columns than that are padded with zeros.
        spread: The standard deviation of the widest angle.
        standardize: Give all numeric columns one scale, and clip them at 4 standard deviations.
            Turn it off where they share a unit, as pixels do.
        for_head: Let `spread` be the root of all the angles' variances together, and if columns
            are reduced, keep first the directions in which the labels differ.
        constant: Make the last output 1. As amplitudes, rows then keep their length and sign.
    """

    def __init__(
        self,
        n_components: int | None = None,
        spread: float = _TURN,
        standardize: bool = True,
        for_head: bool = False,
        constant: bool = False,
    ) -> None:
        self.n_components = n_components
        self.spread = spread
        self.standardize = standardize
        self.for_head = for_head
        self.constant = constant

    @classmethod
    def for_model(
        cls, model: Model, standardize: bool = True, for_head: bool = False
    ) -> AngleScaler:
        """A scaler for the model's inputs: for a head, or gentler the more often each is read.

        Args:
            model: The circuit, with its inputs, weights and observables.
            standardize: As for the class.
            for_head: Whether the model is a `scaled_model` with a head.

        Returns:
            An unfitted scaler.
        """
        if model.encodings:
            return cls(model.n_inputs, _HEAD_TURN, standardize, True, True)
        if for_head:
            return cls(model.n_inputs, _HEAD_TURN, standardize, for_head)
        uploads = len(model.angles.input_slots) / max(model.n_inputs, 1)
        return cls(model.n_inputs, _TURN / max(uploads, 1.0), standardize)

    def fit(self, X: Any, y: Any = None) -> AngleScaler:
        """Learn the categories, scales and components from these rows alone.

        Args:
            X: An array, or a DataFrame that may have text columns.
            y: The labels, which are read only with `for_head`.

        Returns:
            Itself.

        Raises:
            GenboundError: X is no table, or holds an infinity.
        """
        table = _table(X)
        self.n_features_in_ = table.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if (names := _names(X)) is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        self.marks_gaps_ = True
        kinds = X.dtypes if hasattr(X, "iloc") else [table.dtype] * table.shape[1]
        self.categories_ = [_categories(*column) for column in zip(table.T, kinds)]
        coded = self._code(table)
        if (gaps := np.isnan(coded)).any():
            coded = np.where(gaps, np.nansum(coded, axis=0) / (~gaps).sum(axis=0).clip(1), coded)
        widths = [1 if known is None else len(known) for known in self.categories_]
        numeric = np.repeat([known is None for known in self.categories_], widths)
        self.mean_, deviation = coded.mean(axis=0), coded.std(axis=0)
        varies = deviation > 1e-12 * np.abs(self.mean_)
        self.gain_ = varies / np.where(varies & numeric & self.standardize, deviation, 1.0)
        centred, width = self._centre(coded), coded.shape[1]
        count = (
            width if self.n_components is None else checks.whole("n_components", self.n_components)
        )
        if self.constant and self.n_components is not None:
            count -= 1
        if width <= count:
            self.components_ = np.eye(width, count)
        else:
            telling = (
                _telling(centred, y, count)
                if self.for_head and y is not None
                else np.empty((width, 0))
            )
            rest = centred - centred @ telling @ telling.T if telling.size else centred
            self.components_ = np.hstack([telling, _principal(rest, count - telling.shape[1])])
        spreads = (centred @ self.components_).std(axis=0)
        size = np.linalg.norm(spreads) if self.for_head else spreads.max()
        self.components_ *= self.spread / (size or 1.0)
        return self

    def transform(self, X: Any) -> Array:
        """The rows as angles. A category that `fit` did not see sets none of its column's codes.

        Args:
            X: Rows with the columns that it was fitted on.

        Returns:
            An array with a column for each angle.

        Raises:
            GenboundError: The columns differ in number, names or order.
        """
        check_is_fitted(self)
        table = _table(X)
        if table.shape[1] != self.n_features_in_:
            raise GenboundError(f"X has {table.shape[1]} columns, not {self.n_features_in_}")
        for given, fitted in zip(_names(X) or (), getattr(self, "feature_names_in_", ())):
            if given != fitted:
                raise GenboundError(
                    f"X has the column {given!r} where the scaler was fitted on {fitted!r}; pass "
                    "the same columns in the same order"
                )
        angles = self._centre(self._code(table)) @ self.components_
        return np.c_[angles, np.ones(len(angles))] if self.constant else angles

    def describe(self) -> str:
        """What the fitted scaler does, in words."""
        width, count = self.components_.shape
        steps = ["standardised" if self.standardize else "centred"]
        if any(known is not None for known in self.categories_):
            steps.insert(0, "text one-hot coded")
        if width > count:
            reduction = "label directions and PCA" if self.for_head else "PCA"
            steps.append(f"{reduction} to {count}")
        if self.constant:
            steps.append("with a constant")
        return ", ".join(steps)

    def _centre(self, coded: Array) -> Array:
        centred = (coded - self.mean_) * self.gain_
        centred[np.isnan(centred)] = 0.0
        return centred.clip(-_CLIP, _CLIP, out=centred) if self.standardize else centred

    def _code(self, table: Array) -> Array:
        if all(known is None for known in self.categories_):
            return numbers_with_gaps("X", table)
        width = sum(len(known or [0]) for known in self.categories_)
        limits.check_array(len(table) * width, "coding the text columns", "leave some out")
        return np.column_stack(
            [
                numbers_with_gaps(f"column {k} of X", column)
                if known is None
                else _words(column, self.marks_gaps_)[:, None] == np.array(known)
                for k, (column, known) in enumerate(zip(table.T, self.categories_))
            ]
        ).astype(float)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _table(X: Any) -> Array:
    table = np.asarray(X)
    if table.ndim != 2 or not table.size:
        raise GenboundError(f"X has shape {table.shape}; it must be a table of rows and columns")
    return table


def _names(X: Any) -> list[str] | None:
    """A DataFrame's column names. As in scikit-learn, they count only if all are text."""
    names = list(getattr(X, "columns", [None]))
    return names if all(isinstance(name, str) for name in names) else None


def _words(column: Array, mark_gaps: bool = True) -> Array:
    marked = np.where(pd.isna(column), _GAP, column) if mark_gaps else column
    return np.strings.lower(marked.astype(str))


def _categories(column: Array, kind: Any) -> list[str] | None:
    """The commonest values of a text column, or None for a numeric one."""
    if kind.kind not in "OU":
        return None
    if not any(isinstance(value, str) for value in column) and pd.notna(column).any():
        return None
    values, counts = np.unique(_words(column), return_counts=True)
    return sorted(values[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]].tolist())


def _telling(centred: Array, y: Any, most: int) -> Array:
    """Orthonormal axes for the classes' means, or for how the columns vary with an amount."""
    labels = np.asarray(y)
    known = is_labelled(labels)
    labels = present_labels(labels)
    targets = labels[:, None] if is_quantity(labels) else labels[:, None] == np.unique(labels)
    means = (targets - targets.mean(axis=0)).T @ centred[known]
    axes = _principal(means, most) if len(labels) else np.empty((centred.shape[1], 0))
    return axes[:, axes.any(axis=0)]


def _principal(centred: Array, count: int) -> Array:
    """The leading axes, with a fixed sign. Those that the rows do not span are zero."""
    tall = len(centred) > centred.shape[1]
    _, sizes, axes = np.linalg.svd(centred.T @ centred if tall else centred, full_matrices=False)
    axes = axes[:count][sizes[:count] > 1e-10 * sizes[0]]
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return np.pad(axes.T, ((0, 0), (0, count - len(axes))))
