"""Refuses OpenQASM that Qiskit's importer would choke on, before it builds anything."""

from typing import Any

from openqasm3 import ast
from openqasm3.visitor import QASMVisitor

from qiskit_genbound import limits
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.program import STANDARD_GATES
from qiskit_genbound.models.qasm.angles import evaluate

_CONTROL_FLOW = (ast.ForInLoop, ast.WhileLoop, ast.BranchingStatement, ast.SwitchStatement, ast.Box)
_MOST_CONTROLS = 16


def screen(program: ast.Program) -> None:
    """Check declarations, and the size that nested gate definitions expand to."""
    _check_calls(program)
    _PhysicalQubits().visit(program)
    sizes: dict[str, tuple[int, int]] = {}
    registers: dict[str, int] = {}
    gates = 0
    for statement in program.statements:
        if isinstance(statement, ast.Include) and statement.filename != "stdgates.inc":
            raise GenboundError(f"only stdgates.inc can be included; paste in {statement.filename}")
        if isinstance(statement, _CONTROL_FLOW):
            raise GenboundError("control flow has no meaning in a model; write the gates out")
        if isinstance(statement, ast.IODeclaration):
            _check_input(statement)
        elif isinstance(statement, ast.QubitDeclaration):
            registers[statement.qubit.name] = _size(statement.size)
            qubits = sum(registers.values())
            limits.check_count(qubits, limits.QUBITS, "qubits", "use a narrower circuit")
        elif isinstance(statement, ast.ClassicalDeclaration):
            bits = _size(getattr(statement.type, "size", None))
            limits.check_count(bits, limits.QUBITS, "bits in a register", "declare fewer")
        elif isinstance(statement, ast.QuantumGateDefinition):
            parts = [_expanded(inner, sizes) for inner in statement.body]
            depth = 1 + max((depth for _, depth in parts), default=0)
            limits.check_count(depth, limits.GATE_NESTING, "levels of nested gates", "flatten them")
            sizes[statement.name.name] = (1 + sum(count for count, _ in parts), depth)
            _check_gates(sizes[statement.name.name][0])
        else:
            # A gate on a whole register, or on a slice of one, stands for a gate on each qubit.
            operands = (
                getattr(statement, "qubits", None)
                if isinstance(statement, ast.QuantumGate)
                else None
            )
            width = max((_width(operand, registers) for operand in operands or ()), default=1)
            gates += _expanded(statement, sizes)[0] * width
            _check_gates(gates)


def _check_calls(program: ast.Program) -> None:
    """Refuse a gate that is called before its definition, or that needs the missing include."""
    statements = program.statements
    pending = {s.name.name for s in statements if isinstance(s, ast.QuantumGateDefinition)}
    included, defined = any(isinstance(s, ast.Include) for s in statements), set(pending)
    for statement in statements:
        for call in getattr(statement, "body", None) or [statement]:
            name = call.name.name if isinstance(call, ast.QuantumGate) else None
            if name in pending:
                raise GenboundError(f"line {call.span.start_line} uses {name} before it is defined")
            if name in STANDARD_GATES and name not in defined and not included:
                raise GenboundError(
                    f'{name} needs the line include "stdgates.inc"; and gates must have the names '
                    "in that file, such as cx for Braket's cnot"
                )
        if isinstance(statement, ast.QuantumGateDefinition):
            pending.discard(statement.name.name)


def _check_gates(count: int) -> None:
    limits.check_count(count, limits.GATES, "gates once expanded", "shorten the circuit")


def _width(operand: Any, registers: dict[str, int]) -> int:
    if isinstance(operand, ast.Identifier):
        return registers.get(operand.name, 1)
    index = operand.indices[0]
    single = isinstance(index, list) and not isinstance(index[0], ast.RangeDefinition)
    return 1 if single else registers.get(operand.name.name, 1)


def _check_input(statement: ast.IODeclaration) -> None:
    name = statement.identifier.name
    if isinstance(statement.type, ast.ArrayType):
        raise GenboundError(f"input arrays are not supported; declare `input float {name}0;` etc.")
    if not isinstance(statement.type, ast.FloatType | ast.AngleType):
        raise GenboundError(f"input {name} must be declared as float or angle")


def _expanded(statement: Any, sizes: dict[str, tuple[int, int]]) -> tuple[int, int]:
    if not isinstance(statement, ast.QuantumGate):
        return 1, 0
    count, depth = sizes.get(statement.name.name, (1, 0))
    for modifier in statement.modifiers:
        if modifier.modifier.name == "pow":
            count *= max(1, abs(_size(modifier.argument)))
        elif modifier.modifier.name != "inv":
            controls = _size(modifier.argument)
            limits.check_count(controls, _MOST_CONTROLS, "controls on a gate", "decompose it")
            count *= 8 * controls
    return count, depth


def _size(expression: Any) -> int:
    return 1 if expression is None else int(constant(expression))


def constant(expression: ast.Expression) -> float:
    """The value of a size, an index or a gate modifier."""

    def refuse(name: ast.Identifier) -> None:
        raise GenboundError(f"sizes, indices and gate modifiers must be numbers, not {name.name}")

    return evaluate(expression, refuse)


class _PhysicalQubits(QASMVisitor):
    def visit_Identifier(self, node: ast.Identifier) -> None:
        if node.name.startswith("$"):  # $7 stands for a circuit of 8 qubits
            count = int(node.name[1:]) + 1
            limits.check_count(count, limits.QUBITS, "qubits", "use a narrower circuit")
