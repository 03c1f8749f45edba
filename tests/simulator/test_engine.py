import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.quantum_info import Kraus, SparsePauliOp, Statevector
from qiskit_aer.noise import depolarizing_error

import qiskit_genbound as gb
from qiskit_genbound.simulator.engine import Engine
from qiskit_genbound.simulator.pure_plan import plan_pure
from tests import oracles

seeds, widths = st.integers(0, 10**6), st.integers(1, 4)


def check(model, weights, X, noise=None, reference=None, aer_noise=None):
    def expected(w):
        return oracles.values(reference or model, w, X[:2], aer_noise)

    runner = gb.Simulator(noise)
    assert gb.expectation(model, weights, X[:2], runner).value == pytest.approx(
        expected(weights), abs=1e-9
    )
    slopes = oracles.differences(expected, weights)
    for method in ("auto", "parameter-shift"):
        assert gb.gradient(model, weights, X[:2], runner, method).value == pytest.approx(
            slopes, abs=1e-6
        )


@given(seeds, widths, st.booleans())
def test_random_circuits(seed, n, channels):
    check(*oracles.random_model(seed, n, 16, channels=channels))


@pytest.mark.parametrize("seed", range(8))
def test_noise_models_act_where_aer_puts_them(seed):
    noise = oracles.random_noise_model(seed)
    check(*oracles.random_model(seed, gates=oracles.AER_GATES), noise, aer_noise=noise)


@pytest.mark.parametrize("p", [0, 0.1, 0.999999, 1])
@pytest.mark.parametrize("at", ["ends", "gates", "barriers"])
def test_depolarizing_placements(p, at):
    model = gb.reuploading_model(3, 2, 2)
    circuit, channel = (
        model.circuit.copy_empty_like(),
        Kraus(depolarizing_error(p, 1)).to_instruction(),
    )

    def add_noise(qubits):
        for qubit in qubits:
            circuit.append(channel, [qubit])

    for item in model.circuit.data:
        if at == "ends" and model.weights[0] in item.params:
            add_noise(circuit.qubits)
        circuit.append(item)
        if at == ("barriers" if item.name == "barrier" else "gates"):
            add_noise(item.qubits)
    if at == "ends":
        add_noise(circuit.qubits)
    rng = np.random.default_rng(0)
    reference = gb.Model(circuit, model.inputs, model.weights)
    check(model, rng.normal(size=18), rng.normal(size=(2, 2)), gb.Depolarizing(p, at), reference)


@given(seeds, widths)
def test_pure_state_kernel(seed, n):
    model, weights, X = oracles.random_model(seed, n, 16)
    engine = Engine(plan_pure(model.ideal.ops, range(n), model.outputs))
    values, jacobian = engine.evaluate(model.angles, weights, X, derivatives=True)
    assert values[:, 0] == pytest.approx(oracles.values(model, weights, X), abs=1e-9)
    slopes = oracles.differences(lambda w: oracles.values(model, w, X[:1]), weights)
    assert jacobian[:1, 0] == pytest.approx(slopes, abs=1e-6)


def test_thirteen_entangled_qubits_with_several_outputs():
    base, rng = gb.reuploading_model(13, 13, 3), np.random.default_rng(0)
    labels = ["XYZ" * 4 + "I", "Z" * 13]
    model = gb.Model(base.circuit, base.inputs, base.weights, labels)
    weights, x, direction = rng.normal(size=117) / 3, rng.normal(size=13) / 3, rng.normal(size=117)

    def expected(step):
        state = Statevector(oracles.bound(model, weights + step[0] * direction, x))
        return np.array([state.expectation_value(SparsePauliOp(label)).real for label in labels])

    assert gb.expectation(model, weights, x, gb.Simulator()).value[0] == pytest.approx(
        expected([0]), abs=1e-12
    )
    slopes = gb.gradient(model, weights, x, gb.Simulator()).value[0] @ direction
    assert slopes == pytest.approx(oracles.differences(expected, np.zeros(1))[:, 0], abs=1e-7)


def test_deep_strong_noise_keeps_the_gradients_digits():
    """Undoing 200 uneven channels by division alone would leave no digit standing."""
    w, circuit = ParameterVector("w", 200), QuantumCircuit(1)
    for k, angle in enumerate(w):
        (circuit.rx if k % 2 else circuit.ry)(angle, 0)
        circuit.append(Kraus([np.sqrt(0.55) * np.eye(2), np.sqrt(0.45) * np.diag([1, -1])]), [0])
    model, weights = gb.Model(circuit, [], w), np.random.default_rng(0).normal(size=200) / 10
    found = gb.gradient(model, weights, None, gb.Simulator()).value[0]
    for k in (0, 1, 100, 199):
        up, down = (
            oracles.values(model, weights + s * np.eye(200)[k], [[]])[0]
            for s in (np.pi / 2, -np.pi / 2)
        )
        assert found[k] == pytest.approx((up - down) / 2, abs=1e-11)


@pytest.mark.parametrize("qubit", [0, 50])
def test_a_hundred_qubits_by_their_light_cone(qubit):
    def chain(qubits):
        circuit, w = QuantumCircuit(len(qubits)), ParameterVector("w", 2 * len(qubits))
        for layer in range(2):
            for k in range(len(qubits)):
                circuit.ry(w[2 * k + layer], k)
            for k in range(len(qubits) - 1):
                circuit.cz(k, k + 1)
        observable = SparsePauliOp.from_sparse_list([("X", [qubits.index(qubit)], 1)], len(qubits))
        return gb.Model(circuit, [], w, observable), np.sin(
            np.arange(2 * qubits[0], 2 * qubits[-1] + 2)
        )

    (whole, weights), (part, few) = chain(range(100)), chain(range(max(qubit - 3, 0), qubit + 4))
    found = gb.expectation(whole, weights, None, gb.Simulator()).value
    assert found == pytest.approx(oracles.values(part, few, [[]]), abs=1e-12)
    noisy = [
        gb.expectation(whole, weights, None, r)
        for r in (gb.Simulator(gb.Depolarizing(0.1)), gb.Aer(gb.Depolarizing(0.1), seed=0))
    ]
    assert abs(noisy[0].value - noisy[1].value) < 4 * noisy[1].stderr


def test_a_sum_of_local_terms_over_a_wide_circuit():
    base, runner = gb.reuploading_model(40, 3, 2), gb.Simulator(gb.Depolarizing(0.1))
    terms = [SparsePauliOp.from_sparse_list([("XZ", [q, q + 1], q)], 40) for q in range(39)]
    arguments = (np.sin(np.arange(240)), np.ones((2, 3)), runner)
    for function in (gb.expectation, gb.gradient):
        whole, *parts = (
            function(gb.Model(base.circuit, base.inputs, base.weights, term), *arguments).value
            for term in (sum(terms), *terms)
        )
        assert whole == pytest.approx(sum(parts), abs=1e-11)


@given(st.floats(-1e9, 1e9))
def test_large_angles(angle):
    x, circuit = Parameter("x"), QuantumCircuit(1)
    circuit.ry(x, 0)
    found = gb.expectation(
        gb.Model(circuit, [x], [], ["Z", "X"]), [], [[angle]], gb.Simulator()
    ).value[0]
    assert found == pytest.approx([float(mpmath.cos(angle)), float(mpmath.sin(angle))], abs=2e-14)


def test_threads_and_batch_size_change_nothing():
    model, rng = gb.reuploading_model(4, 4, 3), np.random.default_rng(0)
    weights, X, runner = (
        rng.normal(size=36),
        rng.normal(size=(5003, 4)),
        gb.Simulator(gb.Depolarizing(0.1)),
    )
    with gb.limit_threads(3):
        threaded = gb.gradient(model, weights, X, runner).value
    with gb.limit_threads(1):
        assert np.array_equal(threaded, gb.gradient(model, weights, X, runner).value)
    assert np.array_equal(threaded[-1:], gb.gradient(model, weights, X[-1:], runner).value)


@pytest.mark.parametrize(
    "runner", [gb.Simulator(), gb.Simulator(gb.Depolarizing(0.1)), gb.Aer()], ids=str
)
def test_too_wide_is_refused(runner):
    model = gb.reuploading_model(40, 40, 24)
    with pytest.raises(gb.LimitError, match=r"limit of \d+.*local observable"):
        gb.expectation(model, np.ones(model.n_weights), np.ones((1, 40)), runner)
