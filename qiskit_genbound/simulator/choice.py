"""Picks the cheapest engine for some observables, or refuses a circuit that none can hold."""

from collections.abc import Sequence
from contextlib import suppress

from qiskit_genbound import limits
from qiskit_genbound.errors import LimitError
from qiskit_genbound.models.light_cone import light_cone
from qiskit_genbound.models.paulis import PauliSum, support
from qiskit_genbound.models.program import Op, is_unitary, wires_of
from qiskit_genbound.simulator.contraction.plan import plan_contraction
from qiskit_genbound.simulator.contraction.search import MOST_WORK, cheapest_trees, fit, work_of
from qiskit_genbound.simulator.contraction.tree import Tree
from qiskit_genbound.simulator.engine import Engine
from qiskit_genbound.simulator.pauli_plan import (
    MOST_PAIRS,
    PauliPlan,
    add_plans,
    coded_outputs,
    plan_paulis,
)
from qiskit_genbound.simulator.pauli_set import TooWideError
from qiskit_genbound.simulator.pure_plan import plan_pure

_TRIAL_PAIRS = 500_000
# Below this, the search for a contraction would take longer than it could save.
_LITTLE_WORK = 30_000
# A Pauli plan is tried up to this many times the work to beat, since its last pass prunes it.
_PRUNING = 2


def engine_for(ops: Sequence[Op], observables: Sequence[PauliSum]) -> Engine:
    """The engine for the means of `observables`, which name wires, after `ops`."""
    cone = [ops[index] for index in light_cone(ops, observables)]
    wires = list(dict.fromkeys([*wires_of(cone), *support(observables)]))
    engines: list[Engine] = []

    def least_work() -> int:
        return min((engine.work for engine in engines), default=MOST_WORK)

    def try_paulis(most_pairs: int) -> None:
        with suppress(TooWideError):
            engines.insert(0, pauli_engine(cone, observables, most_pairs))

    if is_unitary(cone) and len(wires) <= limits.PURE_QUBITS:
        engines.append(Engine(plan_pure(cone, wires, observables)))
    try_paulis(min(_PRUNING * least_work(), _TRIAL_PAIRS))
    is_open, trees = not engines, None
    # Planning a contraction also factors a matrix with a column for each output.
    if least_work() > _LITTLE_WORK + 4 * len(observables) ** 2:
        trees = cheapest_trees(cone, observables, least_work())
    if trees is not None and fit(trees) and work_of(trees) < least_work():
        engines.append(Engine(plan_contraction(trees, len(observables))))
    if is_open and _PRUNING * least_work() > _TRIAL_PAIRS:
        try_paulis(min(_PRUNING * least_work(), MOST_PAIRS))
    if not engines:
        raise _out_of_reach(len(wires), trees)
    return min(engines, key=lambda engine: engine.work)


def pauli_engine(ops: Sequence[Op], observables: Sequence[PauliSum], most_pairs: int) -> Engine:
    """The engine on Pauli coefficients. Raises `TooWideError` past `most_pairs`."""
    strings = dict.fromkeys(string for terms in observables for string in terms)
    # Local terms along a wide circuit each have a narrow cone, though together they cover it.
    if len(support(observables)) > limits.MIXED_QUBITS and len(strings) > 1:
        parts = ([{s: terms[s]} if s in terms else {} for terms in observables] for s in strings)
        share = max(most_pairs // len(strings), 1)
        cones = ((part, [ops[index] for index in light_cone(ops, part)]) for part in parts)
        return Engine(add_plans([_pauli_plan(cone, part, share) for part, cone in cones]))
    return Engine(_pauli_plan(ops, observables, most_pairs))


def _pauli_plan(ops: Sequence[Op], observables: Sequence[PauliSum], most_pairs: int) -> PauliPlan:
    wires = support(observables)
    return plan_paulis(ops, wires, *coded_outputs(observables, wires), most_pairs)


def _out_of_reach(qubits: int, trees: Sequence[Tree] | None) -> LimitError:
    forecast = "too much even to plan"
    if trees:
        multiply_adds = sum(tree.cost.multiply_adds for tree in trees)
        memory = 16 * max(tree.cost.cells for tree in trees) / 2**30
        forecast = f"about {multiply_adds:.0e} multiply-adds and {memory:.2g} GiB for each row"
    return LimitError(
        f"exact simulation of these {qubits} entangled qubits would take {forecast}, past the "
        f"limit of {limits.MULTIPLY_ADDS:.0e} multiply-adds or "
        f"{limits.ARRAY_BYTES / 2**30:g} GiB; use fewer entangling layers, gates between "
        "neighbours only, or a local observable"
    )
