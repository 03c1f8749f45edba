"""A twin fitted to counts: its derivatives, what it learns, and when it says that it is wrong."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.quantum_info import PTM, SparsePauliOp
from qiskit_aer import noise as aer
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_genbound as gb
from benchmarks.drifted import Trial, error, noise_model, turn
from benchmarks.qfim_methods import LACKING, with_lacking_noise
from qiskit_genbound.geometry.twin_fit.family import Family, FitCircuit, by_site
from qiskit_genbound.models.fitted_noise import FittedNoise, Site, site_matrix
from qiskit_genbound.models.program import Channel
from qiskit_genbound.runners.marginals import marginal_bases
from qiskit_genbound.simulator.marginals import marginal_chances
from tests import oracles


@pytest.fixture(scope="module")
def fitted():
    trial = Trial.of("ring", 3, 0)
    return trial, gb.fit_twin(*trial.at, trial.device, trial.twin, 200_000)


@pytest.mark.parametrize(
    ("kind", "rate", "channel"),
    [
        ("zz", 0.3, turn("ZZ", 0.3)),
        ("zx", 0.3, turn("XZ", 0.3)),
        ("y 1", -0.2, turn("YI", -0.2)),
        ("depolarizing", 0.1, aer.depolarizing_error(1 - np.exp(-0.1), 2)),
        ("damping 0", 0.1, turn("I", 0).tensor(aer.amplitude_damping_error(1 - np.exp(-0.1)))),
        ("dephasing 1", 0.1, aer.phase_damping_error(1 - np.exp(-0.2)).tensor(turn("I", 0))),
    ],
)
def test_each_kind_is_aers(kind, rate, channel):
    assert site_matrix(None, Site("pair", (0, 1)), {kind: rate}) == pytest.approx(
        PTM(channel).data.real
    )


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.booleans())
def test_the_fit_predicts_what_its_simulator_runs_and_derives_it_rightly(seed, on_device):
    model, weights, X = oracles.random_model(seed, 3, 5, oracles.AER_GATES)
    base = (
        gb.Simulator.from_backend(FakeManilaV2())
        if on_device
        else gb.Simulator(oracles.random_noise_model(seed))
    )
    family, rng = Family(base.noise.programs(model), True), np.random.default_rng(seed)
    rates, direction = rng.uniform(0.1, 0.9, (2, len(family.rates))) * family.usual
    angles, axes = model.angles(weights, X[:1]), rng.integers(1, 4, (4, 3))

    def run(vector):
        program = FittedNoise(base.noise, by_site(family.rates, vector)).program(model)
        return marginal_chances(program, marginal_bases([(0, 1, 2)], axes), angles)[0][0]

    at = rates, [FitCircuit(angles[0], (), axes)]
    assert family.chances(*at) == pytest.approx(run(rates), abs=1e-9)
    slope = (run(rates + 1e-4 * direction) - run(rates - 1e-4 * direction)) / 2e-4
    assert np.tensordot(direction, family.slopes(*at)[: len(rates)], 1) == pytest.approx(
        slope, abs=1e-5
    )


def test_it_learns_the_device_at_other_weights_and_rows_too(fitted):
    trial, twin = fitted
    rng, model = np.random.default_rng(1), trial.at[0]
    at = model, rng.uniform(-3, 3, model.n_weights), rng.uniform(-1, 1, (2, 3))
    truth = gb.Fisher.exact(oracles.qfim(*at, trial.noise), "sld", 2)
    assert (
        error(gb.qfim(*at, twin).value, truth)
        < 0.02
        < 0.05
        < error(gb.qfim(*at, trial.twin).value, truth)
    )
    assert not twin.fit.contradicted and not twin.check(*at, trial.device, 10**5).contradicted


def test_it_learns_a_readout_error_that_the_first_twin_lacks():
    trial = Trial.of("bricks", 2, 0, readout=0.02)
    first = gb.Simulator(noise_model(trial.at[0], readout=0))
    found = gb.qfim(*trial.at, trial.device, "fitted", first, 300_000)
    assert (
        error(found.value, gb.Fisher.exact(oracles.qfim(*trial.at, trial.noise), "sld", 1)) < 0.025
    )
    assert "Model-based" in str(found) and "the twin fits" in str(found)


def test_its_noise_is_physical_and_runs_on_aer(fitted):
    trial, twin = fitted
    channels = [op for op in twin.noise.program(trial.at[0]).ops if isinstance(op, Channel)]
    assert all(PTM(op.transfer.matrix).is_cptp() for op in channels)
    found = gb.expectation(*trial.at, gb.Aer(twin.noise, 40_000, 0))
    assert abs(found.value - gb.expectation(*trial.at, twin).value) < 4 * found.stderr


@pytest.mark.parametrize("on_device", [False, True])
def test_it_trains_certifies_and_is_saved_like_any_simulator(on_device, iris, tmp_path):
    model = gb.paper_model(4, 1)
    model = gb.Model(model.circuit, model.inputs, model.weights, SparsePauliOp(["IZ", "XI"]))
    device = (
        gb.Simulator.from_backend(FakeManilaV2(), None, 512, 0, copies=2)
        if on_device
        else gb.Simulator(gb.Depolarizing(0.1), 512, 0)
    )
    twin = gb.fit_twin(model, np.ones(6), iris[0], device)
    found = gb.certify(model, *iris, twin)
    gb.save(found, tmp_path / "model.json")
    at, again = (np.ones(6), iris[0][:3]), gb.load(tmp_path / "model.json").predictor
    expected = gb.expectation(model, *at, twin).value
    assert "fitted to counts" in found.noise
    assert gb.expectation(again.model, *at, again.runner).value == pytest.approx(
        expected, abs=1e-12
    )
    assert gb.expectation(model, *at, pickle.loads(pickle.dumps(twin))).value == pytest.approx(
        expected
    )
    assert expected != pytest.approx(
        gb.expectation(model, *at, gb.exact_twin(device)).value, abs=1e-5
    )


@pytest.mark.parametrize("kind", LACKING)
def test_noise_that_it_lacks_is_reported(kind):
    trial = with_lacking_noise("ring", 3, 0, kind)
    with pytest.warns(UserWarning, match="misfit"):
        found = gb.qfim(*trial.at, trial.device, "fitted", trial.twin, 10**5)
    assert found.fit.contradicted and "contradict" in str(found)


def test_a_drift_is_seen_by_fresh_counts_and_by_the_witness(fitted):
    trial, twin = fitted
    better = gb.Simulator(noise_model(trial.at[0]), 4096, 0)
    with pytest.warns(UserWarning, match="misfit"):
        assert twin.check(*trial.at, better, 10**5).contradicted
    with pytest.warns(UserWarning, match="contradicts that twin"):
        gb.qfim(*trial.at, better, "witness", twin, 10**7)
    assert not gb.qfim(*trial.at, trial.device, "witness", trial.twin, 10**7).contradicts(
        gb.qfim(*trial.at, trial.device, "fitted", trial.twin)
    )
    with pytest.raises(gb.GenboundError, match="another circuit"):
        twin.check(gb.paper_model(1, 1), np.ones(6), [0.1], gb.Simulator(None, 10))


@pytest.mark.filterwarnings("ignore:misfit")
def test_false_alarms_are_rare_and_errors_are_of_the_stated_size():
    trials = [Trial.of("bricks", 2, seed) for seed in range(16)]
    found = [gb.qfim(*t.at, t.device, "fitted", t.twin, 10**5) for t in trials]
    assert sum(f.fit.contradicted for f in found) <= 1
    ratios = [
        np.linalg.norm(f.value - t.truth().value) / np.linalg.norm(f.stderr)
        for f, t in zip(found, trials)
    ]
    assert 0.5 < np.mean(ratios) < 1.5


@pytest.mark.parametrize("shots", [None, 4096])
def test_a_noiseless_twin_of_a_very_noisy_device(shots):
    model, weights, X = Trial.of("staircase", 2, 0).at
    device = gb.Simulator(gb.Depolarizing(0.04, "gates"), shots, 0)
    found = gb.qfim(model, weights, X, gb.fit_twin(model, weights, X, device, gb.Simulator()))
    truth = gb.qfim(model, weights, X, gb.exact_twin(device))
    assert error(found.value, truth) < 0.1 * error(
        gb.qfim(model, weights, X, gb.Simulator()).value, truth
    )
