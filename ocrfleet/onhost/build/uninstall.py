"""Taking away what we made, and only that."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from .. import files, records, system
from ..errors import HostError
from ..layout import ETC, HOMES, HOST_FILE, RUN, SERVICES, SET_ASIDE, STATE, container_home
from ..quality import heal
from ..serve import containers, firewall, proxy, replica, switch
from . import base, cann


def replicas(service: str, devices: list[int]) -> None:
    """Each one leaves by the usual switch, so it is drained first and finishes without us."""
    for device in devices:
        switch.begin(service, device, None, None)
    switches = switch.verdicts(service, 5)
    while any(map(switch.is_open, switches.values())):
        switches = switch.verdicts(service, 5)
    for device in devices:
        if switches[str(device)]["error"]:
            raise HostError(f"device {device} of {service}: {switches[str(device)]['error']}")


def service(name: str) -> None:
    """Its replicas have been retired."""
    if replica.of_service(name):
        raise HostError(f"{name} still has replicas")
    proxy.uninstall(name)
    root = records.read(HOST_FILE).get("root")
    if root:
        files.remove(Path(root) / "releases" / name)
    files.remove(container_home(name))
    for folder in (HOMES, RUN, SERVICES):
        files.remove(folder / name)
    if not replica.service_names():
        heal.uninstall()


def clear_root(root: str) -> None:
    cann.stop_installer()
    for tree in files.children(Path(root) / "runtimes"):
        containers.forget(tree)
        files.remove(tree)
    containers.drop_unused(root)
    for name in base.ROOT_FOLDERS:
        files.remove(Path(root) / name)


def host() -> None:
    """OS packages stay, since something else may have come to rely on them."""
    if replica.service_names() or proxy.names():
        raise HostError("it still has services")
    heal.uninstall()
    firewall.close_ports(firewall.opened_ports())
    record = records.read(HOST_FILE)
    if "root" in record:
        clear_root(record["root"])
    for folder in record.get("made_folders", []):
        with contextlib.suppress(OSError):
            os.rmdir(folder)
    for user in record.get("made_users", []):
        if base.has_user(user):
            system.run(["userdel", user])
        # Some systems delete the group with its user, and some do not.
        system.attempt(["groupdel", user])
    # Drop-ins that were set aside are someone else's work.
    for path in (ETC, *(STATE.iterdir() if SET_ASIDE.exists() else [STATE]), RUN):
        if path != SET_ASIDE:
            files.remove(path)
