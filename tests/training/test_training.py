import numpy as np
import pytest

import qiskit_genbound as gb
from qiskit_genbound.training.losses import LOSSES, loss_for
from qiskit_genbound.training.task import infer_task
from tests import oracles

PAPER, NOISE = gb.paper_model(4), gb.Depolarizing(0.05)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("optimizer", ["lbfgs", "adam", "spsa", "natural"])
def test_every_optimiser_learns_iris(iris, optimizer, loss):
    X, y = iris[0][::2], iris[1][::2]
    fits = [
        gb.train(PAPER, X, y, gb.Simulator(NOISE), optimizer=optimizer, loss=loss, seed=1, starts=2)
        for _ in "ab"
    ]
    assert np.array_equal(fits[0].weights, fits[1].weights)
    assert np.mean((oracles.values(PAPER, fits[0].weights, X) > 0) == y) >= 0.9


@pytest.mark.parametrize("optimizer", ["adam", pytest.param("natural", marks=pytest.mark.slow)])
def test_training_on_aer(iris, optimizer):
    X, y = iris[0][::17], iris[1][::17]
    fit = gb.train(
        PAPER, X, y, gb.Aer(NOISE, 64, seed=0), optimizer=optimizer, loss="squared", steps=4
    )
    assert fit.history[-1] < fit.history[0]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", LOSSES)
def test_loss_slopes(name, classes):
    rng, targets = np.random.default_rng(0), np.arange(6) % classes
    model, task = infer_task(gb.reuploading_model(3, 1, 1), targets)
    loss = loss_for(model, task, np.ones((1, 1)), gb.Simulator(), name)
    outputs = rng.uniform(-0.5, 0.5, (6, len(model.outputs)))
    for function in (loss, loss.bounded):
        expected = oracles.differences(
            lambda f, g=function: g(f.reshape(6, -1), targets)[0].sum(), outputs.ravel()
        )
        assert function(outputs, targets)[1].ravel() == pytest.approx(expected, abs=1e-5)


def test_the_squared_loss_gradient_and_its_weighted_estimate(iris):
    X, y, weights = iris[0][::10], 2 * iris[1][::10] - 1, np.linspace(0, 2, 12)
    truth = oracles.differences(
        lambda w: np.mean((y - oracles.values(PAPER, w, X)) ** 2) / 4, weights
    )
    assert gb.loss_gradient(PAPER, weights, X, y, gb.Simulator(), "squared").value == pytest.approx(
        truth, abs=1e-8
    )
    trials = [
        gb.loss_gradient(PAPER, weights, X, y, gb.Simulator(shots=256, seed=s), "squared")
        for s in range(200)
    ]
    values = np.array([found.value for found in trials])
    assert np.all(
        np.abs(values.mean(axis=0) - truth) <= 4 * values.std(axis=0) / np.sqrt(200) + 1e-8
    )
    assert np.mean([np.abs(t.value - truth) <= 2 * t.stderr + 1e-8 for t in trials]) > 0.9
