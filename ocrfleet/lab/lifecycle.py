"""Bringing the lab up and taking it down."""

import fcntl
import os
import shutil
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ocrfleet.errors import FleetError, InputError
from ocrfleet.lab import builds, cgroups, hub, identity, network, registry, sitefile, supplies, system
from ocrfleet.lab.docker import install_docker
from ocrfleet.lab.fleet import RECORD, Kind, Lab
from ocrfleet.lab.hardware import install_hardware
from ocrfleet.lab.image import DEBIAN, Image, cached_image, write_files
from ocrfleet.lab.machine import HOSTS, Machine
from ocrfleet.lab.readings import gate_readings
from ocrfleet.lab.system import CACHE, STATE, say

MAX_HOSTS = 200
MAX_DEVICES = 16


def up(
    counts: Mapping[Kind, int],
    devices: int,
    disk_megabytes: int | None = None,
    debian: int = DEBIAN,
    docker: bool = False,
) -> Lab:
    if sum(counts.values()) > MAX_HOSTS:
        raise InputError(f"A lab has room for {MAX_HOSTS} hosts, and this one asks for {sum(counts.values())}.")
    names = [f"{kind}-{number}" for kind, count in counts.items() for number in range(1, count + 1)]
    if all(name.startswith("gw-") for name in names):
        raise InputError("A lab needs a host that serves. Give --atlas, --cuda or --cpu a number above 0.")
    if not 1 <= devices <= MAX_DEVICES:
        raise InputError(f"--devices is {devices}, but a host has 1 to {MAX_DEVICES}.")
    with _alone():
        if RECORD.exists() and (network.NAMESPACES / system.NAME).exists():
            raise InputError(f"A lab is already up, with the site file {Lab.site_file}. Run `ocrfleet lab down` first.")
        arch = system.architecture()
        system.install_tools()
        _clear()  # What an `up` that was killed, or a reboot of this machine, left.
        image = cached_image(debian)
        builds.remove_unused()
        try:
            lab = _create(names, devices, image, arch, disk_megabytes)
            for name in names:
                if docker and not name.startswith("gw-"):
                    say(f"Installing Docker on {name}")
                    install_docker(lab, name)
            lab.save()
            return lab
        except BaseException:
            _clear()
            raise


def down() -> None:
    with _alone():
        found = STATE.exists()
        _clear()
    say("The lab is down." if found else "No lab is up.")


def _create(names: list[str], devices: int, image: Image, arch: str, disk_megabytes: int | None) -> Lab:
    STATE.mkdir(mode=0o700)
    _check_disk()
    controller, *addresses = map(str, network.free_subnet(network.local_routes()).hosts())
    hosts = dict(zip(names, addresses, strict=False))
    say(f"Booting {', '.join(names)}")
    network.create(controller, hosts)
    with socket.create_server((controller, 0), backlog=128) as listener:
        lab = Lab(controller, listener.getsockname()[1], hosts, devices)
        lab.files.mkdir()
        (lab.files / "apt").symlink_to(image.repository)
        hub.start(listener, lab.files, lab.access_log)
    identity.make_login(lab)
    readings = gate_readings(image)
    for name in names:
        machine = Machine(name)
        machine.make_disk(image.root, disk_megabytes)
        identity.personalise(lab, name)
        install_hardware(machine.root, name, devices, arch)
        write_files(machine.root, {"etc/lab/readings.json": readings})
        machine.boot()
    supplies.stock(lab, arch)
    lab.site_file.write_text(sitefile.render(lab, arch))
    for name, address in hosts.items():
        Machine(name).wait_for_ssh(address)
    return lab


def _check_disk() -> None:
    holders = [(point, kind) for point, kind in system.mounts() if STATE.resolve().is_relative_to(point)]
    _, kind = max(reversed(holders), key=lambda holder: len(holder[0].parts))
    if kind in ("tmpfs", "overlay"):
        raise FleetError(f"The hosts' disks can't lie on {kind}, where {STATE} is. Mount a disk at {STATE.parent}.")


def _clear() -> None:
    RECORD.unlink(missing_ok=True)
    # First, so that nothing is aimed at addresses that are no longer ours, even if a later step fails.
    Lab.site_file.unlink(missing_ok=True)
    hub.stop(Lab.files)
    registry.stop()
    for folder in HOSTS.glob("*"):
        Machine(folder.name).destroy()
    network.destroy()
    cgroups.destroy()
    system.unmount_below(STATE)
    if STATE.exists():
        shutil.rmtree(STATE)


@contextmanager
def _alone() -> Iterator[None]:
    """Run as the only `up` or `down`, making files that the hosts' users can read."""
    system.require_root()
    umask = os.umask(0o022)
    try:
        CACHE.mkdir(parents=True, exist_ok=True)
        with (CACHE / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise FleetError("Another `ocrfleet lab up` or `lab down` is running. Wait for it to end.") from None
            yield
    except OSError as error:
        raise FleetError(f"The lab failed on this machine: {error}") from None
    finally:
        os.umask(umask)
