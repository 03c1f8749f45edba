"""Which QFIM an analysis measures, and what it says of it."""

import json

import numpy as np
import pytest

import qiskit_genbound as gb

QUICK = {"runner": "simulator", "noise": 0.05, "model": "reuploading"}


def words(analysis):
    return " ".join(str(analysis).split())


def test_a_full_rank_is_never_called_singular():
    found = gb.analyze("iris", classes=[0, 1, 2], qfim_total_shots=30_000, **QUICK)
    assert found.qfim.rank < found.qfim.twin.rank == 18 and found.reduction is None
    assert "singular" not in words(found) and "m is not resolved at these shots" in words(found)
    more = gb.analyze(
        "iris", classes=[0, 1, 2], qfim_total_shots=found.qfim.shots_to_resolve, **QUICK
    )
    assert more.qfim.rank == 18 and np.isfinite(more.published["eq34"].value)


def test_the_formulas_take_the_measured_matrix_and_the_fit_stands_beside_it():
    found = gb.analyze("iris", runner="simulator", noise=0.05)
    assert (found.qfim.method, found.fitted_qfim.method) == ("witness", "fitted")
    at = found.certificate.predictor.model, found.certificate.predictor.centres[0]
    rows = found.certificate.predictor.angles(found.frozen.split.rows.X)
    again = gb.paper_bounds(
        *at,
        rows,
        found.frozen.runner,
        n=found.certificate.n,
        fisher=found.qfim,
        gradients=found.gradients,
    )
    assert again == found.published
    assert "singular QFIM, so m = 0" in words(found) and "w[6] only repeats w[2]" in words(found)
    assert (
        found.reduction.model.n_weights == 10
        and not found.to_dict()["fitted_qfim"]["contradicted_by_qfim"]
    )


@pytest.mark.parametrize(
    ("options", "method", "said"),
    [
        ({"qubits": 6, "runner": "aer", "shots": 16}, "witness", "drawn by Simulator"),
        ({"qubits": 12}, "windows", "whole state of 12 qubits is out of reach"),
        ({"qubits": 12, "runner": "exact"}, "windows", "1 row, exact"),
        ({"runner": "exact"}, "sld", "since values are exact"),
        ({"qfim_method": "sld", "qfim_shots": 64}, "sld", "as asked"),
    ],
)
def test_the_pick(options, method, said, tmp_path):
    found = gb.analyze("iris", **{**QUICK, "layers": 1, "qfim_rows": 1, **options})
    assert found.qfim.method == method and said in words(found)
    if options == {"qubits": 12}:
        gb.write_report(found, tmp_path / "out")
        report = json.loads((tmp_path / "out" / "report.json").read_text())
        assert len(report["qfim"]["upper"]) == 36 and "eq33" not in report["published"]
        assert "bound for each weight" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"qubits": 4, "qfim_method": "sld"}, 'method="witness"'),
        ({"qfim_total_shots": 10}, "need at least"),
        ({"qfim_total_shots": 10**6, "qfim_shots": 10}, "cannot both be given"),
        ({"qfim_rows": 0, "qfim_method": "witness"}, "has no meaning"),
        ({"qfim_method": "fitted"}, "qfim.method"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(gb.GenboundError, match=message):
        gb.analyze("iris", **QUICK, layers=1, **options)


def test_windows_through_a_job_spec(tmp_path):
    spec = tmp_path / "spec.toml"
    spec.write_text(
        'data = "iris"\nbackend = "fake_guadalupe"\nmodel = "reuploading"\nqubits = 4\nlayers = 1\n'
        'copies = 2\nqfim_rows = 1\nqfim_method = "windows"\nqfim_total_shots = 20000\n'
    )
    ledger = tmp_path / "ledger.sqlite"
    assert gb.plan_jobs(spec, ledger).shots == gb.submit_jobs(spec, ledger).shots
    found = gb.collect_jobs(spec, ledger).qfim
    assert found.shots <= 20_000 and 0 < found.trace < found.trace_upper + 3 * found.trace_stderr
