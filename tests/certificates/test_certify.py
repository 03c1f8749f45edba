import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from scipy.stats import beta, multivariate_normal
from sklearn.datasets import load_iris
from sklearn.preprocessing import StandardScaler

import qiskit_genbound as gb
from qiskit_genbound.certificates.freezing import freeze
from qiskit_genbound.certificates.methods.base import METHODS
from qiskit_genbound.certificates.methods.posterior import Posterior
from tests import oracles
from tests.oracles import shuffled_order

PAPER, NOISY = gb.paper_model(4), gb.Simulator(gb.Depolarizing(0.1), seed=0)
CEILINGS = {
    "holdout": 0.12,
    "progressive": 0.12,
    "best": 0.12,
    "occam": 0.12,
    "pac-bayes": 0.16,
    "net": 0.5,
}


def test_holdout_is_clopper_pearson_on_the_unseen_rows(iris):
    X, y = iris[0], np.where(np.arange(100) % 9 == 0, 1 - iris[1], iris[1])
    found = gb.certify(PAPER, X, y, gb.Simulator(), seed=3)
    counted = shuffled_order(100, 3)[35:]
    errors = np.sum((oracles.values(PAPER, found.weights, X[counted]) > 0) != y[counted])
    assert errors > 0 and found.risk_bound == pytest.approx(beta.ppf(0.95, errors + 1, 65 - errors))
    assert (found.status, found.n, found.uncounted) == ("proved", 65, 35)


@pytest.mark.parametrize("method", CEILINGS)
def test_certificates_are_small_and_cover_their_own_predictor(iris, method):
    found = gb.certify(PAPER, *iris, NOISY, method)
    assert np.mean(found.predict(iris[0]) != iris[1]) <= found.risk_bound <= CEILINGS[method]
    assert found.delta == 0.05 and "fitted by hand" in str(found)


def test_counted_rows_never_reach_training_or_preprocessing(iris):
    X, y = iris[0].copy(), iris[1].copy()
    first = gb.certify(PAPER, X, y, NOISY, preprocessor=StandardScaler())
    counted = shuffled_order(100, 0)[35:]
    X[counted], y[counted] = 5 * X[counted] + 1, 1 - y[counted]
    second = gb.certify(PAPER, X, y, NOISY, preprocessor=StandardScaler())
    assert np.array_equal(first.weights, second.weights)
    assert np.array_equal(first.predictor.preprocessor.mean_, second.predictor.preprocessor.mean_)


def test_a_progressive_snapshot_never_sees_its_own_block(iris):
    y, late = iris[1].copy(), shuffled_order(100, 0)[60:]
    y[late] = 1 - y[late]
    first, second = (
        gb.certify(PAPER, iris[0], labels, NOISY, "progressive").predictor
        for labels in (iris[1], y)
    )
    edges = np.unique(np.geomspace(10, 100, 25).round())[:-1]
    assert np.array_equal((first.centres == second.centres).all(axis=1), edges <= 60)


def test_the_posteriors_density_ratio_and_kl():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    posterior = Posterior(
        rng.normal(size=3), rng.normal(size=3), 0.7, 2.0, np.array([1, 0.1, 0]), axes
    )
    draws, ratios = posterior.sample(50_000, rng)
    covariance = np.linalg.inv(np.eye(3) / 0.49 + np.exp(2) * axes @ np.diag([1, 0.1, 0]) @ axes.T)
    expected = multivariate_normal(posterior.mean, covariance).logpdf(draws) - multivariate_normal(
        posterior.origin, 0.49
    ).logpdf(draws)
    assert ratios == pytest.approx(expected)
    assert ratios.mean() == pytest.approx(posterior.kl, rel=0.02)


@pytest.mark.parametrize("shape", ["qfim", "gradients"])
def test_a_posterior_shaped_from_shots(iris, shape):
    shots = gb.Simulator(gb.Depolarizing(0.1), 256, seed=1)
    assert (
        gb.certify(PAPER, *iris, shots, "pac-bayes", shape=shape, shape_runner=shots).risk_bound
        < 0.25
    )


def test_occams_weights_lie_on_the_grid_that_was_paid_for(iris):
    found = gb.certify(PAPER, *iris, NOISY, "occam", prior="grid")
    levels = found.weights * 2 ** found.terms["bits"] / (2 * np.pi)
    assert levels == pytest.approx(levels.round())
    assert np.count_nonzero(levels) == found.terms["nonzero"]


def test_weights_trained_elsewhere(iris):
    weights = gb.train(PAPER, *iris, NOISY).weights + 2 * np.pi * np.arange(12)
    with pytest.raises(gb.GenboundError, match=r'method="net".*seen=False'):
        gb.certify(PAPER, *iris, NOISY, weights=weights)
    net = gb.certify(PAPER, *iris, NOISY, "net", weights=weights)
    assert np.array_equal(net.weights, weights) and 0.2 < net.risk_bound < 0.5
    assert gb.certify(PAPER, *iris, NOISY, "best", weights=weights).risk_bound < net.risk_bound
    assert gb.certify(PAPER, *iris, NOISY, weights=weights, seen=False).n == 100


def scaled_input():
    x, w, circuit = Parameter("x"), Parameter("w"), QuantumCircuit(1)
    circuit.ry(x * w, 0)
    return gb.Model(circuit, [x], [w])


def test_an_input_times_a_weight_needs_ranges():
    X = np.random.default_rng(0).uniform(0.5, 3, (300, 1))
    y, arguments = X[:, 0] < np.pi / 2, (gb.Simulator(seed=0), "net")
    with pytest.raises(gb.GenboundError, match="input_range"):
        gb.certify(scaled_input(), X, y, *arguments, weights=[1])
    with pytest.raises(gb.GenboundError, match="outside the box"):
        gb.certify(scaled_input(), X, y, *arguments, weights=[7], input_range=(0, 3))
    assert (
        gb.certify(scaled_input(), X, y, *arguments, weights=[1], input_range=(0, 3)).risk_bound
        < 0.1
    )


@pytest.mark.parametrize(
    ("model", "runner", "options", "cause"),
    [
        (gb.reuploading_model(2, 4, 2), NOISY, {"method": "trace-norm"}, 're-uploads.*"net"'),
        *[
            (PAPER, gb.Aer(), {"method": m}, 'exact values.*"holdout"')
            for m in ("net", "trace-norm", "chaining", "local")
        ],
        (PAPER, NOISY, {"method": "magic"}, "method must be one of"),
        (PAPER, NOISY, {"delta": 1}, "delta must be"),
        (PAPER, NOISY, {"shape": "qfim"}, "no meaning"),
        (PAPER, NOISY, {"uncounted": 100}, "no row is left"),
        (PAPER, NOISY, {"classes": [0, 2]}, "label 1 is not among"),
        (
            PAPER,
            NOISY,
            {"method": "pac-bayes", "prior": "learned", "weights": np.ones(12)},
            "learned prior needs",
        ),
    ],
)
def test_misuse_is_refused(iris, model, runner, options, cause):
    with pytest.raises(gb.GenboundError, match=cause):
        gb.certify(model, *iris, runner, **options)


@pytest.mark.parametrize("method", [name for name in METHODS if not name.startswith("test-")])
def test_twelve_rows_with_one_class_to_train_on(iris, method):
    order = shuffled_order(12, 0)
    y = np.empty(12, "U3")
    y[order] = ["cat"] * 4 + ["dog", "cat"] * 4
    X = iris[0][np.where(y == "cat", 0, 50) + np.arange(12)]
    found = gb.certify(PAPER, X, y, NOISY, method, preprocessor=gb.AngleScaler(4))
    assert 0.2 < found.risk_bound <= 1 and set(found.predict(X)) <= {"cat", "dog"}


@pytest.mark.parametrize("method", ["holdout", "progressive", "occam", "pac-bayes", "net"])
def test_three_classes_and_regression(method):
    X, y = load_iris(return_X_y=True)
    model = gb.reuploading_model(2, 2, 2)
    options = {"method": method, "preprocessor": gb.AngleScaler.for_model(model)}
    found = gb.certify(model, X, np.array(["a", "b", "c"])[y], NOISY, **options)
    assert (
        found.risk(X, np.array(["a", "b", "c"])[y])
        <= found.risk_bound
        < (0.9 if method == "net" else 0.55)
    )
    found = gb.certify(model, X[:, :3], X[:, 3], NOISY, y_range=(-1, 4), **options)
    assert np.mean((found.predict(X[:, :3]) - X[:, 3]) ** 2) / 25 <= found.risk_bound < 0.5


def test_ties_are_errors(iris):
    assert gb.certify(PAPER, *iris, gb.Simulator(gb.Depolarizing(1), seed=0)).risk_bound == 1


def test_the_certificate_is_for_the_s_shot_classifier(iris):
    found = gb.error_against_shots(
        PAPER, *iris, gb.Simulator(gb.Depolarizing(0.5)), (1, 15, 1001), seed=0
    )
    assert found[1].risk_bound > found[15].risk_bound > found[1001].risk_bound
    assert (found[1].n, found[15].shots, found[1].delta) == (65, 65 * 15, 0.05 / 3)
    assert (
        0.3 < found[1].risk(np.tile(iris[0], (20, 1)), np.tile(iris[1], 20)) < found[1].risk_bound
    )


def test_an_early_vote_saves_shots_at_the_same_certificate(iris):
    fixed, early = (
        gb.certify(PAPER, *iris, gb.Simulator(gb.Depolarizing(0.1), 1024, 0), early_stop=e)
        for e in (False, True)
    )
    assert early.shots < fixed.shots / 2 and early.risk_bound <= fixed.risk_bound + 0.02


def test_training_on_shots_only_when_asked(iris, monkeypatch):
    runner, calls = gb.Simulator(shots=64, seed=0), []
    measure = runner.measure
    monkeypatch.setattr(runner, "measure", lambda *a: calls.append(1) or measure(*a))
    freeze(PAPER, *iris, runner)
    assert not calls
    assert gb.certify(PAPER, *iris, runner, train_runner=runner).risk_bound < 0.2
    assert len(calls) > 100


def test_gap_bounds_follow_their_formulas():
    p, n = 0.1, 80
    purity = ((1 + (1 - p) ** 2) / 2) ** 2
    expected = (1 - p) * (np.sqrt((4 * purity - 1) / n) / 2 + np.sqrt(np.log(20) / (2 * n)))
    assert gb.gap_bound(PAPER, n, NOISY, "trace-norm").value == pytest.approx(expected)
    complexity = gb.bounds.chaining(d=8, n=10_000, reach=8 * np.pi * 0.9, norm=0.9).value
    whole = gb.gap_bound(PAPER, 10_000, NOISY).value
    assert whole == pytest.approx(complexity + 0.9 * np.sqrt(np.log(20) / 20_000))
    assert gb.gap_bound(PAPER, 10_000, NOISY, "local", weights=np.full(12, 0.01)).value < whole / 2


def test_forecasts(iris):
    forecast = gb.samples_needed(0.05)
    assert forecast["holdout"].counted == int(np.ceil(np.log(0.05) / np.log(0.95))) == 59
    rows = [
        forecast[name].rows
        for name in ("holdout", "occam", "net", "chaining", "QFIM paper Eq 33, m = 1")
    ]
    assert rows == sorted(rows)
    assert gb.samples_needed(0.05, error=0.06)["holdout"].rows is None
    quiet, loud = (
        gb.samples_needed(0.1, PAPER, *iris, gb.Simulator(gb.Depolarizing(p)), seed=0)
        for p in (0, 0.5)
    )
    assert quiet["holdout"].shots < loud["holdout"].shots
