"""From readings to outcome frequencies, and from those to the state's, free of readout error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.paulis import Reads, reading_matrix
from qiskit_genbound.models.program import Program
from qiskit_genbound.runners.marginals import Group
from qiskit_genbound.runners.protocol import Reading, Runner
from qiskit_genbound.simulator.sampling import probabilities

_LEAST_CONTRAST = 0.05


@dataclass(frozen=True)
class Readout:
    """The runner's model of the readout of some qubits, inverted.

    The QFIM belongs to the state, and uncorrected readout error would pull it down.

    Attributes:
        inverses: For each bit with an error, its inverse confusion matrix in each patch and basis.
        patches: How many copies are corrected apart.
    """

    inverses: list[tuple[int, Array]]
    patches: int

    @classmethod
    def of(
        cls,
        runner: Runner,
        model: Model,
        reads: Reads,
        group: Group,
        axes: Array,
        before: tuple[int, ...] = (),
    ) -> Readout:
        """For a group of qubits in the bases `axes`, within a request that reads `reads`."""
        programs = [] if runner.corrects_readout else runner.noise.programs(model, reads, before)
        inverses = []
        for bit, qubit in enumerate(group if programs else ()):
            each = np.array([_inverse_confusions(p, qubit)[axes[:, bit] - 1] for p in programs])
            if (each != np.eye(2)).any():
                inverses.append((bit, each))
        return cls(inverses, max(len(programs), 1))

    def undone(self, frequencies: Array) -> Array:
        """From recorded frequencies (..., patches x bases, outcomes) to those of the mean state."""
        for bit, each in self.inverses:
            frequencies = _on_bit(each.reshape(-1, 2, 2), bit, frequencies)
        return self.pooled(frequencies)

    def pooled(self, frequencies: Array) -> Array:
        """The mean over the patches alone."""
        by_patch = (*frequencies.shape[:-2], self.patches, -1, frequencies.shape[-1])
        return frequencies.reshape(by_patch).mean(axis=-3) if self.patches > 1 else frequencies

    def on_noise(self, noise: Array) -> Array:
        """What `undone` makes of noise in the pooled frequencies, by the patches' mean."""
        for bit, each in self.inverses:
            noise = _on_bit(each.mean(axis=0), bit, noise)
        return noise

    def on_scores(self, scores: Array) -> Array:
        """The transpose of `on_noise`: what each recorded outcome adds to an estimate."""
        for bit, each in self.inverses:
            scores = _on_bit(each.mean(axis=0).swapaxes(1, 2), bit, scores)
        return scores


def reads_patches_apart(runner: Runner, model: Model) -> bool:
    """Whether `Readout` needs each copy's own frequencies."""
    return not runner.corrects_readout and len(runner.noise.programs(model)) > 1


def parities_of(readings: Sequence[Reading]) -> Array:
    """The means of a request's readings, shaped (rows, patches x bases, outputs)."""
    means = [each.mean[None] if each.patches is None else each.patches for each in readings]
    table = np.stack(means, axis=2).swapaxes(0, 1)
    return table.reshape(len(table), -1, table.shape[-1])


def group_frequencies(readings: Sequence[Reading], groups: Sequence[Group]) -> list[Array]:
    """For each group of some `Marginals`, its frequencies: (rows, patches x bases, outcomes)."""
    ends = np.cumsum([2 ** len(group) - 1 for group in groups])[:-1]
    return [probabilities(part, clip=False) for part in np.dsplit(parities_of(readings), ends)]


def inflation(readings: Sequence[Reading]) -> float:
    """How many times mitigation has made the parities' variance that of plain shots."""
    plain = sum((1 - reading.mean**2).clip(0).sum() for reading in readings)
    return max(1.0, sum(reading.variance.sum() for reading in readings) / plain) if plain else 1.0


def _on_bit(matrices: Array, bit: int, table: Array) -> Array:
    """One 2 x 2 matrix for each basis, on a bit of the outcomes of (..., bases, outcomes)."""
    split = table.reshape(*table.shape[:-1], -1, 2, 2**bit)
    columns = matrices[:, None, :, :, None]
    moved = columns[:, :, :, 0] * split[..., :1, :] + columns[:, :, :, 1] * split[..., 1:, :]
    return moved.reshape(table.shape)


def _inverse_confusions(program: Program, qubit: int) -> Array:
    matrix, signs = reading_matrix(program, program.wires[qubit]), np.array([1, -1])
    bias, contrast = matrix[1:, 0], matrix.diagonal()[1:]
    if np.abs(contrast).min() < _LEAST_CONTRAST:
        raise GenboundError(f"the readout of qubit {qubit} is too noisy to correct")
    recorded = bias[:, None] + contrast[:, None] * signs
    return np.linalg.inv((1 + signs[:, None] * recorded[:, None]) / 2)
