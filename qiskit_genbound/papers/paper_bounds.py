"""Both papers' formulas, evaluated for one trained model."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from qiskit_genbound import bounds
from qiskit_genbound.bounds import Bound
from qiskit_genbound.certificates.gaps import pauli_complexity, weight_box
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.estimates import Estimate
from qiskit_genbound.geometry.fisher import Fisher, checked_call
from qiskit_genbound.geometry.lipschitz import (
    half_spread,
    largest_norm,
    sampled_lipschitz,
    widest_program,
)
from qiskit_genbound.geometry.local_region import LocalRegion, local_region
from qiskit_genbound.geometry.qfim import qfim
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import exact_twin

THRESHOLD = 0.1
_SAMPLED_ROWS = 8
_SAMPLES = 8
# Past this many numbers in one row's QFIM, the hundred or so that a search takes are too slow.
_SEARCHABLE = 60_000


def paper_bounds(
    model: Model,
    weights: Any,
    X: Any,
    runner: Runner,
    *,
    n: int | None = None,
    delta: float = 0.05,
    alpha: float = THRESHOLD,
    fisher: Fisher | None = None,
    gradients: Estimate | None = None,
    seed: int | None = None,
) -> dict[str, Bound]:
    """The QFIM paper's Eq 33 to 35 and the Pauli paper's Eq 11 and 12, by short name.

    m is the least sqrt(det F) found and L the largest gradient norm found, over the trained weights
    and over weights sampled in exact simulation. A key that ends in "_identifiable" puts the rank
    for d and the pseudo-determinant for det, since a singular QFIM makes the printed form infinite.

    Args:
        model: The circuit, with its inputs, weights and observables.
        weights: The trained weights.
        X: Rows of angles, with a column for each of the model's inputs.
        runner: Whose noise counts. It is simulated exactly.
        n: The number of rows in the formulas; by default all of X.
        delta: The chance that the statement fails.
        alpha: Corollary 5.3's threshold on eigenvalues.
        fisher: The QFIM at `weights`, if it was measured; by default the exact one.
        gradients: Measured gradients at `weights`.
        seed: Fixes the draws; by default the runner's seed.

    Returns:
        The formulas, under keys such as "eq33" and "pauli_eq12". One that does not apply is left
        out.

    Raises:
        GenboundError: The weights or rows do not fit the model.
        LimitError: The exact QFIM is out of reach.

    Example:
        >>> X, noisy = np.eye(4), gb.Simulator(gb.Depolarizing(0.1), seed=0)
        >>> gb.paper_bounds(gb.paper_model(4), np.ones(12), X, noisy, n=100)["eq33"].value
        inf
    """
    weights, X = checked_call(model, weights, X, runner)
    n, rows, twin = n or len(X), X[:_SAMPLED_ROWS], exact_twin(runner)
    random = np.random.default_rng(runner.seed if seed is None else seed)
    fisher = fisher or qfim(model, weights, rows, twin)
    steepest = largest_norm(gradients.value) if gradients else 0.0
    matrices, region, farthest = [fisher], None, steepest
    if 4**model.n_qubits * model.n_weights <= _SEARCHABLE or gradients is None:
        points = random.uniform(-2 * math.pi, 2 * math.pi, (_SAMPLES, model.n_weights))
        matrices += [qfim(model, point, rows, twin) for point in points]
        region = local_region(model, weights, rows, twin, samples=_SAMPLES, seed=seed)
        farthest = max(
            steepest, region.lipschitz, sampled_lipschitz(model, rows, twin, seed=seed).value
        )

    found: dict[str, Bound] = {}
    for suffix, d in (("", model.n_weights), ("_identifiable", fisher.rank)):
        if d and not (suffix and d == model.n_weights):
            log_m = min(matrix.log_m(d) for matrix in matrices)
            volume = bounds.log_cube_volume(d, 4 * math.pi)
            gaps = {
                "eq33": bounds.qfim_gap(
                    d=d, n=n, log_volume=volume, log_m=log_m, lipschitz=farthest, delta=delta
                )
            }
            gaps |= _local(region, fisher, d, n, steepest, delta, alpha) if region else {}
            place = f", {d} identifiable axes" if suffix else ""
            found |= {
                key + suffix: replace(gap, name=gap.name + place) for key, gap in gaps.items()
            }
    return found | pauli_bounds(model, weights, X, runner, n, delta)


def pauli_bounds(
    model: Model, weights: Array, X: Array, runner: Runner, n: int, delta: float
) -> dict[str, Bound]:
    """The Pauli paper's results in the model's own angles. Empty where Lemma 1 has no finite K."""
    with suppress(GenboundError):
        program = widest_program(model, runner)
        box, norm = weight_box(model, program, None, None), half_spread(model, program)
        whole = pauli_complexity(box, n, norm)
        # Diameter 1 in the paper's angles, as in its experiments, is 2 in Qiskit's.
        small = bounds.pauli_rademacher(
            n_params=box.d, n=n, diameter=2.0, lipschitz=whole.terms["lipschitz"], norm=norm
        )
        linear = bounds.linear_rademacher(
            n=n, input_norm=largest_norm(X), weight_norm=float(np.linalg.norm(weights))
        )
        return {
            "pauli_eq11": whole,
            "pauli_eq12": replace(bounds.rademacher_gap(whole, delta), name="Pauli paper Eq 12"),
            "pauli_restricted": replace(
                small, name="Pauli paper Remark 1, diameter 1", status="published"
            ),
            "linear": replace(linear, name="Linear class of the same norms", status="estimate"),
        }
    return {}


def _local(
    region: LocalRegion, fisher: Fisher, d: int, n: int, steepest: float, delta: float, alpha: float
) -> dict[str, Bound]:
    constants: dict[str, Any] = {"d": d, "n": n, "radius": region.radius, "delta": delta}
    constants |= {
        "log_m": min(fisher.log_m(d), region.log_m(d)),
        "lipschitz": max(steepest, region.lipschitz),
    }
    gaps = {"eq34": bounds.qfim_local_gap(**constants)}
    if d_eff := min(matrix.dimension_above(alpha) for matrix in (fisher, *region.matrices)):
        gaps["eq35"] = bounds.qfim_local_gap(**constants, d_eff=d_eff)
    return gaps
