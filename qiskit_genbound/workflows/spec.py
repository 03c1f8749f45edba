"""The options of an analysis, whether from the command line, a job spec or a sweep's point."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from qiskit_genbound import checks
from qiskit_genbound.certificates.methods.base import METHODS, option_names
from qiskit_genbound.data.builtin import BUILT_IN
from qiskit_genbound.devices.patches import checked_copies
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.workflows.settings import Strict, checked, plain_key

Positive = Annotated[int, Field(ge=1)]
DEFAULT_SHOTS = 4096
# `independent` decides which rows are used, and those are compared apart from the options.
BILLING = ("max_qpu_seconds", "max_execution_time", "instance", "account")
_PLACES = ("data", "circuit", "ledger", "independent", *BILLING)


class Spec(Strict):
    """The options of `genbound analyze`, which are also the keys of a job spec."""

    version: Annotated[int, Field(ge=1, le=1)] = 1
    data: str | Path
    label: str | int | None = None
    classes: list[str | int] | None = None
    features: list[str | int] | None = None
    groups: str | int | None = None
    independent: bool = False
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    encoding: str | None = None
    task: Literal["auto", "classification", "regression"] = "auto"
    scale: bool = True
    circuit: str | Path | None = None
    inputs: str = "x"
    observable: list[str] | None = None
    model: Literal["paper", "reuploading", "scaled", "amplitude"] | None = None
    head: bool | None = None
    qubits: Positive | None = None
    layers: Positive | None = None
    noise: Annotated[float, Field(ge=0, le=1)] | None = None
    noise_at: Literal["ends", "gates", "barriers"] = "ends"
    runner: Literal["aer", "simulator", "exact"] | None = None
    primitive: Literal["sampler", "estimator"] = "sampler"
    shots: Annotated[int, Field(ge=1, le=10**9)] | None = None
    qfim_rows: Annotated[int, Field(ge=0)] = 8
    qfim_shots: Annotated[int, Field(ge=4, le=10**9)] | None = None
    qfim_total_shots: Annotated[int, Field(ge=1, le=10**13)] | None = None
    qfim_method: Literal["witness", "windows", "sld", "hilbert-schmidt"] | None = None
    method: str = "holdout"
    metric: Literal["error", "balanced"] = "error"
    optimizer: str | None = None
    early_stop: bool = False
    delta: Annotated[float, Field(gt=0, lt=1)] = 0.05
    seed: Annotated[int, Field(ge=0)] = 0
    backend: str | None = None
    layout: list[int] | None = None
    copies: Positive | Literal["auto"] = 1
    options: dict[str, Any] | None = None
    instance: str | None = None
    account: str | None = None
    max_execution_time: Positive | None = None
    max_qpu_seconds: Annotated[float, Field(ge=0)] | None = None
    ledger: str | Path | None = None
    method_options: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)

    @classmethod
    def of(cls, values: Mapping[str, Any], source: str = "") -> Spec:
        """From keys as users write them, where a method's options stand among the others."""
        own = {plain_key(key): value for key, value in values.items()}
        of_methods = {name: own.pop(name) for name in sorted(option_names() & set(own))}
        options = {name: value for name, value in of_methods.items() if value is not None}
        if own.get("copies") is not None:
            own["copies"] = checked_copies(own["copies"])
        if isinstance(own.get("options"), dict) and "max_execution_time" in own["options"]:
            own["options"] = dict(own["options"])
            own.setdefault("max_execution_time", own["options"].pop("max_execution_time"))
            own["options"] = own["options"] or None
        if "method_options" in own:
            raise GenboundError("write a method's options beside the others, not as method_options")
        spec = checked(cls, {**own, "method_options": options}, source, option_names())
        spec._check_combination()
        return spec

    def values(self, only_given: bool = False) -> dict[str, Any]:
        """The inverse of `of`, in a form that JSON can hold. An object is put in words."""
        own = self.model_dump(mode="json", exclude={"method_options"}, exclude_defaults=only_given)
        return own | json.loads(json.dumps(self.method_options, default=_in_words))

    def choices(self, only_given: bool = False) -> dict[str, Any]:
        """The `values` that decide a result: all but the billing and where the files are."""
        return {key: value for key, value in self.values(only_given).items() if key not in _PLACES}

    def check_used(self, own_data: bool = False, own_model: bool = False) -> None:
        """Refuse an option that nothing would read. The flags say what was passed as an object."""
        reading = ("label", "features", "decimal", "sheet", "encoding")
        simulated = self.runner_kind in ("simulator", "exact")
        idle = {
            "for a Dataset, which is read already": (own_data, (*reading, "classes")),
            "for a built-in data set": (self.built_in is not None, reading),
            "with a Model": (own_model, ("circuit", "inputs", "observable", "qubits", "layers")),
            "without a circuit file": (not self.circuit, ("inputs",)),
            "without noise": (self.noise is None, ("noise_at",)),
            f'for the runner "{self.runner_kind}"': (simulated, ("primitive",)),
            "without a QFIM from shots": (
                not self.qfim_rows or self.runner_kind == "exact",
                ("qfim_shots", "qfim_total_shots"),
            ),
            "without a QFIM": (not self.qfim_rows, ("qfim_method",)),
        }
        given = self.values(only_given=True)
        for reason, (applies, names) in idle.items():
            if applies:
                checks.unused(reason, **{name: given.get(name) for name in names})

    @property
    def built_in(self) -> str | None:
        """The name of the built-in set, if `data` is one."""
        name = str(self.data).lower().replace("_", "-")
        return name if name in BUILT_IN and isinstance(self.data, str) else None

    @property
    def runner_kind(self) -> str:
        """The runner, if it is left to the method to decide."""
        needs_exact = self.method in METHODS and METHODS[self.method].needs_exact_values
        usual = "exact" if needs_exact and not self.shots else "aer"
        return "backend" if self.backend else self.runner or usual

    def _check_combination(self) -> None:
        needs_backend, given = (
            ("layout", "copies", "options", "ledger", *BILLING),
            self.values(True),
        )
        conflicts = {
            "backend": ("noise", "runner"),
            "circuit": ("model", "qubits", "layers"),
            "qfim_total_shots": ("qfim_shots",),
        }
        for name in needs_backend:
            if name in given and not self.backend:
                raise GenboundError(f"{name} has no meaning without a backend")
        if self.runner == "exact" and (self.shots or self.qfim_shots):
            raise GenboundError('the runner "exact" takes no shots; use the runner "simulator"')
        for name, others in conflicts.items():
            for other in others:
                if getattr(self, name) and getattr(self, other) is not None:
                    raise GenboundError(
                        f"{name} and {other} cannot both be given: the {name} decides that"
                    )


def _in_words(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)
