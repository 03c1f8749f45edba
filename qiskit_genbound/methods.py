"""The certificate methods as objects, and what it takes to write another."""

from qiskit_genbound.certificates.methods import *  # noqa: F403
from qiskit_genbound.certificates.methods import __all__ as __all__
