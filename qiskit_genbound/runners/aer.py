"""Real shots on Qiskit Aer, through a Sampler or an Estimator."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from qiskit.primitives import BackendEstimatorV2
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2

from qiskit_genbound import checks
from qiskit_genbound.models.gate_noise import as_noise
from qiskit_genbound.models.light_cone import light_cone, stopped
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import only_program
from qiskit_genbound.models.program import (
    Program,
    Rotation,
    Transfer,
    Z,
    slot_parameter,
    to_circuit,
    wires_of,
)
from qiskit_genbound.models.transfers import to_kraus
from qiskit_genbound.progress import progress_bar
from qiskit_genbound.runners.aer_method import (
    EXECUTIONS_A_CALL,
    TRAJECTORY_ROWS,
    TRAJECTORY_SHOTS,
    aer_method,
    aer_options,
    check_total_shots,
    samples_trajectories,
)
from qiskit_genbound.runners.basis import Basis
from qiskit_genbound.runners.packing import Piece, pack, pool
from qiskit_genbound.runners.protocol import PRIMITIVES, Reading, Request, Runner
from qiskit_genbound.runners.pubs import Raw, Template, to_raw
from qiskit_genbound.streams import Stream

_ROWS_A_CALL = 10_000


@dataclass(frozen=True)
class _Runnable:
    template: Template
    method: str
    trajectories: bool


class Aer(Runner):
    """Runs circuits on Aer with sampled shots.

    Args:
        noise: None, `Depolarizing` or an Aer `NoiseModel`. It is written into the circuit as
            channels, in the places where `Simulator` puts it, so no transpiler can drop it.
        shots: Shots for each circuit.
        seed: Makes the sequence of calls repeatable. Each call still draws fresh shots.
        primitive: "sampler" (Aer's `SamplerV2`) or "estimator" (`BackendEstimatorV2`; Aer's own
            Estimator draws no shots).

    Raises:
        GenboundError: The noise, the shots or the primitive is none of those.
    """

    _stream = Stream.AER_SHOTS

    def __init__(
        self,
        noise: Any = None,
        shots: int = 4096,
        seed: int | None = None,
        primitive: str = "sampler",
    ) -> None:
        super().__init__(as_noise(noise), checks.whole("shots", shots), seed)
        self.primitive = checks.one_of("primitive", primitive, PRIMITIVES)

    def describe(self) -> str:
        return f"Aer {self.primitive.title()}, {self.shots:,} shots a circuit"

    def measure(self, model: Model, requests: Sequence[Request]) -> list[list[Reading]]:
        check_total_shots(sum(request.total_shots for request in requests))
        program = only_program(self.noise, model, "a run on Aer")
        circuits = {
            basis: _runnable(stopped(program, request.before), basis)
            for request in requests
            for basis in request.bases
        }
        capped = any(circuit.trajectories for circuit in circuits.values())
        shots = TRAJECTORY_SHOTS if capped else EXECUTIONS_A_CALL
        rows = TRAJECTORY_ROWS if capped else _ROWS_A_CALL
        jobs = pack(requests, executions=EXECUTIONS_A_CALL, shots=shots, rows=rows)
        return pool(requests, self._run_all(jobs, circuits))

    def _run_all(
        self, jobs: list[list[Piece]], circuits: dict[Basis, _Runnable]
    ) -> Iterator[tuple[Piece, Raw]]:
        label = f"Drawing {sum(piece.executions for job in jobs for piece in job):,} shots"
        with progress_bar(label, len(jobs), None if len(jobs) > 1 else False) as advance:
            for job in jobs:
                yield from self._run(job, circuits)
                advance()

    def _run(
        self, job: list[Piece], circuits: dict[Basis, _Runnable]
    ) -> Iterator[tuple[Piece, Raw]]:
        by_method = defaultdict(list)
        for piece in job:
            by_method[circuits[piece.basis].method].append(piece)
        for method, pieces in by_method.items():
            pubs = [
                circuits[p.basis].template.pub(self.primitive, p.angles, p.basis, p.shots)
                for p in pieces
            ]
            yield from zip(pieces, map(to_raw, self._primitive(method).run(pubs).result()))

    def _primitive(self, method: str) -> Any:
        seed, options = int(self._random.integers(2**31)), aer_options(method)
        if self.primitive == "sampler":
            return SamplerV2(seed=seed, options={"backend_options": options})
        simulator = AerSimulator(**options)
        return BackendEstimatorV2(backend=simulator, options={"seed_simulator": seed})


def _runnable(program: Program, basis: Basis) -> _Runnable:
    key = ("aer", basis.axes)
    if key not in program.cache:
        read = [program.wires[qubit] for qubit, _ in basis.axes]
        tails = [op for w, (_, axis) in zip(read, basis.axes) for op in program.readout(w, axis)]
        ops = [*program.ops, *tails]
        ops = [ops[index] for index in light_cone(ops, [{((wire, Z),): 1.0} for wire in read])]
        wires = sorted({*wires_of(ops), *read})
        method = aer_method(ops, wires)
        angles = {op.slot: slot_parameter(op.slot) for op in ops if isinstance(op, Rotation)}
        circuit = to_circuit(ops, wires, angles, _instruction)
        template = Template(circuit, [wires.index(wire) for wire in read])
        program.cache[key] = _Runnable(template, method, samples_trajectories(ops, method))
    return program.cache[key]


@lru_cache(maxsize=1024)
def _instruction(transfer: Transfer) -> Any:
    return to_kraus(transfer).to_instruction()
