"""Certificates for estimators that are not ours, comparisons, and the baseline."""

import json

import numpy as np
import pytest
from qiskit.circuit.library import real_amplitudes, z_feature_map
from scipy.stats import beta, binomtest
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler, scale
from sklearn.svm import SVC

import qiskit_genbound as gb
from benchmarks import choices
from qiskit_genbound.estimators.baseline import paired_verdict
from tests.oracles import shuffled_order

X, Y = load_iris(return_X_y=True)
FREE, COUNTED = np.split(shuffled_order(150, 0), [52])


def tail(errors, rows, delta):
    return beta.ppf(1 - delta, errors + 1, rows - errors)


def test_it_is_the_binomial_bound_of_a_fit_on_the_free_rows():
    estimator = make_pipeline(StandardScaler(), KNeighborsClassifier(1))
    found = gb.certify_estimator(estimator, X, Y)
    errors = np.sum(estimator.fit(X[FREE], Y[FREE]).predict(X[COUNTED]) != Y[COUNTED])
    assert errors and found.risk_bound == pytest.approx(tail(errors, 98, 0.05))
    assert len(found.class_bounds) == 3 and "simulated" not in found.sentence()
    assert gb.certify_estimator(estimator, X, Y).risk_bound == found.risk_bound


def test_groups_reach_a_search_and_a_series_is_withheld():
    search = GridSearchCV(SVC(), {"C": [0.1, 10]}, cv=GroupKFold(2))
    assert gb.certify_estimator(search, X, Y, np.arange(150) % 50).n == 32
    walk = np.random.default_rng(0).normal(size=(400, 3)).cumsum(axis=0)
    assert (
        gb.certify_estimator(SVC(), walk, walk[:, 0] > np.median(walk[:, 0])).status == "withheld"
    )


def test_one_that_has_predict_only_once_fitted():
    assert gb.certify_estimator(StackingClassifier([("svm", SVC())]), X, Y).risk_bound < 0.2


def test_a_regressor():
    rows, target = load_diabetes(return_X_y=True)
    found = gb.certify_estimator(Ridge(0.1), rows, target, y_range=(0, 400), loss="absolute")
    counted = shuffled_order(len(rows), 0)[found.uncounted :]
    assert found.empirical == pytest.approx(
        np.mean(np.abs(found.predict(rows) - target)[counted]) / 400
    )
    assert found.empirical < found.risk_bound < 0.2


def test_ours_in_a_pipeline_trains_on_all_the_free_rows():
    found = gb.certify_estimator(make_pipeline(StandardScaler(), gb.QuantumClassifier()), X, Y)
    inner = found.predictor.estimator[-1].certificate_
    assert (found.status, inner.status, inner.uncounted) == ("proved", "withheld", 51)
    alone = gb.QuantumClassifier().fit(X, Y).certificate_
    assert gb.certify_estimator(gb.QuantumClassifier(), X, Y).risk_bound == alone.risk_bound


def test_an_answer_that_depends_on_the_batch_is_taken_row_by_row():
    found = gb.certify_estimator(make_pipeline(FunctionTransformer(scale), SVC()), X, Y)
    assert found.predictor.row_by_row and found.empirical > 0.5


@pytest.mark.parametrize("name", ["QSVC", "VQC", "QSVR", "VQR"])
def test_qiskit_machine_learning(name):
    from qiskit_machine_learning import algorithms, kernels, optimizers

    encoding = z_feature_map(2, reps=1)
    if name.startswith("Q"):
        last = getattr(algorithms, name)(
            quantum_kernel=kernels.FidelityStatevectorKernel(feature_map=encoding)
        )
    else:
        last = getattr(algorithms, name)(
            feature_map=encoding,
            ansatz=real_amplitudes(2, reps=1),
            optimizer=optimizers.COBYLA(25),
            initial_point=np.ones(4),
        )
    rows, y = MinMaxScaler().fit(X[:, 2:]).transform(X[:100, 2:]) * 2, Y[:100]
    found = gb.certify_estimator(last, rows, y if name.endswith("C") else y - 0.5, independent=True)
    assert found.status == "proved" and found.predictor.task.zero_one == name.endswith("C")
    assert found.risk(rows, y if name.endswith("C") else y - 0.5) < found.risk_bound < 0.3
    if name == "VQC":
        with pytest.raises(gb.GenboundError, match="fitted already"):
            gb.certify_estimator(found.predictor.estimator, rows, y)


def test_what_is_refused(tmp_path):
    for bad, message in (
        (SVC, "with fit and predict"),
        (StandardScaler(), "with fit and predict"),
        (FrozenEstimator(SVC().fit(X, Y)), "fitted already"),
    ):
        with pytest.raises(gb.GenboundError, match=message):
            gb.certify_estimator(bad, X, Y)
    with pytest.raises(gb.GenboundError, match="SVC cannot be saved without pickle"):
        gb.save(gb.certify_estimator(SVC(), X, Y), tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("last", [LogisticRegression(), Ridge()])
def test_a_linear_model_is_saved(last, tmp_path):
    found = gb.certify_estimator(make_pipeline(StandardScaler(), last), X, Y)
    gb.save(found, tmp_path / "model.json")
    again = gb.load(tmp_path / "model.json")
    assert (
        again.predict(X) == pytest.approx(found.predict(X)) and again.sentence() == found.sentence()
    )


def test_a_comparison_shares_its_split_and_its_delta():
    candidates = {
        "svm": SVC(),
        "one shot": gb.QuantumClassifier(shots=1),
        "device": gb.QuantumClassifier(
            runner=gb.Runtime("fake_manila", 256, seed=0), random_state=5
        ),
    }
    found = gb.compare(candidates, X, Y)
    for name, each in found.certificates.items():
        assert each.risk_bound == pytest.approx(tail(round(each.empirical * 98), 98, 0.05 / 3))
        assert np.array_equal(each.samples, X[COUNTED[:64]]) and each.delta == 0.05
        assert found.table.certificate[name] == each.risk_bound >= found.best.risk_bound
    assert found.table.index[-1] == "one shot" and found.table.qpu_seconds["device"] > 2
    assert len(found.plot().patches) == 3 and "Best of 3" in str(found)


def test_a_comparison_over_a_budget_runs_nothing(monkeypatch):
    monkeypatch.setattr("qiskit_genbound.hardware.runtime.run_locally", None)
    candidates = {
        b: gb.QuantumClassifier(runner=gb.Runtime("fake_manila", max_qpu_seconds=b))
        for b in (10**4, 1)
    }
    with pytest.raises(gb.GenboundError, match="budget"):
        gb.compare(candidates, X, Y)
    with pytest.raises(gb.GenboundError, match="all be classifiers"):
        gb.compare({"a": SVC(), "b": Ridge()}, X, Y)


def test_the_command(genbound, tmp_path):
    words = "compare iris --classes 1 2 --model scaled paper --layers 1 --noise 0.1"
    words += " --backend fake_manila --shots 64"
    code, screen, _ = genbound(*words.split(), "--json", "--out", tmp_path / "out")
    found = json.loads(screen)
    assert code == 0 and len(found["table"]) == 4 and found["best"]["terms"]["delta_share"] == 0.25
    assert gb.load(tmp_path / "out" / "model.json").risk_bound == found["table"][0]["certificate"]
    code, _, said = genbound(*words.split(), "--max-qpu-seconds", 7)
    assert code == 2 and "together" in said
    assert "at least two" in genbound("compare", "iris")[2]


def test_a_grid_shows_its_scores():
    fitted = gb.QuantumClassifier(param_grid={"head": [False, True], "layers": [1]}).fit(X, Y)
    scores = fitted.grid_scores_
    assert (
        scores.loss.is_monotonic_increasing
        and scores["head"][0] == fitted.best_params_["head"]
        and 0 < scores.loss[1] < 0.5
    )


@pytest.mark.parametrize(("a", "b"), [(0, 5), (0, 6), (6, 0), (3, 11), (3, 12), (0, 0), (30, 15)])
def test_the_verdict_is_the_sign_test(a, b):
    ours, theirs = (np.repeat(part, [a, b, 9, 9]) * 1.0 for part in ([1, 0, 1, 0], [0, 1, 1, 0]))
    decided = a + b and binomtest(a, a + b).pvalue <= 0.05
    assert paired_verdict(ours, theirs, 0.05, True)[0] == (
        ("better" if a < b else "worse") if decided else "undecided"
    )


def test_a_regressions_verdict_is_not_misled_by_rare_large_losses():
    rng, theirs = np.random.default_rng(0), np.full(100, 0.02)
    assert (
        sum(
            paired_verdict(1.0 * (rng.random(100) < 0.02), theirs, 0.05, False)[0] != "undecided"
            for _ in range(400)
        )
        <= 20
    )
    assert paired_verdict(np.zeros(2000), np.full(2000, 0.02), 0.05, False)[0] == "better"


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"shots": 1, "noise": 0.5}, "worse"),
        ({}, "undecided"),
        ({"method": "occam", "layers": 1}, "undecided"),
    ],
)
def test_every_analysis_has_a_baseline(options, verdict):
    found = gb.analyze("breast-cancer", runner="simulator", qfim_rows=0, **options)
    assert found.baseline.verdict == verdict and f"Baseline   {verdict}" in str(found)
    assert found.baseline.fitted == 199 and 0 < found.baseline.error < 0.08


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in choices.CASES if "control" not in name])
def test_coverage(name):
    assert sum(choices.CASES[name](seed, 0.5) for seed in range(20)) <= 3


def test_a_comparison_asks_any_runner_for_its_price_before_it_counts():
    class Metered(gb.Simulator):
        def qpu_seconds(self, stage):
            return 7

        def check_budget(self, stages):
            if len(stages) > 1:
                raise gb.GenboundError("too dear")

    runner = Metered(shots=8, seed=0)
    candidates = {"svm": SVC(), "a": gb.QuantumClassifier(runner=runner)}
    assert gb.compare(candidates, X, Y).table.qpu_seconds.dropna().to_dict() == {"a": 7}
    spent = runner.shots_spent
    with pytest.raises(gb.GenboundError, match="too dear"):
        gb.compare({**candidates, "b": gb.QuantumClassifier(runner=runner)}, X, Y)
    assert runner.shots_spent == spent > 0
