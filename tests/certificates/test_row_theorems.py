"""Bounds with groups, classes, copies and missing labels, recomputed from their theorems."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

import qiskit_genbound as gb
from tests.certificates import toy
from tests.certificates.toy import DELTA, MODEL, Watched, losses, output, tail
from tests.oracles import shuffled_order

QUICK, LOG_DELTA = {"starts": 2, "steps": 10}, math.log(DELTA)
METHODS = ["holdout", "progressive", "occam", "pac-bayes", "net", "trace-norm", "best"]


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    monkeypatch.setattr("qiskit_genbound.certificates.methods.pac_bayes._WORK", 3e8)


def certified(X, y, runner=None, **options):
    return gb.certify(MODEL, X, y, runner or Watched(), training=QUICK, **options)


def wrong_rows(found, X, y):
    """The counted rows' places and losses. A row with no label, or another one, is wrong."""
    counted = shuffled_order(len(y), 0)[found.uncounted :]
    known = np.isin(y[counted], [0, 1])
    return counted, np.where(known, losses(output(found.weights, X[counted]), y[counted]), 1.0)


@pytest.mark.parametrize("method", METHODS)
def test_one_row_is_counted_of_each_group_that_is_not_free(method):
    X, y = toy.rows(600)
    who, runner = np.random.default_rng(0).integers(150, size=600), Watched()
    found = certified(X, y, runner, method=method, groups=who, preprocessor=(seen := Seen()))
    group_of = dict(zip(X[:, 0], who))
    free, counted = ([group_of[x] for x in rows] for rows in (seen.rows[0], runner.calls[0][1]))
    assert len(set(counted)) == len(counted) and not set(counted) & set(free)
    assert set(counted) | set(free) == set(who) and len(free) == np.isin(who, free).sum()
    assert "from new groups" in found.sentence()
    if method == "holdout":
        label_of = dict(zip(X[:, 0], y))
        _, inputs, answers = runner.calls[0]
        wrong = losses(answers, np.array([label_of[x] for x in inputs]))
        assert (found.n, found.risk_bound) == (len(wrong), pytest.approx(tail(wrong, LOG_DELTA)))


class Seen:
    """A preprocessor that changes nothing, and keeps the rows that it was fitted on."""

    def __init__(self):
        self.rows = []

    def __sklearn_clone__(self):
        return self

    def fit(self, X, y):
        self.rows.append(X[:, 0])
        return self

    def transform(self, X):
        return X


def test_neither_a_groups_size_nor_a_rows_place_decides_what_is_counted():
    who = np.repeat([0, 1, 2, 3], [30, 2, 2, 2])
    X, y = np.arange(36.0)[:, None], np.arange(36) % 2
    splits = [gb.Split.shuffled(X, y, seed, 0, groups=who) for seed in range(400)]
    assert np.mean([who[split.order[0]] == 0 for split in splits]) == pytest.approx(0.25, abs=0.08)
    assert np.mean([split.counted.X.min() for split in splits]) == pytest.approx(14.5, abs=1.5)


@given(
    st.lists(st.integers(0, 6), min_size=4, max_size=30).filter(lambda g: len(set(g)) > 2),
    st.integers(0, 99),
)
def test_a_split_never_parts_a_group(who, seed):
    who, places = np.array(who), np.arange(len(who))
    split = gb.Split.shuffled(places[:, None], places % 2, seed, 1, groups=who)
    free, counted = who[split.free.X[:, 0]], who[split.counted.X[:, 0]]
    assert len(free) == np.sum(who == free[0])
    assert sorted(counted) == sorted(set(who) - {free[0]})


def test_class_bounds_recall_and_precision():
    X, y = toy.rows(400)
    found = certified(X, y)
    counted, wrong = wrong_rows(found, X, y)
    said = (output(found.weights, X[counted]) > 0).astype(int)
    for label in (0, 1):
        own, answered = wrong[y[counted] == label], wrong[said == label]
        assert found.class_bounds[label] == pytest.approx(tail(own, math.log(DELTA / 2)))
        assert found.recall[label] == 1 - found.class_bounds[label]
        right = len(answered) - answered.sum()
        assert found.precision[label] == pytest.approx(beta.ppf(DELTA, right, answered.sum() + 1))
        assert found.classes.confusion[label] == np.bincount(said[y[counted] == label]).tolist()
    worst = max(tail(wrong[y[counted] == label], LOG_DELTA) for label in (0, 1))
    assert found.classes.worst == pytest.approx(worst)
    assert f"separately, on at most {math.ceil(1000 * worst) / 10:g}% of" in found.sentence()


def test_the_balanced_error_is_the_mean_of_the_class_bounds():
    X, y = toy.rows(400)
    found = certified(X, y, metric="balanced")
    counted, wrong = wrong_rows(found, X, y)
    by_class = [wrong[y[counted] == label] for label in (0, 1)]
    assert found.risk_bound == pytest.approx(
        np.mean([tail(w, math.log(DELTA / 2)) for w in by_class])
    )
    assert found.empirical == pytest.approx(np.mean([w.mean() for w in by_class]))
    assert found.risk(X[counted], y[counted]) == pytest.approx(found.empirical)


def test_a_class_with_no_counted_row_gets_1():
    X, y = toy.rows(100)
    y[shuffled_order(100, 0)[35:]] = 0
    assert certified(X, y).class_bounds[1] == 1


def test_a_label_that_only_counted_rows_have_changes_nothing_and_is_an_error():
    X, y = toy.rows(200)
    before = certified(X, y)
    y[shuffled_order(200, 0)[-3:]] = 7
    found = certified(X, y)
    assert found.predictor.task.classes.tolist() == [0, 1] and found.class_bounds[7] == 1
    assert np.array_equal(found.weights, before.weights)
    assert found.risk_bound == pytest.approx(tail(wrong_rows(found, X, y)[1], LOG_DELTA))


@pytest.mark.parametrize(("method", "place"), [("occam", 0), ("occam", 20), ("holdout", 90)])
def test_the_rows_that_show_the_classes_are_not_counted(method, place):
    X, y = toy.rows(200)
    order = shuffled_order(200, 0)
    y[order[: place + 1]], y[order[place + 1]] = 0, 1
    assert certified(X, y, method=method).uncounted == place + 2


def test_missing_labels_are_errors_and_the_labelled_rows_have_a_figure():
    X, y = toy.rows(400)
    y = np.where(np.arange(400) % 10 == 0, np.nan, y)
    found = certified(X, y)
    counted, wrong = wrong_rows(found, X, y)
    known, said = ~np.isnan(y[counted]), output(found.weights, X[counted]) > 0
    assert found.risk_bound == pytest.approx(tail(wrong, LOG_DELTA)) and found.n == 260
    assert found.terms["labelled_bound"] == pytest.approx(tail(wrong[known], LOG_DELTA))
    for label in (0, 1):
        may_be_missed = (y[counted] == label) | (~known & (said != label))
        assert found.class_bounds[label] == pytest.approx(
            tail(wrong[may_be_missed], math.log(DELTA / 2))
        )
        assert found.precision[label] == pytest.approx(1 - tail(wrong[said == label], LOG_DELTA))
    trusting = certified(X, y, independent=True)
    assert trusting.n + trusting.uncounted == 360 and "as you declared" in str(trusting)


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_charges_missing_labels(method, regression):
    X, y = toy.rows(300, regression, flip=0)
    found = certified(X, np.where(np.arange(300) % 3, y, np.nan), method=method)
    share = np.mean(shuffled_order(300, 0)[found.uncounted :] % 3 == 0)
    assert share <= found.empirical < min(share + 0.2, found.risk_bound)
    assert found.terms.get("margin_loss", 1) >= share <= found.terms.get("surrogate_loss", 1)


def fresh_rows(found, X, y):
    counted, wrong = wrong_rows(found, X, y)
    first = np.unique(X[shuffled_order(len(y), 0), 0], return_index=True)[1] - found.uncounted
    return wrong, wrong[first[first >= 0]], y[counted][first[first >= 0]]


def test_copies_raise_the_bound_to_that_of_the_rows_that_are_distinct_and_new():
    X, y = (np.concatenate([part] * 3) for part in toy.rows(200))
    found = certified(X, y)
    wrong, fresh, labels = fresh_rows(found, X, y)
    assert found.risk_bound == pytest.approx(tail(fresh, LOG_DELTA))
    assert (
        found.risk_bound
        > tail(wrong, LOG_DELTA)
        == pytest.approx(certified(X, y, independent=True).risk_bound)
    )
    assert found.class_bounds[0] == pytest.approx(tail(fresh[labels == 0], math.log(DELTA / 2)))


def test_copies_never_lower_a_bound():
    X, y = toy.rows(300, flip=0)
    hard = np.r_[np.flatnonzero(y == 0)[:6], np.flatnonzero(y == 1)[:6]]
    X, y = np.concatenate([X, *[X[hard] + 1e-3] * 8]), np.concatenate([y, *[1 - y[hard]] * 8])
    X, y = (part[np.random.default_rng(0).permutation(396)] for part in (X, y))
    found = certified(X, y)
    wrong, fresh, _ = fresh_rows(found, X, y)
    assert found.risk_bound == pytest.approx(tail(wrong, LOG_DELTA))
    assert "distinct_rows" in found.terms and tail(fresh, LOG_DELTA) < found.risk_bound


@pytest.mark.parametrize("method", ["holdout", "occam"])
def test_uneven_copies_take_the_worst_class(method):
    X, y = toy.rows(400)
    index = np.r_[np.arange(400), np.flatnonzero(y == 1).repeat(2)]
    found = certified(X[index], y[index], method=method)
    _, fresh, labels = fresh_rows(found, X[index], y[index])
    nats = found.terms["nats"] + math.log(2) if method == "occam" else 0
    assert found.risk_bound == pytest.approx(
        max(tail(fresh[labels == c], LOG_DELTA - nats) for c in (0, 1))
    )


def test_copies_withhold_a_method_whose_bound_needs_all_its_rows():
    X, y = (np.concatenate([part] * 2) for part in toy.rows(100))
    found = certified(X, y, method="progressive")
    assert (found.status, found.risk_bound) == ("withheld", 1) and "copies" in found.sentence()
    assert certified(X, y, method="best").status == "proved"


@pytest.mark.parametrize("points", [3, 12, 17])
def test_a_sweeps_certificates_share_delta(points):
    fixed = {"data": "iris", "classes": [1, 2], "layers": 1, "qfim_rows": 0}
    table = gb.sweep({"grid": {"seed": list(range(points))}, "fixed": fixed}, workers=1)
    for row in table.itertuples():
        wrong = np.arange(row.counted_rows) < round(row.counted_error * row.counted_rows)
        assert row.certificate_alone == pytest.approx(tail(wrong, LOG_DELTA))
        assert row.certificate == pytest.approx(
            tail(wrong, LOG_DELTA - math.log({17: 20}.get(points, points)))
        )


def test_a_worst_class_is_named_only_if_some_row_was_wrong():
    y = np.arange(60) % 2
    X = np.pi * y[:, None] + np.random.default_rng(0).normal(0, 0.05, (60, 1))
    clean = certified(X, y, method="occam", independent=True)
    assert clean.empirical == 0 and "worst" not in clean.sentence()
    y[[0, 2]] = 1
    found = certified(X, y, method="occam", independent=True)
    ones = y[shuffled_order(60, 0)[-found.n :]].sum()
    assert f"it did worst on class 1, where it found {ones - 2} of {ones}" in found.sentence()
