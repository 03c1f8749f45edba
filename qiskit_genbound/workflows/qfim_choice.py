"""Which QFIM an analysis measures, on how many rows, and with how many shots."""

from dataclasses import dataclass
from typing import Any

from qiskit_genbound import limits
from qiskit_genbound.display import plural
from qiskit_genbound.errors import LimitError
from qiskit_genbound.geometry.budget import ShotBudget, TooFewShotsError
from qiskit_genbound.geometry.exact import exact_route
from qiskit_genbound.geometry.point import Point
from qiskit_genbound.geometry.qfim import check_qfim
from qiskit_genbound.geometry.twin_fit.circuits import CIRCUITS
from qiskit_genbound.geometry.witness.design import usual_circuits
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.workflows.spec import Spec

WIDEST_WITNESS = 8
# Aer takes a density matrix for each circuit, and past this would need many minutes.
_WIDEST_ON_AER = 5
_TOTAL_SHOTS = {"windows": 300_000, "witness": 3_500_000}
# A witness of few weights takes less: this many for each entry give an error of about 2%.
_SHOTS_AN_ENTRY = 17_000
_TOMOGRAPHY_SHOTS, _FIT_SHOTS, _FEWEST_SHOTS = 8_000_000, 100_000, 4
# With no `qfim_rows`, a wide circuit gets fewer rows, to stay within this many
# weights x slots x 2^qubits for a witness and qubits for windows.
_WITNESS_WORK, _WINDOWS_WORK = 300_000, 48


@dataclass(frozen=True)
class QfimChoice:
    """Plain data, which a device's run keeps.

    Attributes:
        options: Those of `qfim`.
        rows: How many leading rows it is measured on.
        reason: Why this method, in words.
        fit_shots: Those of the twin that is fitted beside it, if one is.
        simulated: Its shots are drawn by `Simulator` and not by Aer.
    """

    options: dict[str, Any]
    rows: int
    reason: str = ""
    fit_shots: int | None = None
    simulated: bool = False


def choose_qfim(spec: Spec, point: Point, runner: Runner) -> QfimChoice:
    """The spec's method, or the best for the width. Raises `LimitError` if none reaches."""
    n = point.model.n_qubits
    if spec.qfim_method:
        return _with_method(spec.qfim_method, "as asked", spec, point, runner)
    try:
        if runner.exact:
            exact_route(point.model, runner, "sld")
            return _with_method("sld", "since values are exact", spec, point, runner)
        limits.check_count(n, WIDEST_WITNESS, "qubits", "")
        return _with_method("witness", f"picked for {plural(n, 'qubit')}", spec, point, runner)
    except LimitError:
        reason = f"since the whole state of {n} qubits is out of reach"
        return _with_method("windows", reason, spec, point, runner)


def _with_method(method: str, reason: str, spec: Spec, point: Point, runner: Runner) -> QfimChoice:
    model, n = point.model, point.model.n_qubits
    work = model.n_weights * max(len(point.slots), 1) * 2**n
    most = {"witness": _WITNESS_WORK // work, "windows": _WINDOWS_WORK // n}
    given = "qfim_rows" in spec.model_fields_set
    rows = len(point.X) if given else min(len(point.X), max(most.get(method, len(point.X)), 1))
    point, options = Point(model, point.weights, point.X[:rows]), {"method": method}
    if runner.exact:
        check_qfim(point, runner, method, ShotBudget())
        return QfimChoice(options, rows, reason)

    simulated = spec.runner_kind == "aer" and n > _WIDEST_ON_AER and not spec.qfim_method
    if simulated:
        reason += "; its shots are drawn by Simulator, since Aer would take many minutes"
    budget = _budget(method, spec, point, runner)
    shots = {"total_shots": budget.total} if budget.total else {"shots": budget.each}
    fit_shots = None
    if n <= WIDEST_WITNESS and method != "windows":
        least = _FEWEST_SHOTS * CIRCUITS * len(point.programs(runner))
        fit_shots = max(min(budget.on(usual_circuits(point)) // 10, _FIT_SHOTS), least)
    return QfimChoice(options | shots, rows, reason, fit_shots, simulated)


def _budget(method: str, spec: Spec, point: Point, runner: Runner) -> ShotBudget:
    """One that the method is known to accept."""
    total = _TOTAL_SHOTS.get(method, _TOMOGRAPHY_SHOTS)
    if method == "witness":
        total = min(total, _SHOTS_AN_ENTRY * point.model.n_weights * max(len(point.slots), 1))
    budget = ShotBudget(total=total)
    if spec.qfim_shots or spec.qfim_total_shots:
        budget = ShotBudget(spec.qfim_shots, spec.qfim_total_shots)
    elif spec.shots and method != "windows" and spec.shots * usual_circuits(point) < total:
        budget = ShotBudget(max(spec.shots, _FEWEST_SHOTS))
    try:
        check_qfim(point, runner, method, budget)
    except TooFewShotsError:
        if spec.qfim_total_shots:
            raise
        check_qfim(point, runner, method, budget := ShotBudget(_FEWEST_SHOTS))
    return budget
