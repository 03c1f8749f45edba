"""The search for a neighbourhood on which the QFIM is stable (Section 6.1 of the QFIM paper)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.geometry.fisher import Fisher, checked_call
from qiskit_genbound.geometry.lipschitz import sampled_lipschitz
from qiskit_genbound.geometry.qfim import qfim
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner

_FIRST_RADIUS = 0.03
_BISECTIONS = 3


@dataclass(frozen=True)
class LocalRegion:
    """A cube around trained weights. Everything in it is sampled, so all of it is an estimate.

    Attributes:
        radius: Half the cube's side.
        rank: The QFIM's rank at the centre.
        lipschitz: The largest gradient norm found in the cube.
        matrices: The QFIM at the centre and at each point sampled in the cube.
    """

    radius: float
    rank: int
    lipschitz: float
    matrices: tuple[Fisher, ...]

    def log_m(self, dimensions: int | None = None) -> float:
        """The least `Fisher.log_m` found in the cube.

        Args:
            dimensions: As for `Fisher.log_m`.

        Returns:
            The value.
        """
        return min(matrix.log_m(dimensions) for matrix in self.matrices)


def local_region(
    model: Model,
    weights: Any,
    X: Any,
    runner: Runner,
    *,
    fraction: float = 0.5,
    criterion: str = "determinant",
    samples: int = 8,
    seed: int | None = None,
) -> LocalRegion:
    """The largest cube, up to radius 2 pi, on which the QFIM keeps `fraction` of its size.

    Args:
        model: The circuit, with its inputs, weights and observables.
        weights: The cube's centre.
        X: Rows of angles, with a column for each of the model's inputs.
        runner: Where the circuits run.
        fraction: The share of the centre's size that must be left.
        criterion: The size is sqrt("determinant") or the least "eigenvalue", both taken on the
            identifiable subspace, since on the whole space they are usually zero.
        samples: Points tried at each radius.
        seed: Fixes the draws; by default the runner's seed.

    Returns:
        The cube, with what was sampled in it.

    Raises:
        GenboundError: The weights or rows do not fit the model.
        LimitError: The QFIM is out of reach; with shots, past 3 qubits.
    """
    weights, X = checked_call(model, weights, X, runner)
    checks.one_of("criterion", criterion, ("determinant", "eigenvalue"))
    seed = runner.seed if seed is None else seed
    shape = (checks.whole("samples", samples), model.n_weights)
    offsets = np.random.default_rng(seed).uniform(-1, 1, shape)
    centre = qfim(model, weights, X, runner)

    def log_size(matrix: Fisher) -> float:
        if criterion == "determinant" or not 0 < centre.rank <= matrix.rank:
            return matrix.log_m(centre.rank)
        return math.log(matrix.eigenvalues[centre.rank - 1])

    floor = log_size(centre) + math.log(checks.fraction("fraction", fraction))

    def stable_sample(radius: float) -> list[Fisher]:
        found = []
        for offset in offsets:
            found.append(qfim(model, weights + radius * offset, X, runner))
            if log_size(found[-1]) < floor:
                return []
        return found

    # Grown from the centre, so that a lucky sample far out cannot hide a collapse nearer in.
    low, high = 0.0, _FIRST_RADIUS
    kept: list[Fisher] = []
    while low < 2 * math.pi and (found := stable_sample(high)):
        low, high, kept = high, min(3 * high, 2 * math.pi), kept + found
    for _ in range(_BISECTIONS if low < high else 0):
        middle = math.sqrt(low * high) or high / 10
        if found := stable_sample(middle):
            low, kept = middle, kept + found
        else:
            high = middle
    low = low or high
    steepest = sampled_lipschitz(
        model, X, runner, centre=weights, radius=low, samples=samples, seed=seed
    )
    return LocalRegion(low, centre.rank, steepest.value, (centre, *kept))
