"""The Pauli measurements that give the QFIM, or its Hilbert-Schmidt lower bound, from shots."""

import itertools
import math
from functools import lru_cache

import numpy as np
from scipy import sparse

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError, LimitError
from qiskit_genbound.geometry import metrics
from qiskit_genbound.geometry.shot_fisher import Design
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.paulis import Reads, bit_table, single_readout
from qiskit_genbound.models.program import Program, X, Y, Z
from qiskit_genbound.runners.basis import Basis, walsh
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.streams import Stream, generator

SAMPLED_BASES = 27
_LEAST_CONTRAST = 0.05


def state_design(model: Model, runner: Runner, method: str, bases: int | None) -> Design:
    """All 3^n bases where that is few enough, and otherwise a random sample of them."""
    n, slots = model.n_qubits, model.angles.trained_slots
    if method == "sld" and n > limits.TOMOGRAPHY_QUBITS:
        raise LimitError(
            f"shots give the QFIM on at most {limits.TOMOGRAPHY_QUBITS} qubits, and the model has "
            f'{n}; use method="hilbert-schmidt" for a lower bound, or an exact Simulator'
        )
    way_out = "use values and gradients, which have no such limit"
    limits.check_count(n, limits.HILBERT_SCHMIDT_QUBITS, "qubits for a QFIM from shots", way_out)
    count = SAMPLED_BASES if bases is None else checks.whole("bases", bases, 2)
    complete = method == "sld" or count >= 3**n
    if complete:
        axes = np.array(list(itertools.product((X, Y, Z), repeat=n)))
    else:
        axes = generator(runner.seed, Stream.PAULI_BASES).integers(X, Z + 1, (count, n))
    bits = bit_table(n)
    weight = bits.sum(axis=1)
    programs = [] if runner.corrects_readout else runner.noise.programs(model, whole_state(model))
    undo_readout, patches = _readout_correction(programs, axes), max(len(programs), 1)

    if complete:
        # Each Pauli string is read by 3^(n - weight) bases; take their mean.
        codes = (axes << 2 * np.arange(n)) @ bits.T
        shares = np.tile(3.0 ** (weight - n), len(axes))
        mean = sparse.csr_array((shares, (np.arange(codes.size), codes.ravel())))
        mean = mean.toarray() if n <= limits.TOMOGRAPHY_QUBITS else mean
        scale = 1.0 if method == "sld" else math.sqrt(2 / 2**n)
    else:
        # A random basis reads a string with chance 3^-weight, which its square has to make up for.
        mean = sparse.diags_array(np.tile(3.0 ** (weight / 2), count)).tocsr()
        scale = math.sqrt(2 / 2**n / count)

    def features(frequencies: Array) -> Array:
        for qubit, inverses in undo_readout:
            split = frequencies.reshape(*frequencies.shape[:-1], -1, 2, 2**qubit)
            frequencies = (inverses[:, None] @ split).reshape(frequencies.shape)
        if patches > 1:
            by_patch = (*frequencies.shape[:-2], patches, len(axes), -1)
            frequencies = frequencies.reshape(by_patch).mean(axis=-3)
        parities = walsh(frequencies).reshape(-1, mean.shape[0])
        return scale * (parities @ mean).reshape(*frequencies.shape[:-2], -1)

    metric = metrics.sld if method == "sld" else metrics.euclidean
    settings = _bases(tuple(map(tuple, axes.tolist())))
    return Design(method, settings, features, metric, slots, not complete, patches)


def whole_state(model: Model) -> Reads:
    """What tomography reads."""
    return frozenset(itertools.product(range(model.n_qubits), (X, Y, Z)))


@lru_cache(maxsize=8)
def _bases(settings: tuple[tuple[int, ...], ...]) -> tuple[Basis, ...]:
    return tuple(Basis.with_all_parities(tuple(enumerate(axes))) for axes in settings)


def _readout_correction(programs: list[Program], axes: Array) -> list[tuple[int, Array]]:
    """For each qubit with readout error, its inverse confusion matrix in each patch's each basis.

    The QFIM belongs to the state, and uncorrected readout error would pull it down.
    """
    corrections = []
    for qubit in range(axes.shape[1] if programs else 0):
        inverses = [_inverse_confusions(program, qubit)[axes[:, qubit] - 1] for program in programs]
        if (np.array(inverses) != np.eye(2)).any():
            corrections.append((qubit, np.concatenate(inverses)))
    return corrections


def _inverse_confusions(program: Program, qubit: int) -> Array:
    wire, signs = program.wires[qubit], np.array([1, -1])
    reads = [single_readout(program, wire, axis) for axis in (X, Y, Z)]
    bias = np.array([read.get((), 0.0) for read in reads])
    contrast = np.array([read.get(((wire, k + 1),), 0.0) for k, read in enumerate(reads)])
    if np.abs(contrast).min() < _LEAST_CONTRAST:
        raise GenboundError(f"the readout of qubit {qubit} is too noisy to correct")
    recorded = bias[:, None] + contrast[:, None] * signs
    return np.linalg.inv((1 + signs[:, None] * recorded[:, None]) / 2)
