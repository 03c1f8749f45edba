"""Inverted tail inequalities: from an observed loss to the largest risk that could explain it."""

import math

import numpy as np
from scipy.special import betainccinv, rel_entr

from qiskit_genbound import checks
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError

_LARGEST_NATS = 600.0
_BISECTIONS = 56


def kl_inverse(q: float, c: float) -> float:
    """max{r >= q : kl(q || r) <= c}, rounded up.

    Args:
        q: The observed mean loss.
        c: The budget, in nats.

    Returns:
        That r.

    Raises:
        GenboundError: `q` is outside [0, 1], or `c` is negative.
    """
    return float(kl_tail(checks.fraction("q", q, closed=True), checks.non_negative("c", c)))


def binomial_inverse(k: int, n: int, delta: float) -> float:
    """Bin(k, n, delta): the largest risk at which at most k errors in n has chance delta.

    Args:
        k: The number of errors.
        n: The number of rows.
        delta: The chance that the statement fails.

    Returns:
        That risk.

    Raises:
        GenboundError: The loss cannot come from n rows, or an argument is outside its range.
    """
    check_errors(k, n)
    return float(binomial_tail(k, n, -math.log(checks.fraction("delta", delta))))


def check_errors(k: int, n: int) -> None:
    """Refuse a count of errors that n rows cannot give."""
    if checks.whole("the error count", k, 0) > checks.whole("n", n):
        raise GenboundError(f"{k} errors cannot come from {n} rows")


def kl_tail(q: Array | float, c: Array | float) -> Array:
    """`kl_inverse` over arrays, unchecked."""
    mean, budget = np.broadcast_arrays(np.asarray(q, float), np.asarray(c, float))
    low, high = mean, np.ones(mean.shape)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        inside = rel_entr(mean, middle) + rel_entr(1 - mean, 1 - middle) <= budget
        low, high = np.where(inside, middle, low), np.where(inside, high, middle)
    return high


def binomial_tail(k: Array | float, n: Array | int, nats: Array | float) -> Array:
    """Bin(k, n, exp(-nats)) over arrays, unchecked."""
    errors, cost = np.broadcast_arrays(np.asarray(k, float), np.asarray(nats, float))
    risk = betainccinv(errors + 1, np.maximum(n - errors, 1), np.exp(-cost))
    # Where exp(-nats) underflows, Chernoff's bound on the same tail takes over.
    underflow = (cost > _LARGEST_NATS) | np.isnan(risk)
    if underflow.any():
        risk = np.where(
            underflow, kl_tail(errors / np.maximum(n, 1), cost / np.maximum(n, 1)), risk
        )
    return np.where(errors >= n, 1.0, risk)


def risk_tail(total_loss: Array | float, n: int, nats: Array | float, zero_one: bool) -> Array:
    """The binomial tail for the 0-1 loss and the kl tail for any other loss in [0, 1]."""
    if zero_one:
        return binomial_tail(total_loss, n, nats)
    return kl_tail(np.divide(total_loss, n), np.divide(nats, n))
