"""A circuit means the same after OpenQASM and QPY. The oracle is Qiskit's Statevector."""

import io
import tracemalloc

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, qpy, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit import library as lib
from qiskit.quantum_info import Pauli, SparsePauliOp, Statevector
from qiskit_aer.noise import NoiseModel, depolarizing_error

import qiskit_genbound as gb
from tests import oracles
from tests.models.random_circuits import nested_model

EXACT = gb.Simulator()
HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\ninput float a;\ninput float b;\n'


def reloaded(tmp_path, circuit, kind, **options):
    path = tmp_path / f"circuit.{kind}"
    if kind == "qasm":
        path.write_text(qasm3.dumps(circuit), encoding="utf-8")
    else:
        with path.open("wb") as file:
            qpy.dump(circuit, file)
    return gb.load_model(path, **options)


def written(tmp_path, body, observable=None):
    (tmp_path / "c.qasm").write_text(HEAD + body, encoding="utf-8")
    return gb.load_model(tmp_path / "c.qasm", None, observable)


@pytest.mark.parametrize("kind", ["qasm", "qpy"])
@pytest.mark.parametrize("seed", range(16))
def test_random_nested_circuits_survive(tmp_path, seed, kind):
    model, weights, X = nested_model(seed)
    loaded = reloaded(tmp_path, model.circuit, kind, observable=model.observable)
    assert gb.expectation(loaded, weights, X, EXACT).value == pytest.approx(
        oracles.values(model, weights, X), abs=1e-8
    )
    for at in ("ends", "gates"):
        noisy = gb.Simulator(gb.Depolarizing(0.01, at))
        assert gb.expectation(loaded, weights, X, noisy).value == pytest.approx(
            gb.expectation(model, weights, X, noisy).value, abs=1e-8
        )


@pytest.mark.parametrize(
    "gate",
    [
        lib.PauliGate("XY"),
        lib.GlobalPhaseGate(0.3),
        lib.StatePreparation([0.6, 0, 0, 0.8j]),
        lib.PauliProductRotationGate(Pauli("XZ"), 2 * Parameter("t")),
        lib.MCPhaseGate(2 * Parameter("t"), 2),
        lib.zz_feature_map(3, parameter_prefix="a").to_gate(),
    ],
    ids=lambda gate: gate.name,
)
def test_library_gates_survive_openqasm(tmp_path, gate):
    circuit, x = QuantumCircuit(3), Parameter("x")
    circuit.ry(x, range(3))
    circuit.append(gate, range(gate.num_qubits))
    weights = [parameter for parameter in circuit.parameters if parameter != x]
    model = gb.Model(circuit, [x], weights, SparsePauliOp(["XXY", "ZIX", "IZZ"]))
    loaded = reloaded(tmp_path, circuit, "qasm", observable=model.observable)
    values = np.linspace(0.4, 1, len(weights))
    assert gb.expectation(loaded, values, [[0.9]], EXACT).value == pytest.approx(
        oracles.values(model, values, [[0.9]])
    )


@pytest.mark.parametrize(
    ("body", "angle"),
    [
        ("gate turn(theta, phi) r { ry(theta) r; rz(phi) r; } turn(a, b) q;", 0.5),
        ("gate turn(a, b) r { ry(a) r; rz(b) r; } turn(b, a) q;", 1.3),
        ("gate g(a) r { ry(2 * a) r; } gate f(b, a) r { g(a * b) r; } f(a, b / 2) q;", 0.65),
        ("gate g(t) r { ry(t) r; } inv @ g(a) q; pow(2) @ g(0.4) q; g(b) q;", 1.6),
        ("ry(-a**2 + sqrt(b) * arccos(a) / exp(1)) q;", -0.25 + 1.3**0.5 * np.arccos(0.5) / np.e),
        ("gate unitary(t) r { ry(t) r; } unitary(a) q;", 0.5),
        ("ry(4 / 2 * a + 2**-1) q;", 1.5),
    ],
    ids=range(7),
)
def test_written_gates_follow_the_language(tmp_path, body, angle):
    model = written(tmp_path, f"qubit q; {body}", ["Z", "X"])
    z, x = gb.expectation(model, [0.5, 1.3], None, EXACT).value[0]
    assert z == pytest.approx(np.cos(angle))
    assert "rz" in body or x == pytest.approx(np.sin(angle))


@pytest.mark.parametrize("qubits", ["q[1:-1]", "q[2:-1:0]", "q[1:2]"])
def test_slices_include_their_last_qubit(tmp_path, qubits):
    model = written(tmp_path, f"qubit[3] q; ry(a + b) {qubits};", "ZII")
    assert gb.expectation(model, [0.5, 1.3], None, EXACT).value == pytest.approx(np.cos(1.8))


def test_a_noise_model_finds_exported_gates_by_name(tmp_path):
    circuit, noise = QuantumCircuit(2), NoiseModel()
    circuit.rzz(Parameter("x"), 0, 1)
    circuit.id(0)
    noise.add_all_qubit_quantum_error(depolarizing_error(0.2, 2), "rzz")
    noise.add_all_qubit_quantum_error(depolarizing_error(0.5, 1), "id")
    model = reloaded(tmp_path, circuit, "qasm")
    assert gb.expectation(model, [], [[1]], gb.Simulator(noise)).value == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("qubit q;\nry(1/2 * a) q;", r"line 6.*1\.0/2"),
        ("qubit q; ry(a ^ 2) q;", r"written \*\*"),
        ("qubit q; ry(floor(a)) q;", "cannot use floor"),
        ("qubit q; ry(c) q;", "c is not declared"),
        ("qubit q; ry(a * log(-1)) q;", "line 5"),
        ("gate g q { f q; } gate f q { g q; } qubit q; f q;", "f before it is defined"),
        ("gate g(t) q { rx(t) q; } qubit q; g(a, b) q;", "takes 1 angle"),
        ("ry(a) $99999999;", "limit of 2,000"),
        ("ry(a) $3; cx $3, $1;", "give an observable"),
    ],
    ids=range(9),
)
def test_refusals(tmp_path, body, cause):
    with pytest.raises(gb.GenboundError, match=cause):
        written(tmp_path, body)


def test_a_missing_include_is_named(tmp_path):
    (tmp_path / "c.qasm").write_text("OPENQASM 3; input float x; qubit q; rx(x) q;")
    with pytest.raises(gb.GenboundError, match=r"stdgates\.inc"):
        gb.load_model(tmp_path / "c.qasm")


def routed(measure):
    """A circuit, and the same on scattered qubits of a line, so that it needs swaps."""
    circuit = gb.from_feature_map(lib.zz_feature_map(3), lib.real_amplitudes(3, reps=1)).circuit
    line = [[k + step, k + 1 - step] for k in range(6) for step in (0, 1)]
    return circuit, transpile(
        circuit.measure_all(inplace=False) if measure else circuit,
        basis_gates=["rz", "sx", "cx"],
        coupling_map=line,
        initial_layout=[4, 2, 5],
        seed_transpiler=0,
    )


@pytest.mark.parametrize("kind", ["memory", "qpy", "qasm", "saved"])
def test_observables_follow_the_layout(tmp_path, kind):
    circuit, placed = routed(measure=kind == "qasm")
    x, w = [0.3, 0.8, 1.1], np.arange(6) / 3
    state = Statevector(circuit.assign_parameters([*x, *w]))

    def load(observable):
        if kind in ("qpy", "qasm"):
            return reloaded(tmp_path, placed, kind, observable=observable)
        model = gb.Model(placed, circuit.parameters[:3], circuit.parameters[3:], observable)
        if kind == "saved":
            found = gb.certify(model, [x, x], [0, 1], EXACT, weights=w, seen=False)
            return gb.load(gb.save(found, tmp_path / "m.json", True)).predictor.model
        return model

    physical = SparsePauliOp("XZI").apply_layout(placed.layout)
    for given, meant in ((None, "IIZ"), ("XZI", "XZI"), (physical, "XZI")):
        assert gb.expectation(load(given), w, [x], EXACT).value == pytest.approx(
            state.expectation_value(SparsePauliOp(meant)).real
        )
    if kind != "saved":
        found = gb.certify(load(None), [x] * 3, [0, 1, 2], EXACT, weights=w, seen=False)
        assert found.predictor.outputs([x])[0] == pytest.approx(
            [state.expectation_value(SparsePauliOp(z)).real for z in ("IIZ", "IZI", "ZII")]
        )


def test_parts_that_were_transpiled_apart_must_fit():
    def placed(circuit, layout):
        return transpile(circuit, coupling_map=[[0, 1], [1, 0]], initial_layout=layout)

    features, ansatz = lib.z_feature_map(2, reps=1), lib.real_amplitudes(2, reps=1)
    w, X = np.arange(4) / 3, [[0.2, 0.9]]
    model = gb.from_feature_map(placed(features, [1, 0]), placed(ansatz, [1, 0]))
    assert gb.expectation(model, w, X, EXACT).value == pytest.approx(
        oracles.values(gb.from_feature_map(features, ansatz), w, X)
    )
    with pytest.raises(gb.GenboundError, match="compose them first"):
        gb.from_feature_map(placed(features, [1, 0]), ansatz)


@pytest.mark.parametrize("version", [13, 17, qpy.QPY_VERSION])
def test_no_count_in_a_qpy_header_is_trusted(tmp_path, version):
    inner, circuit = QuantumCircuit(3, name="inner"), QuantumCircuit(3, name="outer")
    inner.ry(ParameterVector("x", 1)[0], 0)
    circuit.append(inner.to_gate(), range(3))
    qpy.dump(circuit, buffer := io.BytesIO(), version=version)
    good, header = buffer.getvalue(), b"f\x00\x08\x00\x00\x00\x03"
    starts = [k + 3 for k in range(len(good)) if good.startswith(header, k)]
    assert len(starts) == 2
    tracemalloc.start()
    for place in [10, *starts, *(start + 4 for start in starts)]:
        (tmp_path / "c.qpy").write_bytes(good[:place] + b"\x01" + good[place + 1 :])
        with pytest.raises(gb.GenboundError, match=r"too large|circuits"):
            gb.load_model(tmp_path / "c.qpy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7
