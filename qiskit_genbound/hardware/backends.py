"""Finds a backend by name, on the account and the instance that were asked for."""

import copy
from typing import Any

lazy import qiskit_ibm_runtime
lazy from qiskit_ibm_runtime import IBMBackend, fake_provider
lazy from qiskit_ibm_runtime.fake_provider.fake_backend import FakeBackendV2

from qiskit_genbound.errors import GenboundError


def find_backend(
    name: str, account: str | None = None, instance: str | None = None, fractional: bool = False
) -> Any:
    """One of Runtime's fake backends, or a device on an account that Qiskit has saved."""
    if is_fake(name):
        kinds: list[Any] = [kind for kind in vars(fake_provider).values() if isinstance(kind, type)]
        fakes = {
            k.backend_name: k for k in kinds if issubclass(k, FakeBackendV2) and k.backend_name
        }
        if name.lower() not in fakes:
            raise GenboundError(f"no fake backend is named {name}; try fake_fez or fake_manila")
        return fakes[name.lower()]()
    return on_instance(open_service(account), name, instance, fractional)


def open_service(account: str | None) -> Any:
    """The service of a saved account; with None, of the default one."""
    service = qiskit_ibm_runtime.QiskitRuntimeService  # looked up anew, so that a double stands in
    try:
        return service(name=account) if account else service()
    except Exception as error:
        # Only the kind of error is passed on: its text could quote the account's details.
        which = f"the saved IBM account {account!r}" if account else "a saved IBM account"
        raise GenboundError(
            f"cannot open {which} ({type(error).__name__}); save one with "
            "QiskitRuntimeService.save_account"
        ) from None


def on_instance(service: Any, name: str, instance: str | None, fractional: bool) -> Any:
    """The device on that instance, given by its name or CRN; with None, on Runtime's choice."""
    try:
        is_default = instance == service.active_instance() == service._account.instance
        return service.backend(name, None if is_default else instance, fractional)
    except Exception as error:
        where = f"the instance {instance}" if instance else "this account"
        raise GenboundError(
            f"cannot open {name} on {where} ({type(error).__name__}); check the name, or name "
            "another instance or account"
        ) from None


def instance_of(backend: Any) -> str:
    """The CRN that a real backend was opened on."""
    return backend._instance


def billing_service(backend: Any) -> Any:
    """The backend's service, held to the backend's own instance.

    Before it sends a job, Runtime's client looks the backend up again by name alone, and takes the
    first instance that has one.
    """
    service = copy.copy(backend.service)
    service.backend = lambda *_, **__: backend
    service._active_api_client = backend._api_client
    return service


def is_fake(name: str) -> bool:
    """Whether the name is that of a backend which is simulated on this machine."""
    return name.lower().startswith("fake")


def is_real(backend: Any) -> bool:
    """Whether jobs go to IBM. Runtime simulates every other backend on this machine."""
    return isinstance(backend, IBMBackend)
