"""Parses an OpenQASM 3 file, and turns each complaint into one line."""

import contextlib
import io
from pathlib import Path

import openqasm3
from openqasm3 import ast
from openqasm3.visitor import QASMVisitor
from qiskit import QuantumCircuit

from qiskit_genbound import limits
from qiskit_genbound.data.text import read_text
from qiskit_genbound.errors import GenboundError, one_line
from qiskit_genbound.models.qasm.converter import Converter
from qiskit_genbound.models.qasm.exported import repaired
from qiskit_genbound.models.qasm.screen import constant, screen


def read_qasm(path: Path) -> QuantumCircuit:
    """The file's circuit."""
    text = read_text(path, limits.QASM_BYTES, "save the circuit as QPY")
    complaints = io.StringIO()
    try:
        # The parser prints where it stopped, and raises an error with no text.
        with contextlib.redirect_stderr(complaints):
            program = openqasm3.parse(repaired(text))
        screen(program)
        _OpenEnds().visit(program)
        return Converter(program).convert(program).circuit
    except GenboundError as error:
        raise type(error)(f"{path.name}: {error}") from None
    except RecursionError:
        raise GenboundError(f"{path.name} nests its expressions or gates too deeply") from None
    except Exception as error:  # the importer lets plain Python errors through
        token = getattr(
            next(iter(getattr(error.__cause__, "args", ())), None), "offendingToken", None
        )
        where = f"line {token.line}, at {token.text!r}" if token else one_line(error)
        raise GenboundError(
            f"{path.name} cannot be read as OpenQASM 3: "
            f"{complaints.getvalue().strip()[:200] or where}"
            "; mend it, or save the circuit as QPY".replace("\n", " ")
        ) from None


class _OpenEnds(QASMVisitor):
    """The importer reads q[1:-1] and q[2:-1:0] as no qubit at all, unless the end is left open."""

    def visit_IndexedIdentifier(self, node: ast.IndexedIdentifier) -> None:
        for index in node.indices:  # lists of lists, which the visitor does not enter
            for part in index if isinstance(index, list) else ():
                self.visit(part)

    def visit_RangeDefinition(self, node: ast.RangeDefinition) -> None:
        backwards = node.step is not None and constant(node.step) < 0
        if node.end is not None and constant(node.end) == (0 if backwards else -1):
            node.end = None
