"""Circuits as Qiskit's users build them: wrapped, nested, and bound to expressions."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit import library as lib
from qiskit.quantum_info import SparsePauliOp, random_unitary

import qiskit_genbound as gb
from tests.oracles import ALL_GATES

# Names that OpenQASM has taken, and names whose alphabetical order is not their numeric one.
NAMES = ["theta", "phi", "t", "p", "p0", "s", "w10", "w2", "alpha", "pi", "z z"]
SYMBOLS = [Parameter(name) for name in NAMES]
FUNCTIONS = [
    lambda a: a,
    lambda a: a,
    lambda a: -a,
    lambda a: 0.3 - 1.5 * a,
    lambda a: np.pi / 2 * a,
    lambda a: a**2,
    lambda a: 2**a,
    lambda a: 1 / (2 + a.cos()),
    lambda a: (a.sin() / 2).arccos(),
    lambda a: a.arctan().tan(),
    lambda a: (1 + abs(a)).log(),
    lambda a: (-(a * a)).exp(),
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def expression(rng, symbols):
    first, second = (pick(rng, FUNCTIONS)(symbols[k]) for k in rng.permutation(len(symbols))[:2])
    return pick(rng, [first, first, first * second, first - second, (np.pi - first) * second])


def wrapped(rng, symbols, depth):
    """A custom gate, with its own parameters bound to functions of as many of `symbols`."""
    count = rng.integers(2, len(symbols) + 1)
    own = [SYMBOLS[k] for k in rng.permutation(len(SYMBOLS))[:count]]
    inner = body(rng, own, depth - 1, 2)
    inner.name = pick(rng, ["block", "turn", "rzz", "my gate"])
    chosen = [symbols[k] for k in rng.permutation(len(symbols))[:count]]
    plain = [lambda a: a, lambda a: 2 * a, lambda a: a.sin()]
    values = {name: pick(rng, plain)(symbol) for name, symbol in zip(own, chosen)}
    return inner.to_gate(parameter_map=values)


def body(rng, symbols, depth, length):
    circuit = QuantumCircuit(3)
    for k, symbol in enumerate(symbols):
        (circuit.rx if k % 2 else circuit.ry)(symbol, k % 3)
    for _ in range(length):
        name = pick(rng, list(ALL_GATES))
        width, angles = ALL_GATES[name]
        qubits = rng.permutation(3).tolist()
        getattr(circuit, name)(*[expression(rng, symbols) for _ in range(angles)], *qubits[:width])
        kind = rng.integers(8)
        if kind < 3 and depth:
            circuit.append(wrapped(rng, symbols, depth), qubits)
        elif kind == 3:
            time = 0.7 * pick(rng, symbols)
            circuit.append(lib.PauliEvolutionGate(SparsePauliOp(["XZY", "ZIZ"]), time), qubits)
        elif kind == 4:
            circuit.append(lib.CRYGate(expression(rng, symbols), ctrl_state=0), qubits[:2])
        elif kind == 5:
            circuit.unitary(random_unitary(4, seed=rng), qubits[:2])
    return circuit


def nested_model(seed):
    """A model of 2 inputs and 11 weights, some weights, and some rows."""
    rng = np.random.default_rng(seed)
    x, w = ParameterVector("x", 2), ParameterVector("θ", 11)
    circuit = QuantumCircuit(3)
    circuit.ry(x[0], 0)
    circuit.rx(x[1], 1)
    circuit.append(lib.PauliEvolutionGate(SparsePauliOp("XYZ"), 2 * w[3]), range(3))
    circuit.compose(body(rng, [*x, *w][:: -1 if seed % 2 else 1][:11], 2, 4), inplace=True)
    circuit.compose(body(rng, [*w], 0, 1), inplace=True)
    model = gb.Model(circuit, x, w, SparsePauliOp(["IIZ", "XYI", "ZXZ"], [1, 0.5, -0.7]))
    return model, rng.uniform(-1, 1, 11), rng.uniform(-1, 1, (2, 2))
