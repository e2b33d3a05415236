"""A check, and what came of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

Outcome = Literal["passed", "failed", "skipped"]


class Failure(Exception):
    """The host is not as wanted. The message says how, and does not name the host."""


class Skip(Exception):
    """The check does not apply. The message says why."""


class NoConnection(Failure):
    """The SSH connection failed."""


@dataclass(frozen=True)
class CheckResult:
    host: str
    service: str | None
    device: int | None
    check: str
    outcome: Outcome
    message: str

    @property
    def line(self) -> str:
        device = None if self.device is None else f"device {self.device}"
        return f"{' '.join(filter(None, (self.host, self.service, device)))}: {self.check}: {self.message}"


@dataclass(frozen=True, eq=False)
class Check:
    name: str
    # Raises Failure or Skip, or says what it saw.
    run: Callable[[], str]
    service: str | None = None
    device: int | None = None


def require(condition: object, fault: str) -> None:
    if not condition:
        raise Failure(fault)


def refuse(faults: Iterable[str]) -> None:
    """Fail if there are any, naming the first few."""
    found = list(faults)
    require(not found, "; ".join(found[:5]) + (f"; and {len(found) - 5} more" if len(found) > 5 else ""))


def raising(error: Exception) -> Callable[[], str]:
    def run() -> str:
        raise error

    return run
