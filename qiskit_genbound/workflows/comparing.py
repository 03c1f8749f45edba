"""A comparison from the options of an analysis, of which some list several values."""

import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from qiskit_genbound import limits
from qiskit_genbound.certificates.counting import Frozen
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.estimators.comparison import Comparison, compare_frozen
from qiskit_genbound.workflows.setup import Setup
from qiskit_genbound.workflows.spec import BILLING, Spec

_ON_DEVICES = ("copies", "ledger", *BILLING)


def compare_specs(shared: Mapping[str, Any], listed: Mapping[str, Sequence[Any]]) -> Comparison:
    """Every circuit, at every size, under every noise or device, with every number of shots."""
    points = _points(listed)
    if len(points) < 2:
        raise GenboundError("list at least two candidates, such as --layers 1 2 3")
    limits.check_count(len(points), limits.CANDIDATES, "candidates", "use a sweep")
    varied = [key for key in listed if len({str(point.get(key)) for point in points}) > 1]
    specs = {}
    for point in points:
        idle = () if "backend" in point or not listed.get("backend") else _ON_DEVICES
        runner = (
            {} if "backend" in point else {"runner": "simulator" if "shots" in point else "exact"}
        )
        spec = Spec.of({**{k: v for k, v in shared.items() if k not in idle}, **point, **runner})
        name = ", ".join(_words(key, point[key]) for key in varied if key in point)
        specs[name or "noiseless"] = spec
    if len(specs) < len(points):
        raise GenboundError("two candidates have the same name; list each value once")
    first = next(iter(specs.values()))
    makers = {name: partial(_freeze, spec) for name, spec in specs.items()}
    return compare_frozen(makers, first.delta, shared.get("max_qpu_seconds"))


def _points(listed: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    def choices(*keys: str) -> list[dict[str, Any]]:
        return [{key: value} for key in keys for value in listed.get(key, ())]

    sizes = [
        a | b for a, b in itertools.product(choices("qubits") or [{}], choices("layers") or [{}])
    ]
    files, models = choices("circuit"), choices("model")
    built_in = models or ([{}] if sizes != [{}] or not files else [])
    circuits = [*files, *(model | size for model in built_in for size in sizes)]
    places, shots = choices("noise", "backend") or [{}], choices("shots") or [{}]
    return [a | b | c for a, b, c in itertools.product(circuits, places, shots)]


def _words(key: str, value: Any) -> str:
    if key in ("circuit", "model", "backend"):
        return Path(value).name
    return f"{key} {value:g}" if key == "noise" else f"{key} {value}"


def _freeze(spec: Spec) -> Frozen:
    setup = Setup.read(spec)
    return setup.freeze(setup.split(), setup.runner())
