"""The functions that a sweep can run. Each takes one grid point and returns rows of results."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.certificates.circuit_predictor import circuit_of
from qiskit_genbound.certificates.row_checks.findings import Findings
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.qfim import qfim
from qiskit_genbound.papers import pauli_experiments, qfim_experiments
from qiskit_genbound.simulator.runner import exact_twin
from qiskit_genbound.streams import Stream, generator
from qiskit_genbound.workflows.setup import Setup
from qiskit_genbound.workflows.spec import Spec

Results = list[dict[str, Any]]
_TEST_SHARE = 0.2
# A point keeps its bound for sweeps of each of these sizes, so a wider one need not rerun it.
LADDER = "certificates"
RUNGS = np.concatenate([np.arange(1, 16), np.outer(2 ** np.arange(2, 19), [4, 5, 6, 7]).ravel()])


def certify_spec(point: dict[str, Any]) -> Spec:
    """The analysis options of a point. Without `shots`, or with 0, values are exact."""
    options = {
        key: value for key, value in point.items() if key != "rows" and (key, value) != ("shots", 0)
    }
    if "backend" in options:
        raise GenboundError("a sweep runs in simulation only, and takes no backend")
    checks.whole("rows", point.get("rows", 2), 2)
    checks.unused(
        "in a sweep, whose QFIM is exact",
        **{name: options.get(name) for name in ("qfim_shots", "qfim_total_shots", "qfim_method")},
    )
    spec = Spec.of({"runner": "simulator" if "shots" in options else "exact", **options})
    spec.check_used()
    return spec


def certify_point(**point: Any) -> Results:
    """Keep a fifth of the rows or groups for testing, and certify on `rows` of the rest."""
    whole = Setup.read(certify_spec(point))
    spec, runner, everything = whole.spec, whole.runner(), whole.split()
    test, rest = _test_and_rest(everything, spec.seed)
    if point.get("rows", 0) > len(rest):
        raise GenboundError(
            f"rows = {point['rows']}, but {whole.dataset.name} has {len(rest)} beside its test rows"
        )
    setup = whole.on_rows(np.sort(everything.order[rest[: point.get("rows")]]))
    # A few of the rows may not show a series that all of them do.
    by_class = not whole.is_regression
    split = replace(setup.split(), doubt=Findings.of(everything, by_class).doubt)
    frozen = setup.freeze(split, runner)
    measured = frozen.measure()
    found = measured.certificate(spec.delta)
    row: dict[str, Any] = {
        LADDER: [measured.risk_bound(measured.winner(d), d) for d in spec.delta / RUNGS],
        "status": found.status,
        "counted_error": found.empirical,
        "counted_rows": found.n,
        "test_error": found.risk(everything.rows[test].X, everything.rows[test].y),
        "withheld": found.withheld,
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


def _test_and_rest(split: Split, seed: int) -> tuple[Array, Array]:
    """Places in the split, drawn at random. A group goes whole to one side."""
    units = generator(seed, Stream.TEST_ROWS).permutation(split.units)
    if split.groups is not None:
        units = units[np.unique(split.groups.codes, return_inverse=True)[1]]
    places = np.argsort(units, kind="stable")
    tested = np.count_nonzero(units < math.ceil(_TEST_SHARE * split.units))
    return places[:tested], places[tested:]


def in_table(row: dict[str, Any], points: int) -> dict[str, Any]:
    """A stored row, with the certificate that holds for that many points at once."""
    if LADDER not in row:
        return row
    ladder, rest = row[LADDER], {key: row[key] for key in row if key not in (LADDER, "withheld")}
    together = ladder[int(np.searchsorted(RUNGS, points))]
    return {"certificate": together, "certificate_alone": ladder[0], **rest}


EXPERIMENTS: dict[str, Callable[..., Results]] = {
    "certify": certify_point,
    "qfim-paper": qfim_experiments.bounds_against_gap,
    "pauli-gap": pauli_experiments.generalization_gap,
    "pauli-complexity": pauli_experiments.complexity_trials,
}
