"""Runtime's Sampler and Estimator, with mitigation off unless it is asked for."""

from collections.abc import Sequence
from typing import Any

from qiskit_genbound.devices.compiled import Compiled, NativeGate, native_circuit
from qiskit_genbound.errors import GenboundError, one_line
from qiskit_genbound.runners.basis import Basis
from qiskit_genbound.runners.pubs import Template

_OURS = ("environment", "max_execution_time", "simulator", "default_shots", "default_precision")


def make_primitive(kind: str, mode: Any, options: dict[str, Any]) -> Any:
    """The primitive on `mode`, a backend."""
    from qiskit_ibm_runtime import Estimator, Sampler

    return (Sampler if kind == "sampler" else Estimator)(mode=mode, options=options)


def requested_options(kind: str, options: dict[str, Any] | None) -> dict[str, Any]:
    """The user's options on top of ours."""
    if taken := set(options or {}).intersection(_OURS):
        raise GenboundError(f"the option {min(taken)} is set by the runner; leave it out")
    return {**({"resilience_level": 0} if kind == "estimator" else {}), **(options or {})}


def resolved_options(kind: str, options: dict[str, Any]) -> dict[str, Any]:
    """Every option in force, Runtime's defaults included."""
    from qiskit_aer import AerSimulator

    try:
        final = make_primitive(kind, AerSimulator(), options).finalize_options()
    except (ValueError, TypeError) as error:
        raise GenboundError(f"Runtime refuses these options: {one_line(error)}") from None
    return final.model_dump(mode="json", exclude=set(_OURS))


def mitigates(resolved: dict[str, Any]) -> bool:
    """Whether results would be corrected with calibration data that all rows share."""
    return any(
        on for name, on in resolved.get("resilience", {}).items() if name.endswith("mitigation")
    )


def template(
    compiled: Compiled, basis: Basis, gates: list[NativeGate], physical: Sequence[int]
) -> Template:
    """`gates` as a circuit on the qubits `physical`, read in `basis`."""
    read = [physical.index(compiled.wires[qubit]) for qubit, _ in basis.axes]
    return Template(native_circuit(gates, physical), read)
