"""The map from inputs and weights to the angle in each slot, and its derivative."""

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression
from scipy import sparse

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.amplitudes import Encoding, encoding_angles
from qiskit_genbound.models.formulas import Formula, formula_of

Range = tuple[float, float] | None


def affine_form(expression: ParameterExpression) -> tuple[float, dict[Parameter, float]] | None:
    """The constant and the coefficients of an affine expression, or None for any other."""
    if isinstance(expression, Parameter):
        return 0.0, {expression: 1.0}
    try:
        slopes = {p: complex(expression.gradient(p)) for p in expression.parameters}
        constant = complex(expression.bind_all(dict.fromkeys(slopes, 0.0)))
    except TypeError, RuntimeError, ZeroDivisionError:
        return None
    if constant.imag or any(slope.imag for slope in slopes.values()):
        raise GenboundError(f"the angle {expression} is not real")
    return constant.real, {parameter: slope.real for parameter, slope in slopes.items()}


class AngleMap:
    """angles = offset + matrix @ variables.

    The variables are, in order: the inputs, the non-affine angles of inputs alone, the non-affine
    angles that hold a weight, and the weights. Those from `first_trained` on depend on weights.
    """

    def __init__(
        self,
        expressions: Sequence[ParameterExpression],
        inputs: Sequence[Parameter],
        weights: Sequence[Parameter],
        encodings: Sequence[Encoding] = (),
    ) -> None:
        self.n_slots, self.n_inputs, self.n_weights = len(expressions), len(inputs), len(weights)
        index = {parameter: k for k, parameter in enumerate([*inputs, *weights])}
        encoded = {slot for each in encodings for slot in each.slots}
        forms = [None if s in encoded else affine_form(e) for s, e in enumerate(expressions)]
        # For each non-affine slot, its arguments as indices into the inputs and then the weights.
        curved = {
            slot: [0]
            if slot in encoded
            else sorted(index[parameter] for parameter in expressions[slot].parameters)
            for slot, form in enumerate(forms)
            if form is None
        }
        order = sorted(curved, key=lambda slot: curved[slot][-1] >= len(inputs))
        self.first_weight = len(inputs) + len(curved)
        self.first_trained = len(inputs) + sum(a[-1] < len(inputs) for a in curved.values())
        self.offset = np.array([form[0] if form else 0.0 for form in forms])

        entries = [(slot, len(inputs) + k, 1.0) for k, slot in enumerate(order)]
        for slot, form in enumerate(forms):
            for parameter, slope in form[1].items() if form else ():
                shift = len(curved) if index[parameter] >= len(inputs) else 0
                entries.append((slot, index[parameter] + shift, slope))
        rows, columns, slopes = np.array(entries).reshape(-1, 3).T
        shape = (self.n_slots, self.first_weight + len(weights))
        self.matrix = sparse.csr_array((slopes, (rows.astype(int), columns.astype(int))), shape)
        self.matrix.eliminate_zeros()
        checks.finite("the circuit's angles", np.r_[self.offset, slopes], limits.ANGLE)

        parameters = list(index)
        shapes: dict[Formula, list[list[int]]] = defaultdict(list)
        variable = {slot: len(inputs) + k for k, slot in enumerate(order)}
        self._encodings = [
            (each.columns(inputs), [variable[s] for s in each.slots]) for each in encodings
        ]
        for k, slot in ((k, slot) for k, slot in enumerate(order) if slot not in encoded):
            formula = formula_of(expressions[slot], [parameters[i] for i in curved[slot]])
            shapes[formula].append([len(inputs) + k, slot, *curved[slot]])
        # One row for each use of a formula: its variable, its slot, then its arguments.
        self._uses = {formula: np.array(uses) for formula, uses in shapes.items()}

    @property
    def is_affine_in_weights(self) -> bool:
        """Whether every angle's derivative in every weight is a constant."""
        return self.first_trained == self.first_weight

    def table(self, weights: Array, X: Array) -> Array:
        """The variables of each row. Weights are among them only if each row has its own."""
        if not (self._uses or self._encodings) and weights.ndim == 1:
            return X
        table = np.empty((len(X), self.first_weight + (weights.ndim == 2) * self.n_weights))
        table[:, : self.n_inputs] = X
        if weights.ndim == 2:
            table[:, self.first_weight :] = weights
        for columns, variables in self._encodings:
            table[:, variables] = encoding_angles(np.c_[X, np.zeros(len(X))][:, columns])
        if self._uses:
            arguments = _side_by_side(weights, X)
            for formula, uses in self._uses.items():
                table[:, uses[:, 0]] = formula([arguments[:, column] for column in uses.T[2:]])
            checks.finite("an angle's expression, evaluated on these rows,", table, limits.ANGLE)
        return table

    def __call__(self, weights: Array, X: Array) -> Array:
        """The angles, shaped (rows, slots)."""
        limits.check_array(len(X) * self.n_slots, "the table of angles", "pass fewer rows")
        table = self.table(np.broadcast_to(weights, (len(X), self.n_weights)), X)
        return np.ascontiguousarray(self.offset + (self.matrix @ table.T).T)

    def chain(self, by_variable: Array, weights: Array, X: Array, power: int = 1) -> Array:
        """Derivatives in the weights, from those in the trained variables on the last axis."""
        if self.is_affine_in_weights:
            return by_variable
        total = by_variable[..., self.first_weight - self.first_trained :].copy()
        arguments = _side_by_side(weights, X)
        by_row = (len(X),) + (1,) * (by_variable.ndim - 2)
        for formula, uses in self._uses.items():
            columns = [arguments[:, column] for column in uses.T[2:]]
            for k, targets in enumerate(uses.T[2:] - self.n_inputs):
                slopes = np.broadcast_to(formula(columns, k), columns[0].shape)
                for use in np.flatnonzero(targets >= 0):
                    slope = checks.finite("an angle's derivative", slopes[:, use]).reshape(by_row)
                    source = by_variable[..., uses[use, 0] - self.first_trained]
                    total[..., targets[use]] += source * slope**power
        return total

    def chain_slots(
        self, by_slot: Array, slots: Array, weights: Array, X: Array, power: int = 1
    ) -> Array:
        """As `chain`, from derivatives in `slots`. With `power=2` it carries variances."""
        slopes = self._trained[slots].power(power)
        flat = by_slot.reshape(math.prod(by_slot.shape[:-1]), len(slots))
        by_variable = flat @ (slopes.toarray() if math.prod(slopes.shape) < 4096 else slopes)
        return self.chain(by_variable.reshape(*by_slot.shape[:-1], -1), weights, X, power)

    @cached_property
    def _trained(self) -> sparse.csr_array:
        return self.matrix[:, self.first_trained :]

    @cached_property
    def trained_slots(self) -> Array:
        """The slots whose angle depends on a weight."""
        return np.flatnonzero(np.diff(self._trained.indptr))

    @cached_property
    def input_slots(self) -> Array:
        """The slots whose angle depends on an input."""
        slots = np.flatnonzero(np.diff(self.matrix[:, : self.first_trained].indptr))
        mixed = [uses[uses[:, 2] < self.n_inputs, 1] for uses in self._uses.values()]
        return np.unique(np.concatenate([slots, *mixed]))

    def weights_in(self, slots: Array) -> Array:
        """The weights that the angles in `slots` depend on."""
        affine = self.matrix[slots][:, self.first_weight :].indices
        curved = [uses[np.isin(uses[:, 1], slots), 2:].ravel() for uses in self._uses.values()]
        found = np.unique(np.concatenate([affine + self.n_inputs, *curved])) - self.n_inputs
        return found[found >= 0].astype(int)

    def scales(self, slots: Array, input_range: Range, weight_range: Range) -> Array:
        """For each weight, a proved bound on the sum over `slots` of |d angle / d weight|."""
        total = np.asarray(abs(self.matrix[slots][:, self.first_weight :]).sum(axis=0), float)
        for formula, uses in self._uses.items():
            for arguments in uses[np.isin(uses[:, 1], slots), 2:] - self.n_inputs:
                ranges = [input_range if index < 0 else weight_range for index in arguments]
                for k in np.flatnonzero(arguments >= 0).tolist():
                    total[arguments[k]] += formula.steepest(k, ranges)
        return total

    @cached_property
    def gate_counts(self) -> Array:
        """How many slots each periodic weight turns; 0 for a weight with no period."""
        counts = np.bincount(self.matrix[:, self.first_weight :].indices, minlength=self.n_weights)
        return counts * np.isfinite(self.periods)

    @cached_property
    def periods(self) -> Array:
        """A proved period of the state in each weight, or infinity."""
        columns = self.matrix[:, self.first_weight :].tocsc()
        slopes = np.split(np.abs(columns.data), columns.indptr[1:-1])
        periods = np.array([_common_period(part) for part in slopes])[: self.n_weights]
        for uses in self._uses.values():
            arguments = uses[:, 2:].ravel() - self.n_inputs
            periods[arguments[arguments >= 0]] = np.inf
        return periods


def _side_by_side(weights: Array, X: Array) -> Array:
    return np.hstack([X, np.broadcast_to(weights, (len(X), weights.shape[-1]))])


def _common_period(slopes: Array) -> float:
    if not len(slopes):
        return 2 * math.pi
    ratios = np.unique(slopes) / slopes.max()
    fractions = [Fraction(ratio).limit_denominator(64) for ratio in ratios]
    if any(abs(fraction - ratio) > 1e-15 * ratio for fraction, ratio in zip(fractions, ratios)):
        return math.inf
    return 2 * math.pi * math.lcm(*(fraction.denominator for fraction in fractions)) / slopes.max()
