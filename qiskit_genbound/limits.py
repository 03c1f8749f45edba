"""Limits of size. Each one is listed in docs/limits.md."""

from pathlib import Path

from qiskit_genbound.errors import GenboundError, LimitError

QUBITS = 2_000
GATES = 200_000
GATE_NESTING = 64
WEIGHTS = 100_000
ANGLE = 1e9
ROWS = 5_000_000
CLASSES = 64
TABLE_COLUMNS = 5_000
TABLE_CELLS = 50_000_000
TABLE_BYTES = 2**30
WORKBOOK_BYTES = 256 * 2**20
SAVED_BYTES = 256 * 2**20
QASM_BYTES = 2**20
QPY_BYTES = 64 * 2**20
SETTINGS_BYTES = 2**20
ARRAY_BYTES = 2**30
PURE_QUBITS = 24
MIXED_QUBITS = 11
MULTIPLY_ADDS = 10**10
MIXED_QFIM_QUBITS = 9
TOMOGRAPHY_QUBITS = 3
HILBERT_SCHMIDT_QUBITS = 10
JOINT_OUTCOME_BITS = 14
CHANNEL_QUBITS = 4
AMPLITUDE_QUBITS = 10
AER_SHOTS = 5_000_000_000
CANDIDATES = 256
SWEEP_POINTS = 1_000_000


def check_count(count: float, limit: float, what: str, way_out: str) -> None:
    """Refuse more than `limit` of `what`."""
    if count > limit:
        raise LimitError(f"{count:,} {what} are past the limit of {limit:,}; {way_out}")


def check_array(numbers: float, what: str, way_out: str) -> None:
    """Refuse an array of that many 8-byte numbers if it is too large."""
    if 8 * numbers > ARRAY_BYTES:
        raise LimitError(
            f"{what} needs {8 * numbers / 2**30:,.1f} GiB, past the limit of "
            f"{ARRAY_BYTES / 2**30:g} GiB; {way_out}"
        )


def check_file(path: Path, limit: int, way_out: str) -> None:
    """Refuse a missing, empty or oversized file without reading it."""
    if not path.is_file():
        raise GenboundError(f"{path}: no such file")
    if not path.stat().st_size:
        raise GenboundError(f"{path} is empty")
    check_count(path.stat().st_size, limit, f"bytes in {path.name}", way_out)
