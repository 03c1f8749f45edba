"""The methods that use a twin, on every runner and through a ledger."""

import numpy as np
import pytest

import qiskit_genbound as gb
from qiskit_genbound.geometry.witness import design
from tests.hardware.double import NAME

MODEL, WEIGHTS, X = gb.paper_model(2, layers=1), np.linspace(0.3, 3, 6), np.array([[0.4, 1.1]])
RUNNERS = {
    "aer": lambda: gb.Aer(gb.Depolarizing(0.1), seed=0),
    "aer's estimator": lambda: gb.Aer(gb.Depolarizing(0.1), seed=0, primitive="estimator"),
    "runtime": lambda: gb.Runtime("fake_manila", seed=0),
    "copies": lambda: gb.Runtime("fake_guadalupe", seed=0, copies=4),
}


def check(found, runner, model=MODEL, weights=WEIGHTS):
    truth = gb.qfim(model, weights, X, gb.exact_twin(runner))
    if found.method == "windows":
        assert abs(found.trace - truth.trace) < 4 * found.trace_stderr + 0.03 * truth.trace
        exact = gb.qfim(model, weights, X, gb.exact_twin(runner), "windows")
        assert (np.abs(found.upper - exact.upper) < 5 * found.upper_stderr + 0.01).all()
        assert (exact.upper >= truth.value.diagonal() - 1e-9).all()
    else:
        assert (
            np.linalg.norm(found.value - truth.value)
            < 2.5 * np.linalg.norm(found.stderr)
            < 0.5 * truth.trace
        )


@pytest.mark.parametrize("method", ["witness", "fitted", "windows"])
@pytest.mark.parametrize("name", RUNNERS)
def test_each_runner(name, method):
    runner = RUNNERS[name]()
    check(gb.qfim(MODEL, WEIGHTS, X, runner, method, total_shots=40_000), runner)


def test_readout_that_runtime_corrects():
    runner = gb.Runtime("fake_manila", 1024, "estimator", seed=0, options={"resilience_level": 1})
    check(gb.qfim(MODEL, WEIGHTS, X, runner, "witness"), runner)


@pytest.mark.parametrize("method", ["witness", "fitted", "windows"])
def test_a_routed_circuit(method):
    model, weights = gb.reuploading_model(3, 2, 2), np.linspace(0.3, 9, 18)
    runner = gb.Runtime("fake_manila", seed=0, layout=[0, 1, 3])
    check(gb.qfim(model, weights, X, runner, method, total_shots=300_000), runner, model, weights)


@pytest.mark.parametrize("method", ["witness", "fitted", "windows"])
def test_plan_submit_and_collect_on_the_service(cloud, method, monkeypatch):
    def stage(runner):
        return lambda: gb.qfim(MODEL, WEIGHTS, X, runner, method, total_shots=6_000)

    first, later = (gb.Runtime(NAME, seed=0, max_qpu_seconds=60) for _ in range(2))
    cost = first.plan(stage(first))
    assert (cost.jobs, cost.waits) == (1, 1) and cost.shots <= 6_000 and not cloud.jobs()
    first.submit(stage(first))
    # A later release would choose other circuits, and must still find these.
    monkeypatch.setattr(design, "_choose", None)
    monkeypatch.setattr("qiskit_genbound.geometry.windows.estimate._choose", None)
    monkeypatch.setattr("qiskit_genbound.geometry.twin_fit.circuits._circuits", None)
    assert stage(later)().shots == cost.shots and len(cloud.jobs()) == 1


def test_too_wide_sends_nothing(cloud):
    runner = gb.Runtime(NAME, seed=0, max_qpu_seconds=600)
    with pytest.raises(gb.LimitError, match="windows"):
        gb.fit_twin(gb.reuploading_model(12, 2, 1), np.ones(36), X, runner)
    assert not cloud.jobs()
