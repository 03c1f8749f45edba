"""Proved bounds on the risk, from the loss counted on n rows. Proofs: docs/theorems.md.

`total_loss` is the number of errors for the 0-1 loss (`zero_one=True`), and the sum of the rows'
losses for any other loss in [0, 1].
"""

import math
from typing import Any

import numpy as np
from scipy.special import gammaln

from qiskit_genbound import checks
from qiskit_genbound.bounds.result import IID, Bound
from qiskit_genbound.bounds.tails import check_errors, kl_inverse, risk_tail
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError

_FIXED_PRIOR = "the prior was fixed without the counted rows"


def holdout(total_loss: float, n: int, delta: float = 0.05, *, zero_one: bool = True) -> Bound:
    """R <= Bin(k, n, delta) for a predictor chosen without the n rows.

    Args:
        total_loss: The number of errors, or the sum of the rows' losses.
        n: The number of counted rows.
        delta: The chance that the statement fails.
        zero_one: Whether the loss is 0 or 1, and not anywhere between.

    Returns:
        A proved bound on the risk.

    Raises:
        GenboundError: The loss cannot come from n rows, or an argument is outside its range.

    Example:
        >>> round(gb.bounds.holdout(2, 200).value, 4)
        0.0311
    """
    nats = _checked_nats(total_loss, n, delta, zero_one)
    value = risk_tail(total_loss, n, nats, zero_one)
    unseen = "the predictor was fixed without the counted rows"
    return _risk("hold-out", value, total_loss, n, delta, zero_one, unseen)


def occam(
    total_loss: float, n: int, nats: float, delta: float = 0.05, *, zero_one: bool = True
) -> Bound:
    """R <= Bin(k, n, delta pi) for a predictor of prior mass pi = exp(-nats), after any search.

    Args:
        total_loss: The number of errors, or the sum of the rows' losses.
        n: The number of counted rows.
        nats: Minus the logarithm of that mass.
        delta: The chance that the statement fails.
        zero_one: Whether the loss is 0 or 1, and not anywhere between.

    Returns:
        A proved bound on the risk.

    Raises:
        GenboundError: The loss cannot come from n rows, or an argument is outside its range.
    """
    cost = checks.non_negative("nats", nats) + _checked_nats(total_loss, n, delta, zero_one)
    value = risk_tail(total_loss, n, cost, zero_one)
    return _risk("Occam", value, total_loss, n, delta, zero_one, _FIXED_PRIOR, nats=nats)


def sparse_grid_nats(d: int, nonzero: Array | int, bits: int, bit_choices: int = 1) -> Array:
    """The price of a point of a sparse grid, for `occam`.

    Args:
        d: The number of weights.
        nonzero: How many of its angles are not 0; a number or an array.
        bits: The bits of each such angle.
        bit_choices: How many values of `bits` were on offer.

    Returns:
        -log pi, shaped like `nonzero`.

    Raises:
        ValueError: `bits` or `bit_choices` is below 1.
    """
    subsets = gammaln(d + 1) - gammaln(nonzero + 1) - gammaln(d - nonzero + 1)
    return math.log(bit_choices * (d + 1)) + subsets + nonzero * math.log(2**bits - 1)


def codebook_nats(size: int) -> Array:
    """-log pi(j) = log(j H_J) for the entries j = 1..J of a codebook.

    Args:
        size: J, the number of its entries.

    Returns:
        The price of each entry, for `occam`.

    Raises:
        GenboundError: `size` is not a whole number of at least 1.
    """
    position = np.arange(1, checks.whole("size", size) + 1)
    return np.log(position * np.sum(1 / position))


def shaped_kl(eigenvalues: Array, s0: float, beta: float, squared_distance: float) -> float:
    """KL(N(mu, (I/s0^2 + beta F)^-1) || N(mu0, s0^2 I)), from the eigenvalues of F.

    Args:
        eigenvalues: Those of F.
        s0: The prior's standard deviation.
        beta: How strongly F narrows the posterior.
        squared_distance: Between the means mu and mu0.

    Returns:
        The divergence in nats.

    Raises:
        ZeroDivisionError: `s0` is 0.
    """
    shrink = 1 / (1 + beta * s0**2 * np.clip(eigenvalues, 0, None))
    return float(np.sum(shrink - 1 - np.log(shrink)) + squared_distance / s0**2) / 2


def one_draw_tail(
    total_loss: Array | float, n: int, log_ratio: Array | float, delta: float, zero_one: bool
) -> Array:
    """The value of `pac_bayes_draw` over arrays, unchecked."""
    moment = (total_loss + 1) * (total_loss + 2) if zero_one else 2 * math.sqrt(n)
    nats = np.maximum(log_ratio + np.log(moment), 0) - math.log(delta)
    return risk_tail(total_loss, n, nats, zero_one)


def pac_bayes_draw(
    total_loss: float, n: int, log_ratio: float, delta: float = 0.05, *, zero_one: bool = True
) -> Bound:
    """The risk of one draw from the posterior.

    Args:
        total_loss: The number of errors, or the sum of the rows' losses.
        n: The number of counted rows.
        log_ratio: log dQ/dP at the draw, plus the log of the number of draws that it was picked
            from.
        delta: The chance that the statement fails.
        zero_one: Whether the loss is 0 or 1, and not anywhere between.

    Returns:
        A proved bound on the risk.

    Raises:
        GenboundError: The loss cannot come from n rows, or an argument is outside its range.
    """
    _checked_nats(total_loss, n, delta, zero_one)
    value = one_draw_tail(total_loss, n, checks.finite("log_ratio", log_ratio), delta, zero_one)
    assumption = f"{_FIXED_PRIOR}, and every draw from the posterior is charged for"
    name = "PAC-Bayes, one fixed circuit"
    return _risk(name, value, total_loss, n, delta, zero_one, assumption, log_ratio=log_ratio)


def pac_bayes(
    mean_loss: float,
    n: int,
    kl: float,
    delta: float = 0.05,
    *,
    repeats: int | None = None,
    sampling_delta: float = 0.005,
) -> Bound:
    """The risk of the predictor that draws fresh weights from the posterior for every row.

    Args:
        mean_loss: Its mean loss on the counted rows.
        n: The number of counted rows.
        kl: KL(posterior, prior), in nats.
        delta: The chance that the statement fails.
        repeats: If `mean_loss` is a Monte Carlo mean, the fresh draws for each row.
        sampling_delta: The part of `delta` that then pays for its error.

    Returns:
        A proved bound on the risk.

    Raises:
        GenboundError: The loss cannot come from n rows, or an argument is outside its range.
    """
    _checked_nats(mean_loss * n, n, delta, zero_one=False)
    empirical, rest = mean_loss, delta
    if repeats is not None:
        draws = checks.whole("repeats", repeats) * n
        nats = -math.log(checks.fraction("sampling_delta", sampling_delta))
        empirical = kl_inverse(mean_loss, nats / draws)
        rest = checks.fraction("delta - sampling_delta", delta - sampling_delta)
    cost = checks.non_negative("kl", kl) + math.log(2 * math.sqrt(n) / rest)
    value = kl_inverse(empirical, cost / n)
    return _risk(
        "PAC-Bayes, randomised", value, mean_loss * n, n, delta, False, _FIXED_PRIOR, kl=kl
    )


def progressive(total_loss: Any, n: Any, bet: Any, delta: float = 0.05) -> Bound:
    """The risk of a random pick among predictors, each tested on rows that it had not learned from.

    The first three arguments are numbers, or hold one entry for each predictor. Predictor b is
    picked in proportion to n_b (1 - exp(-bet_b)).

    Args:
        total_loss: The sum of the losses on a predictor's rows.
        n: The number of those rows.
        bet: A positive number that was fixed before them, as from `best_bet`.
        delta: The chance that the statement fails.

    Returns:
        A proved bound on the risk.

    Raises:
        GenboundError: The loss cannot come from n rows, or an argument is outside its range.
    """
    losses, sizes, bets = np.broadcast_arrays(total_loss, n, checks.finite("bet", bet))
    total, rows = float(losses.sum()), checks.whole("n", sizes.sum())
    nats = _checked_nats(total, rows, delta, zero_one=False)
    if bets.min() <= 0:
        raise GenboundError(f"every bet must be positive, not {bets.min():g}")
    stake = np.sum(sizes * np.expm1(-bets)) / rows
    value = min(1.0, math.expm1(-(np.sum(bets * losses) + nats) / rows) / stake)
    assumption = "each predictor and its bet were fixed before the rows that test it"
    return _risk("progressive validation", value, total, rows, delta, False, assumption)


def best_bet(rate: float, n: int, delta: float) -> float:
    """The bet at which `progressive` equals the kl bound.

    Args:
        rate: The mean loss to expect.
        n: The number of counted rows.
        delta: The chance that the statement fails.

    Returns:
        The bet.

    Raises:
        ValueError: `delta` is not between 0 and 1.
    """
    rate = min(max(rate, 1e-9), 0.99)
    risk = min(kl_inverse(rate, -math.log(delta) / n), 1 - 1e-9)
    return math.log(risk * (1 - rate) / (rate * (1 - risk)))


def _checked_nats(total_loss: float, n: int, delta: float, zero_one: bool) -> float:
    if zero_one:
        check_errors(checks.whole("the error count", total_loss, 0), n)
    else:
        checks.fraction("the mean loss", total_loss / checks.whole("n", n), closed=True)
    return -math.log(checks.fraction("delta", delta))


def _risk(
    name: str,
    value: Array | float,
    total_loss: float,
    n: int,
    delta: float,
    zero_one: bool,
    assumption: str,
    **terms: float,
) -> Bound:
    terms = {"empirical": total_loss / n, **terms}
    loss = "0-1" if zero_one else "any loss in [0, 1]"
    return Bound(name, "risk", float(value), "proved", terms, delta, n, loss, (IID, assumption))
