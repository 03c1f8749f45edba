"""Replacing the counted rows leaves unchanged all that must not see them."""

import numpy as np
import pandas as pd
import pytest

import qiskit_genbound as gb
from qiskit_genbound.certificates.methods import pac_bayes
from tests.certificates import toy
from tests.oracles import shuffled_order

ROWS, QUICK = 120, {"starts": 2, "steps": 10}
ORDER = shuffled_order(ROWS, 0)


def replaced_from(place, regression=False):
    """The toy rows, with others in place of those from `place` on in the certificate's order."""
    (X, y), (other, labels) = (toy.rows(ROWS, regression, seed) for seed in (0, 1))
    late = ORDER[place:]
    X[late], y[late] = 3 * other[late] + 2, 5 * labels[late] if regression else labels[late]
    return X, y


def both(**options):
    def certified(place):
        runner = gb.Simulator(toy.NOISE, seed=0)
        return gb.certify(toy.MODEL, *replaced_from(place), runner, **options)

    first = certified(ROWS)
    return first, certified(first.uncounted)


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    monkeypatch.setattr(pac_bayes, "_WORK", 3e8)


@pytest.mark.parametrize(
    "options",
    [
        *({"method": name} for name in ("holdout", "progressive", "occam", "pac-bayes", "net")),
        *({"method": name} for name in ("trace-norm", "chaining", "local")),
        {"method": "pac-bayes", "prior": "learned"},
        {"uncounted": 77},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_the_preprocessor_and_the_split(options):
    first, second = both(preprocessor=gb.AngleScaler(), training=QUICK, **options)
    free = replaced_from(ROWS)[0][ORDER[: first.uncounted]]
    assert first.uncounted == second.uncounted == ROWS - first.n
    for found in (first, second):
        assert found.predictor.preprocessor.mean_ == pytest.approx(free.mean(axis=0))
    assert np.array_equal(first.predictor.angles(free), second.predictor.angles(free))


@pytest.mark.parametrize("shots", [None, 32])
def test_hold_outs_weights(shots):
    def weights(place):
        trainer = shots and gb.Simulator(toy.NOISE, shots, seed=0)
        runner = gb.Simulator(toy.NOISE, seed=0)
        return gb.certify(
            toy.MODEL, *replaced_from(place), runner, train_runner=trainer, training=QUICK
        ).weights

    assert np.array_equal(weights(ROWS), weights(42))
    assert not np.array_equal(weights(ROWS), weights(41))


@pytest.mark.parametrize(
    "options", [{}, {"prior": "learned"}, {"prior": "learned", "randomised": True}]
)
def test_the_prior_of_pac_bayes(monkeypatch, options):
    priors, descend = [], pac_bayes.descend

    def watched(problem, data, posterior, shape, widths, steps):
        priors.append((posterior.origin.tolist(), widths))
        return descend(problem, data, posterior, shape, widths, steps)

    monkeypatch.setattr(pac_bayes, "descend", watched)
    first, second = both(method="pac-bayes", training=QUICK, **options)
    assert all(prior == priors[0] for prior in priors) and first.risk_bound != second.risk_bound
    assert any(priors[0][0]) == (first.uncounted == 30) == ("prior" in options)


@pytest.mark.parametrize("block", [0, 7, 16])
def test_a_snapshot_and_its_bet_see_only_earlier_blocks(block):
    edges = np.unique(np.geomspace(12, ROWS, 25).round()).astype(int)
    first, second = (
        gb.certify(
            toy.MODEL, *replaced_from(place), gb.Simulator(seed=0), "progressive", training=QUICK
        ).predictor
        for place in (ROWS, edges[block])
    )
    settled = slice(block + 1)
    assert np.array_equal(first.centres[settled], second.centres[settled])
    assert not np.array_equal(first.centres[block + 1], second.centres[block + 1])
    assert first.shares[settled] / first.shares[0] == pytest.approx(
        second.shares[settled] / second.shares[0]
    )


@pytest.mark.parametrize("method", ["holdout", "progressive", "occam", "best"])
@pytest.mark.parametrize("scaled", [True, False])
def test_a_regressions_range(method, scaled):
    def fitted(place):
        options = {"method": method, "training": QUICK, "random_state": 0}
        preprocessor = None if scaled else "passthrough"
        estimator = gb.QuantumRegressor(toy.MODEL, preprocessor=preprocessor, **options)
        return estimator.fit(*replaced_from(place, True)).certificate_

    first = fitted(ROWS)
    X, y = replaced_from(first.uncounted, True)
    data = gb.Dataset(pd.DataFrame(X, columns=["a"]), y, "toy", "y")
    analysed = gb.analyze(data, toy.MODEL, method=method, scale=scaled, runner="exact", qfim_rows=0)
    for found in (fitted(first.uncounted), analysed.certificate):
        assert found.predictor.task.y_range == first.predictor.task.y_range


@pytest.mark.parametrize("method", ["holdout", "progressive"])
def test_tuning(monkeypatch, method):
    seen, fit = set(), gb.AngleScaler.fit
    monkeypatch.setattr(
        gb.AngleScaler, "fit", lambda self, X, y=None: seen.update(np.ravel(X)) or fit(self, X)
    )
    (X, y), grid = replaced_from(ROWS), {"training": [QUICK, {"steps": 1}]}
    found = gb.QuantumClassifier(toy.MODEL, method=method, param_grid=grid, random_state=0).fit(
        X, y
    )
    assert seen == set(X[ORDER[: found.certificate_.uncounted], 0])


@pytest.mark.parametrize(
    "options", [{}, {"method": "progressive"}, {"method": "pac-bayes", "prior": "learned"}]
)
def test_weights_that_saw_the_rows_cannot_pass_for_unseen(options):
    with pytest.raises(gb.GenboundError, match="seen=False"):
        both(weights=np.ones(3), **options)


def test_the_rows_are_shuffled_and_no_shot_is_used_twice():
    X, y = toy.rows(ROWS)
    X, y = X[np.argsort(y)], np.sort(y)
    runner = toy.Watched(shots=1)
    found = [gb.certify(toy.MODEL, X, y, runner, training=QUICK) for _ in range(2)]
    assert np.array_equal(runner.calls[0][1], X[ORDER[42:], 0])
    assert not np.array_equal(runner.calls[0][2], runner.calls[1][2]) and found[0].n == 78
