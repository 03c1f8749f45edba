"""The proved complexity of a model's whole class, and the gaps that follow from it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qiskit_genbound import bounds, checks
from qiskit_genbound.bounds import Bound
from qiskit_genbound.bounds.complexity import LINEAR_LOSS
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.encoding import encoding_first
from qiskit_genbound.geometry.lipschitz import (
    checked_ranges,
    half_spread,
    noisy_ranges,
    weight_scales,
)
from qiskit_genbound.models.angles import Range
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import only_program
from qiskit_genbound.models.program import Program
from qiskit_genbound.runners.protocol import Runner, check_call

GAP_METHODS = ("trace-norm", "chaining", "local")
_DEFAULT_RANGE = (-2 * math.pi, 2 * math.pi)
_LOCAL_LEVELS = 8


@dataclass(frozen=True)
class Box:
    """A box of weights that is fixed before any row is seen.

    Attributes:
        centre: Its middle.
        halfwidths: Half its width along each weight.
        slopes: Each weight's Lipschitz constant; zero for one that cannot affect the output.
        wraps: The weights whose side is one whole period, so that any value belongs.
    """

    centre: Array
    halfwidths: Array
    slopes: Array
    wraps: Array
    assumptions: tuple[str, ...]

    @property
    def d(self) -> int:
        """The number of weights that can affect the output."""
        return int(np.count_nonzero(self.slopes))

    @property
    def reach(self) -> float:
        """W: the most that an output can differ from its value at the centre."""
        return float(self.slopes @ self.halfwidths)

    def pull_in(self, weights: Array) -> Array:
        """The weights wrapped by their periods, and clipped where they have none."""
        turns = np.round(weights / (2 * self.halfwidths)) * self.wraps
        moved = weights - 2 * self.halfwidths * turns
        return moved.clip(self.centre - self.halfwidths, self.centre + self.halfwidths)

    def locate(self, weights: Array) -> Array:
        """The point of the box that is the same model as `weights`."""
        inside = self.pull_in(weights)
        outside = (inside != weights) & ~self.wraps & (self.slopes > 0)
        if outside.any():
            raise GenboundError(
                f"weight {int(outside.argmax())} has no period and lies outside the box; give a "
                'weight_range that was fixed before training, or use method="pac-bayes"'
            )
        return inside

    def cell_centre(self, point: Array, cells: int) -> Array:
        """The centre of the point's cell, with that many cells on each axis."""
        low, width = self.centre - self.halfwidths, 2 * self.halfwidths / cells
        index = np.floor((point - low) / width).clip(0, cells - 1)
        return np.where(self.slopes > 0, low + (index + 0.5) * width, self.centre)


def box_geometry(model: Model, weight_range: Range) -> tuple[Array, Array, Array]:
    """A `Box`'s centre, halfwidths and wraps: one period of each weight, or `weight_range` (by
    default +-2 pi) where that is given or there is no period."""
    low, high = weight_range or _DEFAULT_RANGE
    wraps = np.isfinite(model.angles.periods) & (weight_range is None)
    halfwidths = np.where(wraps, model.angles.periods / 2, (high - low) / 2)
    return np.where(wraps, 0.0, (low + high) / 2), halfwidths, wraps


def weight_box(model: Model, program: Program, input_range: Range, weight_range: Range) -> Box:
    """`box_geometry`, with the proved Lipschitz constants on it."""
    low, high = weight_range or _DEFAULT_RANGE
    centre, halfwidths, wraps = box_geometry(model, weight_range)
    # A weight that wraps is in no curved angle, so only the others' range matters here.
    slopes = half_spread(model, program) * weight_scales(model, program, input_range, (low, high))
    assumptions = []
    if not wraps.all():
        assumptions.append(f"the weights' range [{low:.4g}, {high:.4g}] was fixed in advance")
    if input_range:
        assumptions.append(f"every input, future ones too, lies in {list(input_range)}")
    return Box(centre, halfwidths, slopes, wraps, tuple(assumptions))


def pauli_complexity(box: Box, n: int, norm: float) -> Bound:
    """The Pauli paper's Theorem 1 on the box, in the model's own angles."""
    sizes = {
        "lipschitz": np.linalg.norm(box.slopes),
        "diameter": 2 * np.linalg.norm(box.halfwidths[box.slopes > 0]),
    }
    return bounds.pauli_rademacher(
        n_params=box.d, n=n, norm=norm, **{k: float(v) for k, v in sizes.items()}
    )


def class_complexity(
    model: Model,
    program: Program,
    n: int,
    method: str,
    input_range: Range = None,
    weight_range: Range = None,
    weights: Array | None = None,
) -> list[tuple[Bound, float]]:
    """Complexity bounds for classes that hold `weights`, each with the nats that it costs."""
    norm = half_spread(model, program)
    if method == "trace-norm":
        split = encoding_first(model, program)
        if split is None:
            raise GenboundError(
                "the trace-norm bound needs all encoding before all weights, and this circuit "
                're-uploads its inputs; use method="chaining", "net" or "holdout"'
            )
        size = {"dimension": 2.0 ** min(len(split.wires), 1000), "purity": split.purity}
        return [
            (bounds.purity_complexity(**size, n=n, norm=split.norm, traceless=split.traceless), 0.0)
        ]

    box = weight_box(model, program, input_range, weight_range)
    point = None if weights is None else box.locate(weights)
    shrunk = [(1.0, 0.0)]
    if method == "local":
        if point is None:
            raise GenboundError('the local bound needs weights; without them use "chaining"')
        # Two families share the prior: boxes that halve around the centre, and ever finer cells.
        distance = (np.abs(point - box.centre) / box.halfwidths)[box.slopes > 0].max(initial=0)
        levels, choice = range(_LOCAL_LEVELS), math.log(2 * _LOCAL_LEVELS)
        shrunk = [(min(0.5**k for k in levels if k == 0 or distance <= 0.5**k), choice)]
        shrunk += [(0.25**k, choice + box.d * math.log(4**k)) for k in range(1, _LOCAL_LEVELS + 1)]
    name = "local chaining" if method == "local" else method
    found = [
        (bounds.chaining(d=box.d, n=n, reach=box.reach * part, norm=norm), nats)
        for part, nats in shrunk
    ]
    return [(replace(bound, name=name, assumptions=box.assumptions), nats) for bound, nats in found]


def gap_bound(
    model: Model,
    n: int,
    runner: Runner,
    method: str = "chaining",
    delta: float = 0.05,
    *,
    weights: Any = None,
    input_range: Any = None,
    weight_range: Any = None,
) -> Bound:
    """A proved bound on risk minus empirical loss, for the loss (1 - y f) / 2 on n rows.

    That loss is not the error rate; `certify` turns the same methods into one.

    Args:
        model: The circuit, with its inputs, weights and observables.
        n: The number of rows.
        runner: An exact runner, whose noise counts.
        method: "trace-norm", "chaining", or "local" (which needs `weights`).
        delta: The chance that the statement fails.
        weights: For "local", the trained weights.
        input_range: A pair (low, high) that holds every input, fixed in advance.
        weight_range: A pair (low, high) that holds every weight, fixed in advance.

    Returns:
        The bound on the gap.

    Raises:
        GenboundError: The runner takes shots or pools copies, the model has several observables, or
            the method does not apply to the circuit.
    """
    check_call(model, runner)
    checks.one_of("method", method, GAP_METHODS)
    if not runner.exact or len(model.outputs) > 1:
        raise GenboundError(
            'gap bounds need exact values of one observable; use certify(method="holdout")'
        )
    if method == "trace-norm":
        ranges = {"input_range": input_range, "weight_range": weight_range}
        checks.unused("for the trace-norm bound, which holds everywhere", weights=weights, **ranges)
    program, point = (
        only_program(runner.noise, model, "a gap bound"),
        None if weights is None else model.check_weights(weights),
    )
    classes = class_complexity(
        model, program, n, method, *checked_ranges(input_range, weight_range), point
    )
    largest = float(np.abs(noisy_ranges(model, program)).max())
    if method == "trace-norm":
        return bounds.linear_loss_gap(classes[0][0], delta, largest_output=largest)
    loss: dict[str, Any] = {"loss_lipschitz": 0.5, "loss_range": largest}
    gaps = [
        bounds.rademacher_gap(complexity, delta, nats=nats, **loss) for complexity, nats in classes
    ]
    return replace(min(gaps, key=float), loss=LINEAR_LOSS)
