"""What a pass over some stages does with a job whose result is not stored yet."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pass:
    """A job is priced, or else sent, and then perhaps waited for. With none, it is only missed."""

    price: bool = False
    send: bool = False
    wait: bool = False

    @property
    def goes_on_without_results(self) -> bool:
        """Whether the next stage is tried although one before it has no result yet."""
        return self.price or (self.send and not self.wait)


PLAN = Pass(price=True)
SUBMIT = Pass(send=True)
RUN = Pass(send=True, wait=True)
READ = Pass()
