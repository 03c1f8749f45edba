"""A parameterized circuit, its inputs and weights, and what is measured."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import PauliList, SparsePauliOp

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.angles import AngleMap
from qiskit_genbound.models.layouts import logical_qubits
from qiskit_genbound.models.lowering import lower
from qiskit_genbound.models.paulis import (
    PauliSum,
    moved,
    parse_numbered,
    parse_observable,
    spectral_range,
    support,
    to_operator,
)
from qiskit_genbound.models.program import Channel, Program, Z


class Model:
    """f(x; w): the mean of an observable after a parameterized circuit.

    Args:
        circuit: Any circuit without mid-circuit measurement or control flow. It is copied.
        inputs: The parameters that take a row's features, in column order.
        weights: The trainable parameters, in the order of the weight vector.
        observable: A Pauli label or sum; by default Z on qubit 0. A list gives one output each. On
            a wide circuit, number the qubits instead: "Z36", "X0X1" or "Z28+Z36". On a transpiled
            circuit the default follows the layout, and so does an observable that is as wide as the
            circuit was before, and narrower than it is now.

    Raises:
        GenboundError: A parameter is in neither list or in both, the observable does not fit, or
            the circuit has control flow or a mid-circuit measurement.
        LimitError: The circuit is too large.

    Example:
        >>> from qiskit.circuit import Parameter, QuantumCircuit
        >>> x, w, circuit = Parameter("x"), Parameter("w"), QuantumCircuit(1)
        >>> _ = circuit.ry(x + w, 0)
        >>> gb.Model(circuit, inputs=[x], weights=[w], observable="Z")
        Model(1 qubits, 1 inputs, 1 weights, 1 output)
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        inputs: Iterable[Parameter] | None = (),
        weights: Iterable[Parameter] | None = (),
        observable: Any = None,
    ) -> None:
        if not isinstance(circuit, QuantumCircuit) or not circuit.num_qubits:
            raise GenboundError("a model needs a QuantumCircuit with at least one qubit")
        limits.check_count(circuit.num_qubits, limits.QUBITS, "qubits", "use a narrower circuit")
        limits.check_count(len(circuit.data), limits.GATES, "gates", "shorten the circuit")
        self.n_qubits: int = circuit.num_qubits
        self.inputs, self.weights = _parameters("inputs", inputs), _parameters("weights", weights)
        limits.check_count(len(self.weights), limits.WEIGHTS, "weights", "share or fix some")
        _check_roles(circuit, self.inputs + self.weights)
        lowered = lower(circuit)
        self.circuit = circuit.copy()
        self.expressions, self.delays = lowered.expressions, lowered.delays
        self.angles = AngleMap(lowered.expressions, self.inputs, self.weights, lowered.encodings)
        self.encodings = lowered.encodings
        self.ideal = Program(tuple(lowered.ops), tuple(range(self.n_qubits)))
        self.programs: dict[Any, Program] = {}
        self.has_default_observable = observable is None
        self.single_output = not isinstance(observable, list | tuple | PauliList)
        if observable is None:
            self.outputs: tuple[PauliSum, ...] = (self.on_logical_qubits({((0, Z),): 1.0}),)
        else:
            listed = [observable] if self.single_output else observable
            self.outputs = tuple(map(self._observed, listed))
        if not self.outputs:
            raise GenboundError("the list of observables is empty")

    @cached_property
    def logical_qubits(self) -> list[int] | None:
        """Where each qubit of the untranspiled circuit ends, or None if that is lost."""
        return logical_qubits(self.circuit)

    def on_logical_qubits(self, terms: PauliSum) -> PauliSum:
        """An observable of the untranspiled circuit, moved to where its qubits end."""
        if self.logical_qubits is None:
            raise GenboundError(
                "the circuit names physical qubits and measures none, so its qubit 0 is unknown; "
                "give an observable on the physical qubits, or save the circuit as QPY"
            )
        return moved(terms, self.logical_qubits)

    def _observed(self, observable: Any) -> PauliSum:
        if (numbered := parse_numbered(observable)) is None:
            return self._placed(*parse_observable(observable))
        width = len(self.logical_qubits or range(self.n_qubits))
        if (highest := support([numbered])[-1]) >= width:
            raise GenboundError(
                f"the observable names qubit {highest}, and the circuit has qubits 0 to {width - 1}"
            )
        return self.on_logical_qubits(numbered) if self.logical_qubits else numbered

    def _placed(self, terms: PauliSum, width: int) -> PauliSum:
        # OpenQASM drops a device's idle qubits above the last one in use.
        device_wide = self.circuit.layout is not None and width > self.n_qubits
        if width == self.n_qubits or (device_wide and max([0, *support([terms])]) < self.n_qubits):
            return terms
        if width == len(self.logical_qubits or ()):
            return self.on_logical_qubits(terms)
        raise GenboundError(
            f"the observable acts on {width} qubits and the circuit has {self.n_qubits}"
        )

    @property
    def n_inputs(self) -> int:
        """The number of features in a row."""
        return len(self.inputs)

    @property
    def n_weights(self) -> int:
        """d, the length of the weight vector."""
        return len(self.weights)

    @property
    def observable(self) -> SparsePauliOp | list[SparsePauliOp]:
        """The observable, or the list of them."""
        operators = [to_operator(terms, range(self.n_qubits)) for terms in self.outputs]
        return operators[0] if self.single_output else operators

    @cached_property
    def output_ranges(self) -> Array:
        """The lowest and highest value of each output, shaped (outputs, 2)."""
        return np.array([spectral_range(terms) for terms in self.outputs])

    @cached_property
    def outputs_key(self) -> str:
        """Identifies the observables in caches."""
        return hashlib.sha256(repr(self.outputs).encode()).hexdigest()

    @cached_property
    def gates_key(self) -> str:
        """A digest of the lowered gates that is the same in every process."""
        digest = hashlib.sha256(str(self.n_qubits).encode())
        for op in self.ideal.ops:
            is_channel = isinstance(op, Channel)
            parts = (op.qubits, op.transfer.matrix.round(12).tolist()) if is_channel else op  # type: ignore[union-attr]
            digest.update(repr(parts).encode())
        for delay in self.delays:
            digest.update(repr(delay).encode())
        return digest.hexdigest()

    @cached_property
    def meaning_key(self) -> str:
        """Identifies the function that the model computes, however its angles are spelled."""
        values = np.linspace(0.2, 0.8, self.n_inputs + self.n_weights).tolist()
        point = dict(zip(self.inputs + self.weights, values))
        if self.encodings:
            row = np.array([values[: self.n_inputs]])
            angles = list(self.angles(np.array(values[self.n_inputs :]), row)[0])
        else:
            angles = [complex(expression.bind_all(point)) for expression in self.expressions]
        rounded = (np.round(angles, 8) + 0.0).tolist()
        return hashlib.sha256(
            repr((self.gates_key, self.outputs_key, rounded)).encode()
        ).hexdigest()

    def fingerprint(self) -> str:
        """Everything that decides the outputs, as text."""
        parts = (
            self.inputs,
            self.weights,
            self.expressions,
            *(e.amplitudes for e in self.encodings),
        )
        return repr((self.gates_key, self.outputs_key, [list(map(str, part)) for part in parts]))

    def with_outputs(self, outputs: Sequence[PauliSum]) -> Model:
        """The same circuit with other observables, one output each."""
        twin = object.__new__(Model)
        stale = ("output_ranges", "outputs_key")
        twin.__dict__ = {name: value for name, value in vars(self).items() if name not in stale}
        twin.outputs, twin.single_output, twin.has_default_observable = tuple(outputs), False, False
        return twin

    def check_weights(self, weights: Any) -> Array:
        """`weights` as a float vector of the right length."""
        vector = checks.finite("weights", () if weights is None else weights, limits.ANGLE)
        if vector.ndim > 1 or vector.size != self.n_weights:
            raise GenboundError(
                f"weights has shape {vector.shape}, and the model takes ({self.n_weights},)"
            )
        return vector.reshape(-1)

    def check_rows(self, X: Any) -> Array:
        """`X` as a float matrix with one column for each input. None is one row of no inputs."""
        if X is None:
            if self.inputs:
                raise GenboundError(f"X is None, and the model takes {self.n_inputs} inputs")
            return np.empty((1, 0))
        rows = checks.finite("X", X, limits.ANGLE)
        if rows.ndim == 1 and (self.n_inputs == 1 or len(rows) == self.n_inputs):
            rows = rows.reshape(-1, self.n_inputs) if self.inputs else np.empty((1, 0))
        if rows.ndim != 2 or rows.shape[1] != self.n_inputs:
            raise GenboundError(
                f"X has shape {rows.shape}, and the model takes (rows, {self.n_inputs})"
            )
        if not len(rows):
            raise GenboundError("X has no rows")
        limits.check_count(len(rows), limits.ROWS, "rows", "pass them in parts")
        return rows

    def __reduce__(self) -> tuple[Any, ...]:
        observable = None if self.has_default_observable else self.observable
        return Model, (self.circuit, self.inputs, self.weights, observable)

    def __deepcopy__(self, memo: dict[int, Any]) -> Model:
        # Models never change, so scikit-learn's clones can share the plans already made.
        return self

    def __repr__(self) -> str:
        return (
            f"Model({self.n_qubits} qubits, {self.n_inputs} inputs, {self.n_weights} weights, "
            f"{len(self.outputs)} output{'s' if len(self.outputs) > 1 else ''})"
        )


def _parameters(role: str, given: Any) -> tuple[Parameter, ...]:
    listed = () if given is None else tuple(given) if isinstance(given, Iterable) else (given,)
    for item in listed:
        if not isinstance(item, Parameter):
            raise GenboundError(f"{role} must list Qiskit Parameters, and holds {item!r}")
    return listed


def _check_roles(circuit: QuantumCircuit, listed: tuple[Parameter, ...]) -> None:
    present, counts = set(circuit.parameters), Counter(listed)
    problems = {
        "listed twice in inputs and weights": [p for p, count in counts.items() if count > 1],
        "in the circuit but in neither inputs nor weights": present - set(counts),
        "listed but not in the circuit": set(counts) - present,
    }
    for problem, parameters in problems.items():
        if parameters:
            names = sorted(parameter.name for parameter in parameters)
            more = f" and {len(names) - 5} more" if len(names) > 5 else ""
            raise GenboundError(f"parameter {', '.join(names[:5])}{more}: {problem}")
