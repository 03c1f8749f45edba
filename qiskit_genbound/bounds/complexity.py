"""Proved bounds on Rademacher complexity, and the gaps that follow. Proofs: docs/theorems.md."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.bounds.result import IID, Bound
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError

COMPLEXITY = "Rademacher complexity"
EMPIRICAL_COMPLEXITY = "empirical Rademacher complexity"
LINEAR_LOSS = "(1 - y f) / 2 for labels y = +-1"
_PURITY = "trace norm"
_ENCODING_FIRST = "all encoding precedes all weights"


def chaining(*, d: int, n: int, reach: float, norm: float = 1.0, finest: int = 4096) -> Bound:
    """The repaired Theorem 5.1: chaining over nested grids on a box fixed in advance.

    Args:
        d: The number of weights that can affect the output.
        n: The number of rows.
        reach: W, the sum over weights of Lipschitz constant times half the box's width.
        norm: B, a bound on the size of the output.
        finest: The most cells on an axis that the search for the best grids tries.

    Returns:
        A proved bound on the Rademacher complexity, at most `norm`.

    Raises:
        GenboundError: An argument is outside its range.
    """
    d, n = checks.whole("d", d, 0), checks.whole("n", n)
    reach, norm = checks.non_negative("reach", reach), checks.non_negative("norm", norm)
    unclipped = _best_chain(math.sqrt(2 * d / n), reach, norm, finest)
    terms = {"unclipped": unclipped, "d": d, "reach": reach, "norm": norm}
    box = ("the weights lie in a box fixed in advance",)
    return Bound(
        "chaining", COMPLEXITY, min(norm, unclipped), "proved", terms, n=n, assumptions=box
    )


@lru_cache(maxsize=256)
def _best_chain(scale: float, reach: float, norm: float, finest: int) -> float:
    cells = np.arange(1, finest + 1)
    entropy = scale * np.sqrt(np.log(cells))
    cheapest = norm * entropy
    for coarse in range(1, finest // 2 + 1):
        finer = slice(2 * coarse - 1, None, coarse)
        link = np.minimum(2 * norm, reach * (1 / coarse - 1 / cells[finer])) * entropy[finer]
        cheapest[finer] = np.minimum(cheapest[finer], cheapest[coarse - 1] + link)
    return float(np.min(cheapest + reach / cells))


def purity_complexity(
    *, dimension: float, purity: float, n: int, norm: float = 1.0, traceless: bool = True
) -> Bound:
    """B sqrt((D P - 1) / n), for a circuit whose encoding precedes all its weights.

    Args:
        dimension: D, that of the encoded states.
        purity: P, a bound on their purity.
        n: The number of rows.
        norm: B, a bound on the norm of the observable pulled back to the encoded state, for all
            weights.
        traceless: Whether the trace of that operator is the same for all weights. If not, D P
            replaces D P - 1.

    Returns:
        A proved bound on the Rademacher complexity.

    Raises:
        GenboundError: An argument is outside its range.
    """
    spread = dimension * checks.fraction("purity", purity, closed=True) - traceless
    value = checks.non_negative("norm", norm) * math.sqrt(max(spread, 0) / checks.whole("n", n))
    terms = {"dimension": dimension, "purity": purity, "norm": norm}
    return Bound(_PURITY, COMPLEXITY, value, "proved", terms, n=n, assumptions=(_ENCODING_FIRST,))


def trace_norm_complexity(states: Array, *, norm: float = 1.0, traceless: bool = True) -> Bound:
    """B Tr sqrt(sum rho_j^2) / n, for a circuit whose encoding precedes all its weights.

    Args:
        states: The encoded density matrices, shaped (n, D, D).
        norm: B, a bound on the norm of the observable pulled back to the encoded state, for all
            weights.
        traceless: Whether the trace of that operator is the same for all weights.

    Returns:
        A proved bound on the empirical Rademacher complexity of these rows.

    Raises:
        ValueError: `states` has another shape.
    """
    n, dimension, _ = states.shape
    centred = (states - traceless * np.eye(dimension) / dimension).reshape(-1, dimension)
    squares = np.linalg.eigvalsh(centred.conj().T @ centred)
    value = norm * float(np.sqrt(squares.clip(0)).sum()) / n
    terms = {"dimension": dimension, "norm": norm}
    name = "trace norm of these rows"
    return Bound(
        name, EMPIRICAL_COMPLEXITY, value, "proved", terms, n=n, assumptions=(_ENCODING_FIRST,)
    )


def rademacher_gap(
    complexity: Bound,
    delta: float = 0.05,
    *,
    loss_lipschitz: float = 1.0,
    loss_range: float = 1.0,
    nats: float = 0.0,
    sample_dependent: bool | None = None,
) -> Bound:
    """Eq 12 of the Pauli paper: 2 Lip complexity + sqrt(log(1/delta) / 2n).

    The result is only as good as `complexity`, so it takes that bound's status.

    Args:
        complexity: A bound on the Rademacher complexity of the outputs.
        delta: The chance that the statement fails.
        loss_lipschitz: The loss's Lipschitz constant in the output. The 0-1 loss has none.
        loss_range: The width of the interval that the loss stays in.
        nats: -log of the prior weight of this class among several; gives the local bound.
        sample_dependent: The complexity was computed from these rows, which makes the last term 3
            sqrt(log(2/delta) / 2n). By default the complexity says so itself.

    Returns:
        A bound on the risk minus the empirical loss.

    Raises:
        GenboundError: `complexity` bounds something else, or an argument is outside its range.
    """
    checks.one_of(
        "the first bound's quantity", complexity.quantity, (COMPLEXITY, EMPIRICAL_COMPLEXITY)
    )
    if complexity.quantity == EMPIRICAL_COMPLEXITY:
        if sample_dependent is False:
            raise GenboundError(
                f"the {complexity.name} depends on the sample; leave that option out"
            )
        sample_dependent = True
    n = checks.whole("the complexity's n", complexity.n)
    cost = checks.non_negative("nats", nats) - math.log(checks.fraction("delta", delta))
    deviation = 3 * math.sqrt(cost + math.log(2)) if sample_dependent else math.sqrt(cost)
    terms = {
        "complexity": 2 * checks.non_negative("loss_lipschitz", loss_lipschitz) * complexity.value,
        "confidence": checks.non_negative("loss_range", loss_range) * deviation / math.sqrt(2 * n),
    }
    loss = f"{loss_lipschitz:.3g}-Lipschitz with range {loss_range:.3g}"
    assumptions = (IID, *complexity.assumptions)
    value = sum(terms.values())
    return Bound(
        complexity.name, "gap", value, complexity.status, terms, delta, n, loss, assumptions
    )


def linear_loss_gap(
    complexity: Bound, delta: float = 0.05, *, largest_output: float = 1.0
) -> Bound:
    """The gap of the loss (1 - y f) / 2, which is not the error rate.

    From `purity_complexity` it needs no symmetrisation, which halves the first term. From any
    other complexity it is `rademacher_gap` of a 1/2-Lipschitz loss.

    Args:
        complexity: A bound on the Rademacher complexity of the outputs.
        delta: The chance that the statement fails.
        largest_output: A bound on the size of f.

    Returns:
        A bound on the risk minus the empirical loss.

    Raises:
        GenboundError: As for `rademacher_gap`.
    """
    slope = 0.25 if complexity.name == _PURITY else 0.5
    gap = rademacher_gap(complexity, delta, loss_lipschitz=slope, loss_range=largest_output)
    return replace(gap, loss=LINEAR_LOSS)
