"""Pauli transfer matrices of gates and channels."""

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np
from qiskit.quantum_info import PTM, Choi, Kraus, Pauli, SuperOp, pauli_basis

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.program import (
    ROTATION_AXES,
    ROTATION_NAMES,
    STANDARD_GATES,
    Channel,
    Op,
    Rotation,
    Transfer,
)

_ROUNDING = 1e-14


def from_matrix(matrix: Array) -> Transfer:
    """A `Transfer` whose rounding dust is gone, so that its zeros can prune."""
    real = np.real(matrix)
    clean = np.where(np.abs(real - np.round(real)) < _ROUNDING, np.round(real), real)
    identity_row = np.eye(len(clean))[0]
    if not np.allclose(clean[0], identity_row, atol=1e-8):
        raise GenboundError("a noise channel does not preserve the trace")
    clean[0] = identity_row
    return Transfer(np.ascontiguousarray(clean))


def from_channel(channel: Any) -> Transfer:
    """The transfer matrix of any Qiskit channel or instruction."""
    _check_width(channel.num_qubits)
    return from_matrix(PTM(SuperOp(channel)).data)


def from_aer_error(error: dict[str, Any], width: int) -> Transfer:
    """The transfer matrix of one entry of `NoiseModel.to_dict()["errors"]`."""
    _check_width(width)
    if error["type"] == "plerror":
        generators = [Pauli(steps[0]["params"][0]) for steps in error["instructions"]]
        flips = np.array([pauli_basis(width).anticommutes(pauli) for pauli in generators])
        return from_matrix(np.diag(np.exp(-2 * np.asarray(error["rates"]) @ flips)))
    total = np.zeros((4**width, 4**width))
    embedded: dict[Any, Array] = {}
    for steps, probability in zip(error["instructions"], error["probabilities"]):
        product = np.eye(4**width)
        for step in steps:
            key = (step["name"], tuple(step["qubits"]), np.array(step.get("params", [])).tobytes())
            if key not in embedded:
                whole = SuperOp(np.eye(4**width)).compose(_aer_step(step), step["qubits"])
                embedded[key] = PTM(whole).data.real
            product = embedded[key] @ product
        total += probability * product
    return from_matrix(total)


def from_confusion(probabilities: Array) -> Transfer:
    """Readout error as a channel: `probabilities[true][recorded]` acts on the measured bit."""
    bias = np.asarray(probabilities) @ [1, -1]
    matrix = np.diag([1.0, 0, 0, (bias[0] - bias[1]) / 2])
    matrix[3, 0] = bias.mean()
    return from_matrix(matrix)


@lru_cache(maxsize=64)
def depolarizing(p: float) -> Transfer:
    """rho -> (1 - p) rho + p I/2."""
    return Transfer(np.diag([1, 1 - p, 1 - p, 1 - p]))


@cache
def reset() -> Transfer:
    """rho -> |0><0|."""
    return from_channel(STANDARD_GATES["reset"])


def to_kraus(transfer: Transfer) -> Kraus:
    """The channel as Kraus operators. Qiskit's own conversion drops those below 1e-8."""
    dimension = math.isqrt(len(transfer.matrix))
    weights, vectors = np.linalg.eigh(Choi(PTM(transfer.matrix)).data)
    scaled = (vectors * np.sqrt(weights.clip(0))).T[weights > _ROUNDING]
    return Kraus([vector.reshape(dimension, dimension, order="F") for vector in scaled])


def to_confusion(transfer: Transfer) -> Array:
    """The inverse of `from_confusion`."""
    bias = transfer.matrix[3, 0] + transfer.matrix[3, 3] * np.array([1, -1])
    return np.column_stack([1 + bias, 1 - bias]).clip(0) / 2


def transfer_of(op: Op) -> Transfer:
    """An op's transfer matrix. For a `Rotation`, one with the zeros that every angle shares."""
    if isinstance(op, Channel):
        return op.transfer
    if isinstance(op, Rotation):
        return _gate(ROTATION_NAMES[op.axis], 1.0)
    return _gate(op.name, op.angle)


def is_unital(op: Op) -> bool:
    """Whether the op maps the identity to itself."""
    return not isinstance(op, Channel) or not op.transfer.matrix[1:, 0].any()


@lru_cache(maxsize=4096)
def _gate(name: str, angle: float | None) -> Transfer:
    if angle is None:
        return from_channel(STANDARD_GATES[name])
    return from_matrix(turn_matrix(ROTATION_AXES[name], angle))


def turn_matrix(axis: int, angle: float) -> Array:
    """The transfer matrix of a rotation."""
    first, matrix = axis % 3 + 1, np.eye(4)
    second, cosine, sine = first % 3 + 1, math.cos(angle), math.sin(angle)
    matrix[first, first], matrix[first, second] = cosine, -sine
    matrix[second, first], matrix[second, second] = sine, cosine
    return matrix


def _aer_step(step: dict[str, Any]) -> SuperOp:
    name, params = step["name"], step.get("params", [])
    if name in ("kraus", "unitary"):
        return SuperOp(Kraus(list(params)))
    if name == "pauli":
        return SuperOp(Kraus(Pauli(params[0]).to_matrix()))
    if name not in STANDARD_GATES:
        raise GenboundError(f"the noise model holds an unknown step {name!r}; give it as Kraus")
    return SuperOp(STANDARD_GATES[name].base_class(*params))


def _check_width(qubits: int) -> None:
    limits.check_count(qubits, limits.CHANNEL_QUBITS, "qubits in one channel", "split it")
