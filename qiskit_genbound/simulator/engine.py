"""Runs a plan over batches of rows, and over threads."""

from typing import Any

import numpy as np
from scipy import sparse

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.models.angles import AngleMap
from qiskit_genbound.progress import progress_bar
from qiskit_genbound.simulator.contraction.kernel import CONTRACTION_LANES, run_contraction
from qiskit_genbound.simulator.contraction.plan import ContractionPlan
from qiskit_genbound.simulator.pauli_kernel import pauli_tangents, run_paulis
from qiskit_genbound.simulator.pauli_plan import PauliPlan
from qiskit_genbound.simulator.pure_kernel import run_pure
from qiskit_genbound.simulator.pure_plan import PurePlan
from qiskit_genbound.simulator.turns import Turns
from qiskit_genbound.threads import in_threads, thread_count

WIDE, NARROW = (0,) * 8, (0,)
_ROWS_A_TABLE = 16_384
NO_PULLS = np.empty((0, 1))
_NO_SHARED = np.empty((1, 0))
# In pair updates. Below the first, threads cost more to start than they save; below the second, a
# mostly empty tile costs less than compiling the one-row kernel.
_THREADED_WORK = 4_000_000
_NARROW_WORK = 20_000
# A few seconds of one thread.
_WATCHED_WORK = 10**10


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

    def starting_from(self, coefficients: Array) -> Engine:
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
        self,
        angles: AngleMap,
        weights: Array,
        X: Array,
        derivatives: bool = False,
        pulls: Array = NO_PULLS,
    ) -> tuple[Array, Array]:
        """The outputs (rows, outputs) and their Jacobian (rows, outputs, weights), or an empty one.

        `weights` is one vector, or one for each row. With `pulls`, shaped like the outputs, the
        Jacobian is that of one output: their sum with those factors.
        """
        turns, per_row = self._turns_for(angles), weights.ndim == 2
        derived = 1 if len(pulls) else self.n_outputs
        values, jacobian = self._allocate(1, len(X), derived * angles.n_weights * derivatives)
        chained = derivatives and not angles.is_affine_in_weights
        shared, first = _NO_SHARED if per_row else weights[None], angles.first_trained
        step = _ROWS_A_TABLE if per_row or angles.first_weight > angles.n_inputs else len(X)
        for start in range(0, len(X), step):
            rows = slice(start, start + step)
            part = (weights[rows] if per_row else weights, X[rows])
            found = jacobian[:, rows]
            if chained:
                found = np.empty((1, len(part[1]), derived * (angles.matrix.shape[1] - first)))
            self._run(
                turns, angles.table(*part), shared, values[:, rows], first, found, pulls[rows]
            )
            if chained:
                by_variable = found.reshape(len(part[1]), derived, -1)
                jacobian[0, rows] = angles.chain(by_variable, *part).reshape(len(part[1]), -1)
        return values[0], jacobian.reshape(len(X), derived, -1)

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
        columns = self.n_outputs * angles.n_weights * derivatives
        values, jacobian = self._allocate(1, len(weight_sets), columns)
        self._run(self._turns[key], weight_sets, _NO_SHARED, values, 0, jacobian)
        return values[0], jacobian.reshape(len(weight_sets), self.n_outputs, -1)

    def _turns_for(self, angles: AngleMap) -> Turns:
        if angles not in self._turns:
            self._turns[angles] = self.plan.steps.reading(angles.offset, angles.matrix)
        return self._turns[angles]

    def _allocate(self, sets: int, rows: int, columns: int) -> tuple[Array, Array]:
        numbers = sets * rows * max(self.n_outputs, columns)
        limits.check_array(numbers, "the result", "pass fewer rows at a time")
        return np.empty((sets, rows, self.n_outputs)), np.empty((sets, rows, columns))

    def _run(
        self,
        turns: Turns,
        table: Array,
        shared: Array,
        values: Array,
        first: int,
        jacobian: Array,
        pulls: Array = NO_PULLS,
    ) -> None:
        rows, lanes = len(table), self._lanes(len(table))
        gradients = jacobian.size and (1 if len(pulls) else self.n_outputs)
        work = self.work * rows * len(shared) * (3 * gradients or 1)

        def run(span: tuple[int, int]) -> None:
            self._kernel(
                self.plan.tables, turns, table, shared, span, values, first, jacobian, pulls, lanes
            )

        def run_tiles(tiles: range) -> None:
            run((tiles.start * len(lanes), min(tiles.stop * len(lanes), rows)))

        if work <= _THREADED_WORK:
            return run((0, rows))
        tiles = range(-(-rows // len(lanes)))
        most = limits.ARRAY_BYTES // (16 * self._cells * len(lanes))
        step = max(len(tiles) * _WATCHED_WORK // work, thread_count())
        starts = range(0, len(tiles), step)
        show = None if len(starts) > 1 else False
        with progress_bar(f"Simulating {rows:,} circuits", len(starts), show) as advance:
            for start in starts:
                in_threads(run_tiles, tiles[start : start + step], most)
                advance()

    def _lanes(self, rows: int) -> tuple[int, ...]:
        full = CONTRACTION_LANES if isinstance(self.plan, ContractionPlan) else WIDE
        mostly_empty = rows <= 2 and self.work > _NARROW_WORK
        too_large = 16 * self._cells * len(full) > limits.ARRAY_BYTES // 2
        return NARROW if mostly_empty or too_large else full
