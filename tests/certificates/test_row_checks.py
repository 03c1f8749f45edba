"""The checks fire on rows that are not independent draws, and leave honest ones alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import binom
from sklearn import datasets

import qiskit_genbound as gb
from benchmarks import false_alarms, real_rows
from qiskit_genbound.certificates.row_checks.findings import Findings

IRIS = datasets.load_iris(return_X_y=True)


def findings(X, y, by_class=True, **options):
    return Findings.of(gb.Split.shuffled(X, y, 0, **options), by_class)


def series(rows=400, memory=0.9):
    values = lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=(rows, 5)), axis=0)
    return values[:, :4], values[:, 4]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.slow) if name == "sweep" else name
        for name in real_rows.CASES
    ],
)
def test_the_default_holds_where_the_unprotected_bound_fails(name):
    trials = {"sweep": 12, "refits": 12, "one row a call": 12, "series, 0.7": 16}.get(name, 8)
    found = np.array([real_rows.trial(name, seed) for seed in range(trials)])
    violations, unprotected = (found[..., 1] > found[..., 0]).sum(axis=0)
    assert violations <= binom.ppf(0.98, trials, real_rows.DELTA)
    # Choosing among a few fits fails too seldom for so few trials to show it.
    assert unprotected > violations or (found[:, 0, 0] > found[:, 1, 0]).all()


@pytest.mark.parametrize("make", false_alarms.TABLES, ids=lambda make: make.__name__)
def test_independent_rows_pass(make):
    orders = false_alarms.ORDERS[:3]
    assert (
        sum(false_alarms.fires(make, order, seed) for order in orders for seed in range(0, 100, 3))
        <= 1
    )


@pytest.mark.parametrize("name", ["iris", "digits", "wine", "breast_cancer", "diabetes"])
def test_well_known_tables_pass_in_any_sorted_order(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    for order in (np.arange(len(y)), np.argsort(y, kind="stable"), np.argsort(-X[:, 2])):
        assert findings(X[order], y[order], name != "diabetes") == Findings()


def test_a_table_sorted_by_a_column_that_it_lacks_passes():
    X, y = IRIS
    assert findings(X[:, :3], X[:, 3], by_class=False) == Findings()
    assert findings(X, np.where(np.arange(150) % 9, y, 2 - y)) == Findings()


@pytest.mark.parametrize("rows", [100, 30_000])
@pytest.mark.parametrize("by_class", [True, False])
def test_a_series_is_seen_behind_a_time_column_gaps_or_a_shuffle(rows, by_class):
    X, y = series(rows)
    table = pd.DataFrame(X).assign(time=np.arange(rows), y=y > 0 if by_class else y)
    gaps = table.mask(np.random.default_rng(1).random(table.shape) < [0.05, 0, 0, 0, 0, 0])
    dated = table.set_axis(pd.date_range("2020", periods=rows, freq="h"))
    for shown in (
        table,
        gaps,
        table.sample(frac=1, random_state=0),
        dated.sample(frac=1, random_state=0),
    ):
        assert "time series" in findings(shown.drop(columns="y"), shown["y"], by_class).doubt


def test_stretches_of_time_as_groups_are_a_way_out():
    X, y = series(4000)
    assert findings(X, y > 0, groups=np.arange(4000) // 100) == Findings()
    assert findings(X, y > 0, groups=np.arange(4000) // 2).doubt


@pytest.mark.parametrize("subjects", [4, 12, 75])
def test_subjects_in_blocks_with_no_identifier_are_seen(subjects):
    rng, who = np.random.default_rng(0), np.repeat(np.arange(subjects), 300 // subjects)
    assert findings(
        rng.normal(size=(subjects, 3))[who] + 0.1 * rng.normal(size=(300, 3)), who % 2
    ).doubt


@pytest.mark.parametrize("kind", ["iris", "one column", "yes or no", "words"])
def test_copies_of_every_kind_are_seen(kind):
    rng, rows = np.random.default_rng(0), np.arange(150)
    X = {
        "iris": IRIS[0],
        "one column": rng.normal(size=(150, 1)),
        "yes or no": rng.integers(2, size=(150, 20)),
        "words": rng.choice([*"abcdefghij", None], (150, 5)),
    }[kind]
    some, few = rng.choice(150, 30, replace=False), rng.integers(15, size=150)
    for index in (np.tile(rows, 2), rows.repeat(3), np.r_[rows, some], np.r_[rows, few]):
        assert findings(X[index], IRIS[1][index]) == Findings(copies=True)


def test_a_doubled_table_of_few_categories_is_seen():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(200, 3)), rng.integers(2, size=200)
    assert not findings(X, y).copies and findings(np.tile(X, (2, 1)), np.tile(y, 2)).copies


def test_a_withheld_certificate_still_does_everything_else(tmp_path):
    X, y = series(200)
    data = gb.Dataset(pd.DataFrame(X, columns=[*"abcd"]), (y > 0).astype(int), "series", "y")
    analysis = gb.analyze(data, layers=1, runner="exact", qfim_rows=2)
    found = analysis.certificate
    assert (found.status, found.risk_bound, found.class_bounds) == ("withheld", 1, {0: 1, 1: 1})
    assert found.sentence().startswith("No guarantee") and "independent=True" in found.sentence()
    assert analysis.qfim.rank > 0 and "(hold-out, withheld)" in str(analysis)
    assert (gb.error_curves(analysis)["certificate"] == 1).all()
    loaded = gb.load(gb.save(found, tmp_path / "m.json"))
    assert loaded.sentence() == found.sentence()
    assert np.array_equal(loaded.predict(data.X), found.predict(data.X))
    trusted = gb.analyze(data, layers=1, runner="exact", qfim_rows=0, independent=True).certificate
    assert trusted.status == "proved" and np.array_equal(trusted.weights, found.weights)
