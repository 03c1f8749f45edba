"""Runs a plan over batches of rows, and over threads."""

from typing import Any

import numpy as np
from scipy import sparse

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.models.angles import AngleMap
from qiskit_genbound.simulator.contraction.kernel import run_contraction
from qiskit_genbound.simulator.contraction.plan import ContractionPlan
from qiskit_genbound.simulator.pauli_kernel import pauli_tangents, run_paulis
from qiskit_genbound.simulator.pauli_plan import PauliPlan
from qiskit_genbound.simulator.pure_kernel import run_pure
from qiskit_genbound.simulator.pure_plan import PurePlan
from qiskit_genbound.simulator.turns import Turns
from qiskit_genbound.threads import in_threads

WIDE, NARROW = (0,) * 8, (0,)
_ROWS_A_TABLE = 16_384
_NO_SHARED = np.empty((1, 0))
# In pair updates. Below the first, threads cost more to start than they save; below the second, a
# mostly empty tile costs less than compiling the one-row kernel.
_THREADED_WORK = 4_000_000
_NARROW_WORK = 20_000


class Engine:
    """A plan that is ready to run. Its outputs are the means of the observables it was made for."""

    def __init__(self, plan: PauliPlan | PurePlan | ContractionPlan) -> None:
        self.plan = plan
        self._turns: dict[Any, Turns] = {}
        self._kernel: Any
        if isinstance(plan, ContractionPlan):
            self._kernel, self._cells = run_contraction, (plan.tables.cells + 1) // 2
            self.n_outputs, self.work = plan.n_outputs, plan.work
            return
        self.n_outputs = len(plan.tables.output_starts) - 1
        if isinstance(plan, PauliPlan):
            self._kernel, self._cells = run_paulis, len(plan.tables.start)
            self.work = len(plan.tables.left) + self._cells + 8 * len(plan.steps.slot)
        else:
            self._kernel, self._cells = run_pure, 2 * plan.tables.size
            passes = plan.tables.blocks[:, 4].sum() + plan.tables.size * len(plan.tables.terms)
            self.work = 2 * int(passes) + 8 * len(plan.steps.slot)

    @property
    def slots(self) -> Array:
        """The slots that the plan reads."""
        return np.unique(self.plan.steps.slot[self.plan.steps.slot >= 0])

    @property
    def nonzero_outputs(self) -> Array:
        """For a `state_engine`, the Pauli coefficients that some angles can make nonzero."""
        assert isinstance(self.plan, PauliPlan)
        return self.plan.tables.output_cells < self._cells - 1

    def starting_from(self, coefficients: Array) -> "Engine":
        """The same engine on another initial operator. See `PauliPlan.starting_from`."""
        assert isinstance(self.plan, PauliPlan)
        twin = Engine(self.plan.starting_from(coefficients))
        twin._turns = self._turns
        return twin

    def at_angles(self, angles: Array) -> Array:
        """The outputs at each row of slot angles, shaped (rows, outputs)."""
        slots = angles.shape[1]
        if slots not in self._turns:
            identity = sparse.eye_array(slots, format="csr")
            self._turns[slots] = self.plan.steps.reading(np.zeros(slots), identity)
        values, nothing = self._allocate(1, len(angles), 0)
        table = np.ascontiguousarray(angles)
        self._run(self._turns[slots], table, _NO_SHARED, values, slots, nothing)
        return values[0]

    def evaluate(
        self, angles: AngleMap, weights: Array, X: Array, derivatives: bool = False
    ) -> tuple[Array, Array]:
        """The outputs (rows, outputs) and their Jacobian (rows, outputs, weights), or an empty one.

        `weights` is one vector, or one for each row.
        """
        turns, per_row = self._turns_for(angles), weights.ndim == 2
        values, jacobian = self._allocate(1, len(X), angles.n_weights * derivatives)
        chained = derivatives and not angles.is_affine_in_weights
        shared = _NO_SHARED if per_row else weights[None]
        step = _ROWS_A_TABLE if per_row or angles.first_weight > angles.n_inputs else len(X)
        for start in range(0, len(X), step):
            rows = slice(start, start + step)
            part = (weights[rows] if per_row else weights, X[rows])
            found = jacobian[:, rows]
            if chained:
                trained = angles.matrix.shape[1] - angles.first_trained
                found = np.empty((1, len(part[1]), self.n_outputs * trained))
            self._run(
                turns, angles.table(*part), shared, values[:, rows], angles.first_trained, found
            )
            if chained:
                by_variable = found.reshape(len(part[1]), self.n_outputs, -1)
                jacobian[0, rows] = angles.chain(by_variable, *part).reshape(len(part[1]), -1)
        return values[0], jacobian.reshape(len(X), self.n_outputs, -1)

    def tangents(self, angles: AngleMap, weights: Array, X: Array) -> tuple[Array, Array]:
        """`evaluate` for a `state_engine`, with the Jacobian shaped (rows, weights, outputs)."""
        assert isinstance(self.plan, PauliPlan)
        found = np.zeros(
            (len(X), angles.matrix.shape[1] - angles.first_trained + 1, self.n_outputs)
        )
        variables = (
            self._turns_for(angles),
            angles.table(weights, X),
            weights,
            angles.first_trained,
        )
        pauli_tangents(self.plan.tables, *variables, found, self._lanes(len(X)))
        return found[:, -1], angles.chain(found[:, :-1].swapaxes(1, 2), weights, X).swapaxes(1, 2)

    def for_each(self, angles: AngleMap, weight_sets: Array, X: Array) -> Array:
        """The outputs of every weight vector on every row, shaped (sets, rows, outputs)."""
        if not angles.is_affine_in_weights:
            return np.array([self.evaluate(angles, weights, X)[0] for weights in weight_sets])
        values, nothing = self._allocate(len(weight_sets), len(X), 0)
        table, shared = angles.table(weight_sets[0], X), np.ascontiguousarray(weight_sets)
        self._run(self._turns_for(angles), table, shared, values, angles.first_trained, nothing)
        return values

    def over_weights(
        self, angles: AngleMap, weight_sets: Array, row: Array, derivatives: bool
    ) -> tuple[Array, Array]:
        """`evaluate` for many weight vectors, on a plan that reads no input. `row` is any input."""
        if not angles.is_affine_in_weights:
            return self.evaluate(
                angles, weight_sets, np.tile(row, (len(weight_sets), 1)), derivatives
            )
        key = (angles, "weights")
        if key not in self._turns:
            self._turns[key] = self.plan.steps.reading(
                angles.offset, angles.matrix[:, angles.first_weight :]
            )
        values, jacobian = self._allocate(1, len(weight_sets), angles.n_weights * derivatives)
        self._run(self._turns[key], weight_sets, _NO_SHARED, values, 0, jacobian)
        return values[0], jacobian.reshape(len(weight_sets), self.n_outputs, -1)

    def _turns_for(self, angles: AngleMap) -> Turns:
        if angles not in self._turns:
            self._turns[angles] = self.plan.steps.reading(angles.offset, angles.matrix)
        return self._turns[angles]

    def _allocate(self, sets: int, rows: int, columns: int) -> tuple[Array, Array]:
        numbers = sets * rows * self.n_outputs
        limits.check_array(numbers * max(1, columns), "the result", "pass fewer rows at a time")
        shape = (sets, rows, self.n_outputs)
        return np.empty(shape), np.empty((sets, rows, self.n_outputs * columns))

    def _run(
        self, turns: Turns, table: Array, shared: Array, values: Array, first: int, jacobian: Array
    ) -> None:
        rows, lanes = len(table), self._lanes(len(table))
        passes = len(shared) * (3 * self.n_outputs if jacobian.size else 1)
        most = limits.ARRAY_BYTES // (16 * self._cells * len(lanes))

        def run(tiles: range) -> None:
            span = (tiles.start * len(lanes), min(tiles.stop * len(lanes), rows))
            self._kernel(
                self.plan.tables, turns, table, shared, span, values, first, jacobian, lanes
            )

        threaded = self.work * passes * rows > _THREADED_WORK
        in_threads(run, range(-(-rows // len(lanes))), most if threaded else 1)

    def _lanes(self, rows: int) -> tuple[int, ...]:
        mostly_empty = rows <= 2 and self.work > _NARROW_WORK
        too_large = 16 * self._cells * len(WIDE) > limits.ARRAY_BYTES // 2
        return NARROW if mostly_empty or too_large else WIDE
