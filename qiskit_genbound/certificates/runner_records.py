"""Where a predictor runs, as plain data: the noise, the shots, and a real device's settings."""

from functools import partial
from typing import Any

from qiskit_genbound import checks
from qiskit_genbound.devices.compiled import Compiled
from qiskit_genbound.devices.device import Device
from qiskit_genbound.models.fitted_noise import FittedNoise
from qiskit_genbound.models.gate_noise import GateNoise
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import Depolarizing, Noise, Noiseless
from qiskit_genbound.runners.protocol import Runner


def runner_to_record(runner: Runner, model: Model) -> dict[str, Any]:
    """What it takes to run that model in the same way again."""
    noise = _noise_to_record(runner.noise, model)
    return {"noise": noise, "shots": runner.shots, "device": runner.device_settings()}


def _noise_to_record(noise: Noise, model: Model) -> dict[str, Any]:
    if isinstance(noise, FittedNoise):
        base = _noise_to_record(noise.base, model)
        return {"kind": "fitted", "base": base, "rates": noise.to_record()}
    if isinstance(noise, Device):
        return {"kind": "device", "compiled": noise.compiled(model).to_record()}
    if isinstance(noise, GateNoise):
        noise.program(model)  # resolves every error that the model meets
        return {"kind": "gates", "errors": noise.to_record()}
    return (
        {"kind": "depolarizing", **vars(noise)}
        if isinstance(noise, Depolarizing)
        else {"kind": "none"}
    )


def noise_from_record(record: dict[str, Any]) -> Any:
    """The "noise" of `runner_to_record`. A device's runs the circuit that was stored."""
    kind = checks.one_of(
        "the noise's kind", record["kind"], ("device", "gates", "depolarizing", "none", "fitted")
    )
    if kind == "fitted":
        return FittedNoise.from_record(noise_from_record(record["base"]), record["rates"])
    if kind == "device":
        return Device(partial(_pinned, Compiled.from_record(record["compiled"])))
    if kind == "gates":
        return GateNoise.from_record(record["errors"])
    return Depolarizing(record["p"], record["at"]) if kind == "depolarizing" else Noiseless()


def _pinned(compiled: Compiled, model: Model) -> Compiled:
    return compiled
