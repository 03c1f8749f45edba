"""Runs a job on this machine, through Runtime's local mode, under the backend's calibration."""

from functools import lru_cache
from typing import Any

import numpy as np
from qiskit.circuit import Delay
from qiskit_aer import AerSimulator
from qiskit_aer.noise import LocalNoisePass, NoiseModel, QuantumError

from qiskit_genbound.devices.compiled import Compiled
from qiskit_genbound.hardware.primitives import make_primitive, template
from qiskit_genbound.hardware.work import Work
from qiskit_genbound.models.gate_noise import READOUT
from qiskit_genbound.models.program import Channel, Transfer
from qiskit_genbound.models.transfers import to_confusion, to_kraus
from qiskit_genbound.runners.aer_method import (
    EXECUTIONS_A_CALL,
    TRAJECTORY_SHOTS,
    aer_method,
    aer_options,
    samples_trajectories,
)
from qiskit_genbound.runners.packing import Piece
from qiskit_genbound.runners.pubs import Raw, join_raws, to_raw


def run_locally(compiled: Compiled, work: Work, kind: str, options: dict[str, Any]) -> list[Raw]:
    """The result of each PUB. The shots depend on nothing but the job's key."""
    random = np.random.default_rng(list(work.key.encode()))
    return [_run(compiled, piece, kind, options, random) for piece in work.pieces]


def _run(compiled: Compiled, piece: Piece, kind: str, options: dict[str, Any], random: Any) -> Raw:
    # Only the qubits in use are simulated: the Estimator would measure all 156 of a large device.
    gates = compiled.gates_for(piece.basis.axes)
    read = [compiled.wires[qubit] for qubit, _ in piece.basis.axes]
    physical = sorted({*read, *(qubit for gate in gates for qubit in gate.qubits)})
    ops = compiled.lowered(gates)[0]
    method = aer_method(ops, physical)

    noise = NoiseModel(basis_gates=sorted({"rz", *(gate.name for gate in gates)}))
    uses = {(gate.name, tuple(gate.qubits)) for gate in gates}
    for name, qubits in sorted(
        uses | {(name, (w,)) for w in read for name in ("measure", READOUT)}
    ):
        for channel in compiled.noise.channel(name, qubits):
            assert isinstance(channel, Channel)
            places = [physical.index(qubit) for qubit in qubits]
            if name == READOUT:
                noise.add_readout_error(to_confusion(channel.transfer), places)
            else:
                noise.add_quantum_error(_error(channel.transfer), name, places)

    def relaxation(delay: Delay, places: list[int]) -> QuantumError | None:
        channels = compiled.noise.relaxation(delay, physical[places[0]])
        return next((_error(op.transfer) for op in channels if isinstance(op, Channel)), None)

    if any(gate.name == "delay" for gate in gates):
        # An error by name cannot tell delays of two lengths apart; Aer's own models do this too.
        noise._custom_noise_passes.append(LocalNoisePass(relaxation, Delay))
    simulator = AerSimulator(noise_model=noise, **aer_options(method))
    circuit = template(compiled, piece.basis, gates, physical)

    def run(angles: Any, shots: int) -> tuple[Raw, int]:
        # Local mode gives every PUB of a job the same seed, so each PUB is a job of its own.
        seeded = {**options, "simulator": {"seed_simulator": int(random.integers(2**31))}}
        job = make_primitive(kind, simulator, seeded).run(
            [circuit.pub(kind, angles, piece.basis, shots)]
        )
        return to_raw(job.result()[0]), shots

    most = TRAJECTORY_SHOTS if samples_trajectories(ops, method) else piece.shots
    parts = [min(most, piece.shots - done) for done in range(0, piece.shots, most)]
    step = max(1, EXECUTIONS_A_CALL // most)
    blocks = [piece.angles[start : start + step] for start in range(0, len(piece.angles), step)]
    return join_raws([[run(block, shots) for shots in parts] for block in blocks])


@lru_cache(maxsize=1024)
def _error(transfer: Transfer) -> QuantumError:
    return QuantumError(to_kraus(transfer))
