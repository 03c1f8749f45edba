"""How fast a model's outputs can change with its weights: proved, and sampled."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qiskit_genbound import bounds, checks
from qiskit_genbound.bounds import Bound
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.estimates import gradient
from qiskit_genbound.models.angles import Range
from qiskit_genbound.models.light_cone import light_cone, split_at
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.paulis import PauliSum, as_measured, pull_back, spectral_range
from qiskit_genbound.models.program import Op, Program, Rotation
from qiskit_genbound.runners.protocol import Runner, check_call
from qiskit_genbound.simulator.runner import live_slots

_MOST_TERMS = 256


def lipschitz(
    model: Model, runner: Runner, *, input_range: Any = None, weight_range: Any = None
) -> Bound:
    """A proved bound on the norm of any output's gradient, under the runner's noise.

    Where an angle is not affine in the weights (x * w, say), it holds within the ranges given.

    Args:
        model: The circuit, with its inputs, weights and observables.
        runner: Whose noise counts. No circuit is run.
        input_range: A pair (low, high) that holds every input, fixed in advance.
        weight_range: A pair (low, high) that holds every weight, fixed in advance.

    Returns:
        A `Bound` with the status "proved".

    Raises:
        GenboundError: An angle is not affine and its ranges are missing, or it can jump.
    """
    check_call(model, runner)
    program = widest_program(model, runner)
    ranges = checked_ranges(input_range, weight_range)
    norm = half_spread(model, program)
    value = bounds.pauli_lipschitz(
        weight_scales(model, program, *ranges), norm=norm, qiskit_angles=True
    )
    names = ("inputs", "weights")
    assumptions = tuple(
        f"the {name} lie in {list(ends)}" for name, ends in zip(names, ranges) if ends
    )
    return Bound(
        "Lipschitz constant",
        "gradient norm",
        value,
        "proved",
        {"norm": norm},
        assumptions=assumptions,
    )


def widest_program(model: Model, runner: Runner) -> Program:
    """Of the copies that are pooled, the one whose outputs can move most. It bounds their mean."""
    return max(runner.noise.programs(model), key=lambda program: half_spread(model, program))


def sampled_lipschitz(
    model: Model,
    X: Any,
    runner: Runner,
    *,
    centre: Any = None,
    radius: float = 2 * np.pi,
    samples: int = 32,
    seed: int | None = None,
) -> Bound:
    """The largest gradient norm on X at weights sampled from a cube, as in Section 6.1.

    It estimates the Lipschitz constant from below.

    Args:
        model: The circuit, with its inputs, weights and observables.
        X: Rows of angles, with a column for each of the model's inputs.
        runner: Where the circuits run.
        centre: The cube's centre; by default 0.
        radius: Half its side.
        samples: How many weight vectors to try.
        seed: Fixes the draws; by default the runner's seed.

    Returns:
        A `Bound` with the status "estimate".

    Raises:
        GenboundError: The weights or rows do not fit the model.
        LimitError: The circuit is past the runner's reach.
    """
    check_call(model, runner)
    middle = np.zeros(model.n_weights) if centre is None else model.check_weights(centre)
    shape = (checks.whole("samples", samples), model.n_weights)
    random = np.random.default_rng(runner.seed if seed is None else seed)
    points = middle + checks.non_negative("radius", radius) * random.uniform(-1, 1, shape)
    value = max(largest_norm(gradient(model, point, X, runner).value) for point in points)
    terms = {"radius": radius, "samples": samples}
    return Bound("sampled Lipschitz constant", "gradient norm", value, "estimate", terms)


def largest_norm(gradients: Array) -> float:
    """The largest length along the last axis."""
    return float(np.linalg.norm(gradients, axis=-1).max())


def checked_ranges(input_range: Any, weight_range: Any) -> tuple[Range, Range]:
    """Both ranges as pairs, or None."""
    return (
        None if input_range is None else checks.interval("input_range", input_range),
        None if weight_range is None else checks.interval("weight_range", weight_range),
    )


def weight_scales(model: Model, program: Program, input_range: Range, weight_range: Range) -> Array:
    """For each weight, the sum over its live gates of the largest |d angle / d weight|."""
    scales = model.angles.scales(live_slots(model, program), input_range, weight_range)
    if not np.isfinite(scales).all():
        name = model.weights[int(np.argmin(np.isfinite(scales)))].name
        raise GenboundError(
            f"no finite Lipschitz constant is proved for {name}, whose angle is not affine or can "
            'jump; give input_range and weight_range, fixed in advance, or use method="holdout"'
        )
    return scales


def noisy_ranges(model: Model, program: Program) -> Array:
    """For each output, an interval that holds the spectrum of its observable before the last
    parameterized gate, and so at every earlier point. Shaped (outputs, 2)."""
    key = ("ranges", model.outputs_key)
    if key not in program.cache:
        observables = (as_measured(program, output) for output in model.outputs)
        program.cache[key] = np.array([pulled_range(terms, program.ops) for terms in observables])
    return program.cache[key]


def pulled_range(terms: PauliSum, ops: Sequence[Op]) -> tuple[float, float]:
    """An interval that holds the observable's spectrum once it is pulled back through `ops`."""
    slots = {op.slot for op in ops if isinstance(op, Rotation)}
    tail = split_at(ops[::-1], slots)[0][::-1]
    first = spectral_range(terms)
    for index in reversed(light_cone(tail, [terms])):
        if len(terms) <= _MOST_TERMS:
            terms = pull_back(terms, [tail[index]])
    lows, highs = zip(first, spectral_range(terms))
    return max(lows), min(highs)


def half_spread(model: Model, program: Program) -> float:
    """B: half the widest of `noisy_ranges`. It bounds the derivative in any one gate's angle."""
    return max(0.0, float(np.diff(noisy_ranges(model, program)).max()) / 2)
