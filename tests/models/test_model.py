import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, qpy
from qiskit.circuit import AnnotatedOperation, ControlModifier, Parameter
from qiskit.circuit import library as lib
from qiskit.quantum_info import Clifford, SparsePauliOp, Statevector
from qiskit_aer.noise import NoiseModel, depolarizing_error
from scipy.linalg import expm

import qiskit_genbound as gb
from qiskit_genbound.simulator.runner import live_weights
from tests import oracles

a, b = Parameter("a"), Parameter("b")
EXACT = gb.Simulator()


def one_qubit(angle):
    circuit = QuantumCircuit(1, 1)
    circuit.ry(angle, 0)
    return circuit


def custom():
    inner = QuantumCircuit(2, name="mine")
    inner.rzz(a * b, 0, 1)
    inner.u(a, 0.3, b, 1)
    return inner.to_gate()


@pytest.mark.parametrize(
    "gate",
    [
        custom(),
        custom().control(1, annotated=False),
        AnnotatedOperation(lib.RYGate(a - b), ControlModifier(2)),
        lib.CRXGate(a + b, ctrl_state=0),
        lib.XXPlusYYGate(a, b),
        lib.MCPhaseGate(a * b, 2),
        lib.RXGate((1 - a) / (2 + b.cos()) + (a * a + 1).log() - 2**b + abs(a) + b.arctan()),
        lib.PauliEvolutionGate(SparsePauliOp(["XYZ", "ZZZ"], [1, 0.5]), a * b),
    ],
    ids=lambda gate: gate.name,
)
def test_gates(gate):
    circuit = QuantumCircuit(3)
    circuit.initialize([0.6, 0.8j], 0)
    circuit.append(Clifford(lib.HGate()), [1])
    circuit.u(1, 2, 3, 2)
    circuit.append(gate, range(gate.num_qubits))
    model, weights = (
        gb.Model(circuit, [], [a, b], SparsePauliOp(["XXI", "YZX", "IIY", "ZIZ"])),
        np.array([0.7, -1.2]),
    )

    def expected(w):
        return Statevector(oracles.bound(model, w, [])).expectation_value(model.observable).real

    assert gb.expectation(model, weights, None, EXACT).value[0] == pytest.approx(
        expected(weights), abs=1e-12
    )
    assert gb.gradient(model, weights, None, EXACT).value[0] == pytest.approx(
        oracles.differences(expected, weights), abs=1e-7
    )


def test_pauli_model_uses_the_papers_angles():
    labels, weights = ["XY", "ZX", "YI"], [0.3, 1.1, -0.6]
    state = np.kron(*[[np.cos(0.4), np.sin(0.4)]] * 2)
    for label, weight in zip(labels, weights):
        state = expm(-1j * weight * SparsePauliOp(label).to_matrix()) @ state
    found = gb.expectation(gb.pauli_model(labels), weights, [0.8], EXACT).value[0]
    assert found == pytest.approx(np.abs(state) ** 2 @ [1, -1, 1, -1])


@pytest.mark.parametrize(("entangler", "count"), [("line", 8), ("ring", 7)])
def test_dead_angles_are_those_with_no_gradient(entangler, count):
    model, rng = gb.paper_model(4, entangler=entangler), np.random.default_rng(0)
    X = rng.normal(size=(2, 4))
    slopes = oracles.differences(lambda w: oracles.values(model, w, X), rng.normal(size=12))
    assert (
        live_weights(model, model.ideal).tolist()
        == np.flatnonzero(np.abs(slopes).max(axis=0) > 1e-8).tolist()
    )
    assert gb.gradient(model, np.ones(12), X, gb.Simulator(shots=10)).shots == 2 * count * 2 * 10


def test_periods():
    c, d = Parameter("c"), Parameter("d")
    circuit = QuantumCircuit(2)
    circuit.cry(a, 0, 1)
    circuit.rx(2 * b, 0)
    circuit.ry(3 * b + c, 0)
    circuit.rz(np.sqrt(2) * c + d, 1)
    circuit.rz(d * d, 1)
    assert gb.Model(circuit, [], [a, b, c, d]).angles.periods == pytest.approx(
        [4 * np.pi, 2 * np.pi, np.inf, np.inf]
    )


def test_noise_reaches_labelled_and_nested_gates():
    inner = QuantumCircuit(1)
    inner.ry(a, 0, label="tagged")
    circuit, noise = QuantumCircuit(1), NoiseModel()
    circuit.append(inner.to_gate(), [0])
    noise.add_all_qubit_quantum_error(depolarizing_error(0.25, 1), "ry")
    assert gb.expectation(
        gb.Model(circuit, [], [a]), [0], None, gb.Simulator(noise)
    ).value == pytest.approx(0.75)


def test_a_noise_model_that_misses_every_gate_is_refused():
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.25, 1), "sx")
    with pytest.raises(gb.GenboundError, match="touches no gate"):
        gb.expectation(gb.Model(one_qubit(a), [], [a]), [0], None, gb.Aer(noise))


def test_later_changes_to_the_circuit_do_not_reach_the_model():
    circuit = one_qubit(a)
    model = gb.Model(circuit, [], [a])
    circuit.x(0)
    for copy in (model, pickle.loads(pickle.dumps(model))):
        assert gb.expectation(
            copy, [0], None, gb.Simulator(gb.Depolarizing(0.5))
        ).value == pytest.approx(0.25)


def measured_then(action):
    circuit = one_qubit(a)
    circuit.measure(0, 0)
    action(circuit)
    return gb.Model(circuit, [], [a])


def branch(circuit):
    with circuit.if_test((0, 1)):
        circuit.x(0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gb.Model(one_qubit(a * b), [], [a]), "b: in the circuit but in neither"),
        (lambda: gb.Model(one_qubit(a), [a], [a]), "a: listed twice"),
        (lambda: gb.Model(one_qubit(a), [b], [a]), "b: listed but not in"),
        (lambda: gb.Model(one_qubit(a), [], [a], "ZZ"), "acts on 2 qubits"),
        (lambda: gb.Model(one_qubit(a), [], [a], SparsePauliOp("Z", 1j)), "Hermitian"),
        (lambda: measured_then(branch), "control flow"),
        (lambda: measured_then(lambda c: c.h(0)), "mid-circuit measurement"),
        (
            lambda: gb.expectation(gb.paper_model(2), np.ones(5), [[1, 2]], EXACT),
            r"weights has shape \(5,\)",
        ),
        (
            lambda: gb.expectation(gb.paper_model(2), np.ones(12), [[1, 2, 3]], EXACT),
            r"X has shape \(1, 3\)",
        ),
        (
            lambda: gb.expectation(gb.paper_model(2), np.ones(12), [[1, np.nan]], EXACT),
            r"NaN at \[0, 1\]",
        ),
        (
            lambda: gb.expectation(gb.Model(one_qubit(a.arcsin()), [a]), [], [[2]], EXACT),
            "expression.*NaN",
        ),
        (lambda: gb.expectation(gb.paper_model(2), np.ones(12), [[1, 2]], "aer"), "runner must be"),
        (
            lambda: gb.expectation(
                gb.paper_model(2),
                np.ones(12),
                [[1, 2]],
                gb.Simulator(gb.Depolarizing(0.1, "barriers")),
            ),
            "no barriers",
        ),
        (lambda: gb.Depolarizing(1.5), "from 0 to 1"),
        (lambda: gb.Aer(shots=0), "shots must be"),
    ],
)
def test_refusals_name_the_cause(call, cause):
    with pytest.raises(gb.GenboundError, match=cause):
        call()


@pytest.mark.parametrize("kind", ["qasm", "qpy"])
def test_files_keep_the_numeric_order(tmp_path, kind):
    built = gb.from_feature_map(lib.zz_feature_map(3), lib.efficient_su2(3, reps=1))
    path = tmp_path / f"circuit.{kind}"
    with path.open(
        "w" if kind == "qasm" else "wb", **({"encoding": "utf-8"} if kind == "qasm" else {})
    ) as file:
        (qasm3 if kind == "qasm" else qpy).dump(built.circuit, file)
    weights, X = np.arange(12) / 5, [[0.1, 0.5, 0.9]]
    assert gb.expectation(gb.load_model(path), weights, X, EXACT).value == pytest.approx(
        oracles.values(built, weights, X)
    )


HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'
DOUBLING = "gate g0 q { x q; }\n" + "".join(
    f"gate g{k + 1} q {{ g{k} q; g{k} q; }}\n" for k in range(40)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "input array[float[64], 2] x;", "input arrays"),
        (HEAD + "input int x;", "float or angle"),
        (HEAD + 'include "other.inc";', "only stdgates"),
        (HEAD + "input float a; qubit q; ry(a) q;", "no parameter named x"),
        (HEAD + "qubit q;\nry(0.1 q;", "line 4"),
        (HEAD + "qubit q; nonsense q;", "nonsense"),
        (HEAD + "qubit[100000000] q;", "limit of 2,000"),
        (HEAD + DOUBLING + "qubit q; g40 q;", "once expanded"),
        (HEAD + "qubit[2000] q;" + "h q;" * 101, "once expanded"),
        (HEAD + "qubit q; pow(1000000000) @ x q;", "once expanded"),
        ("OPENQASM 2.0;\nqreg q[1];", "version '2.0'"),
        ("QISKIT and then nothing of use", "QPY"),
        ("", "empty"),
    ],
    ids=range(13),
)
def test_bad_files(tmp_path, text, cause):
    (tmp_path / "c.qasm").write_text(text)
    with pytest.raises(gb.GenboundError, match=cause) as caught:
        gb.load_model(tmp_path / "c.qasm")
    assert "\n" not in str(caught.value)
