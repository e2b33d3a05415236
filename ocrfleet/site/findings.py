"""What preflight can find, and how far each finding reaches."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ocrfleet.errors import InputError

# A finding stops the whole run, leaves out its host or its device, or only warns.
Scope = Literal["run", "host", "device", "warning"]

# Every check that `waive` accepts.
CHECKS = {
    "arch": "the processor is one that the recipe lists",
    "system": "the distribution is one that we know",
    "systemd-version": "systemd is 239 or later",
    "glibc": "glibc is new enough for the recipe's wheels",
    "python": "the interpreter that the host's settings name is the recipe's Python",
    "compiler": "a C++ compiler and Python's headers are there, or can be installed",
    "os-packages": "missing OS packages can be installed",
    "haproxy": "HAProxy is 2.2 or later",
    "container": "Docker or Podman is fit, and can run the image with a card",
    "disk": "the release fits on the disk",
    "ports": "nothing else listens on the service's ports",
    "firewall": "firewalld or ufw lets clients and gateways in",
    "selinux": "SELinux does not confine the proxies",
    "smi": "npu-smi or nvidia-smi reports no error",
    "driver": "the driver is new enough",
    "cann-version": "CANN is the recipe's version",
    "fabric-manager": "Fabric Manager has set up the NVSwitches",
    "operators": "CANN's operator package is installed",
    "nnal": "NNAL is installed, in CANN's version",
    "compatibility": "the runtime's packages belong together, and with its Python and CANN",
    "flags": "vLLM's parser takes the flags under serve",
    "chip": "the chip is of a kind that the recipe runs on",
    "logical-ids": "each wanted device exists and has a logical id",
    "health": "the device is healthy",
    "memory": "the device has enough free memory",
    "sharing": "the runtime can run several replicas on one device",
    "foreign-processes": "nothing else runs on the device, or holds it",
    "floor": "enough replicas stay ready while others restart",
    "golden": "a canary reads the site's own pages no worse than the running release",
    "hold": "the release is not one that a rollback left",
    "certificate": "a new TLS certificate names the host, if the present one does",
}
# These guard against a copied or outdated site file, so that file cannot waive them.
RUN_CHECKS = {
    "site": "no host belongs to another site",
    "removal": "no service is removed, nor a gateway's last route to one",
    "stale": "no newer release of another operator is undone",
}


def checked_waivers(words: Iterable[str]) -> set[str]:
    """The checks that a command line names, each word holding one or several."""
    names = {name.strip() for word in words for name in word.split(",")} - {""}
    if unknown := names - {*CHECKS, *RUN_CHECKS}:
        known = ", ".join(CHECKS | RUN_CHECKS)
        raise InputError(f"There is no check {min(unknown)!r} to waive. The checks are {known}.")
    return names


@dataclass(frozen=True)
class Problem:
    check: str
    scope: Scope
    found: str
    remedy: str
    device: int | None = None


@dataclass(frozen=True)
class Finding:
    """A problem, and where it is."""

    host: str
    problem: Problem
    service: str | None = None

    @property
    def scope(self) -> Scope:
        return self.problem.scope

    def __str__(self) -> str:
        problem = self.problem
        where = self.host if problem.device is None else f"{self.host} device {problem.device}"
        waivable = problem.check in CHECKS and problem.scope != "warning"
        waiver = f', or waive the check with "waive: [{problem.check}]"' if waivable else ""
        if problem.check == "floor":
            waiver = ", or go ahead with --waive floor"
        elif problem.check in ("removal", "stale"):
            waiver = f", or go ahead with --waive {problem.check} (pyinfra: --data waive={problem.check})"
        return f"{where}: {problem.found}. {problem.remedy}{waiver}."
