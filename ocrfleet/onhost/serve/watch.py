"""On a gateway: ending the requests that wait for a host which has gone silent.

HAProxy's own means cut too much or too little. `on-marked-down` also cuts a front that is finishing its requests, and
a process that a reload has replaced runs no checks. `tcp-ut` also cuts an upload that waits in a busy front's queue.
Keepalive, which we use as well, skips a connection with data still to send, and has no settings in 2.2.
"""

from __future__ import annotations

import errno
import socket
import time
from typing import NamedTuple, Tuple

from ..layout import GATEWAY, proxy_unit
from . import haproxy, units

UNIT = "ocrfleet-watch.service"
SILENT_SECONDS = 30
KNOCK_SECONDS = 3
TICK_SECONDS = 1
UNREACHABLE = (errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EHOSTDOWN, errno.ENETDOWN)

Address = Tuple[str, int]


class WatchedFront(NamedTuple):
    """A front, as one of the gateway's processes knows it."""

    pid: str
    pool: str
    name: str
    address: Address
    usable: bool


def start() -> None:
    """It ends with the gateway. While it runs, systemd refuses a second one."""
    units.start_resident(UNIT, "watch.run", f"PartOf={proxy_unit(GATEWAY)}")


def answers(address: Address) -> bool:
    """A refusal is an answer: a front that is finishing its requests listens no more."""
    try:
        socket.create_connection(address, KNOCK_SECONDS).close()
    except OSError as error:
        return not isinstance(error, socket.timeout) and error.errno not in UNREACHABLE
    return True


class Watch:
    def __init__(self) -> None:
        self.processes: dict[str, haproxy.AdminSocket] = {}
        # Late, since every switch and probe imports this module.
        from concurrent.futures import Future, ThreadPoolExecutor

        self.knockers = ThreadPoolExecutor(64)
        self.knocks: dict[Address, Future[bool]] = {}
        self.silent_since: dict[Address, float] = {}
        # Only once for each silence, since what an earlier process tries there later goes elsewhere by itself.
        self.cut: set[tuple[str, str]] = set()

    def follow_processes(self) -> None:
        if haproxy.info(GATEWAY).get("Pid") not in self.processes:
            session = haproxy.AdminSocket(GATEWAY)
            self.processes[haproxy.parse_info(session.ask("show info")).get("Pid", "")] = session
        for pid, session in list(self.processes.items()):
            info = haproxy.parse_info(session.ask("show info"))
            if not info or (info["Stopping"] != "0" and info["CurrConns"] == "0"):
                self.processes.pop(pid).close()

    def knock(self, addresses: set[Address]) -> set[Address]:
        """Those that have been silent for too long."""
        for address, knock in list(self.knocks.items()):
            if knock.done():
                if self.knocks.pop(address).result():
                    self.silent_since.pop(address, None)
                else:
                    self.silent_since.setdefault(address, time.monotonic())
        self.knocks.update({each: self.knockers.submit(answers, each) for each in addresses - self.knocks.keys()})
        self.silent_since = {each: since for each, since in self.silent_since.items() if each in addresses}
        return {each for each, since in self.silent_since.items() if time.monotonic() - since >= SILENT_SECONDS}

    def tick(self) -> None:
        self.follow_processes()
        members = [
            WatchedFront(pid, row["be_name"], row["srv_name"], (row["srv_addr"], int(row["srv_port"])), is_usable(row))
            for pid, session in self.processes.items()
            for row in haproxy.parse_servers(session.ask("show servers state"))
            # A name that did not resolve has no address.
            if row["srv_addr"] != "-"
        ]
        silent = self.knock({each.address for each in members})
        lost = [each for each in members if each.address in silent]
        for each in lost:
            if (each.pid, each.name) not in self.cut:
                print(f"{each.name} has been silent for {SILENT_SECONDS} s: ending its requests", flush=True)
                haproxy.end_requests(self.processes[each.pid].ask, each.pool, each.name)
        self.cut = {(each.pid, each.name) for each in lost}
        serving = {(each.pid, each.pool) for each in members if each.usable and each.address not in silent}
        for pid, pool in {(each.pid, each.pool) for each in lost} - serving:
            haproxy.end_requests(self.processes[pid].ask, pool)


def is_usable(row: dict[str, str]) -> bool:
    """Running, and not drained."""
    return (row["srv_op_state"], row["srv_admin_state"]) == ("2", "0")


def run() -> None:
    watch = Watch()
    while True:
        watch.tick()
        time.sleep(TICK_SECONDS)
