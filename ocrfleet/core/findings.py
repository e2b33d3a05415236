"""What preflight can find, and how far each finding reaches."""

from dataclasses import dataclass
from typing import Literal

# A finding stops the whole run, leaves out its host or its device, or only warns.
Scope = Literal["run", "host", "device", "warning"]

# Every check that `waive` accepts.
CHECKS = {
    "arch": "the processor is one that the recipe lists",
    "glibc": "glibc is new enough for the recipe's wheels",
    "python": "the recipe's Python is installed",
    "compiler": "a C++ compiler and Python's headers are there, or can be installed",
    "os-packages": "missing OS packages can be installed",
    "haproxy": "HAProxy is 2.2 or later",
    "disk": "the release fits on the disk",
    "ports": "nothing else listens on the service's ports",
    "smi": "npu-smi or nvidia-smi reports no error",
    "driver": "the driver is new enough",
    "cann-version": "CANN is the recipe's version",
    "nnal": "NNAL is installed, in CANN's version",
    "chip": "the chip is of a kind that the recipe runs on",
    "logical-ids": "each wanted device exists and has a logical id",
    "health": "the device is healthy",
    "memory": "the device has enough free memory",
    "foreign-processes": "nothing else runs on the device",
    "floor": "enough replicas stay ready while others restart",
    "hold": "the release is not one that a rollback left",
}


@dataclass(frozen=True)
class Finding:
    host: str
    check: str
    scope: Scope
    problem: str
    remedy: str
    device: int | None = None
    service: str | None = None

    def __str__(self) -> str:
        where = self.host if self.device is None else f"{self.host} device {self.device}"
        waivable = self.check in CHECKS and self.scope != "warning"
        waiver = f', or waive the check with "waive: [{self.check}]"' if waivable else ""
        return f"{where}: {self.problem}. {self.remedy}{waiver}."
