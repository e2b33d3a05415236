"""What the doctor gathers from hosts."""

import socket
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel

from ocrfleet.onhost.probe.checkup import collect
from ocrfleet.onhost.probe.survey import everything
from ocrfleet.plan.model import Survey
from ocrfleet.plan.preflight.ownership import find_strangers
from ocrfleet.plan.preflight.wants import site_wants
from ocrfleet.rollout.controller import other_hosts, own_key_hash
from ocrfleet.site.model import Site
from ocrfleet.ssh import remote
from ocrfleet.ssh.addresses import address, login_for
from ocrfleet.state.snapshot import Snapshot

# Hashing a runtime, and waiting out a hung engine's gate.
PATIENCE_SECONDS = 1200


class ReplicaCheck(BaseModel):
    service: str
    device: int
    gate: str | None
    failed_start: list[str]


class Checkup(BaseModel):
    replicas: list[ReplicaCheck]
    log: list[dict[str, Any]]
    kernel: list[str]
    audit: list[dict[str, Any]]
    clock: float
    # Seconds by which the host's clock is ahead of ours.
    skew: float = 0
    # The ports of its running proxies that this machine cannot connect to.
    closed_ports: list[int] = []


@dataclass(frozen=True)
class Evidence:
    survey: Survey
    checkups: dict[str, Checkup]


def can_connect(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=3).close()
    except OSError:
        return False
    return True


def gather(site: Site, hosts: list[str], services: list[str], timeout: float) -> Evidence:
    def visit(host: str) -> tuple[Snapshot, Checkup]:
        arguments = {"root": site.root, "wants": site_wants(site, services, host, partial(address, site)), "deep": True}
        snapshot = Snapshot(**remote.call(site, host, everything, arguments, timeout))
        checkup = Checkup(**remote.call(site, host, collect, {}, timeout))
        checkup.skew = checkup.clock - time.time()
        ports = [port for proxy in snapshot.proxies.values() if proxy.running for port in proxy.ports]
        login = login_for(*site.login(host))
        # A host behind a jump host is not meant to be reached from here.
        if not (login.via or login.proxy_command):
            checkup.closed_ports = [port for port in ports if not can_connect(address(site, host), port)]
        return snapshot, checkup

    found, silent = remote.on_hosts(hosts, visit, PATIENCE_SECONDS)
    snapshots, elsewhere = {host: pair[0] for host, pair in found.items()}, other_hosts(site, hosts)
    strangers = find_strangers(site.name, own_key_hash(site), snapshots, elsewhere)
    survey = Survey(snapshots, silent, services, partial(address, site), elsewhere=elsewhere, strangers=strangers)
    return Evidence(survey, {host: pair[1] for host, pair in found.items()})
