"""What a run costs. All of it is read outside the tool that is measured."""

import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ocrfleet.lab.fleet import Lab

COUNTER = """
table ip benchmark {{
    chain input {{ type filter hook input priority 0; ip saddr {controller} counter; }}
}}
"""


@dataclass
class Cost:
    seconds: float = 0
    # Of the whole machine: the controller, every host, and the clients.
    cpu: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:6.1f} s, {self.cpu:6.1f} CPU s"


def busy_seconds() -> float:
    """Without the user time of niced processes, which are no part of a benchmark."""
    user, _nice, system, _idle, _iowait, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


@contextmanager
def timed() -> Iterator[Cost]:
    cost, cpu, began = Cost(), busy_seconds(), time.monotonic()
    yield cost
    cost.seconds, cost.cpu = time.monotonic() - began, busy_seconds() - cpu


def engine_starts(lab: Lab) -> Counter[tuple[str, str]]:
    """How often an engine has come up on each host and port."""
    logs = {host: lab.run(host, "journalctl --sync; journalctl -o cat").stdout for host in lab.names("atlas")}
    return Counter(
        (host, port) for host, log in logs.items() for port in re.findall(r"Starting vLLM API server .*:(\d+)", log)
    )


@contextmanager
def bytes_from_controller(lab: Lab) -> Iterator[dict[str, int]]:
    """For each serving host, with packet headers. Clients talk to the gateway, and so are not counted."""
    received: dict[str, int] = {}
    for host in lab.names("atlas"):
        lab.run(host, "nft --file -", stdin=COUNTER.format(controller=lab.controller))
    yield received
    for host in lab.names("atlas"):
        table = lab.run(host, "nft list table ip benchmark && nft delete table ip benchmark").stdout
        (count,) = re.findall(r"bytes (\d+)", table)
        received[host] = int(count)
