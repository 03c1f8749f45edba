import json
from pathlib import Path

import numpy as np
import pytest
from qiskit_aer.noise import amplitude_damping_error
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, QuantileTransformer

import qiskit_genbound as gb
from tests import oracles

STORED = Path(__file__).parents[1] / "stored"


def with_embedded_error():
    model = gb.paper_model(4)
    circuit = model.circuit.copy()
    circuit.append(amplitude_damping_error(0.2), [0])
    return gb.Model(circuit, model.inputs[::-1], model.weights, "XZ")


@pytest.mark.parametrize(
    ("model", "runner", "options"),
    [
        (
            gb.paper_model(2),
            gb.Simulator(gb.Depolarizing(0.1, "gates")),
            {"preprocessor": gb.AngleScaler(2)},
        ),
        (
            gb.paper_model(2),
            gb.Simulator(),
            {"preprocessor": make_pipeline(MinMaxScaler(), PCA(2))},
        ),
        (with_embedded_error(), gb.Simulator(oracles.random_noise_model(1)), {}),
        (gb.paper_model(4), gb.Simulator.from_backend(FakeManilaV2(), [0, 3]), {}),
        (gb.paper_model(4), gb.Simulator(), {"task": "regression", "y_range": (-1, 2)}),
    ],
    ids=["scaler", "pipeline", "noise model", "device", "regression"],
)
def test_round_trip(iris, tmp_path, model, runner, options):
    found = gb.certify(model, *iris, runner, seed=0, **options)
    loaded = gb.load(gb.save(found, tmp_path / "model.json"))
    assert loaded.predictor.outputs(iris[0]) == pytest.approx(
        found.predictor.outputs(iris[0]), abs=1e-10
    )
    assert str(loaded) == str(found)


def test_a_randomised_shot_predictor_stays_one(iris, tmp_path):
    found = gb.certify(
        gb.paper_model(4), *iris, gb.Aer(shots=65, seed=0), "progressive", early_stop=True
    )
    loaded = gb.load(gb.save(found, tmp_path / "model.json"))
    assert "randomised 65-shot early-stopping" in loaded.sentence()
    assert np.array_equal(loaded.predictor.shares, found.predictor.shares)


def test_saving_never_replaces_or_half_writes(iris, tmp_path, monkeypatch):
    found, path = (
        gb.certify(gb.paper_model(4), *iris, gb.Simulator(seed=0)),
        tmp_path / "model.json",
    )
    path.write_text("earlier")
    with pytest.raises(gb.GenboundError, match="already exists"):
        gb.save(found, path)

    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        gb.save(found, path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_transformer_that_needs_pickle_is_refused(iris, tmp_path):
    found = gb.certify(
        gb.paper_model(4), *iris, gb.Simulator(), preprocessor=QuantileTransformer(n_quantiles=9)
    )
    with pytest.raises(gb.GenboundError, match="QuantileTransformer cannot be saved"):
        gb.save(found, tmp_path / "model.json")


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"version": 99}, "upgrade"), ({"model": {}}, "damaged"), ({"format": "x"}, "not a saved")],
)
def test_files_that_are_not_ours(tmp_path, change, cause):
    record = json.loads((STORED / "model-v1.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(record | change))
    with pytest.raises(gb.GenboundError, match=cause):
        gb.load(tmp_path / "model.json")


def test_a_version_1_model_still_opens():
    data, loaded = gb.load_dataset("iris"), gb.load(STORED / "model-v1.json", seed=0)
    assert np.mean(loaded.predict(data.X) != data.y) <= loaded.risk_bound < 0.1
    assert loaded.predictor.runner.noise == gb.Depolarizing(0.05)


def test_a_version_1_ledger_still_gives_its_report(tmp_path):
    (tmp_path / "ledger").write_bytes((STORED / "ledger-v1.sqlite").read_bytes())
    then, now = (
        json.loads((STORED / "report-v1.json").read_text()),
        gb.collect_jobs(None, tmp_path / "ledger"),
    )
    assert now.certificate.risk_bound == pytest.approx(then["certificate"]["risk_bound"])
    assert now.gradients.value == pytest.approx(np.array(then["gradients"]["value"]))
    assert now.qfim.shots == then["qfim"]["shots"]
    assert set(then) <= set(now.to_dict())
