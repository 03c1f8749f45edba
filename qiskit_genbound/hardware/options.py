"""The options of Runtime's primitives: which are accepted, and what they do to shots and time."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

lazy from qiskit_aer import AerSimulator
lazy from qiskit_ibm_runtime import Estimator, Sampler
lazy from qiskit_ibm_runtime.executor.calculate_twirling_shots import calculate_twirling_shots
lazy from qiskit_ibm_runtime.options_models.zne import DEFAULT_NOISE_FACTORS

from qiskit_genbound import checks
from qiskit_genbound.devices.compiled import Compiled, NativeGate
from qiskit_genbound.devices.timing import critical_path
from qiskit_genbound.errors import GenboundError, one_line
from qiskit_genbound.runners.packing import Taken
from qiskit_genbound.runners.protocol import PRIMITIVES

_OURS = ("environment", "max_execution_time", "simulator", "default_shots", "default_precision")
# Twirling puts this many pulses of one qubit's length before each gate on two.
_TWIRLING_PULSES = 2


@dataclass(frozen=True)
class Options:
    """A primitive with its options.

    Attributes:
        kind: "sampler" or "estimator".
        requested: The user's on top of ours. They are part of each job's key.
        resolved: Every option in force, Runtime's defaults included.
    """

    kind: str
    requested: dict[str, Any]
    resolved: dict[str, Any]

    @classmethod
    def of(cls, kind: str, given: dict[str, Any] | None) -> Options:
        """With mitigation off unless it is asked for. Refuses what could not be priced or read."""
        checks.one_of("primitive", kind, PRIMITIVES)
        if taken := set(given or {}).intersection(_OURS):
            raise GenboundError(f"the option {min(taken)} is set by the runner; leave it out")
        requested = {**({"resilience_level": 0} if kind == "estimator" else {}), **(given or {})}
        try:
            json.dumps(requested)
            resolved = _finalized(kind, requested).model_dump(mode="json", exclude=set(_OURS))
        except (ValueError, TypeError) as error:
            raise GenboundError(f"Runtime refuses these options: {one_line(error)}") from None
        options = cls(kind, requested, resolved)
        options._check_supported()
        return options

    @property
    def mitigates(self) -> bool:
        """Whether results are corrected with data that all rows share."""
        return any(on for name, on in self._resilience.items() if name.endswith("mitigation"))

    @property
    def corrects_readout(self) -> bool:
        """Whether Runtime takes readout error out of the results."""
        return bool(self._resilience.get("measure_mitigation"))

    @property
    def ties_rows(self) -> bool:
        """Without a reset, each shot starts from the end of another row's."""
        return self.mitigates or not self.resolved["execution"]["init_qubits"]

    @property
    def twirls_measurements(self) -> bool:
        """Whether 0 and 1 are then misread equally often."""
        return bool(self.resolved["twirling"]["enable_measure"])

    @property
    def rewrites_circuits(self) -> bool:
        """Whether Runtime adds gates or circuits of its own."""
        return self._twirls or self.mitigates or self.resolved["dynamical_decoupling"]["enable"]

    @cached_property
    def noise_factors(self) -> list[float]:
        """Each circuit runs once for each, with its two-qubit gates repeated that often."""
        if not self._resilience.get("zne_mitigation"):
            return [1.0]
        factors = self._resilience["zne"]["noise_factors"]
        return list(DEFAULT_NOISE_FACTORS if factors == "auto" else factors)

    def taken(self, shots: int) -> Taken:
        """What becomes of a PUB's shots. Twirling rounds them to whole blocks."""
        blocks, each = self._blocks(shots)
        return Taken(blocks * each, blocks * each * len(self.noise_factors))

    def calibration(self, shots: int) -> int:
        """The executions that a job spends on learning its readout error."""
        if not self.corrects_readout:
            return 0
        blocks, each = self._blocks(shots)
        asked = self._resilience["measure_noise_learning"]["num_randomizations"]
        return each * (blocks if asked == "auto" else asked)

    def seconds_a_shot(self, patch: Compiled, gates: list[NativeGate]) -> float:
        """The mean length of one execution of those gates, with the delay before the next."""
        pulse = max(gate.seconds for change in patch.basis_changes for gate in change)
        padding = _TWIRLING_PULSES * pulse * bool(self.resolved["twirling"]["enable_gates"])
        lengths = [critical_path(gates, factor, factor * padding) for factor in self.noise_factors]
        delay = self.resolved["execution"]["rep_delay"]
        longer = 0.0 if delay is None else delay - patch.rep_delay
        return sum(lengths) / len(lengths) + patch.shot_seconds + longer

    @property
    def _resilience(self) -> dict[str, Any]:
        return self.resolved.get("resilience", {})

    @property
    def _twirls(self) -> bool:
        return self.resolved["twirling"]["enable_gates"] or self.twirls_measurements

    def _blocks(self, shots: int) -> tuple[int, int]:
        if not self._twirls:
            return 1, shots
        twirling = self.resolved["twirling"]
        return calculate_twirling_shots(
            shots, twirling["num_randomizations"], twirling["shots_per_randomization"]
        )

    def _check_supported(self) -> None:
        amplifier = self._resilience.get("zne_mitigation") and self._resilience["zne"]["amplifier"]
        causes = {
            'a meas_type other than "classified" gives no bits to read': (
                self.resolved["execution"].get("meas_type", "classified") != "classified"
            ),
            "experimental options cannot be priced": bool(self.resolved["experimental"]),
            "PEC and PEA need a learned noise model, which cannot be stored": (
                amplifier == "pea" or self._resilience.get("pec_mitigation")
            ),
        }
        for cause, applies in causes.items():
            if applies:
                raise GenboundError(f"nothing was sent: {cause}; leave that option out")


def _finalized(kind: str, requested: dict[str, Any]) -> Any:
    primitive = Sampler if kind == "sampler" else Estimator
    return primitive(mode=AerSimulator(), options=requested).finalize_options()
