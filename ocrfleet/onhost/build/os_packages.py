"""Installing missing OS packages, without moving a driver, the kernel or the system's Python."""

from __future__ import annotations

import re
from typing import Sequence

from .. import system
from ..errors import HostError
from ..layout import Json
from ..probe import distribution
from . import package_files, scratch

PROTECTED = re.compile(
    r"(lib)?(python|nvidia|cuda|ascend)|platform-python|systemd|openssh|linux-(image|modules)|kernel(?!-headers)"
)
APT = ["apt-get", "-y", "--no-install-recommends", "--no-remove", "-o", "DPkg::Lock::Timeout=300"]
# needrestart would restart the host's other services.
APT_ENV = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}
DNF = ["dnf", "--setopt=install_weak_deps=False"]
# Left alone, yum passes over a name that it does not know.
YUM = ["yum", "--setopt=skip_missing_names_on_install=False"]
# Red Hat's plugin calls its servers even when no repository is enabled.
NO_REPOSITORIES = ["--disablerepo=*", "--disableplugin=subscription-manager"]


def manager() -> str | None:
    """apt, or dnf, which stands for yum too. A system may carry the other family's tool, to build packages with."""
    tools = {"apt": ["apt-get"], "dnf": ["dnf", "yum"]}
    family = distribution.describe()["family"]
    return next((name for name in ([family] if family else tools) if any(map(system.which, tools[name]))), None)


def installed(names: Sequence[str]) -> list[str]:
    """Those that are there, be it under another name: Ubuntu 24.04 has libglib2.0-0 as libglib2.0-0t64."""
    tool = manager() if names else None
    if not tool:
        return []
    if tool == "dnf":
        return [name for name in names if not system.attempt(["rpm", "-q", "--whatprovides", "--", name])[0]]
    _, output = system.attempt(["dpkg-query", "-W", "-f=${db:Status-Status},${Package},${Provides}\n"])
    rows = [line.split(",") for line in output.splitlines()]
    present = {field.split()[0] for row in rows if row[0] == "installed" for field in row[1:] if field.strip()}
    return [name for name in names if name in present]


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
    heading = r"^(?:Upgrading|Updating|Downgrading|Removing)[^\n]*:\n"
    sections = re.findall(heading + r"((?: .*\n)+)", transaction, re.MULTILINE)
    changed = [name for section in sections for name in re.findall(r"^ (\S+)", section, re.MULTILINE)]
    # A package that another makes obsolete is listed under that one, even among the installs.
    return changed + re.findall(r"^ +replacing +(\S+)", transaction, re.MULTILINE)


def refuse_protected(names: Sequence[str], upgrades: Sequence[str]) -> None:
    touched = [name for name in upgrades if PROTECTED.match(name.lower())]
    if touched:
        raise HostError(f"installing {', '.join(names)} would change {', '.join(touched)}")


def install_with_apt(names: Sequence[str], options: Sequence[str] = ()) -> None:
    refuse_protected(names, apt_upgrades(system.run([*APT, *options, "--simulate", "install", "--", *names], 600)))
    system.run([*APT, *options, "install", "--", *names], 1800, env=APT_ENV)
    if "haproxy" in names:
        # Debian starts the package's own service, which nobody asked for.
        # Its SysV links mean nothing beside a unit, and changing them would reload systemd twice.
        disable = ["systemctl", "disable", "--no-reload", "--now", "haproxy.service"]
        system.attempt(disable, env={"SYSTEMCTL_SKIP_SYSV": "1"})


def install_with_dnf(names: Sequence[str], arguments: Sequence[str]) -> None:
    tool = YUM if system.which("yum") and not system.which("dnf") else DNF
    status, transaction = system.attempt([*tool, "--assumeno", "install", *arguments], 600)
    # A trial that timed out or failed shows no transaction, which must not pass for a harmless one.
    if status and not re.search("Operation aborted|Exiting on user command", transaction):
        raise HostError(f"{tool[0]} failed: " + "\n".join(transaction.strip().splitlines()[-12:]))
    refuse_protected(names, dnf_upgrades(transaction))
    system.run([*tool, "-y", "install", *arguments], 1800)


def install(names: list[str]) -> None:
    try:
        if manager() == "apt":
            # Package lists are often stale or absent. One unreachable source among several is no reason to stop.
            system.attempt([*APT, "update"], 300)
            install_with_apt(names)
        else:
            install_with_dnf(names, names)
    except HostError as error:
        raise HostError(
            f"{error}\nInstall {', '.join(names)} yourself, give the host a package source that has them, "
            "or name their files under os_package_files"
        ) from None


def install_files(root: str, names: list[str], blobs: list[Json]) -> None:
    """Install from the user's files alone. The host's own sources are not asked, since they may be dead."""
    try:
        with scratch.holding(root, "os-packages", blobs) as (folder, paths):
            if manager() == "apt":
                install_with_apt(names, package_files.apt_options(folder, paths))
            else:
                install_with_dnf(names, [*NO_REPOSITORIES, *package_files.needed_rpms(names, paths)])
    except HostError as error:
        raise HostError(
            f"{error}\nos_package_files must hold {', '.join(names)} for this system, with all that they need"
        ) from None
