"""`genbound analyze` and `genbound samples`."""

from dataclasses import asdict, replace
from typing import Annotated, Any

from typer import Argument, Option

import qiskit_genbound as gb
from qiskit_genbound.cli import options as shared
lazy from qiskit_genbound import checks
lazy from qiskit_genbound.certificates.methods import Holdout
lazy from qiskit_genbound.data.writing import to_json
lazy from qiskit_genbound.workflows.setup import Setup
lazy from qiskit_genbound.workflows.spec import Spec

_DATA = "iris, digits, breast-cancer, or a CSV, xlsx, ARFF or npz file."
_METHODS = "holdout, progressive, occam, pac-bayes, net, trace-norm, chaining, local or best."


def analyze(
    data: Annotated[str, Argument(help=_DATA)],
    label: shared.Label = None,
    classes: shared.Classes = None,
    features: shared.Features = None,
    groups: shared.Groups = None,
    independent: shared.Independent = False,
    decimal: shared.Decimal = None,
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = None,
    task: Annotated[str, Option(help="auto, classification or regression.")] = "auto",
    scale: Annotated[bool, Option(help="Scale the features, or take them as angles.")] = True,
    circuit: shared.Circuit = None,
    inputs: shared.Inputs = "x",
    observable: Annotated[
        list[str] | None,
        Option(metavar="PAULI ...", help="A Pauli label such as IZ or Z36, or one a class."),
    ] = None,
    model: Annotated[str | None, Option(help=shared.MODELS)] = None,
    head: shared.Head = None,
    qubits: Annotated[int | None, Option(help="Of a built-in circuit.")] = None,
    layers: Annotated[int | None, Option(help="Of a built-in circuit.")] = None,
    noise: shared.Noise = None,
    noise_at: shared.NoiseAt = "ends",
    runner: Annotated[
        str | None, Option(help="aer (the default), simulator (fast shots) or exact.")
    ] = None,
    primitive: Annotated[str, Option(help="sampler or estimator.")] = "sampler",
    shots: Annotated[int | None, Option(help="Shots a circuit; by default 4096.")] = None,
    qfim_rows: Annotated[
        int | None, Option(help="Rows to measure the QFIM on; by default up to 8, and 0 skips it.")
    ] = None,
    qfim_shots: Annotated[int | None, Option(help="Shots a circuit for the QFIM alone.")] = None,
    qfim_total_shots: Annotated[int | None, Option(help="Instead, its shots in all.")] = None,
    qfim_method: Annotated[
        str | None, Option(help="witness, windows, sld or hilbert-schmidt; by default by width.")
    ] = None,
    method: Annotated[str, Option(help=_METHODS)] = "holdout",
    metric: Annotated[str, Option(help="error, or balanced for the mean over classes.")] = "error",
    prior: Annotated[
        str | None,
        Option(help="For occam, grid or codebook; for pac-bayes, data-free or learned."),
    ] = None,
    shape: Annotated[
        str | None, Option(help="What shapes the pac-bayes posterior: gradients, qfim or round.")
    ] = None,
    shape_runner: Annotated[
        str | None, Option(help="Measure that shape on aer, simulator or exact.")
    ] = None,
    randomised: Annotated[
        bool | None, Option("--randomised", help="For pac-bayes, fresh weights for every row.")
    ] = None,
    input_range: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", help="For net, chaining and local, where every input lies."),
    ] = None,
    weight_range: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", help="For the same, a range of weights fixed in advance."),
    ] = None,
    optimizer: Annotated[
        str | None, Option(help="lbfgs (the default), adam, spsa or natural.")
    ] = None,
    early_stop: Annotated[
        bool, Option("--early-stop", help="Stop a row's vote once it is decided.")
    ] = False,
    delta: shared.Delta = 0.05,
    seed: shared.Seed = 0,
    backend: shared.Backend = None,
    layout: Annotated[
        list[int] | None, Option(metavar="QUBIT ...", help="The device's qubits to use.")
    ] = None,
    copies: shared.Copies = None,
    instance: shared.Instance = None,
    account: shared.Account = None,
    max_qpu_seconds: shared.Budget = None,
    max_execution_time: shared.JobLimit = None,
    ledger: shared.Ledger = None,
    out: shared.Report = None,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
    formulas: shared.Formulas = False,
) -> None:
    """Train, measure gradients and the QFIM, and certify the error."""
    settings = {
        name: value
        for name, value in locals().items()
        if name not in ("out", "force", "as_json", "formulas")
    }
    # What was left at its default must not tie a device's run to that default.
    defaults = {name: field.default for name, field in Spec.model_fields.items()}
    given = {
        name: value for name, value in settings.items() if value not in (None, defaults.get(name))
    }
    given |= {} if head is None else {"head": head}
    given |= {} if qfim_rows is None else {"qfim_rows": qfim_rows}
    shared.check_output(out, force, as_json, formulas)
    shared.show_analysis(gb.analyze(**given), out, force, as_json, formulas)


def samples(
    data: Annotated[str | None, Argument(help=f"For a pilot run: {_DATA}")] = None,
    target: Annotated[float, Option(help="The error rate to certify.")] = 0.05,
    error: Annotated[
        float | None, Option(help="Without data, the error rate to expect; by default 0.")
    ] = None,
    margin: Annotated[
        float | None, Option(help="Without data, the outputs' margin; by default 0.2.")
    ] = None,
    label: shared.Label = None,
    classes: shared.Classes = None,
    features: shared.Features = None,
    groups: shared.Groups = None,
    independent: shared.Independent = False,
    decimal: shared.Decimal = None,
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = None,
    circuit: shared.Circuit = None,
    inputs: shared.Inputs = "x",
    noise: shared.Noise = None,
    noise_at: shared.NoiseAt = "ends",
    delta: shared.Delta = 0.05,
    seed: shared.Seed = 0,
    as_json: shared.AsJson = False,
) -> None:
    """Forecast the rows and shots that each method needs."""
    settings = {
        name: value
        for name, value in locals().items()
        if name not in ("target", "error", "margin", "as_json")
    }
    expected: dict[str, Any] = {"error": error, "margin": margin, "delta": delta}
    spec = Spec.of({**settings, "data": data or "", "runner": "exact"})
    spec.check_used()
    if data is None:
        reading = ("label", "classes", "features", "groups", "decimal", "sheet", "encoding")
        checks.unused(
            "without data",
            independent=independent or None,
            **{name: settings[name] for name in reading},
        )
        model = gb.load_model(circuit, inputs) if circuit else None
        noisy = None if noise is None else gb.Depolarizing(noise, noise_at)
        forecast = gb.samples_needed(
            target, model, runner=gb.Simulator(noisy, seed=seed), **expected
        )
    else:

        def piloted(setup: Setup) -> Any:
            runner, rows = setup.runner(), (setup.dataset.X, setup.dataset.y)
            options = {
                "model": setup.model,
                **setup.certify_options(setup.split(), Holdout(), runner),
            }
            options |= {"independent": independent, "seed": seed, **expected}
            return gb.samples_needed(target, X=rows[0], y=rows[1], runner=runner, **options)

        forecast = piloted(usual := Setup.read(spec))
        if usual.head:  # the other methods run another circuit
            plain = piloted(Setup.read(spec.model_copy(update={"head": False})))
            others = [need for need in plain.needs if need.method != Holdout.name]
            forecast = replace(forecast, needs=[*forecast.needs, *others])
    print(to_json(asdict(forecast)) if as_json else forecast)
