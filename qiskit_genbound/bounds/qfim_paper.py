"""Khanal and Rivas, "Data-Dependent Generalization Bounds for Parameterized Quantum Models Under
Noise" (arXiv:2412.11451), as printed and in log space.

Lemma A.1 is false in general (docs/published-statements.md), so nothing here is a guarantee.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import erfcx

from qiskit_genbound import checks
from qiskit_genbound.bounds.complexity import COMPLEXITY
from qiskit_genbound.bounds.result import IID, Bound
from qiskit_genbound.errors import GenboundError

_LEMMA = ("Lemma A.1, which is false in general",)


def log_ball_volume(d: int, radius: float = 1.0) -> float:
    """log(V_d radius^d), the region that Corollary 5.2 states.

    Args:
        d: The number of weights.
        radius: The ball's radius.

    Returns:
        The logarithm of its volume.

    Raises:
        GenboundError: `radius` is negative.
    """
    return d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1) + d * _log("radius", radius)


def log_cube_volume(d: int, side: float) -> float:
    """log(side^d), the region that Section 6.1 uses.

    Args:
        d: The number of weights.
        side: The cube's side.

    Returns:
        The logarithm of its volume.

    Raises:
        GenboundError: `side` is negative.
    """
    return d * _log("side", side)


def c_prime(*, d: int, log_volume: float, log_m: float, lipschitz: float = 1.0) -> float:
    """C' = log V - log V_d - log m + d log L. A singular QFIM (m = 0) makes it infinite.

    Args:
        d: The number of weights.
        log_volume: The logarithm of the volume of the weights' domain.
        log_m: The logarithm of m, a lower bound on sqrt(det F) there.
        lipschitz: L, a bound on the norm of the output's gradient.

    Returns:
        C'.

    Raises:
        GenboundError: An argument is outside its range.
    """
    checks.whole("d", d)
    if math.isnan(log_volume) or math.isnan(log_m):
        raise GenboundError("log_volume and log_m must not be NaN; m = 0 is log_m=-inf")
    if log_m == -math.inf:
        return math.inf
    return log_volume - log_ball_volume(d) - log_m + d * _log("lipschitz", lipschitz)


def qfim_covering(*, d: int, log_volume: float, log_m: float, epsilon: float) -> Bound:
    """Eq 39: log N(epsilon) <= C - d log epsilon.

    Args:
        d: The number of weights.
        log_volume: The logarithm of the volume of the weights' domain.
        log_m: The logarithm of m, a lower bound on sqrt(det F) there.
        epsilon: The radius of the covering's balls.

    Returns:
        The formula, with the status "published".

    Raises:
        GenboundError: An argument is outside its range.
    """
    constant = c_prime(d=d, log_volume=log_volume, log_m=log_m)
    value = constant - d * _log("epsilon", epsilon)
    return Bound("QFIM paper Eq 39", "log covering number", value, "published", {"C": constant})


def complexity_factor(d: int, constant: float = 1.0) -> float:
    """k(d) = sqrt(d) exp(C'/d). Table 1 takes C' = 1.

    Args:
        d: The number of weights.
        constant: C', as from `c_prime`.

    Returns:
        k(d).

    Raises:
        GenboundError: `d` is not a whole number of at least 1.
    """
    with np.errstate(over="ignore"):
        return float(math.sqrt(checks.whole("d", d)) * np.exp(constant / d))


def qfim_rademacher(*, d: int, n: int, log_volume: float, log_m: float, lipschitz: float) -> Bound:
    """Eq 41: 6 sqrt(pi d / N) exp(C'/d).

    Args:
        d: The number of weights.
        n: The number of rows.
        log_volume: The logarithm of the volume of the weights' domain.
        log_m: The logarithm of m, a lower bound on sqrt(det F) there.
        lipschitz: L, a bound on the norm of the output's gradient.

    Returns:
        The formula, with the status "published".

    Raises:
        GenboundError: An argument is outside its range.
    """
    constant = c_prime(d=d, log_volume=log_volume, log_m=log_m, lipschitz=lipschitz)
    value = 6 * math.sqrt(math.pi / checks.whole("n", n)) * complexity_factor(d, constant)
    terms = {"c_prime": constant}
    return Bound("QFIM paper Eq 41", COMPLEXITY, value, "published", terms, n=n, assumptions=_LEMMA)


def qfim_gap(
    *, d: int, n: int, log_volume: float, log_m: float, lipschitz: float, delta: float = 0.05
) -> Bound:
    """Eq 33, without the empirical risk. With a local region's constants it is Eq 34.

    Args:
        d: The number of weights.
        n: The number of rows.
        log_volume: The logarithm of the volume of the weights' domain.
        log_m: The logarithm of m, a lower bound on sqrt(det F) there.
        lipschitz: L, a bound on the norm of the output's gradient.
        delta: The chance that the statement fails.

    Returns:
        The formula, with the status "published".

    Raises:
        GenboundError: An argument is outside its range.

    Example:
        >>> volume = gb.bounds.log_cube_volume(12, 4 * np.pi)
        >>> gb.bounds.qfim_gap(d=12, n=80, log_volume=volume, log_m=0, lipschitz=1).value > 100
        True
    """
    constant = c_prime(d=d, log_volume=log_volume, log_m=log_m, lipschitz=lipschitz)
    return _gap("QFIM paper Eq 33", d, n, constant, delta)


def qfim_local_gap(
    *,
    d: int,
    n: int,
    radius: float,
    log_m: float,
    lipschitz: float,
    delta: float = 0.05,
    region: str = "cube",
    d_eff: int | None = None,
    constant_in: str = "d",
) -> Bound:
    """Eq 34, or with `d_eff` Eq 35, on a region of that radius around the trained weights.

    Args:
        d: The number of weights.
        n: The number of rows.
        radius: Half the cube's side, or the ball's radius.
        log_m: The logarithm of m, a lower bound on sqrt(det F) in the region.
        lipschitz: L, a bound on the norm of the output's gradient.
        delta: The chance that the statement fails.
        region: "cube", as Section 6.1 runs it, or "ball", as Corollary 5.2 states it.
        d_eff: The effective dimension, for Eq 35.
        constant_in: Whether Eq 35's C is computed in "d" or in "d_eff" dimensions.

    Returns:
        The formula, with the status "published".

    Raises:
        GenboundError: An argument is outside its range.
    """
    outer = d if d_eff is None else checks.whole("d_eff", d_eff)
    inner = d if checks.one_of("constant_in", constant_in, ("d", "d_eff")) == "d" else outer
    if checks.one_of("region", region, ("cube", "ball")) == "cube":
        volume = log_cube_volume(inner, 2 * radius)
    else:
        volume = log_ball_volume(inner, radius)
    constant = c_prime(d=inner, log_volume=volume, log_m=log_m, lipschitz=lipschitz)
    gap = _gap(f"QFIM paper Eq {34 if d_eff is None else 35}", outer, n, constant, delta)
    late = "a region chosen after training may be treated as fixed, which is false"
    return replace(gap, terms={**gap.terms, "radius": radius}, assumptions=(*gap.assumptions, late))


def entropy_integral(d: int, constant: float) -> Bound:
    """Eq 47's bound on the integral of Eq 46. `terms["exact"]` is that integral, clipped at 0.

    Args:
        d: The number of weights.
        constant: C', as from `c_prime`.

    Returns:
        The formula, with the status "published".

    Raises:
        GenboundError: `d` is not a whole number of at least 1.
    """
    printed = complexity_factor(d, constant) * math.sqrt(math.pi) / 2
    exact = printed
    if constant > 0:
        # e^a Gamma(3/2, a), written so that neither factor overflows.
        root = math.sqrt(constant / d)
        exact = math.sqrt(d) * (root + math.sqrt(math.pi) / 2 * float(erfcx(root)))
    return Bound("QFIM paper Eq 47", "entropy integral", printed, "published", {"exact": exact})


def table_one_row(d: int, constant: float = 1.0, delta: float = 0.005) -> dict[str, float]:
    """A row of Table 1: k(d), N = k(d)^2, and its last column by Eq 33 and as printed.

    Args:
        d: The number of weights.
        constant: C', as from `c_prime`.
        delta: The chance that the statement fails.

    Returns:
        The keys d, k, n, third_term_eq33 and third_term_as_tabulated.

    Raises:
        GenboundError: `d` is not a whole number of at least 1.
    """
    k = complexity_factor(d, constant)
    n = math.ceil(round(k**2, 1))  # the rounding that gives the table's own column
    return {
        "d": d,
        "k": k,
        "n": n,
        "third_term_eq33": _confidence(n, delta),
        "third_term_as_tabulated": 3 * math.sqrt(math.log(2 / delta)) / k**2,
    }


def _gap(name: str, d: int, n: int, constant: float, delta: float) -> Bound:
    complexity = 12 * math.sqrt(math.pi / checks.whole("n", n)) * complexity_factor(d, constant)
    confidence = _confidence(n, checks.fraction("delta", delta))
    terms = {"d": d, "c_prime": constant, "complexity": complexity, "confidence": confidence}
    loss = "1-Lipschitz with range 1"
    value = complexity + confidence
    return Bound(name, "gap", value, "published", terms, delta, n, loss, (IID, *_LEMMA))


def _confidence(n: float, delta: float) -> float:
    return 3 * math.sqrt(math.log(2 / delta) / (2 * n))


def _log(name: str, value: float) -> float:
    return math.log(value) if checks.non_negative(name, value) else -math.inf
