"""What the gate definitions that `qiskit.qasm3.dumps` writes stand for."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from openqasm3 import ast
from openqasm3.visitor import QASMVisitor
from qiskit.circuit import Gate
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import Operator

from qiskit_genbound.models.lowering import EVOLUTION
from qiskit_genbound.models.program import STANDARD_GATES

_FIRST_QUBIT = "_gate_q_0"
_UNRELATED_ANGLES = (0.7, -1.3, 2.1, 0.4)
_UNITARY_QUBITS = 6


def repaired(text: str) -> str:
    """The text without what Qiskit writes and no parser reads. Lines keep their numbers.

    That is a global phase as a gate on no qubit, and the labels or complex numbers that it passes
    to a gate whose body has no use for them.
    """
    text = re.sub(r"(?m)^gate global_phase\w*\(\w+\) +\{\n\}$", "\n", text)
    text = re.sub(r"(?m)^ *global_phase\w*\(.*\) *;$", "", text)
    bodies = re.findall(r"(?m)^gate (\w+)\(_gate_p_0.*\{([^}]*)\}", text)
    bound = {name for name, body in bodies if "_gate_p_" not in body}
    return re.sub(
        r"(?m)^( *(?:gate )?(\w+))\(.*\)(?= [^()]*[;{]$)",
        lambda call: call[1] if call[2] in bound else call[0],
        text,
    )


class Export:
    """Recognises Qiskit's definitions by their qubits' names. Others mean just what they say."""

    def __init__(self, program: ast.Program) -> None:
        # For each gate, its calls: the caller's variables, and the arguments.
        self._calls: dict[str, list[tuple[list[str], list[ast.Expression]]]] = defaultdict(list)
        self._edited = False
        statements = program.statements
        inputs = [s.identifier.name for s in statements if isinstance(s, ast.IODeclaration)]
        self._collect(statements, inputs)

    def library_gate(
        self, node: ast.QuantumGateDefinition, build: Callable[[Sequence[float]], Gate]
    ) -> Callable[..., Gate] | None:
        """The standard gate, such as rzz, that was written out. Noise treats it as one gate."""
        standard = STANDARD_GATES.get(_stem(node.name.name))
        if not (self._wrote(node) and isinstance(standard, Gate)):
            return None
        formals = [f"p{k}" for k in range(len(standard.params))]
        if standard.num_qubits != len(node.qubits) or formals != _names(node.arguments):
            return None
        angles = _UNRELATED_ANGLES[: len(formals)]
        same = Operator(build(angles)).equiv(standard.base_class(*angles))
        return standard.base_class if same else None

    def marked(self, node: ast.QuantumGateDefinition, gate: Gate) -> Gate:
        """A unitary or a Pauli evolution as that kind of gate, since noise is placed by kind."""
        kind = _stem(gate.name) if self._wrote(node) else None
        if kind == "unitary" and not gate.params and gate.num_qubits <= _UNITARY_QUBITS:
            return UnitaryGate(Operator(gate))
        if kind == EVOLUTION:
            gate.name, gate.label = EVOLUTION, gate.name
        return gate

    def bound_variables(self, node: ast.QuantumGateDefinition) -> list[str] | None:
        """The caller's variables that the body already speaks of, if it is such a body.

        For a custom gate at the angle 2t, Qiskit writes `gate g(t) {ry(2*t)}` and then calls
        `g(2*t)`. Read by the language's rules that doubles twice, and g(b, a) swaps twice.
        """
        calls, formals = self._calls[node.name.name], _names(node.arguments)
        if not (self._wrote(node) and calls and formals) or _is_generic(node):
            return None
        scope, arguments = calls[0]
        if any(call != calls[0] for call in calls[1:]):
            return None
        mentioned = {*formals, *_mentioned(arguments)}
        variables = [name for name in scope if name in mentioned]
        return variables if list(map(_stem, variables)) == list(map(_stem, formals)) else None

    def _wrote(self, node: ast.QuantumGateDefinition) -> bool:
        return not self._edited and node.qubits[0].name == _FIRST_QUBIT

    def _collect(self, statements: Sequence[Any], scope: list[str]) -> None:
        for statement in statements:
            if isinstance(statement, ast.QuantumGateDefinition):
                self._collect(statement.body, _names(statement.arguments))
            elif isinstance(statement, ast.QuantumGate):
                self._calls[statement.name.name].append((scope, statement.arguments))
                # Qiskit puts a modifier on U alone. Under one, the phases that it drops matter.
                self._edited |= bool(statement.modifiers) and statement.name.name != "U"


def _is_generic(node: ast.QuantumGateDefinition) -> bool:
    """Whether it is a standard gate, perhaps with open controls, whose arguments are true ones."""
    return re.sub(r"_o\d+$", "", _stem(node.name.name)) in STANDARD_GATES and all(
        re.fullmatch(r"p\d", name) for name in _names(node.arguments)
    )


def _stem(name: str) -> str:
    """The name without the number that Qiskit adds to one that is taken."""
    return re.sub(r"(_\d+)+$", "", name)


def _names(identifiers: Sequence[ast.Identifier]) -> list[str]:
    return [identifier.name for identifier in identifiers]


def _mentioned(expressions: Sequence[ast.Expression]) -> set[str]:
    names = _Names()
    for expression in expressions:
        names.visit(expression)
    return names.found


class _Names(QASMVisitor):
    def __init__(self) -> None:
        self.found: set[str] = set()

    def visit_Identifier(self, node: ast.Identifier) -> None:
        self.found.add(node.name)
