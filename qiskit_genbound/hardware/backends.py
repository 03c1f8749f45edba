"""Finds a backend by name."""

from typing import Any

from qiskit_genbound.errors import GenboundError


def find_backend(name: str) -> Any:
    """One of Runtime's fake backends, or a device on the account that Qiskit has saved."""
    from qiskit_ibm_runtime import QiskitRuntimeService, fake_provider
    from qiskit_ibm_runtime.fake_provider.fake_backend import FakeBackendV2

    if is_fake(name):
        kinds: list[Any] = [kind for kind in vars(fake_provider).values() if isinstance(kind, type)]
        fakes = {
            k.backend_name: k for k in kinds if issubclass(k, FakeBackendV2) and k.backend_name
        }
        if name.lower() not in fakes:
            raise GenboundError(f"no fake backend is named {name}; try fake_fez or fake_manila")
        return fakes[name.lower()]()
    try:
        return QiskitRuntimeService().backend(name)
    except Exception as error:
        # Only the kind of error is passed on: its text could quote the account's details.
        raise GenboundError(
            f"cannot open {name} on a saved IBM account ({type(error).__name__}); check the name, "
            "and save an account with QiskitRuntimeService.save_account"
        ) from None


def is_fake(name: str) -> bool:
    """Whether the name is that of a backend which is simulated on this machine."""
    return name.lower().startswith("fake")


def is_real(backend: Any) -> bool:
    """Whether jobs go to IBM. Runtime simulates every other backend on this machine."""
    from qiskit_ibm_runtime import IBMBackend

    return isinstance(backend, IBMBackend)
