"""Amplitude encoding of real numbers, as a tree of RY and CX whose angles follow from the row."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Instruction, Parameter
from scipy.linalg import hadamard

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError

# That of qiskit-machine-learning's `raw_feature_vector`.
_NAME = "ParameterizedInitialize"


class Encoding(NamedTuple):
    """The amplitudes of one encoding, and the first of the slots that it turns."""

    amplitudes: tuple[Any, ...]
    first: int

    @property
    def slots(self) -> range:
        """One fewer than the amplitudes."""
        return range(self.first, self.first + len(self.amplitudes) - 1)

    def columns(self, inputs: Sequence[Parameter]) -> list[int]:
        """Each amplitude's input, or for a zero one past the last."""
        place = {parameter: k for k, parameter in enumerate(inputs)}
        for value in self.amplitudes:
            if not (value in place if isinstance(value, Parameter) else value == 0):
                raise GenboundError(f"each amplitude must be an input or 0, and {value} is neither")
        return [place.get(value, len(inputs)) for value in self.amplitudes]


def amplitudes(values: Sequence[Any]) -> Instruction:
    """The instruction that prepares them, normalised."""
    return Instruction(_NAME, len(values).bit_length() - 1, 0, list(values))


def is_encoding(operation: Any) -> bool:
    """Whether it is such an instruction, with inputs still to come."""
    fits = operation.name == _NAME and len(operation.params) == 2**operation.num_qubits
    return fits and any(getattr(value, "parameters", None) for value in operation.params)


def encoding_circuit(qubits: int, first: int) -> QuantumCircuit:
    """From the highest qubit down, a turn for each setting of those above, in Gray code order."""
    limits.check_count(qubits, limits.AMPLITUDE_QUBITS, "qubits for amplitudes", "use fewer")
    circuit = QuantumCircuit(qubits)
    for level in range(qubits):
        target, codes = qubits - 1 - level, _gray(level)
        for step, change in enumerate(codes ^ np.roll(codes, -1)):
            circuit.ry(Parameter(f"amplitude_angle_{first + 2**level - 1 + step}"), target)
            if change:
                circuit.cx(target + int(change).bit_length(), target)
    return circuit


def encoding_angles(rows: Array) -> Array:
    """The angles of `encoding_circuit` for each row of amplitudes. A row of zeros gives |0...0>."""
    levels, sizes = [], rows + 0.0
    while sizes.shape[1] > 1:
        low, high = sizes[:, 0::2], sizes[:, 1::2]
        levels.append(2 * np.arctan2(high, low) @ _spreading(low.shape[1].bit_length() - 1))
        sizes = np.hypot(low, high)
    return np.hstack(levels[::-1])


def _gray(bits: int) -> Array:
    return np.arange(2**bits) ^ np.arange(2**bits) >> 1


@cache
def _spreading(level: int) -> Array:
    """From each setting's whole angle to the steps', whose signs the CX gates flip."""
    return hadamard(2**level, float)[:, _gray(level)] / 2**level
