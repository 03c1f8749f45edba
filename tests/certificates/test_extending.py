"""A method and a predictor that the package knows nothing of, from its public names alone."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.stats import beta

import qiskit_genbound as gb
from tests.oracles import shuffled_order

DATA, MODEL = gb.load_dataset("iris", [1, 2]), gb.paper_model(4, layers=1)
SCALER = gb.AngleScaler.for_model(MODEL)


@dataclass
class Committee(gb.Predictor):
    """The mean of several circuits' outputs."""

    kind = "test committee"
    members: list

    def __post_init__(self):
        self.task, self.circuit = self.members[0].task, self.members[0]
        self.adjectives = [f"{len(self.members)}-circuit"]

    def outputs(self, X):
        return np.mean([member.outputs(X) for member in self.members], axis=0)

    def to_record(self):
        return {"members": [member.to_record() for member in self.members]}

    @classmethod
    def from_record(cls, record, open_runner):
        return cls(
            [gb.methods.CircuitPredictor.from_record(m, open_runner) for m in record["members"]]
        )


@dataclass(frozen=True)
class Bagging(gb.methods.Method):
    name = "test-bagging"
    members: int = 2

    def propose(self, problem, free):
        rows = problem.encode(free)
        samples = problem.random.integers(len(rows), size=(self.members, len(rows)))
        fits = [problem.train(rows[sample]) for sample in samples]
        return gb.methods.Proposal(Committee([problem.predictor(fit.weights) for fit in fits]))

    def bound(self, count):
        return gb.bounds.holdout(count.total_loss, count.n, count.delta)


class Threshold:
    """No circuit, and no base class."""

    def __init__(self, task, cut):
        self.task, self.cut = task, cut

    def outputs(self, X):
        return np.asarray(X)[:, 3:] - self.cut


@dataclass(frozen=True)
class BestCut(gb.methods.Method):
    name = "test-best-cut"
    cuts: int = 16

    def refine(self, problem, proposal, split):
        rows, cuts = split.counted, np.linspace(1, 2.5, self.cuts)
        wrong = [np.sum((np.asarray(rows.X)[:, 3] > cut) != (rows.y == 2)) for cut in cuts]
        return gb.methods.Proposal(Threshold(problem.task, cuts[np.argmin(wrong)]))

    def bound(self, count):
        return gb.bounds.occam(count.total_loss, count.n, np.log(self.cuts), count.delta)


def test_a_new_method_and_predictor_certify_save_and_load(tmp_path):
    found = gb.certify(MODEL, DATA.X, DATA.y, gb.Simulator(seed=0), Bagging(3), preprocessor=SCALER)
    counted = shuffled_order(100, 0)[35:]
    errors = np.sum(found.predict(DATA.X)[counted] != DATA.y[counted])
    assert found.risk_bound == pytest.approx(beta.ppf(0.95, errors + 1, 65 - errors))
    assert "this simulated 3-circuit classifier" in found.sentence()
    loaded = gb.load(gb.save(found, tmp_path / "m.json"))
    assert loaded.predictor.outputs(DATA.X) == pytest.approx(found.predictor.outputs(DATA.X))


def test_its_name_and_option_reach_every_interface(tmp_path):
    options = {"method": "test-bagging", "members": 3}
    iris = {"classes": [1, 2], "layers": 1, "qfim_rows": 1}
    expected = gb.certify(
        MODEL, DATA.X, DATA.y, gb.Simulator(seed=0), preprocessor=SCALER, **options
    )
    for found in (
        gb.QuantumClassifier(MODEL, preprocessor=SCALER, method=Bagging(3), random_state=0)
        .fit(DATA.X, DATA.y)
        .certificate_,
        gb.analyze("iris", runner="exact", **iris, **options).certificate,
        gb.analyze("iris", runner="exact", method=Bagging(3), **iris).certificate,
    ):
        assert found.sentence() == expected.sentence()
    swept = gb.sweep(
        {"grid": {"members": [1, 3]}, "fixed": {"data": "iris", "method": "test-bagging", **iris}},
        workers=1,
    )
    assert swept["certificate"].between(0, 0.6).all()

    spec = tmp_path / "s.toml"
    spec.write_text(
        'data = "iris"\nbackend = "fake_manila"\nshots = 9\nqfim_rows = 0\n'
        'method = "test-bagging"\nmembers = 3'
    )
    while gb.submit_jobs(spec).jobs:
        pass
    assert gb.collect_jobs(spec).certificate.shots == 3 * 65 * 9
    with pytest.raises(gb.GenboundError, match="did you mean members"):
        gb.certify(MODEL, DATA.X, DATA.y, gb.Simulator(), "test-bagging", membres=3)


def test_a_predictor_needs_no_circuit(tmp_path):
    found = gb.certify(MODEL, DATA.X, DATA.y, gb.Simulator(seed=0), BestCut(cuts=9), classes=(1, 2))
    errors = np.sum(found.predict(DATA.X) != DATA.y)
    assert found.risk_bound == pytest.approx(beta.ppf(1 - 0.05 / 9, errors + 1, 100 - errors))
    assert (
        "test-best-cut"
        in gb.analyze("iris", classes=[1, 2], method="test-best-cut").to_dict()["settings"].values()
    )
    with pytest.raises(gb.GenboundError, match="Threshold cannot be stored"):
        gb.save(found, tmp_path / "m.json")


def test_a_split_can_be_passed_in():
    order = np.random.default_rng(1).permutation(100)
    X, y = DATA.X.iloc[order], DATA.y[order]
    found = gb.certify(
        MODEL, gb.Split.in_order(X, y, 40), None, gb.Simulator(), preprocessor=SCALER
    )
    assert found.predictor.preprocessor.mean_ == pytest.approx(X[:40].mean().to_numpy())
    assert (found.n, found.empirical) == (60, found.risk(X[40:], y[40:]))


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(gb.GenboundError, match="belongs to another"):
        type("Mine", (gb.methods.Method,), {"name": "holdout"})
