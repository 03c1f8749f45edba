"""The SLD metric of a few qubits without eigenvectors, for a tile of rows at a time.

With G_ab = Re Tr[rho P_a P_b], the SLD of a derivative d has Pauli coefficients G^-1 d. So the
QFIM is d^T G^-1 d, which is A A^T for A = C^-1 d and the Cholesky factor C of G.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.simulator.engine import WIDE
from qiskit_genbound.simulator.lanes import gather, kernel, load, new_buffer, scatter, store

# G has ones on its diagonal. A smaller pivot means a state that is nearly singular.
_LEAST_PIVOT = 1e-4


def whitened(centre: Array, slopes: Array) -> tuple[Array, Array]:
    """A, shaped like `slopes` (rows, vectors, Paulis), and which rows it is valid for."""
    flat = np.ascontiguousarray(slopes).reshape(len(slopes), -1)
    found, valid = np.empty_like(flat), np.ones(len(flat), bool)
    _whiten(np.ascontiguousarray(centre), flat, _signs(centre.shape[1]), found, valid, WIDE)
    return found.reshape(slopes.shape), valid


@cache
def _signs(size: int) -> Array:
    """The real part of the phase in P_a P_b = phase P_(a xor b)."""
    one = np.array([[1, 1, 1, 1], [1, 1, 1j, -1j], [1, -1j, 1, 1j], [1, 1j, -1j, 1]])
    phases = one
    while len(phases) < size:
        phases = np.kron(phases, one)
    return np.ascontiguousarray(phases.real)


@kernel
def _whiten(
    centre: Array, slopes: Array, signs: Array, found: Array, valid: Array, lanes: Any
) -> None:
    size, width, last = len(signs), len(lanes), len(centre) - 1
    # The factor's diagonal holds reciprocals.
    factor, solved = new_buffer(size * size, lanes), new_buffer(slopes.shape[1], lanes)
    state = new_buffer(size, lanes)
    for row in range(0, len(centre), width):
        for a in range(size):
            store(state, a, gather(centre, row, last, a, lanes))
        for b in range(size):
            for a in range(b, size):
                entry = signs[a, b] * load(state, a ^ b, lanes)
                for k in range(b):
                    entry = entry - load(factor, a * size + k, lanes) * load(
                        factor, b * size + k, lanes
                    )
                if a > b:
                    store(factor, a * size + b, entry * load(factor, b * size + b, lanes))
                    continue
                store(factor, b * size + b, entry)
                for lane in range(width):
                    at = (b * size + b) * width + lane
                    is_sound = factor[at] > _LEAST_PIVOT
                    valid[min(row + lane, last)] &= is_sound
                    factor[at] = 1 / math.sqrt(factor[at]) if is_sound else 0.0
        for a in range(size):
            for start in range(0, slopes.shape[1], size):
                entry = gather(slopes, row, last, start + a, lanes)
                for k in range(a):
                    entry = entry - load(factor, a * size + k, lanes) * load(
                        solved, start + k, lanes
                    )
                store(solved, start + a, entry * load(factor, a * size + a, lanes))
        scatter(solved, found, row, min(width, len(centre) - row), lanes)
