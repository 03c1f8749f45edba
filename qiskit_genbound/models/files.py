"""Models from OpenQASM 3 and QPY files."""

import re
from pathlib import Path
from typing import Any

from qiskit.circuit import Parameter

from qiskit_genbound import limits
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.qpy_files import MAGIC, read_qpy
lazy from qiskit_genbound.models.qasm.reading import read_qasm  # its parser is slow to import


def load_model(path: str | Path, inputs: str | None = "x", observable: Any = None) -> Model:
    """Read a circuit from an OpenQASM 3 or a QPY file.

    Inputs and weights are each ordered by name, and then by numeric index.

    Args:
        path: The file.
        inputs: Parameters with this name and an index (`x`, `x0`, `x_1`, `x[2]`) are the inputs,
            and all others the weights. None means no inputs.
        observable: As for `Model`; by default Z on qubit 0.

    Returns:
        The model.

    Raises:
        GenboundError: The file is missing or cannot be read, or has no such inputs.
        LimitError: The file or its circuit is too large.
    """
    path = Path(path)
    limits.check_file(path, limits.QPY_BYTES, "shorten the circuit")
    content = path.read_bytes()
    circuit = read_qpy(content, path.name) if content.startswith(MAGIC) else read_qasm(path)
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


def _natural_order(parameter: Parameter) -> list[Any]:
    parts = re.split(r"(\d+)", parameter.name)
    return [int(part) if k % 2 else part.strip("_[]") for k, part in enumerate(parts)]
