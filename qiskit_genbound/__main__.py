"""`python -m qiskit_genbound` is the `genbound` command."""

from qiskit_genbound.cli import main

if __name__ == "__main__":
    main()
