"""Qiskit's importer, with our own angles and gate definitions.

The importer binds a gate's arguments in alphabetical order, and refuses most expressions that
Qiskit's exporter writes. Here a gate's body is read anew at each call, with its arguments' values.
"""

from collections.abc import Sequence
from typing import Any

from openqasm3 import ast
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Qubit
from qiskit.circuit.library import IGate
from qiskit_qasm3_import import types
from qiskit_qasm3_import.converter import ConvertVisitor
from qiskit_qasm3_import.data import Scope, Symbol
from qiskit_qasm3_import.state import GateScope, State

from qiskit_genbound.errors import GenboundError, one_line
from qiskit_genbound.models.lowering import custom_name
from qiskit_genbound.models.qasm.angles import evaluate
from qiskit_genbound.models.qasm.exported import Export


class Converter(ConvertVisitor):
    """Turns one program into a circuit."""

    def __init__(self, program: ast.Program) -> None:
        super().__init__()
        self._export = Export(program)

    def visit_Include(self, node: ast.Include, context: State) -> State:
        context = super().visit_Include(node, context)
        context.symbol_table.get("id").data = IGate  # so that noise on "id" finds it
        return context

    def visit_QuantumGateDefinition(self, node: ast.QuantumGateDefinition, context: State) -> State:
        name = node.name.name

        def as_written(angles: Sequence[Any]) -> Gate:
            gate = Gate(custom_name(name), len(node.qubits), list(angles))
            gate.definition = self._body(node, angles, context)
            return gate

        library_gate = self._export.library_gate(node, as_written)

        def call(*angles: Any) -> Gate:
            if len(angles) != len(node.arguments):
                raise GenboundError(
                    f"the gate {name} takes {len(node.arguments)} angle(s), not {len(angles)}"
                )
            if library_gate is not None:
                return library_gate(*angles)
            meant = self._export.bound_variables(node)
            if meant is not None:
                angles = tuple(context.symbol_table.get(variable).data for variable in meant)
            return self._export.marked(node, as_written(angles))

        return self._define_gate(name, call, len(node.arguments), len(node.qubits), node, context)

    def _body(
        self, node: ast.QuantumGateDefinition, angles: Sequence[Any], context: State
    ) -> QuantumCircuit:
        with GateScope(context) as inner:
            inner.circuit.add_bits([Qubit() for _ in node.qubits])
            for names, values, kind in (
                (node.arguments, angles, types.Angle()),
                (node.qubits, inner.circuit.qubits, types.Qubit()),
            ):
                for name, value in zip(names, values):
                    inner.symbol_table.insert(Symbol(name.name, value, kind, Scope.GATE, node))
            for statement in node.body:
                self.visit(statement, inner)
        return inner.circuit

    def _resolve_angle(self, node: ast.Expression, context: State) -> Any:
        def look_up(name: ast.Identifier) -> Any:
            symbol = context.symbol_table.get(name.name, name)
            if symbol is None or not isinstance(symbol.type, types.Float | types.Angle):
                raise GenboundError(f"{name.name} is not declared as `input float {name.name};`")
            return symbol.data

        try:
            angle = evaluate(node, look_up)
        except (ValueError, ArithmeticError) as error:
            raise GenboundError(
                f"line {node.span and node.span.start_line}: {one_line(error)}"
            ) from None
        return float(angle) if isinstance(angle, int) else angle
