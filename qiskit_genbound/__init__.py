"""Quantum Fisher information from shots, and proved error certificates for quantum models."""

import lazy_loader

__version__ = "0.2.0"

# Each name loads on first use, so that `genbound --help` and `bounds` do not wait for Qiskit.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
