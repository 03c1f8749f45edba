"""The functions that a sweep can run. Each takes one grid point and returns rows of results."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.qfim import qfim
from qiskit_genbound.learning.certify import prepare
from qiskit_genbound.simulator.runner import exact_twin
from qiskit_genbound.streams import Stream, generator
from qiskit_genbound.studies import pauli_experiments, qfim_experiments
from qiskit_genbound.studies.settings import checked
from qiskit_genbound.studies.spec import Setup, Spec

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
    spec = checked(Spec, {"runner": "simulator" if "shots" in options else "exact", **options})
    spec.check_used()
    return spec


def certify_point(**point: Any) -> Rows:
    """Keep a fifth of the data for testing, and certify on `rows` of the rest."""
    setup = Setup.read(certify_spec(point))
    spec, whole = setup.spec, setup.dataset
    order = generator(spec.seed, Stream.TEST_ROWS).permutation(len(whole.y))
    test, rest = np.split(order, [math.ceil(_TEST_SHARE * len(order))])
    if point.get("rows", 0) > len(rest):
        raise GenboundError(
            f"rows = {point['rows']}, but {whole.name} has {len(rest)} beside its test rows"
        )
    given = rest[: point.get("rows")]
    part = replace(setup, dataset=replace(whole, X=whole.X.iloc[given], y=whole.y[given]))
    runner = setup.runner()
    options = part.certify_options(runner, whole)
    prepared = prepare(
        setup.model,
        part.dataset.X,
        part.dataset.y,
        runner,
        spec.method,
        spec.delta,
        spec.seed,
        **options,
    )
    (job, predictor), found = prepared.first, prepared.finish()
    row = {
        "certificate": found.risk_bound,
        "counted_error": found.empirical,
        "counted_rows": found.n,
    }
    row["test_error"] = found.risk(whole.X.iloc[test], whole.y[test])
    weights = predictor.centres[-1]
    if spec.qfim_rows:
        fisher = qfim(job.model, weights, job.X[: spec.qfim_rows], exact_twin(runner))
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
