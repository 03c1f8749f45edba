"""The main job: train, measure gradients and the QFIM, evaluate the papers' formulas, certify."""

from typing import Any

from qiskit_genbound.certificates.methods.base import METHODS, Method
from qiskit_genbound.data.dataset import Dataset
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.workflows.analysis import Analysis
from qiskit_genbound.workflows.setup import Setup, read_data
from qiskit_genbound.workflows.spec import Spec
from qiskit_genbound.workflows.study import Study
lazy from qiskit_genbound.workflows.runs import device_study


def analyze(data: Any, model: Model | str | None = None, **options: Any) -> Analysis:
    """What `genbound analyze` does: train, measure gradients and the QFIM, and certify.

    Args:
        data: A built-in set's name, a file, or a `Dataset`.
        model: A `Model`, or a built-in one's name.
        options: That command's, such as `noise_at` for `--noise-at`. `method` may also be a
            `Method`, and `groups` may also hold an identifier for each row.

    Returns:
        The certificate and all that was measured. Print it, or pass it to `write_report`.

    Raises:
        GenboundError: An option or a file is wrong, or a device's budget is too small.
        LimitError: The job is past a limit of size.

    Example:
        >>> analysis = gb.analyze("iris", noise=0.05, runner="simulator")
        >>> round(analysis.certificate.risk_bound, 3), analysis.advice[0].step
        (0.045, 'more rows')
    """
    dataset = data if isinstance(data, Dataset) else None
    ids = None if isinstance(options.get("groups"), str | int | None) else options.pop("groups")
    own = model if isinstance(model, Model) else None
    if isinstance(method := options.get("method"), Method):
        if METHODS.get(getattr(method, "name", "")) is not type(method):
            raise GenboundError(f"give {type(method).__name__} a `name` of its own")
        options = {**method.options(), **options, "method": method.name}
    values = {**options, "data": dataset.name if dataset else data, "model": None if own else model}
    spec = Spec.of(values)
    spec.check_used(dataset is not None, own is not None)
    if ids is not None:
        dataset = (dataset or read_data(spec)).with_groups(ids)
    setup = Setup.read(spec, dataset, own)
    if not spec.backend:
        return Study.train(setup, setup.runner()).measure()
    return device_study(setup).measure()
