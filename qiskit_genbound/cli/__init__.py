"""The `genbound` command. Each command imports its work lazily, so `--help` is quick."""

from qiskit_genbound.cli.app import main

__all__ = ["main"]
