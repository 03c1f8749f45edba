"""The next step of an analysis, checked by taking it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import qiskit_genbound as gb

GREEN = "#1b7837"


def analysis(X, y, **options):
    data = gb.Dataset(pd.DataFrame(X).add_prefix("x"), y, "table", "label")
    return gb.analyze(data, **{"runner": "exact", "qfim_rows": 0, **options})


def blobs(rows, distance=2.5, share=0.5, columns=2):
    rng = np.random.default_rng(rows)
    y = (rng.random(rows) < share).astype(int)
    return rng.normal(size=(rows, columns)) + distance * np.outer(y, np.arange(columns) < 2), y


def steps(found):
    return [advice.step for advice in found.advice]


@pytest.mark.parametrize("distance", [2.5, 9])
def test_more_rows_forecasts_the_binomial_bound(distance):
    found = analysis(*blobs(200, distance))
    n, (advice,) = found.certificate.n, found.advice
    exact = gb.bounds.holdout(4 * round(found.certificate.empirical * n), 4 * n).value
    assert advice.step == "more rows" and advice.forecast == pytest.approx(exact, rel=0.06)


def test_nothing_is_asked_of_a_tight_bound():
    assert steps(analysis(*blobs(20_000))) == ["nothing"]


def test_more_shots_bring_what_was_forecast():
    options = {"runner": "simulator", "noise": 0.3, "head": False}
    few = analysis(*blobs(3000, 4), shots=3, **options)
    advice = few.advice[0]
    assert advice.step == "more shots" and "fewer weights" not in steps(few)
    shots = int(advice.reason.split("Taking ")[1].split()[0].replace(",", ""))
    more = gb.certify(
        few.frozen.model,
        few.certificate.predictor.angles(few.setup.dataset.X),
        few.setup.dataset.y,
        gb.Simulator(gb.Depolarizing(0.3), shots, seed=1),
        weights=few.certificate.weights,
        seen=False,
    )
    assert more.risk_bound < few.certificate.risk_bound / 2
    assert more.risk_bound == pytest.approx(advice.forecast, abs=0.03)
    assert "more shots" not in steps(analysis(*blobs(3000, 4), shots=4096, **options))


def test_a_model_that_overfits_is_told_to_shrink_and_gains_by_it():
    X, y = blobs(500, 1.5, columns=12)
    large = analysis(X, y, qubits=6, layers=4)
    small = analysis(X, y, qubits=2, layers=1)
    assert steps(large)[0] == "fewer weights" and "fewer weights" not in steps(small)
    assert small.certificate.risk_bound < large.certificate.risk_bound


def test_a_bound_that_pays_for_weights_says_so():
    options = {"method": "net", "model": "reuploading"}
    large, small = (analysis(*blobs(1000, 9), layers=layers, **options) for layers in (4, 2))
    assert steps(large)[0] == "fewer weights"
    assert small.certificate.risk_bound == pytest.approx(large.advice[0].forecast, rel=0.35)


def test_the_other_ways_out():
    X, y = blobs(1500, 9)
    unlabelled = np.where(np.arange(1500) % 5, y, np.nan)
    assert steps(analysis(X, unlabelled))[0] == "more labels"
    assert steps(analysis(*blobs(100), method="chaining")) == ["another method"]
    assert steps(analysis(*blobs(1500, 0)))[0] == "another model"
    rare = analysis(*blobs(1500, 0.7, share=0.06))
    assert steps(rare)[0] == "another model" and "--metric balanced" in rare.advice[0].reason
    assert steps(analysis(X.cumsum(axis=0) - np.outer(y.cumsum(), [9, 9]), y)) == ["mend the rows"]


def test_a_bound_of_one_is_never_called_tight():
    X, y = blobs(12, 9)
    found = analysis(np.tile(X, (30, 1)), np.tile(y, 30))
    assert found.certificate.risk_bound == 1 and steps(found) == ["more rows"]


def test_a_regression_gets_advice_in_its_own_units():
    X = blobs(200)[0]
    (advice,) = analysis(X, X[:, 0] + 0.5).advice
    assert advice.step == "more rows" and "%" not in advice.reason


def test_advice_leaves_the_predictors_shots_alone():
    def first_outputs(found):
        return found.predictor.outputs(data.X)

    data = gb.load_dataset("iris")
    found = gb.analyze("iris", runner="simulator", shots=8, qfim_rows=0)
    again = found.setup.freeze(found.setup.split(), found.setup.runner()).count()
    assert np.array_equal(first_outputs(found.certificate), first_outputs(again))


def test_the_screen_and_the_page_lead_with_it(genbound, tmp_path):
    words = ("analyze", "iris", "--noise", 0.05, "--runner", "exact")
    short, full = genbound(*words, "--out", tmp_path)[1], genbound(*words, "--formulas")[1]
    assert short.startswith("Next step: more rows\n")
    assert len(short.partition("Published formulas")[2].splitlines()) <= 4
    assert len(full.partition("Published formulas")[2].splitlines()) == 11
    assert "singular QFIM" in short and "<= inf" not in short + full
    assert genbound(*words, "--formulas", "--json")[0] == 2
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("Next step: more rows") < page.index("With probability")
    assert "Khanal" in page and "arXiv:2412.11451" in page and "arXiv:2605.29546" in page
    before = json.loads((Path(__file__).parents[1] / "stored/v6/report.json").read_text())
    assert set(json.loads((tmp_path / "report.json").read_text())) - set(before) == {"advice"}


def test_only_a_certificate_below_one_is_green():
    theorem = gb.bounds.pauli_rademacher(n_params=5, n=200)
    shown = [gb.bounds.holdout(2, 200), gb.bounds.holdout(9, 9), theorem]
    ax = gb.plots.bounds_against_gap(shown, ax=Figure().subplots())
    assert [to_hex(bar.get_facecolor()) == GREEN for bar in ax.patches] == [True, False, False]

    points = {"at": [1, 5], "certificate": [1.0, 0.2], "counted": 0.1, "train": 0.1}
    ax = gb.plots.error_curve(
        pd.DataFrame(points).assign(varied="rows"), "rows", Figure().subplots()
    )
    (green,) = (line for line in ax.lines if line.get_color() == GREEN)
    assert np.nanmax(green.get_ydata()) == 0.2


def test_a_paper_that_is_left_out_says_what_it_needs(genbound, tmp_path):
    words = ("analyze", "iris", "--runner", "exact", "--model")
    for flags in ((), ("--formulas",)):
        said = genbound(*words, "scaled", *flags)[1]
        assert "Pauli paper  left out, since" in said and said.count("left out, since") == 1
    assert "left out, since" not in genbound(*words, "reuploading")[1]
    said = genbound(*words, "reuploading", "--qfim-rows", 0, "--out", tmp_path)[1]
    assert "QFIM paper   left out, since it needs the whole QFIM" in said
    assert "The QFIM paper is left out" in (tmp_path / "report.html").read_text(encoding="utf-8")
