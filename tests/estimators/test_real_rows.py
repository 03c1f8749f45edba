"""Pipelines, searches, gaps, rare classes and seeds, through the estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, OneHotEncoder, StandardScaler

import qiskit_genbound as gb
from tests.oracles import shuffled_order

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=120)
X = RNG.normal(size=(120, 2)) + 3 * Y[:, None]
QUICK = {"layers": 1, "training": {"starts": 1, "steps": 10}}


def classifier(**options):
    return gb.QuantumClassifier(**QUICK, **options)


def test_what_saw_the_counted_rows_withholds_and_names_the_way_out():
    nested = make_pipeline(PCA(), make_pipeline("passthrough", classifier()))
    searched = make_pipeline(Normalizer(), classifier())
    found = {
        "StandardScaler.*preprocessor=": make_pipeline(StandardScaler(), classifier()).fit(X, Y)[
            -1
        ],
        "PCA.*preprocessor=": nested.fit(X, Y)[-1][-1],
        "GridSearchCV.*param_grid=": GridSearchCV(classifier(), {"n_qubits": [1, 2]}, cv=2)
        .fit(X, Y)
        .best_estimator_,
        "RandomizedSearchCV": RandomizedSearchCV(
            searched, {"normalizer__norm": ["l1", "l2"]}, n_iter=2, cv=2
        )
        .fit(X, Y)
        .best_estimator_[-1],
        "TransformedTargetRegressor": TransformedTargetRegressor(
            gb.QuantumRegressor(**QUICK), transformer=StandardScaler()
        )
        .fit(X, X[:, 0])
        .regressor_,
    }
    for cause, estimator in found.items():
        assert (estimator.certificate_.status, estimator.certificate_.risk_bound) == ("withheld", 1)
        assert pd.Series([estimator.certificate_.sentence()]).str.contains(cause)[0]
    assert nested.score(X, Y) > 0.8


def test_what_did_not_stays_certified():
    estimators = [
        *cross_validate(classifier(), X, Y, cv=2, return_estimator=True)["estimator"],
        make_pipeline(FunctionTransformer(np.tanh), "passthrough", classifier()).fit(X, Y)[-1],
        VotingClassifier([("ours", classifier())]).fit(X, Y).estimators_[0],
        classifier(preprocessor=PCA(), param_grid={"n_qubits": [1, 2]}).fit(X, Y),
        make_pipeline(StandardScaler(), classifier(independent=True)).fit(X, Y)[-1],
    ]
    assert {estimator.certificate_.status for estimator in estimators} == {"proved"}


@pytest.mark.parametrize("preprocessor", [None, PCA(), "passthrough"])
@pytest.mark.parametrize("frame", [False, True])
def test_gaps_are_filled_from_the_free_rows_alone(tmp_path, preprocessor, frame):
    rows = np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, X)
    shown = (lambda a: pd.DataFrame(a, columns=["a", "b"]).convert_dtypes()) if frame else np.array
    found = classifier(preprocessor=preprocessor).fit(shown(rows), Y).certificate_
    free = rows[shuffled_order(120, 0)[:42]]
    typical = (
        np.nanmean(free, axis=0)
        if preprocessor is None
        else np.nanquantile(free, 0.5, axis=0, method="lower")
    )
    assert (found.n, found.uncounted) == (78, 42)
    for predictor in (found.predictor, gb.load(gb.save(found, tmp_path / "m.json")).predictor):
        expected = predictor.outputs(shown(np.where(np.isnan(rows), typical, rows)))
        assert predictor.outputs(shown(rows)) == pytest.approx(expected)


def test_a_gap_among_words_is_a_category_however_it_is_written():
    words = pd.DataFrame({"w": pd.Series(np.where(Y, None, "none"), dtype=object)})
    estimator = gb.QuantumClassifier().fit(words, Y)
    for gap in (None, np.nan, pd.NA):
        assert estimator.predict(
            pd.DataFrame({"w": pd.Series([gap, "none"], dtype=object)})
        ).tolist() == [1, 0]


def test_a_users_own_encoder_gets_a_known_word_and_an_imputer_gets_the_gaps():
    table = pd.DataFrame({"a": np.where(Y, np.nan, 1.0), "w": RNG.choice(["x", "y", None], 120)})
    encoder = make_column_transformer((OneHotEncoder(), ["w"]), remainder="passthrough")
    assert classifier(preprocessor=encoder).fit(table, Y).certificate_.n == 78
    marking = gb.QuantumClassifier(preprocessor=SimpleImputer(add_indicator=True))
    assert marking.fit(table[["a"]], Y).score(table[["a"]], Y) == 1


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, ""])
def test_a_missing_label_however_it_is_written(gap):
    labels = [gap if k % 6 == 0 else "ab"[y] for k, y in enumerate(Y)]
    for y in (labels, pd.Series(labels)):
        estimator = classifier().fit(X, y)
        unlabelled = np.sum(shuffled_order(120, 0)[42:] % 6 == 0)
        assert estimator.certificate_.terms["unlabelled"] == unlabelled
        assert estimator.classes_.tolist() == ["a", "b"]


def test_a_class_that_training_never_met_is_never_answered():
    y = Y + 1
    y[shuffled_order(120, 0)[-1]] = 0
    estimator = classifier().fit(X, y)
    assert estimator.classes_.tolist() == [0, 1, 2] and estimator.certificate_.class_bounds[0] == 1
    assert np.array_equal(estimator.decision_function(X).argmax(axis=1), estimator.predict(X))


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class(seed):
    rng, grid = np.random.default_rng(seed), norm.ppf(np.arange(0.5, 999) / 999)[:, None]
    sick = rng.random(4000) < 0.05
    rows, y = (sick + rng.normal(size=4000))[:, None], np.where(sick, "sick", "well")
    plain = gb.QuantumClassifier().fit(rows, y).certificate_
    assert plain.risk_bound < 0.08 and plain.to_dict()["caution"]
    assert "sick: it found " in plain.sentence() and 'always answering "well"' in plain.sentence()

    balanced = gb.QuantumClassifier(metric="balanced").fit(rows, y).certificate_
    recall = np.mean(balanced.predict(1 + grid) == "sick")
    assert recall > 0.55 and recall - 0.15 <= balanced.recall["sick"] <= recall
    for weights in ("balanced", {"sick": 19}):
        weighted = gb.QuantumClassifier(class_weight=weights).fit(rows, y).certificate_
        assert weighted.metric == "error" and weighted.recall["sick"] > 0.4


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (classifier(metric="recall"), "metric must be one of"),
        (classifier(metric="balanced", method="occam"), 'use method="holdout"'),
        (classifier(class_weight={2: 1}), "names 2"),
        (classifier(class_weight={0: -1}), "at least 0"),
        (classifier(class_weight="equal"), "balanced"),
        (classifier(independent="no"), "true or false"),
        (gb.QuantumRegressor(metric="balanced"), "regression"),
        (gb.QuantumRegressor(class_weight="balanced"), "regression"),
    ],
    ids=range(8),
)
def test_refusals(estimator, cause):
    with pytest.raises(gb.GenboundError, match=cause):
        estimator.fit(X, Y)


def test_tuning_keeps_a_group_in_one_fold(monkeypatch):
    who, fitted, fit = np.arange(120) // 4, [], gb.AngleScaler.fit
    monkeypatch.setattr(
        gb.AngleScaler, "fit", lambda self, rows, y=None: fitted.append(rows) or fit(self, rows)
    )
    classifier(param_grid={"n_qubits": [1]}, metric="balanced").fit(X, Y, who)
    assert [set(np.bincount(who[np.isin(X[:, 0], rows[:, 0])])) for rows in fitted] == [{0, 4}] * 4


def test_refits_give_one_certificate_and_predictions_fresh_shots():
    fits = [classifier(shots=1).fit(X, Y) for _ in range(3)]
    direct = [gb.certify(gb.paper_model(2), X, Y, gb.Simulator(shots=1)) for _ in range(3)]
    assert len({str(fit.certificate_) for fit in fits}) == len(set(map(str, direct))) == 1
    assert len({fit.predict(X).tobytes() for fit in fits}) == 3


@pytest.mark.parametrize(
    "options", [{"shots": 1}, {"method": "progressive"}], ids=["shots", "draws"]
)
def test_a_pickled_estimator_does_not_replay_itself_unless_it_has_a_seed(options):
    for seed, different in ((None, 3), (0, 1)):
        stored = pickle.dumps(classifier(random_state=seed, **options).fit(X, Y))
        assert (
            len({pickle.loads(stored).decision_function(X).tobytes() for _ in range(3)})
            == different
        )


def test_a_column_of_dates_is_refused_by_name():
    table = pd.DataFrame({"a": X[:, 0], "day": pd.date_range("2020", periods=120)})
    with pytest.raises(gb.GenboundError, match="'day' holds dates"):
        classifier().fit(table, Y)


@pytest.mark.parametrize(("rows", "share"), [(200, 0.35), (4000, 0.35), (64_000, 0.175)])
def test_the_training_share(rows, share):
    y = np.arange(rows) % 2
    found = classifier().fit(np.random.default_rng(0).normal(size=(rows, 1)), y).certificate_
    assert found.uncounted == round(share * rows)
