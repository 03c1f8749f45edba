"""The operators L_i of a witness, as rows of coefficients of Pauli strings."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.geometry import metrics
from qiskit_genbound.simulator.states import to_coefficients, to_matrices

# Any L gives a valid bound, so single precision and an early stop can only loosen it.
_SINGLE_FROM = 4**5
_STEPS, _STEPS_IN_SINGLE = 200, 40
_SETTLED = 2e-5
_NUMBERS_AT_ONCE = 2**22
EXACT_RIDGE = 1e-7


@dataclass(frozen=True)
class Tangents:
    """A state's Pauli coefficients, and their derivatives in some weights."""

    state: Array
    slopes: Array

    @classmethod
    def of(cls, states: Array, chain: Array) -> Tangents:
        """From the states of `with_shifts`, and each slot's slope in each weight."""
        return cls(states[0], chain.T @ ((states[1::2] - states[2::2]) / 2))

    def factor(self) -> Array:
        """A, such that A A^T is the QFIM."""
        return metrics.sld(self.state[None], self.slopes[None], None)[0]

    def witness(self, operators: Array) -> Array:
        """W for those operators."""
        return assembled(self.slopes @ operators.T, second_moments(operators, self.state[None])[0])

    def operators(self, prices: Array) -> Array:
        """The L_i that maximise W_ii less the sum of `prices` times their squared coefficients.

        With no prices they are the SLDs. On a nearly pure state many operators do almost as well,
        and prices that follow each string's variance pick one that few shots can measure. An
        infinite price rules a string out. Found by conjugate gradients.
        """
        single = len(self.state) >= _SINGLE_FROM
        kind, allowed = np.complex64 if single else complex, np.isfinite(prices)
        prices = np.where(allowed, prices, 0)
        prices[0] = 0
        size = math.isqrt(len(self.state))
        state = to_matrices(self.state * size, kind)

        def curvature(rows: Array) -> Array:
            products = to_matrices(rows, kind).reshape(-1, size) @ state
            return to_coefficients(products.reshape(-1, size, size)) + prices * rows

        step = max(1, _NUMBERS_AT_ONCE // 4 // len(prices))
        most, scales = _STEPS_IN_SINGLE if single else _STEPS, allowed / (1 + prices)
        parts = (self.slopes[k : k + step] for k in range(0, len(self.slopes), step))
        return np.concatenate([solved(curvature, part, scales, most) for part in parts])


def assembled(products: Array, moments: Array) -> Array:
    """W from Tr[d_i rho L_j] and Re Tr[rho L_i L_j]."""
    return products + products.swapaxes(-1, -2) - (moments + moments.swapaxes(-1, -2)) / 2


def second_moments(operators: Array, states: Array, kind: Any = complex) -> Array:
    """Re Tr[rho L_i L_j] for each row of Pauli coefficients in `states`."""
    size = math.isqrt(operators.shape[1])
    matrices = to_matrices(operators * size, kind)
    real = matrices.real.dtype
    flat = matrices.view(real).reshape(len(operators), -1)
    found, step = [], max(1, _NUMBERS_AT_ONCE // flat.size)
    for start in range(0, len(states), step):
        products = matrices.reshape(-1, size) @ to_matrices(states[start : start + step], kind)
        found.append(products.view(real).reshape(-1, flat.shape[1]) @ flat.T)
    return np.concatenate(found, dtype=float).reshape(len(states), len(operators), -1)


def products(first: Array, second: Array) -> Array:
    """Row by row, the coefficients of (A B + B A) / 2."""
    size = math.isqrt(first.shape[1])
    return to_coefficients(to_matrices(first) @ to_matrices(second * size))


def solved(curvature: Any, targets: Array, scales: Array, most_steps: int) -> Array:
    """Conjugate gradients on each row of `targets` at once, preconditioned by `scales`."""
    found, residual = np.zeros_like(targets), targets.copy()
    direction = residual * scales
    size, gained = np.vecdot(residual, direction), np.zeros(len(targets))
    for _ in range(most_steps):
        pushed = curvature(direction)
        length = _ratio(size, np.vecdot(direction, pushed))
        found += length[:, None] * direction
        residual -= length[:, None] * pushed
        gained += length * size
        if (length * size <= _SETTLED * gained).all():
            break
        scaled = residual * scales
        size, before = np.vecdot(residual, scaled), size
        direction = scaled + _ratio(size, before)[:, None] * direction
    return found


def _ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 1e-24)
