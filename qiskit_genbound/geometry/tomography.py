"""The Pauli measurements that give the QFIM, or its Hilbert-Schmidt lower bound, from shots."""

import itertools
import math
from functools import lru_cache

import numpy as np
from scipy import sparse

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import LimitError
from qiskit_genbound.geometry import metrics
from qiskit_genbound.geometry.readout import Readout
from qiskit_genbound.geometry.shot_fisher import Design
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.paulis import Reads, bit_table
from qiskit_genbound.models.program import X, Y, Z
from qiskit_genbound.runners.basis import Basis, walsh
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.streams import Stream, generator

SAMPLED_BASES = 27


def state_design(model: Model, runner: Runner, method: str, bases: int | None) -> Design:
    """All 3^n bases where that is few enough, and otherwise a random sample of them."""
    n, slots = model.n_qubits, model.angles.trained_slots
    if method == "sld" and n > limits.TOMOGRAPHY_QUBITS:
        raise LimitError(
            f"tomography reaches {limits.TOMOGRAPHY_QUBITS} qubits, and the model has "
            f"{n}; {methods_for(n)}, or an exact Simulator"
        )
    limits.check_count(n, limits.HILBERT_SCHMIDT_QUBITS, "qubits for this bound", methods_for(n))
    count = SAMPLED_BASES if bases is None else checks.whole("bases", bases, 2)
    complete = method == "sld" or count >= 3**n
    if complete:
        axes = np.array(list(itertools.product((X, Y, Z), repeat=n)))
    else:
        axes = generator(runner.seed, Stream.PAULI_BASES).integers(X, Z + 1, (count, n))
    bits = bit_table(n)
    weight = bits.sum(axis=1)
    readout = Readout.of(runner, model, whole_state(model), tuple(range(n)), axes)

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
        frequencies = readout.undone(frequencies)
        parities = walsh(frequencies).reshape(-1, mean.shape[0])
        return scale * (parities @ mean).reshape(*frequencies.shape[:-2], -1)

    metric = metrics.sld if method == "sld" else metrics.euclidean
    settings = _bases(tuple(map(tuple, axes.tolist())))
    return Design(method, settings, features, metric, slots, not complete, readout.patches)


def methods_for(qubits: int) -> str:
    """The way out of a refusal: the methods that reach that width from shots."""
    if qubits > limits.MIXED_QFIM_QUBITS:
        return 'use method="windows" for bounds on the diagonal'
    return 'use method="witness" for a lower bound (method="hilbert-schmidt" is a looser one)'


def whole_state(model: Model) -> Reads:
    """What tomography reads."""
    return frozenset(itertools.product(range(model.n_qubits), (X, Y, Z)))


@lru_cache(maxsize=8)
def _bases(settings: tuple[tuple[int, ...], ...]) -> tuple[Basis, ...]:
    return tuple(Basis.with_all_parities(tuple(enumerate(axes))) for axes in settings)
