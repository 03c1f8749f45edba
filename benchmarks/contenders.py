"""Each library's way to do each kind of work, at its best.

A contender takes a workload and returns a function that gives the answer as an array. One that is
too slow to do every row sets `share` on that function, and its time is scaled by it.
"""

from dataclasses import replace

import numpy as np

SHOTS = 4096


def on_some_rows(rows, contender):
    def build(load):
        run = contender(replace(load, rows=min(rows, load.rows)))
        run.share = min(rows, load.rows) / load.rows
        return run

    return build


def ours(function, runner="Simulator", **settings):
    def build(load):
        import qiskit_genbound as gb

        model, (w, X), where = load.model(), load.data(), getattr(gb, runner)(**settings)
        return lambda: getattr(gb, function)(model, w, X, where).value

    return build


def _jax():
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax


def _tensorcircuit(load):
    """(w, x) -> the finished circuit, as a density matrix if there is noise."""
    _jax()
    import tensorcircuit as tc

    tc.set_backend("jax")
    tc.set_dtype("complex128")
    noisy = load != load.noiseless()

    def build(w, x):
        circuit = (tc.DMCircuit if noisy else tc.Circuit)(load.qubits)
        for name, qubits, angle in load.gates:
            if name == "noise":
                circuit.depolarizing(*qubits, px=angle / 4, py=angle / 4, pz=angle / 4)
            else:
                getattr(circuit, name)(*qubits, **({"theta": angle(x, w)} if angle else {}))
        return circuit

    return build, lambda w, x: build(w, x).expectation((tc.gates.z(), [0])).real


def _pennylane(load, device, **options):
    import pennylane as qml

    names = {"cx": "CNOT", "h": "Hadamard", "rzz": "IsingZZ"}

    @qml.qnode(qml.device(device, wires=load.qubits), **options)
    def value(w, x):
        for name, qubits, angle in load.gates:
            if name == "noise":
                qml.DepolarizingChannel(0.75 * angle, qubits)
            else:
                getattr(qml, names.get(name, name.upper()))(
                    *([angle(x, w)] if angle else []), qubits
                )
        return qml.expval(qml.Z(0))

    return value


def _jitted_jacobian(value, load):
    jax, (w, X) = _jax(), load.data()
    jacobian, w, X = (
        jax.jit(jax.vmap(jax.value_and_grad(value), (None, 0))),
        *map(jax.numpy.asarray, (w, X)),
    )
    return lambda: np.asarray(jacobian(w, X)[1])


def tensorcircuit_jacobian(load):
    return _jitted_jacobian(_tensorcircuit(load)[1], load)


def pennylane_jacobian(load):
    _jax()
    return _jitted_jacobian(
        _pennylane(load, "default.mixed", interface="jax", diff_method="backprop"), load
    )


def tensorcircuit_qfim(load):
    jax, (w, X), build = _jax(), load.data(), _tensorcircuit(load)[0]
    jnp = jax.numpy

    def mixed(w, x):
        def rho(w):
            return build(w, x).densitymatrix()

        values, basis = jnp.linalg.eigh(rho(w))
        slopes = basis.conj().T @ jnp.moveaxis(jax.jacfwd(rho)(w), -1, 0) @ basis
        scaled = (slopes * jnp.sqrt(2 / (values[:, None] + values))).reshape(len(w), -1)
        return (scaled @ scaled.conj().T).real

    def pure(w, x):
        return _pure_qfim(build(w, x).state(), jax.jacfwd(lambda w: build(w, x).state())(w).T)

    one = pure if load == load.noiseless() else mixed
    mean = jax.jit(lambda w, X: jax.vmap(one, (None, 0))(w, X).mean(axis=0))
    return lambda: np.asarray(mean(w, X))


def _pure_qfim(state, slopes):
    overlaps = slopes @ state.conj()
    products = slopes.real @ slopes.real.T + slopes.imag @ slopes.imag.T
    return 4 * (products - (overlaps[:, None] * overlaps.conj()).real)


def lightning_jacobian(load):
    """Straight to the device's adjoint method, which skips PennyLane's tracing."""
    import pennylane as qml

    device, (w, X) = qml.device("lightning.qubit", wires=load.qubits), load.data()
    node, weights = _pennylane(load, "lightning.qubit"), qml.numpy.array(w, requires_grad=True)
    tapes = [qml.workflow.construct_tape(node)(weights, x) for x in X]
    return lambda: np.array(device.execute_and_compute_derivatives(tapes)[1])


def _qulacs_gate(name, qubits, angle):
    from qulacs import gate

    # Qulacs turns the other way.
    return gate.CNOT(*qubits) if name == "cx" else getattr(gate, name.upper())(*qubits, -angle)


def _is_trained(load):
    w, x = np.ones(load.weights), np.zeros(load.inputs)
    return [bool(angle and angle(x, w)) for _, _, angle in load.gates]


def qulacs_jacobian(load):
    from qulacs import Observable, ParametricQuantumCircuit

    (w, X), observable, circuits = load.data(), Observable(load.qubits), []
    observable.add_operator(1.0, "Z 0")
    for x in X:
        circuits.append(circuit := ParametricQuantumCircuit(load.qubits))
        for (name, qubits, angle), trained in zip(load.gates, _is_trained(load)):
            if trained:
                getattr(circuit, f"add_parametric_{name.upper()}_gate")(*qubits, -angle(x, w))
            else:
                circuit.add_gate(_qulacs_gate(name, qubits, angle and angle(x, w)))
    return lambda: -np.array([circuit.backprop(observable) for circuit in circuits])


def qulacs_qfim(load):
    """Each derivative starts from the shared state at its gate, and runs the rest."""
    from qulacs import QuantumCircuit, QuantumState, gate

    (w, X), trained, rows = load.data(), _is_trained(load), []
    for x in X:
        gates = [
            _qulacs_gate(name, qubits, angle and angle(x, w)) for name, qubits, angle in load.gates
        ]
        rests = {k: QuantumCircuit(load.qubits) for k in np.flatnonzero(trained)}
        for k, rest in rests.items():
            for step in (
                getattr(gate, load.gates[k][0][1].upper())(*load.gates[k][1]),
                *gates[k + 1 :],
            ):
                rest.add_gate(step)
        rows.append((gates, rests))

    def one(gates, rests):
        state, slopes = QuantumState(load.qubits), []
        for k, step in enumerate(gates):
            step.update_quantum_state(state)
            if k in rests:
                rests[k].update_quantum_state(branch := state.copy())
                slopes.append(branch.get_vector())
        slopes = np.array(slopes)
        flat, overlaps = slopes.view(float), slopes @ state.get_vector().conj()
        return flat @ flat.T - np.outer(overlaps, overlaps.conj()).real

    return lambda: sum(one(*row) for row in rows) / len(rows)


def _device():
    from qiskit_ibm_runtime.fake_provider import FakeManilaV2

    return FakeManilaV2()


def _native(load):
    """The workload on the device, and the device's gate errors."""
    from qiskit import transpile
    from qiskit_aer.noise import NoiseModel

    circuit, x, w = load.circuit(channels=False)
    circuit = transpile(circuit, _device(), optimization_level=1, seed_transpiler=0)
    return circuit, x, w, NoiseModel.from_backend(_device(), readout_error=False)


def ours_on_device(load):
    import qiskit_genbound as gb

    circuit, x, w, noise = _native(load)
    model, runner = gb.Model(circuit, x, w, _z(load, circuit)), gb.Simulator(noise)
    weights, X = load.data()
    return lambda: gb.gradient(model, weights, X, runner).value


def _z(load, circuit):
    from qiskit.quantum_info import SparsePauliOp

    return SparsePauliOp("I" * (load.qubits - 1) + "Z").apply_layout(circuit.layout)


def aer_estimator_jacobian(load, device=False):
    from qiskit_aer.primitives import EstimatorV2

    circuit, x, w, noise = _native(load) if device else (*load.circuit(), None)
    (weights, X), d = load.data(), load.weights
    shifts = np.vstack([np.zeros(d), np.eye(d), -np.eye(d)]) * np.pi / 2
    table = np.array([[[*row, *(weights + shift)] for shift in shifts] for row in X])
    estimator = EstimatorV2(
        options={"backend_options": {"method": "density_matrix", "noise_model": noise}}
    )

    def run():
        values = (
            estimator.run([(circuit, _z(load, circuit), {(*x, *w): table})]).result()[0].data.evs
        )
        return (values[:, 1 : d + 1] - values[:, d + 1 :]) / 2

    return run


def _qnn(load, kind, **parts):
    from qiskit_machine_learning import neural_networks

    circuit, x, w = load.circuit()
    if kind == "EstimatorQNN":
        parts |= {"observables": _z(load, circuit), "default_precision": 0}
    return getattr(neural_networks, kind)(circuit=circuit, input_params=x, weight_params=w, **parts)


def qml_sampled_gradient(load):
    from qiskit_aer.primitives import SamplerV2

    sampler = SamplerV2(
        default_shots=SHOTS, options={"backend_options": {"method": "density_matrix"}}
    )
    network, (w, X) = (
        _qnn(load, "SamplerQNN", sampler=sampler, interpret=lambda b: b & 1, output_shape=2),
        load.data(),
    )
    return lambda: 2 * network.backward(X, w)[1][:, 0]


def _exact_qnn(load):
    from qiskit_aer.primitives import EstimatorV2

    return _qnn(
        load,
        "EstimatorQNN",
        estimator=EstimatorV2(options={"backend_options": {"method": "density_matrix"}}),
    )


def _weight_samples(load):
    return np.random.default_rng(1).uniform(-3, 3, (5, load.weights))


def ours_effective_dimension(load):
    import qiskit_genbound as gb

    model, samples, X = load.model(), _weight_samples(load), load.data()[1]
    return lambda: np.array([gb.effective_dimension(model, samples, X, gb.Simulator(), 1000)])


def qml_effective_dimension(load):
    from qiskit_machine_learning.neural_networks import EffectiveDimension

    study = EffectiveDimension(_exact_qnn(load), _weight_samples(load), load.data()[1])
    return lambda: np.array([study.get_effective_dimension(1000)])


def _fitting(load):
    """A start, rows and labels. Everyone runs L-BFGS on the squared loss to the same optimum."""
    w, X = load.data()
    return w / 3, X, np.where(X[:, 0::2].sum(axis=1) > 0, 1.0, -1.0)


def _lbfgs(loss_and_slope, start):
    from scipy.optimize import minimize

    return np.array(
        [
            minimize(
                loss_and_slope,
                start,
                jac=True,
                method="L-BFGS-B",
                options={"maxiter": 80, "ftol": 1e-7},
            ).fun
        ]
    )


def ours_fit(load):
    import qiskit_genbound as gb

    start, X, y = _fitting(load)
    circuit, settings = load.circuit(), {"initial": start, "loss": "squared", "weight_decay": 0}
    return lambda: np.array(
        gb.train(gb.Model(*circuit), X, y, gb.Simulator(), **settings).history[-1:]
    )


def qml_fit(load):
    network, (start, X, y) = _exact_qnn(load), _fitting(load)

    def loss_and_slope(w):
        error = network.forward(X, w)[:, 0] - y
        return np.mean(error**2) / 4, error @ network.backward(X, w)[1][:, 0] / (2 * len(y))

    return lambda: _lbfgs(loss_and_slope, start)


def pennylane_fit(load):
    jax, (start, X, y) = _jax(), _fitting(load)

    def run():
        value = jax.vmap(
            _pennylane(load, "default.mixed", interface="jax", diff_method="backprop"), (None, 0)
        )
        slope = jax.jit(jax.value_and_grad(lambda w: ((value(w, X) - y) ** 2).mean() / 4))
        return _lbfgs(lambda w: tuple(map(np.asarray, slope(w))), start)

    return run
