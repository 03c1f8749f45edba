"""What a witness of the whole state measures: its bases, its ridge, and each circuit's shots."""

from dataclasses import dataclass

import numpy as np

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import LimitError
from qiskit_genbound.geometry.budget import Record, ShotBudget, settled
from qiskit_genbound.geometry.point import Point
from qiskit_genbound.geometry.readout import reads_patches_apart
from qiskit_genbound.geometry.shot_fisher import with_shifts
from qiskit_genbound.geometry.witness.bases import (
    Frame,
    balanced_axes,
    costs_in_all_bases,
    random_axes,
)
from qiskit_genbound.geometry.witness.operators import Tangents, products
from qiskit_genbound.runners.marginals import marginal_bases
from qiskit_genbound.runners.protocol import Request, Runner
from qiskit_genbound.streams import Stream, generator

_FEWEST_SAMPLED, _MOST_BASES = 81, 729
_PROBED_WEIGHTS, _PROBES = 8, 4
# The relative error is about the root of this, times weights x slots / shots.
_VARIANCE = 6
_LEAST_RIDGE, _MOST_RIDGE, _MOST_LOSS = 1e-6, 0.01, 0.02
# Each step has more bases (a power of 3) or a smaller ridge, for states that are far from pure.
_LADDER = ((0, 1), (0, 1 / 4), (1, 1 / 4), (1, 1 / 16), (2, 1 / 16))
# On more qubits, the bases read so few of the strings that adding some comes first.
_WIDE, _WIDE_LADDER = 6, ((0, 1), (1, 1), *_LADDER[2:])


@dataclass(frozen=True)
class WitnessDesign:
    """The operators read only the strings of `shifted`; their products need `centre`.

    Attributes:
        ridge: The price of a string in `Tangents.operators`, for each unit of its cost.
        repeats: How often each circuit runs: the unshifted one and then each slot's pair, by row.
        shots: Those of one run.
    """

    shifted: Frame
    centre: Frame
    ridge: float
    repeats: Array
    shots: int

    @classmethod
    def settle(
        cls, point: Point, runner: Runner, twin: Runner, budget: ShotBudget
    ) -> WitnessDesign:
        """The design for that call."""
        _check_size(point, runner, _digits(point.model.n_qubits))
        call = point.model, point.angles, budget, runner, twin
        record = settled("witness", *call, lambda: _choose(point, runner, twin, budget))
        centre = Frame(np.array(record["centre"]), record["sampled"])
        shifted, repeats = Frame(np.array(record["shifted"])), np.array(record["repeats"])
        return cls(shifted, centre, record["ridge"], repeats, record["shots"])

    def requests(self, point: Point, runner: Runner) -> list[Request]:
        """The unshifted circuits, and the shifted ones."""
        table, apart = (
            with_shifts(point.angles, point.slots),
            reads_patches_apart(runner, point.model),
        )
        parts = [(self.centre, table[:, 0]), (self.shifted, np.concatenate(table[:, 1:]))]
        return [
            Request(
                rows.repeat(runs, 0), marginal_bases([point.qubits], frame.axes), self.shots, apart
            )
            for (frame, rows), runs in zip(parts, self.runs)
        ]

    @property
    def runs(self) -> list[Array]:
        """For each of `requests`, how many of its rows in a run are one circuit."""
        return [self.repeats[:, 0], self.repeats[:, 1:].repeat(2)]


def usual_circuits(point: Point) -> int:
    """About how many circuits a witness takes."""
    return len(point.X) * (2 * len(point.slots) + 3) * 3 ** _digits(point.model.n_qubits)


def _digits(qubits: int) -> int:
    return min(qubits, 3 if qubits <= 5 else 4)


def _numbers(point: Point, runner: Runner, digits: int) -> int:
    bases = 2 * len(point.slots) * 3**digits + min(3**point.model.n_qubits, _MOST_BASES)
    copies = len(runner.noise.programs(point.model))
    return 3 * len(point.X) * copies * bases * 2**point.model.n_qubits


def _check_size(point: Point, runner: Runner, digits: int) -> None:
    states = (2 * len(point.slots) + 1) * 4**point.model.n_qubits
    limits.check_array(2 * states, "the witness of one row", 'use method="windows"')
    limits.check_array(_numbers(point, runner, digits), "this witness", "use fewer rows or copies")


def _choose(point: Point, runner: Runner, twin: Runner, budget: ShotBudget) -> Record:
    n, d, slots = point.model.n_qubits, point.model.n_weights, len(point.slots)
    copies, rows = len(runner.noise.programs(point.model)), len(point.X)
    try:
        whole = Tangents.of(point.states(twin, 0), point.chain(0))
    except LimitError as refusal:  # routing on a device can draw in more qubits
        way_out = 'give a simpler twin, or use method="windows"'
        raise LimitError(f"in the twin, {str(refusal).partition(';')[0]}; {way_out}") from None
    moving = np.flatnonzero(np.abs(whole.slopes).max(axis=1) > 1e-9)
    probed = moving[:: -(-len(moving) // _PROBED_WEIGHTS)] if len(moving) else np.array([0])
    sample = Tangents(whole.state, whole.slopes[probed])

    def affordable(digits: int) -> bool:
        circuits = rows * (2 * slots + 3) * 3**digits
        fits = 8 * _numbers(point, runner, digits) <= limits.ARRAY_BYTES
        return fits and digits <= n and budget.on(circuits) >= 4 * copies * circuits

    error = np.sqrt(_VARIANCE * d * slots / budget.on(usual_circuits(point)))
    first_ridge = float(np.clip(4 * error**2, _LEAST_RIDGE, _MOST_RIDGE))
    wanted = np.sum(sample.factor() ** 2) * (1 - max(min(error / 2, _MOST_LOSS), error / 8))
    for more, factor in _LADDER if n < _WIDE else _WIDE_LADDER:
        digits = max(_digits(n) + k for k in range(more + 1) if not k or affordable(_digits(n) + k))
        shifted, ridge = Frame(balanced_axes([point.qubits], n, digits)), first_ridge * factor
        operators = sample.operators(ridge * shifted.costs)
        if np.trace(sample.witness(operators)) >= wanted:
            break

    count = int(np.clip(slots * len(shifted.axes) // 3, _FEWEST_SAMPLED, _MOST_BASES))
    centre = (
        Frame(random_axes(n, count, generator(runner.seed, Stream.PAULI_BASES)), True)
        if count < 3**n
        else Frame(balanced_axes([point.qubits], n, n))
    )
    first, second = _variances(operators, shifted, max(len(moving), 1) / len(probed))
    spreads = np.empty((rows, 1 + slots))
    spreads[:, 0] = np.sqrt(second) / len(centre.axes)
    slopes = [np.linalg.norm(point.chain(row), axis=1) for row in range(rows)]
    spreads[:, 1:] = np.sqrt(first / 2) * np.array(slopes) / len(shifted.axes)
    sizes = np.tile([len(centre.axes), *[2 * len(shifted.axes)] * slots], rows)
    repeats, shots = budget.allot(spreads.ravel(), sizes, copies)
    return {
        "shifted": shifted.axes,
        "centre": centre.axes,
        "sampled": centre.sampled,
        "ridge": ridge,
        "repeats": repeats.reshape(rows, -1),
        "shots": shots,
    }


def _variances(operators: Array, frame: Frame, scale: float) -> tuple[float, float]:
    """Of one shot, roughly: the sums over all L_i and over all L_i L_j, from a sample of them."""
    costs = np.where(np.isfinite(frame.costs), frame.costs, 0)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (2, _PROBES, len(operators)))
    pairs = products(*(signs @ operators))[:, 1:] ** 2 @ costs_in_all_bases(frame.axes.shape[1])[1:]
    return scale * np.sum(operators[:, 1:] ** 2 @ costs[1:]), scale**2 * pairs.mean()
