"""Eigenvectors, redundant weights, and the spectrum's plot."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares

import qiskit_genbound as gb
from qiskit_genbound.geometry.dependence import dependents
from tests import oracles

PAPER, WEIGHTS = gb.paper_model(4), np.random.default_rng(1).uniform(-3, 3, 12)
NOISY = gb.Simulator(gb.Depolarizing(0.1))


def test_eigenvectors(iris):
    found = gb.qfim(PAPER, WEIGHTS, iris[0], NOISY)
    vectors = found.eigenvectors
    assert vectors * found.eigenvalues @ vectors.T == pytest.approx(found.value)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 7))
def test_the_kept_columns_span_what_all_did(seed, rank):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(rank, 8)) * (rng.random((rank, 8)) < 0.5)
    rank = np.linalg.matrix_rank(columns)
    found = dependents(np.linalg.svd(columns)[2][rank:].T)
    assert len(found) == 8 - rank
    for k, others in found.items():
        assert not found.keys() & set(others)
        nearest = columns[:, others] @ np.linalg.lstsq(columns[:, others], columns[:, k])[0]
        assert nearest == pytest.approx(columns[:, k], abs=1e-3)


def test_the_papers_circuit_has_two_too_many(iris):
    found = gb.without_redundant(PAPER, WEIGHTS, iris[0], NOISY)
    assert found.redundant["w[6]"] == ["w[2]"] and found.model.n_weights == 10
    assert found.qfim_circuits == (25, 21) and "w[6] only repeats w[2]" in str(found)
    measured = gb.qfim(PAPER, WEIGHTS, iris[0][::13], gb.Simulator(NOISY.noise, 1000, 0))
    assert measured.redundant.keys() == found.redundant.keys()
    for model, weights, circuits in zip(
        (PAPER, found.model), (WEIGHTS, found.weights), found.gradient_circuits
    ):
        assert (
            gb.gradient(model, weights, iris[0][:1], gb.Simulator(NOISY.noise, 1)).shots == circuits
        )

    def states(model, weights):
        return (
            np.array([oracles.density(model, weights, x).data for x in iris[0][::25]])
            .view(float)
            .ravel()
        )

    assert states(found.model, found.weights) == pytest.approx(states(PAPER, WEIGHTS))
    target = states(PAPER, WEIGHTS + 0.05)
    assert least_squares(lambda w: states(found.model, w) - target, found.weights).cost < 1e-12


def test_an_accident_of_one_point_is_no_redundancy():
    model, X = gb.reuploading_model(2, 4, 2), np.zeros((1, 4))
    assert gb.qfim(model, np.zeros(12), X, NOISY).redundant
    found = gb.without_redundant(model, np.zeros(12), X, NOISY)
    assert found.model is model and "none of the 12" in str(found)


def test_spectra_are_overlaid_and_zeros_are_zeros(iris):
    ax = None
    for p in (0.1, 0.5, 1):
        found = gb.qfim(PAPER, WEIGHTS, iris[0], gb.Simulator(gb.Depolarizing(p)))
        ax = gb.plots.qfim_spectrum(found, ax, label=f"p = {p}")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        "p = 0.1",
        "p = 0.5",
        "p = 1",
    ]
    assert [np.count_nonzero(line.get_ydata()) for line in ax.lines] == [10, 10, 0]
    assert ax.get_ylim()[0] == 0 and ax.get_ylim()[1] > ax.lines[0].get_ydata()[0]
