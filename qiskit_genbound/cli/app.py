"""Puts the commands together, and turns every refusal into one line."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from qiskit_genbound import __version__
from qiskit_genbound.cli import analyze, compare, jobs, predict, studies
from qiskit_genbound.display import printable
from qiskit_genbound.errors import GenboundError, PendingError

_INTERRUPTED = 130
_LIST_OPTIONS = ("--classes", "--features", "--observable", "--layout")
_COMPARED = ("--circuit", "--model", "--qubits", "--layers", "--noise", "--shots", "--backend")

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(analyze.analyze)
app.command()(predict.predict)
app.command()(compare.compare)
app.command()(analyze.samples)
app.command()(studies.sweep)
app.command()(studies.reproduce)
app.add_typer(jobs.app, name="jobs")


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """How well will a quantum model do on new data? Try: genbound analyze iris --noise 0.05"""
    if version or context.invoked_subcommand is None:
        print(__version__ if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command. Exits with 2 on bad input, and with 3 while a device's jobs are unfinished."""
    words = _one_value_each(sys.argv[1:] if arguments is None else arguments)
    if arguments is None:
        # Collecting garbage among the libraries' objects is a quarter of a short command's time.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        warnings.formatwarning = lambda message, *_, **__: f"genbound: {printable(str(message))}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the terminal's code
    try:
        code = app(words, prog_name="genbound", standalone_mode=False) or 0
        if code == _INTERRUPTED:  # Typer turns Ctrl-C into this code, and says nothing
            raise KeyboardInterrupt
        sys.exit(code)
    except GenboundError as error:
        _fail(str(error), 3 if isinstance(error, PendingError) else 2)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except MemoryError:
        _fail("this machine ran out of memory; use fewer rows, qubits or workers", 2)
    except typer.Abort, KeyboardInterrupt:
        _fail(
            "interrupted; sweeps and device jobs resume if you run the same command again",
            _INTERRUPTED,
        )
    except typer.TyperException as error:
        _fail(error.format_message(), 2)


def _fail(message: str, code: int) -> NoReturn:
    print(f"genbound: {printable(message)}", file=sys.stderr)
    sys.exit(code)


def _one_value_each(arguments: Sequence[str]) -> list[str]:
    """`--classes A B` as `--classes A --classes B`, the only form of a list that Typer takes."""
    words: list[str] = []
    lists = (*_LIST_OPTIONS, *_COMPARED) if "compare" in arguments[:1] else _LIST_OPTIONS
    option = None
    for word in arguments:
        if word.startswith("--"):
            option = word if word in lists else None
        elif option and words[-1] != option:
            words.append(option)
        words.append(word)
    return words
