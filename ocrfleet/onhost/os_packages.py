"""Installing missing OS packages, without moving a driver, the kernel or the system's Python."""

from __future__ import annotations

import re
from typing import Sequence

from . import system
from .errors import HostError

PROTECTED = re.compile(
    r"(lib)?(python|nvidia|cuda|ascend)|platform-python|systemd|openssh|linux-(image|modules)|kernel(?!-headers)"
)
APT = ["apt-get", "-y", "--no-install-recommends", "--no-remove", "-o", "DPkg::Lock::Timeout=300"]
# needrestart would restart the host's other services.
APT_ENV = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}
DNF = ["dnf", "--setopt=install_weak_deps=False"]


def manager() -> str | None:
    return next((name for name, tool in (("apt", "apt-get"), ("dnf", "dnf")) if system.which(tool)), None)


def installed(names: Sequence[str]) -> list[str]:
    if not names or not manager():
        return []
    if manager() == "apt":
        _, output = system.attempt(["dpkg-query", "-W", "-f=${db:Status-Status} ${Package}\n", "--", *names])
    else:
        _, output = system.attempt(["rpm", "-q", "--qf", "installed %{NAME}\n", "--", *names])
    return [name for name in names if f"installed {name}" in output.splitlines()]


def headers_package(interpreter: str) -> str | None:
    """The package with this Python's headers, in its very version: any other would upgrade the interpreter."""
    if manager() == "dnf":
        status, output = system.attempt(["rpm", "-qf", "--qf", "%{NAME}-devel-%{VERSION}-%{RELEASE}", interpreter])
        return None if status else output.strip()
    status, output = system.attempt(["dpkg-query", "-S", interpreter])
    if status:
        return None
    owner = output.split(":")[0]
    return f"{owner.replace('-minimal', '')}-dev={system.run(['dpkg-query', '-W', '-f=${Version}', owner])}"


def apt_upgrades(simulation: str) -> list[str]:
    return re.findall(r"^Inst (\S+) \[", simulation, re.MULTILINE)


def dnf_upgrades(transaction: str) -> list[str]:
    sections = re.findall(r"^(?:Upgrading|Downgrading|Removing)[^\n]*:\n((?: .*\n)+)", transaction, re.MULTILINE)
    changed = [name for section in sections for name in re.findall(r"^ (\S+)", section, re.MULTILINE)]
    # A package that another makes obsolete is listed under that one, even among the installs.
    return changed + re.findall(r"^ +replacing +(\S+)", transaction, re.MULTILINE)


def refuse_protected(names: Sequence[str], upgrades: Sequence[str]) -> None:
    touched = [name for name in upgrades if PROTECTED.match(name.lower())]
    if touched:
        raise HostError(f"installing {', '.join(names)} would change {', '.join(touched)}")


def install_with_apt(names: Sequence[str]) -> None:
    # Package lists are often stale or absent. One unreachable source among several is no reason to stop.
    system.attempt([*APT, "update"], 300)
    refuse_protected(names, apt_upgrades(system.run([*APT, "--simulate", "install", "--", *names])))
    system.run([*APT, "install", "--", *names], 1800, env=APT_ENV)
    if "haproxy" in names:
        # Debian starts the package's own service, which nobody asked for.
        system.attempt(["systemctl", "disable", "--now", "haproxy.service"])


def install_with_dnf(names: Sequence[str]) -> None:
    status, transaction = system.attempt([*DNF, "--assumeno", "install", *names], 600)
    # A trial that timed out or failed shows no transaction, which must not pass for a harmless one.
    if status and "Operation aborted" not in transaction:
        raise HostError("dnf failed: " + "\n".join(transaction.strip().splitlines()[-12:]))
    refuse_protected(names, dnf_upgrades(transaction))
    system.run([*DNF, "-y", "install", *names], 1800)


def install(names: list[str]) -> None:
    try:
        (install_with_apt if manager() == "apt" else install_with_dnf)(names)
    except HostError as error:
        raise HostError(
            f"{error}\nInstall {', '.join(names)} yourself, or give the host a package source that has them"
        ) from None
