"""The built-in runner."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.devices.device import Device
from qiskit_genbound.devices.patches import Copies
from qiskit_genbound.errors import LimitError
from qiskit_genbound.models.gate_noise import as_noise
from qiskit_genbound.models.light_cone import light_cone
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.paulis import PauliString, measuring
from qiskit_genbound.models.program import Program, Rotation
from qiskit_genbound.runners.basis import Basis
from qiskit_genbound.runners.marginals import Marginals
from qiskit_genbound.runners.packing import pooled_reading
from qiskit_genbound.runners.protocol import Direct, Reading, Request, Runner, check_runner
from qiskit_genbound.simulator.choice import engine_for, pauli_engine
from qiskit_genbound.simulator.engine import Engine
from qiskit_genbound.simulator.marginals import drawn_moments
from qiskit_genbound.simulator.pauli_set import TooWideError
from qiskit_genbound.simulator.pool import Pool, pooled
from qiskit_genbound.simulator.sampling import Outcomes, probabilities

_LIVENESS_PAIRS = 2_000_000
_MEANS_AT_ONCE = 2**22


class Simulator(Runner):
    """The exact engine. With `shots`, it draws them from the exact probabilities.

    Args:
        noise: None, `Depolarizing` or an Aer `NoiseModel`. Channels in the circuit always count.
        shots: Shots for each circuit, or None for exact values.
        seed: Makes the sequence of calls repeatable. Each call still draws fresh shots.

    Raises:
        GenboundError: The noise is of another kind, or the shots are no whole number.

    Example:
        >>> gb.Simulator(gb.Depolarizing(0.05), shots=1024, seed=0)
        <Simulator, 1,024 shots a circuit>
    """

    def __init__(
        self, noise: Any = None, shots: int | None = None, seed: int | None = None
    ) -> None:
        super().__init__(as_noise(noise), shots, seed)

    @classmethod
    def from_backend(
        cls,
        backend: Any,
        layout: Sequence[int] | None = None,
        shots: int | None = None,
        seed: int | None = None,
        *,
        copies: Copies = 1,
    ) -> Simulator:
        """Simulate what `Runtime` would run, with its gate, idle and readout errors.

        Args:
            backend: A `BackendV2`, real or fake. Only its calibration is read.
            layout: The physical qubits to start on; by default the transpiler picks the best.
            shots: Shots for each circuit, or None for exact values.
            seed: Makes the sequence of calls repeatable.
            copies: How many patches pool their shots, or "auto".

        Returns:
            The simulator.

        Raises:
            GenboundError: `backend` is no `BackendV2`.
        """
        return cls(Device.from_backend(backend, layout, copies), shots, seed)

    @property
    def direct(self) -> Direct | None:
        return self if self.exact else None

    def engine(self, model: Model) -> Engine | Pool:
        """The engine for the model's outputs, as a measurement would record them."""
        first, key = self.noise.program(model), ("outputs", model.outputs_key)
        if key not in first.cache:
            try:
                first.cache[key] = pooled(
                    [
                        engine_for(*measuring(program, model.outputs))
                        for program in self.noise.programs(model)
                    ]
                )
            except LimitError as refusal:
                first.cache[key] = str(refusal)  # finding it out takes a good part of a second
        if isinstance(first.cache[key], str):
            raise LimitError(first.cache[key])
        return first.cache[key]

    def values(self, model: Model, weights: Array, X: Array) -> Array:
        """Exact outputs, shaped (rows, outputs). `weights` is one vector, or one for each row."""
        return self.engine(model).evaluate(model.angles, weights, X)[0]

    def jacobian(self, model: Model, weights: Array, X: Array) -> tuple[Array, Array]:
        """`values`, and their derivatives in the weights, shaped (rows, outputs, weights)."""
        return self.engine(model).evaluate(model.angles, weights, X, derivatives=True)

    def pulled_back(self, model: Model, weights: Array, X: Array, pulls: Array) -> Array:
        """The sum of `pulls` (rows, outputs) times `jacobian`, in one pass for all outputs."""
        pulls = np.ascontiguousarray(pulls, float)
        return (
            self.engine(model).evaluate(model.angles, weights, X, True, pulls)[1].sum(axis=(0, 1))
        )

    def measure(self, model: Model, requests: Sequence[Request]) -> list[list[Reading]]:
        return [self._answer(model, request) if request.bases else [] for request in requests]

    def _answer(self, model: Model, request: Request) -> list[Reading]:
        programs = self.noise.programs(model, request.reads, request.before)
        each = request.shots and math.ceil(request.shots / len(programs))
        by_patch = [self._read(program, request, each) for program in programs]
        shots = (each or 0) * len(programs)
        return [
            pooled_reading(np.array(moments), shots, shots * len(request.angles), request.by_patch)
            for moments in zip(*by_patch)
        ]

    def _read(self, program: Program, request: Request, shots: int | None) -> list[Array]:
        """For each basis, the mean of its outputs and of their squares."""
        if isinstance(request.bases[0], Marginals):
            return drawn_moments(program, request, shots, self._random)
        engine, layouts = _sampler(program, request.bases)
        found = [np.empty((2, len(request.angles), len(basis.outputs))) for basis in request.bases]
        step = max(1, _MEANS_AT_ONCE // engine.n_outputs)
        for rows in (slice(start, start + step) for start in range(0, len(request.angles), step)):
            means = engine.at_angles(request.angles[rows])
            for moments, (outcomes, columns) in zip(found, layouts):
                moments[:, rows] = outcomes.moments(means[:, columns], shots, self._random)
        return found


def exact_twin(runner: Runner) -> Simulator:
    """The exact simulation of a runner: the same noise, and for a device the same qubits.

    Args:
        runner: Any runner. It is not asked to run anything.

    Returns:
        A `Simulator` that takes no shots.

    Raises:
        GenboundError: `runner` is no runner.
    """
    check_runner(runner)
    twin = Simulator(runner.noise, seed=runner.seed)
    twin.seeded = runner.seeded
    return twin


def live_slots(model: Model, program: Program) -> Array:
    """The trained slots that the program's structure cannot rule out of the model's outputs."""
    key = ("live", model.outputs_key)
    if key not in program.cache:
        ops, observables = measuring(program, model.outputs)
        cone = [ops[index] for index in light_cone(ops, observables)]
        try:
            slots = pauli_engine(cone, observables, _LIVENESS_PAIRS).slots
        except TooWideError:
            slots = np.array([op.slot for op in cone if isinstance(op, Rotation)], int)
        program.cache[key] = np.intersect1d(slots, model.angles.trained_slots)
    return program.cache[key]


def live_weights(model: Model, program: Program) -> Array:
    """The weights that `live_slots` read."""
    return model.angles.weights_in(live_slots(model, program))


def outcome_chances(program: Program, axes: PauliString) -> Callable[[Array], Array]:
    """From rows of slot angles to the chance of each bit string that measuring `axes` records."""
    key = ("chances", axes)
    if key not in program.cache:
        limits.check_count(len(axes), limits.JOINT_OUTCOME_BITS, "measured qubits", "use Aer")
        strings = map(Basis(axes, ()).string, range(1, 2 ** len(axes)))
        program.cache[key] = engine_for(*measuring(program, [{s: 1.0} for s in strings]))
    return lambda angles: probabilities(program.cache[key].at_angles(angles))


def _sampler(program: Program, bases: tuple[Basis, ...]) -> tuple[Engine, list[Any]]:
    """One engine for all the bases, and for each its outcomes and their columns in the output."""
    kept = program.cache.setdefault("samplers", {})
    if bases not in kept:
        if len(kept) >= 8:
            kept.pop(next(iter(kept)))
        reduced = [Outcomes.of(basis) for basis in bases]
        strings = dict.fromkeys(string for outcomes in reduced for string in outcomes.strings)
        column = {string: k for k, string in enumerate(strings)}
        engine = engine_for(*measuring(program, [{s: 1.0} for s in strings]))
        kept[bases] = engine, [(o, np.array([column[s] for s in o.strings])) for o in reduced]
    return kept[bases]
