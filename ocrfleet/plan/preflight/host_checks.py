"""Preflight for the host as a whole: system, software, ports and disk."""

from collections.abc import Collection, Iterable, Iterator

from ocrfleet.console.sizes import size
from ocrfleet.hardware.compatibility import check_glibc
from ocrfleet.hardware.versions import is_older
from ocrfleet.plan.preflight.container_engines import engine_for
from ocrfleet.release.os_needs import PIP
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Service
from ocrfleet.state.snapshot import Installation, Machine, Snapshot

OLDEST_HAPROXY = "2.2"
# That of RHEL 8. Our hooks need the "+" prefix and INVOCATION_ID, which RHEL 7's lacks.
OLDEST_SYSTEMD = 239
# Room for records, logs and compile caches.
MARGIN_BYTES = 64 << 20


def unwaived(problems: Iterable[Problem], waived: Collection[str]) -> list[Problem]:
    return [problem for problem in problems if problem.check not in waived]


def check_lease(snapshot: Installation) -> Iterator[Problem]:
    if snapshot.lease and snapshot.lease.alive:
        problem = f"{snapshot.lease.name} has been changing this host since {snapshot.lease.since}"
        yield Problem(
            "lease", "run", problem, "Wait for that run to end. If it has died, the host is free again within a minute"
        )


def check_system(root: str, snapshot: Snapshot) -> Iterator[Problem]:
    machine = snapshot.machine
    if not machine.systemd:
        yield Problem("systemd", "run", "systemd is not running", "Use a host that boots with it")
    elif machine.systemd_version and machine.systemd_version < OLDEST_SYSTEMD:
        problem = f"systemd is {machine.systemd_version}, and our units need {OLDEST_SYSTEMD} or later"
        yield Problem("systemd-version", "run", problem, "Upgrade the host's system")
    if machine.system and not machine.system.family:
        problem = f"{machine.system.name} is a system that we do not know"
        yield Problem("system", "warning", problem, "If an OS package cannot be installed, install it yourself")
    if snapshot.root not in (None, root):
        problem = f"ocrfleet is installed in {snapshot.root}, but the site file says {root}"
        yield Problem("root", "run", problem, "Set `root` back to that, or run ocrfleet remove on the host first")
    if machine.root_fault:
        yield Problem(
            "root",
            "run",
            machine.root_fault,
            "Mount a disk there with rw and exec, or choose another folder for `root`",
        )
    if machine.closed_folder:
        problem = f"the engines' user may not enter {machine.closed_folder}"
        yield Problem("root", "run", problem, "Open it with chmod o+x, or choose another folder for `root`")


def check_platform(service: Service, machine: Machine) -> Iterator[Problem]:
    wanted, recipe = service.requires, service.recipe
    if wanted.arch and machine.arch not in wanted.arch:
        problem = f"the processor is {machine.arch}, but {recipe} is for {', '.join(wanted.arch)}"
        yield Problem("arch", "run", problem, "Use another recipe")
    yield from check_glibc(service, machine.glibc)


def missing_packages(
    services: Iterable[Service], snapshot: Snapshot, proxy: bool, installs_cann: bool, waived: Collection[str]
) -> list[str]:
    machine = snapshot.machine
    apt, tools = machine.package_manager != "dnf", machine.tools
    names = ["haproxy"] if proxy and not tools["haproxy"] else []
    names += [PIP] if installs_cann and not tools.get("pip3") else []
    for service in services:
        if service.image:
            names += ["podman"] if engine_for(service, snapshot) == "podman" and not tools.get("podman") else []
            continue
        names += service.os_packages.apt if apt else service.os_packages.dnf
        if not tools["git"] and any(not patch.lru_cache for patch in service.patches.values()):
            names.append("git")
        if service.requires.compiler and "compiler" not in waived:
            if not tools["g++"] and not tools["clang++"]:
                names.append("g++" if apt else "gcc-c++")
            python = machine.pythons[service.python]
            if python and python.headers_package:
                names.append(python.headers_package)
    return [] if "os-packages" in waived else sorted(set(names) - set(machine.packages))


def check_packages(missing: Collection[str], machine: Machine, proxy: bool) -> Iterator[Problem]:
    if missing and not machine.package_manager:
        yield Problem("os-packages", "run", f"it lacks {', '.join(missing)}, and has no apt or dnf", "Install them")
    if proxy and machine.haproxy and is_older(machine.haproxy, OLDEST_HAPROXY):
        problem = f"HAProxy is {machine.haproxy}, and we need {OLDEST_HAPROXY} or later"
        yield Problem("haproxy", "run", problem, "Upgrade it")


def check_selinux(machine: Machine, proxy: bool) -> Iterator[Problem]:
    """The targeted policy confines HAProxy alone of what we run. Its boolean frees the ports, but not our files."""
    if proxy and machine.selinux:
        problem = (
            "SELinux is enforcing, and its policy keeps HAProxy from our ports and from its files in /run/ocrfleet"
        )
        yield Problem("selinux", "run", problem, "Run semanage permissive -a haproxy_t")


def check_ports(ports: Collection[int], machine: Machine, ours: tuple[str, ...]) -> Iterator[Problem]:
    """vLLM shares a port in silence, so a stranger on one of ours would get part of the traffic."""
    taken = {
        each.port: each for each in machine.listeners if each.port in ports and not (each.unit or "").startswith(ours)
    }
    for port, listener in taken.items():
        problem = f"port {port} is in use by {listener.unit or listener.process}"
        yield Problem("ports", "run", problem, "Stop that first or set another port")


def check_disk(needed: int, root: str, machine: Machine) -> Iterator[Problem]:
    if needed and machine.free_bytes < needed + MARGIN_BYTES:
        problem = f"the disk of {root} has {size(machine.free_bytes)} free, but needs {size(needed + MARGIN_BYTES)}"
        yield Problem("disk", "run", problem, "Free some space")
    elif machine.state_free_bytes < 1 << 20:
        yield Problem("disk", "run", "the disk of /var/lib/ocrfleet is full", "Free some space")
