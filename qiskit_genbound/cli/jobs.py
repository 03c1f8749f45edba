"""`genbound jobs`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import qiskit_genbound as gb
from qiskit_genbound.cli import options as shared
lazy from qiskit_genbound.data.writing import to_json

app = typer.Typer(help="Plan, submit and collect an analysis on a device.", rich_markup_mode=None)

Spec = Annotated[Path, typer.Argument(help="A job spec (TOML).")]
AnySpec = Annotated[
    Path | None, typer.Argument(help="A job spec, or a run's name as status shows it.")
]


@app.command()
def plan(
    spec: Spec,
    ledger: shared.Ledger = None,
    backend: shared.Backend = None,
    copies: shared.Copies = None,
    instance: shared.Instance = None,
    account: shared.Account = None,
    as_json: shared.AsJson = False,
) -> None:
    """Print the cost with and without copies, the queue waits, and who pays. Sends nothing."""
    cost = gb.plan_jobs(spec, ledger, backend, copies=copies, instance=instance, account=account)
    print(to_json(vars(cost)) if as_json else f"Still to run: {cost}\nNothing was sent.")


@app.command()
def submit(
    spec: Spec,
    ledger: shared.Ledger = None,
    backend: shared.Backend = None,
    copies: shared.Copies = None,
    instance: shared.Instance = None,
    account: shared.Account = None,
    max_qpu_seconds: shared.Budget = None,
    max_execution_time: shared.JobLimit = None,
) -> None:
    """Send the jobs and return. Run it again to resume, or to retry failed jobs."""
    cost = gb.submit_jobs(**locals())
    print(f"Submitted {cost}." if cost.jobs else "Every job has been submitted already.")


@app.command()
def status(
    spec: AnySpec = None,
    ledger: shared.Ledger = None,
    backend: shared.Backend = None,
    copies: shared.Copies = None,
    account: shared.Account = None,
) -> None:
    """List the jobs, and store the results of those that have finished."""
    _print_entries(gb.job_status(**locals()))


@app.command()
def collect(
    spec: AnySpec = None,
    ledger: shared.Ledger = None,
    backend: shared.Backend = None,
    copies: shared.Copies = None,
    account: shared.Account = None,
    out: shared.Report = None,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
    formulas: shared.Formulas = False,
) -> None:
    """Build the report from the ledger. Sends nothing."""
    shared.check_output(out, force, as_json, formulas)
    analysis = gb.collect_jobs(spec, ledger, backend, copies=copies, account=account)
    shared.show_analysis(analysis, out, force, as_json, formulas)


@app.command()
def cancel(
    spec: Spec,
    ledger: shared.Ledger = None,
    backend: shared.Backend = None,
    copies: shared.Copies = None,
    account: shared.Account = None,
) -> None:
    """Cancel the unfinished jobs of a spec or a run. Finished results are kept."""
    _print_entries(gb.job_status(**locals(), cancel=True))


def _print_entries(entries: list[Any]) -> None:
    print(
        f"{'run':<16}{'job':<24}{'state':<12}QPU seconds used or reserved"
        if entries
        else "No jobs."
    )
    for entry in entries:
        print(
            f"{entry.run:<15} {entry.job_id or entry.tag:<23} {entry.state:<11} "
            f"{entry.seconds:<8g}{entry.note}"
        )
