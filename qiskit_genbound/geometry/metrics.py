"""Each Fisher matrix is A A^T. These give A from a state and its derivatives.

`centre` is shaped (rows, features) and `slopes` (rows, vectors, features). `shots` is how many
measured the centre, or None if it is exact.
"""

import math

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.simulator.lyapunov import whitened
from qiskit_genbound.simulator.states import to_matrices

_EMPTY = 1e-13
# In Pauli coefficients. Past three qubits, eigenvectors cost less than a linear solve.
_MOST_SOLVED = 64


def sld(centre: Array, slopes: Array, shots: int | None) -> Array:
    """F_ij = sum_ab 2 Re(<a|d_i rho|b><b|d_j rho|a>) / (p_a + p_b), from Pauli coefficients."""
    if shots is not None or centre.shape[1] > _MOST_SOLVED:
        return _in_eigenbasis(centre, slopes, shots)
    found, valid = whitened(centre, slopes)
    if not valid.all():
        found[~valid] = _in_eigenbasis(centre[~valid], slopes[~valid], None)
    return found


def _in_eigenbasis(centre: Array, slopes: Array, shots: int | None) -> Array:
    weights, basis = np.linalg.eigh(to_matrices(centre))
    rows, vectors, dimension = len(slopes), slopes.shape[1], weights.shape[1]
    if shots is None:
        sums = weights[:, :, None] + weights[:, None, :]
        scale = np.sqrt(2 * (sums > _EMPTY) / sums.clip(_EMPTY))
    else:
        # Shot noise would otherwise put near-zero or negative numbers in the denominator.
        weights = weights.clip(0)
        scale = np.sqrt(2 / (weights[:, :, None] + weights[:, None, :]).clip(shots**-0.5))
    # Two tall products for each row: D V, then by Hermiticity (D V)^T conj(V) = (V* D V)^T.
    half = to_matrices(slopes).reshape(rows, -1, dimension) @ basis
    half = half.reshape(rows, vectors, dimension, dimension).swapaxes(2, 3)
    turned = half.reshape(rows, -1, dimension) @ basis.conj()
    # Re + Im of a Hermitian matrix has the same inner products in half the numbers.
    real = (turned.real + turned.imag).reshape(rows, vectors, -1)
    real *= scale.reshape(rows, 1, -1)
    return real


def hilbert_schmidt(centre: Array, slopes: Array, shots: int | None) -> Array:
    """H_ij = 2 Tr[d_i rho d_j rho], from Pauli coefficients."""
    return slopes * math.sqrt(2 / math.isqrt(slopes.shape[-1]))


def euclidean(centre: Array, slopes: Array, shots: int | None) -> Array:
    """For features that already carry their weights."""
    return slopes


def classical(centre: Array, slopes: Array, shots: int | None) -> Array:
    """F_ij = sum_y d_i p(y) d_j p(y) / p(y), from outcome probabilities."""
    if shots is None:
        return slopes * np.sqrt((centre > _EMPTY) / centre.clip(_EMPTY))[:, None]
    # 1 / (p + 1/S) is close to unbiased for 1/p, and finite for an outcome that never came up.
    return slopes / np.sqrt((centre.clip(0) * shots + 1) / (shots + 1))[:, None]
