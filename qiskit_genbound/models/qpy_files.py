"""QPY data as a circuit. Its counts are checked first, since Qiskit allocates whatever they say."""

import io
import re
import struct

from qiskit import QuantumCircuit, qpy

from qiskit_genbound import limits
from qiskit_genbound.errors import GenboundError, LimitError, one_line

MAGIC = b"QISKIT"
_FILE_HEADER = struct.Struct("!6sBBBBQ")
# Each circuit, and each custom gate's definition, starts with the sizes of its name, phase and
# metadata and its numbers of qubits, bits, registers and instructions. Version 12 adds 4 bytes.
_CIRCUIT_HEADER = struct.Struct("!HcHIIQIQ")
_HEADER_SHAPE = re.compile(rb"(?=..[fipev].{10}\0{5}.{7}\0{4})", re.DOTALL)
_METADATA = re.compile(rb'null|\{("[^\0]*)?\}')
_MOST_BITS = 100_000


def read_qpy(content: bytes, name: str) -> QuantumCircuit:
    """The one circuit in QPY data."""
    try:
        _check_counts(content)
        return qpy.load(io.BytesIO(content))[0]
    except LimitError as error:
        raise LimitError(f"{name} is damaged or too large: {error}") from None
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # a panic of Qiskit's Rust reader is no Exception
        raise GenboundError(
            f"{name} cannot be read as QPY ({one_line(error)}); save one circuit again with "
            "Qiskit 2, or export OpenQASM 3"
        ) from None


def _check_counts(content: bytes) -> None:
    _, version, *_, circuits = _FILE_HEADER.unpack_from(content)
    if circuits != 1:
        raise ValueError(f"it holds {circuits:,} circuits")
    length = _CIRCUIT_HEADER.size + (4 if version >= 12 else 0)
    for found in _HEADER_SHAPE.finditer(content[:-length]):
        name, _, phase, qubits, bits, size, _, gates = _CIRCUIT_HEADER.unpack_from(
            content, found.start()
        )
        # Numbers can look like a header, but only a real one is followed by its JSON metadata.
        start = found.start() + length + name + phase
        if start + size <= len(content) and _METADATA.fullmatch(content, start, start + size):
            limits.check_count(qubits, limits.QUBITS, "qubits", "use a narrower circuit")
            limits.check_count(bits, _MOST_BITS, "classical bits", "declare fewer")
            limits.check_count(gates, limits.GATES, "gates", "shorten the circuit")
