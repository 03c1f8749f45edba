"""Picks the cheaper plan for some observables, or refuses a circuit that neither can hold."""

from collections.abc import Sequence

from qiskit_genbound import limits
from qiskit_genbound.errors import LimitError
from qiskit_genbound.models.light_cone import light_cone
from qiskit_genbound.models.paulis import PauliSum, support
from qiskit_genbound.models.program import Op, is_unitary, wires_of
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


def engine_for(ops: Sequence[Op], observables: Sequence[PauliSum]) -> Engine:
    """The engine for the means of `observables`, which name wires, after `ops`."""
    cone = [ops[index] for index in light_cone(ops, observables)]
    wires = list(dict.fromkeys([*wires_of(cone), *support(observables)]))
    pure, most_pairs = None, MOST_PAIRS
    if is_unitary(cone) and len(wires) <= limits.PURE_QUBITS:
        pure = Engine(plan_pure(cone, wires, observables))
        most_pairs = min(2 * pure.work, _TRIAL_PAIRS)
    try:
        mixed = pauli_engine(cone, observables, most_pairs)
    except TooWideError:
        if pure is None:
            raise too_wide(len(wires), is_unitary(cone)) from None
        return pure
    return pure if pure is not None and pure.work < mixed.work else mixed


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


def too_wide(qubits: int, unitary: bool) -> LimitError:
    """The refusal of a circuit that the exact engine cannot hold."""
    limit = f"{limits.PURE_QUBITS} noiseless" if unitary else f"{limits.MIXED_QUBITS} noisy"
    return LimitError(
        f"exact simulation of {qubits} entangled qubits at this depth is past the limit of "
        f"{limit} qubits and {limits.ARRAY_BYTES / 2**30:g} GiB; use a local observable, fewer "
        "layers, or shots on Aer or Runtime"
    )
