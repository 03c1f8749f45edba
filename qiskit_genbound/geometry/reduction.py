"""A model without the weights that it does not need."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.display import Readable
from qiskit_genbound.errors import GenboundError, LimitError
from qiskit_genbound.geometry.dependence import redundancy_words
from qiskit_genbound.geometry.estimates import output_request
from qiskit_genbound.geometry.exact import exact_qfim
from qiskit_genbound.geometry.fisher import Fisher, checked_call
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import live_slots

_NUDGE = 0.7


@dataclass(frozen=True, repr=False)
class Reduction(Readable):
    """A model with its redundant weights fixed at the values that they had.

    Attributes:
        model: The smaller model.
        weights: The weights at which it equals the first.
        redundant: By name, each fixed weight and the others that it repeats.
        gradient_circuits: The circuits of a parameter-shift gradient for a row, before and after.
        qfim_circuits: The same for a QFIM, in each basis.
    """

    model: Model
    weights: Array
    redundant: dict[str, list[str]]
    gradient_circuits: tuple[int, int]
    qfim_circuits: tuple[int, int]

    def __str__(self) -> str:
        return reduction_words(vars(self), len(self.weights) + len(self.redundant))


def reduction_words(found: dict[str, Any], weights: int) -> str:
    """A `Reduction` of a model with that many weights, from its fields."""
    if not (count := len(found["redundant"])):
        return f"none of the {weights} weights is redundant"
    gradient, matrix = (
        "{1} circuits, not {0}".format(*pair)
        if pair[0] > pair[1]
        else f"{pair[0]} circuits, as now"
        for pair in (found["gradient_circuits"], found["qfim_circuits"])
    )
    return (
        f"{count} of the {weights} weights can be fixed: {redundancy_words(found['redundant'])}. "
        f"For each row a gradient then takes {gradient}, and the QFIM in each basis {matrix}"
    )


def without_redundant(model: Model, weights: Any, X: Any, runner: Runner) -> Reduction:
    """Fix the weights whose every effect on the state the others have too.

    They are found on the runner's exact twin, at random points near the weights and rows, so that
    no accident of one point counts. No shots are taken. Near those weights, the smaller model can
    make every change to the state that the first could.

    Args:
        model: The circuit.
        weights: The values at which to fix the redundant ones.
        X: Some typical rows.
        runner: Whose noise counts. Noise can part weights that an ideal circuit cannot.

    Returns:
        The smaller model with its weights, and what that saves.

    Raises:
        LimitError: The whole state is past the limit of an exact QFIM.
        GenboundError: The weights or rows do not fit the model.

    Example:
        >>> X, noisy = np.eye(4), gb.Simulator(gb.Depolarizing(0.1))
        >>> gb.without_redundant(gb.paper_model(4), np.ones(12), X, noisy).model.n_weights
        10
    """
    weights, X = checked_call(model, weights, X, runner)
    redundant = _generic_matrix(model, weights, X, runner).redundant
    kept = np.array([weight.name not in redundant for weight in model.weights])
    smaller = model
    if redundant:
        fixed = {
            w: float(value) for w, value, keep in zip(model.weights, weights, kept) if not keep
        }
        circuit = model.circuit.assign_parameters(fixed)
        left = [weight for weight in model.weights if weight not in fixed]
        smaller = Model(
            circuit, model.inputs, left, None if model.has_default_observable else model.observable
        )
    bases = len(output_request(model, np.empty((0, 0)), None).bases)
    live, trained = live_slots(model, runner.noise.program(model)), model.angles.trained_slots
    gradient, matrix = (
        (
            len(slots),
            sum(kept[model.angles.weights_in(slots[k : k + 1])].any() for k in range(len(slots))),
        )
        for slots in (live, trained)
    )
    return Reduction(
        smaller,
        weights[kept],
        redundant,
        (2 * bases * gradient[0], 2 * bases * int(gradient[1])),
        (1 + 2 * matrix[0], 1 + 2 * int(matrix[1])),
    )


def _generic_matrix(model: Model, weights: Array, X: Array, runner: Runner) -> Fisher:
    """One with the QFIM's kernel, on as many rows as still add to its rank."""
    random, total = np.random.default_rng(0), np.zeros((len(weights),) * 2)
    nudged, rank, count = weights + random.normal(0, _NUDGE, len(weights)), -1, 1
    while (
        rank
        < (found := Fisher.exact(total, "hilbert-schmidt", 1, model.weights)).rank
        < len(weights)
    ):
        rank, rows = found.rank, X[random.integers(len(X), size=count)]
        try:
            more = exact_qfim(
                model, nudged, rows + random.normal(0, _NUDGE, rows.shape), runner, found.method
            )
        except LimitError:
            raise
        except GenboundError:  # an angle's expression is not defined there
            more = exact_qfim(model, weights, rows, runner, found.method)
        total, count = total + more.value, 2 * count
    return found
