"""The functions that a sweep can run. Each takes one grid point and returns rows of results."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.certificates.circuit_predictor import circuit_of
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.qfim import qfim
from qiskit_genbound.papers import pauli_experiments, qfim_experiments
from qiskit_genbound.simulator.runner import exact_twin
from qiskit_genbound.streams import Stream, generator
from qiskit_genbound.workflows.setup import Setup
from qiskit_genbound.workflows.spec import Spec

Rows = list[dict[str, Any]]
_TEST_SHARE = 0.2


def certify_spec(point: dict[str, Any]) -> Spec:
    """The analysis options of a point. Without `shots`, or with 0, values are exact."""
    options = {
        key: value for key, value in point.items() if key != "rows" and (key, value) != ("shots", 0)
    }
    if "backend" in options:
        raise GenboundError("a sweep runs in simulation only, and takes no backend")
    checks.whole("rows", point.get("rows", 2), 2)
    checks.unused("in a sweep, whose QFIM is exact", qfim_shots=options.get("qfim_shots"))
    spec = Spec.of({"runner": "simulator" if "shots" in options else "exact", **options})
    spec.check_used()
    return spec


def certify_point(**point: Any) -> Rows:
    """Keep a fifth of the data for testing, and certify on `rows` of the rest."""
    setup = Setup.read(certify_spec(point))
    spec, whole, runner = setup.spec, setup.dataset, setup.runner()
    order = generator(spec.seed, Stream.TEST_ROWS).permutation(len(whole.y))
    test, rest = np.split(order, [math.ceil(_TEST_SHARE * len(order))])
    if point.get("rows", 0) > len(rest):
        raise GenboundError(
            f"rows = {point['rows']}, but {whole.name} has {len(rest)} beside its test rows"
        )
    given = rest[: point.get("rows")]
    split = Split.shuffled(whole.X.iloc[given], whole.y[given], spec.seed)
    frozen = setup.freeze(split, runner)
    found = frozen.count()
    row = {
        "certificate": found.risk_bound,
        "counted_error": found.empirical,
        "counted_rows": found.n,
        "test_error": found.risk(whole.X.iloc[test], whole.y[test]),
    }
    circuit = circuit_of(frozen.candidates[0].proposal.predictor)
    if spec.qfim_rows and circuit is not None:
        angles = circuit.angles(split.rows[: spec.qfim_rows].X)
        fisher = qfim(circuit.model, circuit.centres[-1], angles, exact_twin(runner))
        row |= {
            "qfim_rank": fisher.rank,
            "qfim_trace": fisher.trace,
            "participation_ratio": fisher.participation_ratio,
        }
    return [row]


EXPERIMENTS: dict[str, Callable[..., Rows]] = {
    "certify": certify_point,
    "qfim-paper": qfim_experiments.bounds_against_gap,
    "pauli-gap": pauli_experiments.generalization_gap,
    "pauli-complexity": pauli_experiments.complexity_trials,
}
