import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import qiskit_genbound as gb
from tests.oracles import shuffled_order

X, Y = load_iris(return_X_y=True, as_frame=True)


@parametrize_with_checks([gb.QuantumClassifier(layers=2), gb.QuantumRegressor(layers=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_frames_with_text_columns_and_string_labels():
    frame = X.assign(size=np.where(X.iloc[:, 2] > 4.8, "large", "small"))
    labels = pd.Series(np.array(["a", "b", "c"])[Y])
    estimator = gb.QuantumClassifier(noise=gb.Depolarizing(0.05), random_state=0)
    assert (
        cross_val_score(estimator, frame, labels, cv=KFold(3, shuffle=True, random_state=0)).mean()
        > 0.85
    )
    assert (
        1 - estimator.fit(frame, labels).score(frame, labels)
        <= estimator.certificate_.risk_bound
        < 0.25
    )


@pytest.mark.parametrize("kind", [gb.QuantumClassifier, gb.QuantumRegressor])
def test_tuning_and_preprocessing_see_only_uncounted_rows(kind):
    grid = {"layers": [1, 2], "preprocessor__n_components": [1, 3]}
    rows, y, counted = X.to_numpy().copy(), Y.to_numpy().copy(), shuffled_order(150, 4)[52:]
    first = kind(preprocessor=PCA(), param_grid=grid, random_state=4).fit(rows, y)
    rows[counted], y[counted] = -3 * rows[counted], 2 - y[counted]
    second = kind(preprocessor=PCA(), param_grid=grid, random_state=4).fit(rows, y)
    assert first.best_params_ == second.best_params_ and first.certificate_.n == 98
    assert np.array_equal(first.predict(rows), second.predict(rows))
    assert first.certificate_.risk_bound < second.certificate_.risk_bound


def test_the_certificates_own_settings_cannot_be_tuned():
    with pytest.raises(gb.GenboundError, match="param_grid"):
        gb.QuantumClassifier(param_grid={"delta": [0.05, 0.5]}).fit(X, Y)


def test_the_regressor_predicts_in_the_targets_units():
    rows, target = X.iloc[:, :3], 1000 * X.iloc[:, 3]
    assert gb.QuantumRegressor(random_state=0).fit(rows, target).score(rows, target) > 0.85


def test_the_scaler_is_standardisation_and_pca():
    expected = PCA(2).fit_transform(StandardScaler().fit_transform(X))
    found = gb.AngleScaler(2, spread=0.5).fit_transform(X)
    assert np.abs(found) == pytest.approx(np.abs(expected) * 0.5 / expected[:, 0].std())
