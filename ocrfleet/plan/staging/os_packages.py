"""Where a host's missing OS packages come from: its own sources, or the user's files."""

import re
from collections.abc import Collection, Iterable, Iterator

from ocrfleet.onhost.build import os_packages
from ocrfleet.plan.model import Call, Phase, Plan
from ocrfleet.plan.preflight.host_checks import OLDEST_HAPROXY
from ocrfleet.release.contents import Blob
from ocrfleet.site.findings import Problem
from ocrfleet.state.snapshot import Machine

DEBIAN_ARCH = {"x86_64": "amd64", "aarch64": "arm64"}
NAMED_ARCH = re.compile(
    r"[._](amd64|arm64|armhf|i[36]86|x86_64|aarch64|ppc64el|ppc64le|s390x|riscv64|loong(?:arch)?64|src)\.(?:deb|rpm)$"
)
# Systems, as ID and VERSION_ID, whose own HAProxy is older than we need.
OLD_HAPROXY = re.compile(r"(rhel|centos|rocky|almalinux|ol) [78](\..*)?|ubuntu (18|20)\.04|debian 10")


def check_source(missing: Collection[str], machine: Machine) -> Iterator[Problem]:
    system = machine.system
    if "haproxy" in missing and system and OLD_HAPROXY.fullmatch(f"{system.id} {system.version}"):
        problem = f"the HAProxy that comes with {system.name} is older than the {OLDEST_HAPROXY} that we need"
        yield Problem("haproxy", "warning", problem, "Add a source with a later one, or name it in os_package_files")


def source_call(missing: list[str]) -> Call:
    return Call(f"install the OS packages {', '.join(missing)}", os_packages.install, {"names": missing})


def fitting(blobs: Iterable[Blob], suffix: str, arch: str) -> list[Blob]:
    """A file whose name tells no architecture is left for the host to judge."""
    named = {blob: NAMED_ARCH.search(blob.name) for blob in blobs if blob.name.endswith(suffix)}
    return [blob for blob, match in named.items() if not match or match[1] in (arch, DEBIAN_ARCH.get(arch))]


def plan_files(plan: Plan, host: str, root: str, missing: list[str], supplied: list[Blob], machine: Machine) -> None:
    """After the base, which makes the store that the files go to."""
    suffix, names = ".rpm" if machine.package_manager == "dnf" else ".deb", ", ".join(missing)
    if blobs := fitting(supplied, suffix, machine.arch):
        arguments = {"root": root, "names": missing, "blobs": [blob.model_dump() for blob in blobs]}
        summary = f"install the OS packages {names} from os_package_files"
        plan.add(host, Phase.BASE, Call(summary, os_packages.install_files, arguments, tuple(blobs)))
    else:
        problem = f"it lacks {names}, and os_package_files holds no {suffix} file for {machine.arch}"
        plan.report(host, [Problem("os-packages", "run", problem, "Add them, with what they need")])
