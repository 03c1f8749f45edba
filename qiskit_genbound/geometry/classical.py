"""The classical Fisher matrix of what a measurement records (Eq 17 to 21 of the QFIM paper)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry import metrics
from qiskit_genbound.geometry.fisher import Fisher, checked_call, gram
from qiskit_genbound.geometry.shot_fisher import Design, measure_fisher, with_shifts
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.paulis import PauliString, bit_table, projectors
from qiskit_genbound.models.program import Z
from qiskit_genbound.runners.basis import Basis, group_terms
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import live_slots, outcome_chances

_MOST_BITS = 10
_FEW_OUTCOMES = 32
_NUMBERS_AT_ONCE = 2**20


def classical_fim(
    model: Model, weights: Any, X: Any, runner: Runner, outcomes: str = "observable"
) -> Fisher:
    """The Fisher matrix of the noisy outcome distribution, averaged over the rows of X.

    Args:
        model: The circuit, with its inputs, weights and observables.
        weights: A value for each of the model's weights.
        X: Rows of angles, with a column for each of the model's inputs.
        runner: Where the circuits run.
        outcomes: "observable" for the values that the observables take in one shot (the label
            distribution), or "bits" for the bit strings of all qubits.

    Returns:
        The matrix, with standard errors if it is from shots.

    Raises:
        GenboundError: The observable takes several measurement bases, so it has no one
            distribution.
        LimitError: More than 10 qubits are measured.
    """
    weights, X = checked_call(model, weights, X, runner)
    axes, labels = _outcomes(model, outcomes)
    if runner.direct and labels.max() >= max(_FEW_OUTCOMES, len(model.angles.trained_slots)):
        parts = _by_shifts(model, weights, X, runner, axes, labels)
        return _exact(model, parts, len(X))
    key = ("outcomes", outcomes, model.outputs_key)
    if key not in model.ideal.cache:
        observed = model.with_outputs(projectors(axes, labels))
        model.ideal.cache[key] = observed, (Basis.with_all_parities(axes),)
    observed, bases = model.ideal.cache[key]
    if direct := runner.direct:
        step = max(1, _NUMBERS_AT_ONCE // (len(observed.outputs) * model.n_weights))
        parts = (
            direct.jacobian(observed, weights, X[k : k + step]) for k in range(0, len(X), step)
        )
        return _exact(model, parts, len(X))

    merge = np.eye(labels.max() + 1)[labels]
    slots = live_slots(observed, runner.noise.program(model))
    design = Design("classical", bases, lambda f: f[..., 0, :] @ merge, metrics.classical, slots)
    return measure_fisher(model, weights, X, runner, runner.shots or 0, design)


def _exact(model: Model, parts: Iterator[tuple[Array, Array]], rows: int) -> Fisher:
    total = np.zeros((model.n_weights,) * 2)
    for chances, slopes in parts:
        total += gram(metrics.classical(chances, slopes.swapaxes(1, 2), None))
    return Fisher.exact(total / rows, "classical", rows, model.weights)


def _by_shifts(
    model: Model, weights: Array, X: Array, runner: Runner, axes: PauliString, labels: Array
) -> Iterator[tuple[Array, Array]]:
    """Chances and their derivatives. Two circuits a gate cost less than a pass for each outcome."""
    slots, programs = model.angles.trained_slots, runner.noise.programs(model, frozenset(axes))
    merge = csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))
    circuits = 1 + 2 * len(slots)
    numbers = circuits * max(len(labels), model.angles.n_slots)
    limits.check_array(numbers, "the Fisher matrix of one row", "use fewer weights")
    step = max(1, _NUMBERS_AT_ONCE // numbers)
    for rows in (X[k : k + step] for k in range(0, len(X), step)):
        table = with_shifts(model.angles(weights, rows), slots).reshape(len(rows) * circuits, -1)
        pooled = np.mean([outcome_chances(each, axes)(table) for each in programs], axis=0)
        chances = (pooled @ merge).reshape(len(rows), circuits, -1)
        by_slot = (chances[:, 1::2] - chances[:, 2::2]).swapaxes(1, 2) / 2
        yield chances[:, 0], model.angles.chain_slots(by_slot, slots, weights, rows)


def _outcomes(model: Model, outcomes: str) -> tuple[PauliString, Array]:
    """The basis to measure in, and the outcome that each of its bit strings stands for."""
    way_out = "use an observable on fewer qubits"
    if checks.one_of("outcomes", outcomes, ("observable", "bits")) == "bits":
        limits.check_count(model.n_qubits, _MOST_BITS, "measured qubits", way_out)
        return tuple((q, Z) for q in range(model.n_qubits)), np.arange(2**model.n_qubits)
    bases = group_terms(model.outputs)
    if len(bases) != 1:
        raise GenboundError(
            f"the observable takes {len(bases)} measurement bases, so it has no one outcome "
            'distribution; use outcomes="bits"'
        )
    width = len(bases[0].axes)
    limits.check_count(width, _MOST_BITS, "measured qubits", way_out)
    values = bases[0].evaluate(bit_table(width))
    return bases[0].axes, np.unique(values.round(12), axis=0, return_inverse=True)[1].ravel()
