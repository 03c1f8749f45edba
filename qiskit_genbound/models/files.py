"""Models from OpenQASM 3 and QPY files."""

import contextlib
import io
import re
from pathlib import Path
from typing import Any

from qiskit import QuantumCircuit, qpy
from qiskit.circuit import Parameter

from qiskit_genbound import limits
from qiskit_genbound.errors import GenboundError, one_line
from qiskit_genbound.models.model import Model


def load_model(path: str | Path, inputs: str | None = "x", observable: Any = None) -> Model:
    """Read a circuit from an OpenQASM 3 or a QPY file.

    Parameters named `inputs` and an index (x, x0, x_1, x[2], _x_3_) are the inputs, and all others
    the weights. Both are ordered by name and then by numeric index. None means no inputs.
    """
    path = Path(path)
    limits.check_file(path, limits.QPY_BYTES, "shorten the circuit")
    content = path.read_bytes()
    is_qpy = content.startswith(b"QISKIT")
    circuit = read_qpy(content, path.name) if is_qpy else _read_qasm(path)
    parameters = sorted(circuit.parameters, key=_natural_order)
    pattern = re.compile(rf"_*{re.escape(inputs or '')}[\d_\[\]]*")
    features = [p for p in parameters if inputs is not None and pattern.fullmatch(p.name)]
    if inputs is not None and not features:
        raise GenboundError(
            f"{path.name} has no parameter named {inputs}, {inputs}0 or {inputs}[0] (it has "
            f"{', '.join(p.name for p in parameters[:6]) or 'none'}); give the inputs' name"
        )
    chosen = set(features)
    return Model(circuit, features, [p for p in parameters if p not in chosen], observable)


def read_qpy(content: bytes, name: str) -> QuantumCircuit:
    """The one circuit in QPY data."""
    try:
        circuits = qpy.load(io.BytesIO(content))
    except Exception as error:  # damaged data surfaces as struct, value and Qiskit errors alike
        raise GenboundError(
            f"{name} cannot be read as QPY ({one_line(error)}); save it again with Qiskit 2, or "
            "export OpenQASM 3"
        ) from None
    if len(circuits) != 1:
        raise GenboundError(f"{name} holds {len(circuits)} circuits; save the one to use alone")
    return circuits[0]


def _natural_order(parameter: Parameter) -> list[Any]:
    parts = re.split(r"(\d+)", parameter.name)
    return [int(part) if k % 2 else part.strip("_[]") for k, part in enumerate(parts)]


def _read_qasm(path: Path) -> QuantumCircuit:
    import openqasm3
    from qiskit_qasm3_import import convert

    from qiskit_genbound.models.qasm_screen import screen

    limits.check_file(path, limits.QASM_BYTES, "save the circuit as QPY")
    complaints = io.StringIO()
    try:
        # The parser prints where it stopped, and raises an error with no text.
        with contextlib.redirect_stderr(complaints):
            program = openqasm3.parse(path.read_text(encoding="utf-8-sig"))
        screen(program)
        return convert(program)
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
