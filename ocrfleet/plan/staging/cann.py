"""CANN from the user's own installers, for a host whose own is not the recipe's. It is a tree, as a runtime is.

An Ascend host that lacks the recipe's CANN, operators or NNAL gets that version beside its own. Three files are chosen
by their names, for the recipe's version and the host's architecture and chip. Driver and firmware files are refused.

Their names begin like this:

- Toolkit: `Ascend-cann-toolkit`.
- Operators, A2: `Ascend-cann-910b-ops`, or `Ascend-cann-kernels-910b` before 8.5.
- Operators, A3: `Ascend-cann-A3-ops`, or `Atlas-A3-cann-kernels` before 8.5.
- Operators, 310P: `Ascend-cann-310p-ops`, or `Ascend-cann-kernels-310p` before 8.5.
- NNAL: `Ascend-cann-nnal`.

They run as root with `--quiet --install --install-for-all --install-path`, in a unit where `/usr` and `/etc` are
read-only, and `/etc/Ascend`, `/var/log/ascend_seclog` and `/root` are empty stand-ins. So the system's CANN and the
record of where it lies stay as they are. Temporary files go under `ROOT`. Preflight asks for six times the installers'
size on that disk, which is an estimate. A failed install leaves nothing.

The installers call `pip3`, so a host without it gets `python3-pip`. NNAL's installer wants root to own every folder on
the way to `ROOT`, and preflight names one that it does not.

Only our replicas source the new CANN. Their release names it in `OCRFLEET_CANN`, so a rollback returns to the earlier
one. It stays in use after the `cann` key is taken out, and is deleted once no kept release needs it.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from ocrfleet.console.sizes import size
from ocrfleet.errors import InputError
from ocrfleet.hardware.vendors.ascend import wanted_cann
from ocrfleet.onhost.build import cann
from ocrfleet.onhost.layout import CANN_VARIABLE
from ocrfleet.plan.model import Call, Phase, Plan
from ocrfleet.plan.preflight.fit import Fit
from ocrfleet.plan.staging.artifacts import Artifacts
from ocrfleet.plan.staging.calls import bytes_to_send, tree_path
from ocrfleet.release.contents import Blob
from ocrfleet.release.model import Release
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Site
from ocrfleet.state.snapshot import Machine

# The checks of the system's CANN.
CHECKS = ("cann-version", "operators", "nnal")
# How each generation's operator package begins: from CANN 8.5, and before.
OPERATORS = {
    "A2": ("Ascend-cann-910b-ops", "Ascend-cann-kernels-910b"),
    "A3": ("Ascend-cann-A3-ops", "Atlas-A3-cann-kernels"),
    "310P": ("Ascend-cann-310p-ops", "Ascend-cann-kernels-310p"),
}
DRIVER = re.compile(r"(driver|firmware|ascend-hdk)[^/]*\.run$", re.IGNORECASE)
# A guess on the safe side: an installer unpacks itself into a temporary folder, and installs from there.
UNPACKED = 5


def refuse_drivers(site: Site, names: Iterable[str]) -> None:
    if name := next(filter(DRIVER.search, names), None):
        raise InputError(
            f"{site.file}: cann.files: {name} is a driver or firmware, which ocrfleet never installs. "
            "Take it out, and install it with the vendor's own tool."
        )


def check_site(site: Site) -> None:
    if not site.cann:
        return
    refuse_drivers(site, map(str, site.cann.files))
    if not site.cann.accept_licence:
        raise InputError(
            f"{site.file}: cann: the installers run with --quiet, which accepts Huawei's end user licence agreement "
            "for CANN in your name. Read it (an installer shows it when run without --quiet), "
            "then set accept_licence: true."
        )


def tree_name(fit: Fit) -> str | None:
    """Without a dot, which would begin a generation's number."""
    version = wanted_cann(fit.service)
    if not version or fit.service.accelerator != "ascend" or fit.service.image:
        return None
    return re.sub(r"[^\w-]", "_", f"cann-{version}-{fit.platform.chip}".lower())


def is_installed(site: Site, fit: Fit) -> bool:
    name = tree_name(fit)
    return name is not None and tree_path(site.root, "runtimes", name, fit.snapshot) in fit.snapshot.trees


def deferred(site: Site, fit: Fit) -> list[Problem]:
    """What is wrong with the system's CANN, if a tree of ours may make up for it."""
    # A host that is left out shows no chip to name a tree by, and its CANN must not stop the others.
    left_out = not fit.usable and any("/runtimes/cann-" in tree for tree in fit.snapshot.trees)
    if not tree_name(fit) or not (site.cann or left_out or is_installed(site, fit)):
        return []
    return [problem for problem in fit.problems if problem.check in CHECKS]


def is_to_install(site: Site, fit: Fit) -> bool:
    return bool(site.cann and deferred(site, fit) and not is_installed(site, fit))


def check_owners(site: Site, machine: Machine) -> Iterator[Problem]:
    if machine.foreign_folder:
        problem = f"root does not own {machine.foreign_folder}, so NNAL's installer refuses to install in {site.root}"
        yield Problem(
            "root", "run", problem, f"Run chown root {machine.foreign_folder}, or choose another folder for `root`"
        )


def installers(fit: Fit, supplied: Iterable[Blob]) -> tuple[list[Blob], list[str]]:
    """The toolkit, the operators and NNAL, in the order of their installation, and the names of those not there."""
    ending = f"_{wanted_cann(fit.service)}_linux-{fit.platform.arch}.run"
    by_name = {PurePosixPath(blob.name).name.lower(): blob for blob in supplied}
    operators = OPERATORS.get(fit.platform.chip or "", ("Ascend-cann-CHIP-ops",))
    found, lacking = [], []
    for beginnings in (("Ascend-cann-toolkit",), operators, ("Ascend-cann-nnal",)):
        names = [beginning + ending for beginning in beginnings]
        if blob := next(filter(None, (by_name.get(name.lower()) for name in names)), None):
            found.append(blob)
        else:
            lacking.append(" or ".join(names))
    return found, lacking


def plan_tree(plan: Plan, site: Site, fit: Fit, artifacts: Artifacts) -> str | None:
    """The name of the tree that the service's replicas use, or nothing for the system's CANN."""
    name, problems = tree_name(fit), deferred(site, fit)
    if is_installed(site, fit):
        return name
    if not (name and site.cann and is_to_install(site, fit)):
        return None
    supplied = [blob for path in site.cann.files for blob in artifacts.supplied(path)]
    refuse_drivers(site, (blob.name for blob in supplied))
    blobs, lacking = installers(fit, supplied)
    if lacking:
        first, *others = problems
        plan.report(
            fit.host, [replace(first, remedy=f"Add {', '.join(lacking)} to cann.files"), *others], fit.service.name
        )
        return None
    path, version = tree_path(site.root, "runtimes", name, fit.snapshot), wanted_cann(fit.service)
    arguments = {"root": site.root, "path": path, "version": version, "blobs": [blob.model_dump() for blob in blobs]}
    summary = f"install CANN {version} in {path} (sends {size(bytes_to_send(blobs, fit.snapshot))})"
    plan.add(fit.host, Phase.CANN, Call(summary, cann.install, arguments, tuple(blobs)))
    return name


def using(release: Release, name: str | None) -> Release:
    """Another CANN makes another release, which a rollback can leave."""
    return release.model_copy(update={"env": {**release.env, CANN_VARIABLE: name}}) if name else release


def unpacked_bytes(calls: Iterable[Call]) -> int:
    return UNPACKED * sum(blob.size for call in calls if call.function is cann.install for blob in call.blobs)
