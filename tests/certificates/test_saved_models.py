"""A saved model is the certified predictor, or is refused."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp
from qiskit.synthesis import LieTrotter, SuzukiTrotter
from sklearn import decomposition, preprocessing
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

import qiskit_genbound as gb
from tests import oracles
from tests.models.random_circuits import nested_model, pick

STORED = Path(__file__).parents[1] / "stored"
SCALERS = [
    preprocessing.StandardScaler(),
    preprocessing.MinMaxScaler(),
    preprocessing.MinMaxScaler((-1, 2), clip=True),
    preprocessing.MaxAbsScaler(),
    preprocessing.RobustScaler(),
    make_pipeline(preprocessing.StandardScaler(with_mean=False), preprocessing.StandardScaler()),
    make_pipeline(decomposition.PCA(svd_solver="full"), preprocessing.MinMaxScaler()),
    gb.AngleScaler(),
]
REDUCERS = [
    decomposition.PCA(2),
    decomposition.PCA(2, whiten=True),
    decomposition.TruncatedSVD(2, random_state=0),
    make_pipeline(LinearDiscriminantAnalysis(), gb.AngleScaler(2)),
    make_pipeline(LinearDiscriminantAnalysis("eigen", shrinkage=0.1), gb.AngleScaler(2)),
    gb.AngleScaler(2),
]


@pytest.mark.parametrize("seed", range(24))
def test_random_models_and_preprocessors(tmp_path, seed):
    rng = np.random.default_rng(seed)
    sizes = 10.0 ** rng.permutation([-12, 18, *rng.integers(-12, 19, 2)])
    X = sizes * (1 + 10.0 ** rng.integers(-6, 1, 4) * rng.random((300, 4)))
    y = np.array(pick(rng, [["no", "yes"], [-1, 1], [False, True]]))[
        (X[:, 0] > np.median(X[:, 0])) * 1
    ]
    X = X.astype(np.float32) if seed % 6 == 5 else X
    X = pd.DataFrame(X, columns=list("abcd")) if seed % 2 else X
    model = nested_model(seed)[0] if seed % 4 == 0 else oracles.random_model(seed, channels=True)[0]
    noise = pick(rng, [None, gb.Depolarizing(0.1), gb.Depolarizing(0.01, "gates")])
    steps = make_pipeline(SCALERS[seed % len(SCALERS)], pick(rng, REDUCERS))
    options = {"preprocessor": steps, "training": {"starts": 1, "steps": 3}}
    found = gb.certify(model, X[:100], y[:100], gb.Simulator(noise, seed=0), **options)
    loaded = gb.load(gb.save(found, tmp_path / "m.json"))
    again = gb.load(gb.save(loaded, tmp_path / "again.json"))
    for copy in (loaded, again):
        assert copy.predictor.outputs(X) == pytest.approx(found.predictor.outputs(X), abs=1e-8)
        assert copy.predict(X).tolist() == found.predict(X).tolist()


@pytest.mark.parametrize("synthesis", [LieTrotter(preserve_order=False), SuzukiTrotter(2, reps=2)])
def test_an_evolution_keeps_its_synthesis(tmp_path, synthesis):
    x, w, circuit = Parameter("x"), Parameter("w"), QuantumCircuit(3)
    circuit.ry(x, range(3))
    terms = SparsePauliOp(["IXX", "IZZ", "IIY", "YII", "ZIX"])
    circuit.append(PauliEvolutionGate(terms, w, synthesis=synthesis), range(3))
    X, runner = np.linspace(-3, 3, 20)[:, None], gb.Simulator(gb.Depolarizing(0.1))
    found = gb.certify(
        gb.Model(circuit, [x], [w]), X, X[:, 0] > 0, runner, weights=[0.6], seen=False
    )
    loaded = gb.load(gb.save(found, tmp_path / "m.json"))
    assert loaded.predictor.outputs(X) == pytest.approx(found.predictor.outputs(X), abs=1e-12)


class Doubling(gb.AngleScaler):
    def transform(self, X):
        return 2 * super().transform(X)


def test_what_would_come_back_changed_is_not_written(iris, tmp_path, monkeypatch):
    runner = gb.Simulator(gb.Depolarizing(0.1), seed=0)
    with pytest.raises(gb.GenboundError, match=r"nothing was saved.*preprocessor"):
        gb.save(
            gb.certify(gb.paper_model(4), *iris, runner, preprocessor=Doubling()), tmp_path / "m"
        )

    def lossy(circuit):
        circuit = circuit.copy()
        circuit.x(0)
        return circuit

    monkeypatch.setattr("qiskit_genbound.models.records.spelled_out", lossy)
    with pytest.raises(gb.GenboundError, match=r"nothing was saved.*circuit"):
        gb.save(gb.certify(gb.paper_model(4), *iris, runner), tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_the_scaler_checks_column_names():
    X = gb.load_dataset("iris").X
    with pytest.raises(gb.GenboundError, match="same columns in the same order"):
        gb.AngleScaler().fit(X).transform(X[X.columns[::-1]])


def places(value, path=()):
    yield path
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value[:1])
        if isinstance(value, list)
        else ()
    )
    for key, item in items:
        yield from places(item, (*path, key))


@pytest.mark.parametrize("version", [1, 2])
def test_any_damage_gets_one_line_or_does_no_harm(tmp_path, version):
    data, path = gb.load_dataset("iris"), tmp_path / "m.json"
    text = (STORED / "model-v1.json").read_text()
    if version == 2:
        text = gb.save(gb.load(STORED / "model-v1.json"), path).read_text()
    for *parents, key in list(places(json.loads(text)))[1:]:
        for junk in ([], "x", -7):
            part = record = json.loads(text)
            for parent in parents:
                part = part[parent]
            changed, part[key] = part[key] != junk, junk
            path.write_text(json.dumps(record))
            try:
                loaded = gb.load(path)
                loaded.predict(data.X), str(loaded)
                assert version == 1 or not changed
            except gb.GenboundError as error:
                assert "\n" not in str(error)


OLD = json.loads((STORED / "odd-models-v1.json").read_text())


@pytest.mark.parametrize("name", OLD)
def test_version_1_models_predict_as_they_did(tmp_path, name):
    (tmp_path / "m.json").write_text(json.dumps(OLD[name]["saved"]))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        loaded = gb.load(tmp_path / "m.json")
    outputs = loaded.predictor.outputs(np.array(OLD[name]["X"]))
    assert outputs == pytest.approx(np.array(OLD[name]["outputs"]), abs=1e-9)
    spoiled = name == "epoch milliseconds"
    assert loaded.risk_bound == (1 if spoiled else OLD[name]["saved"]["certificate"]["value"])
    assert any("save it again" in str(warning.message) for warning in caught) == spoiled
