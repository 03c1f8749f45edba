"""A linear head: its gradient, its certificate, and what it does about shots."""

import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp
from sklearn.datasets import load_digits, load_wine, make_moons

import qiskit_genbound as gb
from qiskit_genbound.training.head import HeadObjective, head_loss, with_features
from qiskit_genbound.training.loss_gradient import Objective
from qiskit_genbound.training.task import Classification, Regression
from tests import oracles

X, Y = make_moons(240, noise=0.15, random_state=0)
MODEL = gb.scaled_model(2, 2, 2)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("shots", [None, 10**9])
def test_the_gradient_by_differences(classes, shots):
    rng, model = np.random.default_rng(classes), with_features(MODEL)
    task = Classification(np.arange(classes)) if classes else Regression((0, 1), (-1, 1))
    targets = rng.integers(classes, size=5) if classes else rng.uniform(-1, 1, 5)

    def objective(runner):
        return HeadObjective(
            Objective(model, X[:5], targets, head_loss(task, None), runner, rng), 0.8, 7
        )

    noise = gb.Depolarizing(0.1)
    exact = objective(gb.Simulator(noise))
    point = rng.normal(size=model.n_weights + exact.size) / 3
    found = objective(gb.Simulator(noise, shots, 0)).value_and_slope(point)[1]
    assert found == pytest.approx(
        oracles.differences(exact.value, point), abs=2e-3 if shots else 1e-7
    )


def test_the_certified_answers_are_the_heads_of_the_true_means():
    found = gb.certify(MODEL, X, Y, gb.Simulator(), head=True)
    labels = ["IZ", "IX", "IY", "ZI", "XI", "YI"]
    states = [oracles.density(MODEL, found.weights, x) for x in X]
    means = np.array([[s.expectation_value(SparsePauliOp(p)).real for p in labels] for s in states])
    answers = (means @ found.predictor.head[:-1] + found.predictor.head[-1])[:, 0] > 0
    counted = oracles.shuffled_order(len(X), 0)[found.uncounted :]
    assert (found.predict(X) == answers).all() and found.risk_bound < 0.1
    assert found.risk_bound == gb.bounds.binomial_inverse(
        (answers != Y)[counted].sum(), len(counted), 0.05
    )


def test_counted_rows_do_not_reach_the_head_or_its_scaler():
    rows, y = load_digits(return_X_y=True)
    rows, y = rows[:400], y[:400] % 3
    first = gb.QuantumClassifier().fit(rows, y)
    counted = oracles.shuffled_order(400, 0)[first.certificate_.uncounted :]
    rows[counted], y[counted] = rows[counted, ::-1], y[counted][::-1]
    assert np.array_equal(
        first.decision_function(rows), gb.QuantumClassifier().fit(rows, y).decision_function(rows)
    )


def test_training_for_few_shots_keeps_the_head_small():
    noise = gb.Depolarizing(0.1)
    sharp, careful = (
        gb.certify(MODEL, X, Y, gb.Simulator(noise, s, 0), head=True).predictor for s in (None, 8)
    )
    sharp.runner = careful.runner
    errors = [np.mean(p.predict(np.tile(X, (20, 1))) != np.tile(Y, 20)) for p in (careful, sharp)]
    assert (
        np.linalg.norm(careful.head[:-1]) < 0.8 * np.linalg.norm(sharp.head[:-1])
        and errors[0] < errors[1]
    )


@pytest.mark.parametrize("kind", [gb.QuantumClassifier, gb.QuantumRegressor])
def test_on_a_device_and_saved(kind, tmp_path):
    device = gb.Runtime("fake_manila", 256, seed=0, ledger=tmp_path / "ledger.sqlite", copies=2)
    found = (
        kind(runner=device).fit(X, Y if kind is gb.QuantumClassifier else X[:, 0] ** 2).certificate_
    )
    gb.save(found, tmp_path / "model.json")
    again = gb.load(tmp_path / "model.json", seed=0)
    assert found.risk_bound < 0.2 and np.array_equal(again.predictor.head, found.predictor.head)
    assert np.corrcoef(again.predict(X), found.predict(X))[0, 1] > 0.85


def test_a_script_resumes_with_its_head(tmp_path, monkeypatch):
    def run():
        device = gb.Runtime("fake_manila", 32, seed=0, ledger=tmp_path / "ledger.sqlite")
        return gb.QuantumClassifier(runner=device).fit(X[:60], Y[:60]).certificate_

    first = run()
    monkeypatch.setattr("qiskit_genbound.hardware.runtime.run_locally", None)
    monkeypatch.setattr("qiskit_genbound.certificates.problem.Problem.train", None)
    assert run().to_dict() == first.to_dict()


def test_an_early_vote_and_training_on_shots():
    runner = gb.Simulator(shots=1024, seed=0)
    early = gb.certify(MODEL, X, Y, runner, head=True, early_stop=True)
    assert early.risk_bound < 0.12 and early.shots < 0.5 * early.n * 3 * 1024
    assert gb.certify(MODEL, X, Y, runner, head=True, train_runner=runner).risk_bound < 0.2


@pytest.mark.parametrize("method", ["occam", "pac-bayes", "progressive", "net", "best"])
def test_a_method_that_would_not_pay_for_a_head_gets_none(method):
    with pytest.raises(gb.GenboundError, match="does not pay for the weights of a head"):
        gb.certify(MODEL, X, Y, gb.Simulator(), method, head=True)
    if method == "progressive":
        assert (
            gb.QuantumClassifier(method=method, layers=1).fit(X, Y).certificate_.predictor.head
            is None
        )


@pytest.mark.parametrize("head", [None, False])
def test_chances(head):
    rows, y = load_wine(return_X_y=True)
    fitted = gb.QuantumClassifier(head=head).fit(rows, y)
    chances = fitted.predict_proba(rows)
    assert (
        chances.sum(axis=1) == pytest.approx(1)
        and (chances.argmax(axis=1) == fitted.predict(rows)).all()
    )
    assert abs(chances.max(axis=1).mean() - fitted.score(rows, y)) < 0.12


def test_a_batch_of_one_class():
    model, weights, runner = gb.paper_model(2), np.linspace(0.1, 1.2, 12), gb.Simulator()
    options = {"loss": "squared", "classes": ["a", "b"]}
    halves = [
        gb.loss_gradient(model, weights, X[k : k + 1], [label], runner, **options).value
        for k, label in enumerate("ba")
    ]
    assert np.mean(halves, axis=0) == pytest.approx(
        gb.loss_gradient(model, weights, X[:2], list("ba"), runner, "squared").value
    )
    found = gb.train(model, X[:4], ["b"] * 4, runner, classes=["a", "b"])
    assert (gb.expectation(model, found.weights, X[:4], runner).value > 0).all()
    with pytest.raises(gb.GenboundError, match="'c' is not among"):
        gb.train(model, X[:3], list("abc"), runner, classes=["a", "b"])


def test_a_warm_start():
    model, start = gb.paper_model(2), np.linspace(0.1, 1.2, 12)
    still = {"optimizer": "adam", "learning_rate": 0, "steps": 1}
    found = gb.certify(model, X, Y, gb.Simulator(), initial=start, training=still)
    assert found.weights == pytest.approx(start) and "initial weights" in " ".join(
        found.assumptions
    )
    assert gb.certify(model, X, Y, gb.Simulator(), initial=start).empirical < found.empirical


def test_the_scale_of_your_own_circuit_is_chosen_on_free_rows():
    from qiskit.circuit.library import real_amplitudes, zz_feature_map
    from sklearn.datasets import load_iris

    rows, y = load_iris(return_X_y=True)
    model = gb.from_feature_map(zz_feature_map(4), real_amplitudes(4))
    fixed = gb.QuantumClassifier(model, preprocessor=gb.AngleScaler.for_model(model)).fit(rows, y)
    chosen = gb.QuantumClassifier(model).fit(rows, y)
    assert chosen.certificate_.empirical < fixed.certificate_.empirical - 0.1
    counted = oracles.shuffled_order(150, 0)[chosen.certificate_.uncounted :]
    y[counted] = y[counted][::-1]
    assert np.array_equal(
        gb.QuantumClassifier(model).fit(rows, y).predict(rows), chosen.predict(rows)
    )
