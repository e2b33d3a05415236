"""Processes and sockets, from /proc. Ours are recognised by their cgroup."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import Iterable, Iterator

from . import files
from .layout import Json
from .serve import containers

ESTABLISHED, LISTENING = "01", "0A"
OUR_UNIT = re.compile(r"/(ocrfleet-[^/\n]+\.service)")


def sockets(state: str, tables: Iterable[str] = ("tcp", "tcp6")) -> Iterator[tuple[int, str]]:
    """The local port and the inode of each TCP socket in this state."""
    for table in tables:
        for line in (files.read_text(Path("/proc/net") / table) or "").splitlines()[1:]:
            fields = line.split()
            if fields[3] == state:
                yield int(fields[1].rsplit(":", 1)[1], 16), fields[9]


def connections(port: int) -> int:
    """To an engine, which listens on IPv4 alone."""
    return sum(local == port for local, _ in sockets(ESTABLISHED, ["tcp"]))


def all_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def owners() -> dict[int, str]:
    """The unit of each process of ours."""
    by_container, found = containers.units_by_id(), {}
    for pid in all_pids():
        cgroups = files.read_text(Path(f"/proc/{pid}/cgroup")) or ""
        units = [*OUR_UNIT.findall(cgroups), *(unit for name, unit in by_container.items() if name in cgroups)]
        if units:
            found[pid] = units[0]
    return found


def memory(unit: str) -> int:
    """The bytes that a unit's processes hold and the kernel cannot drop, as it can the pages of files."""
    pids = [pid for pid, owner in owners().items() if owner == unit]
    statuses = "".join(files.read_text(Path(f"/proc/{pid}/status")) or "" for pid in pids)
    return sum(map(int, re.findall(r"^(?:RssAnon|RssShmem|VmSwap):\s+(\d+) kB", statuses, re.MULTILINE))) << 10


def socket_holders(pids: Iterable[int]) -> dict[str, int]:
    holders = {}
    for pid in pids:
        with contextlib.suppress(OSError):
            for descriptor in os.listdir(f"/proc/{pid}/fd"):
                with contextlib.suppress(OSError):
                    holders[os.readlink(f"/proc/{pid}/fd/{descriptor}")] = pid
    return holders


def listeners() -> list[Json]:
    listening = set(sockets(LISTENING))
    ours, holders = owners(), socket_holders(all_pids())
    # An engine that stopped or started meanwhile must not pass for a stranger.
    others = {f"socket:[{inode}]" for _, inode in listening if holders.get(f"socket:[{inode}]") not in ours}
    if not others <= socket_holders({holders[name] for name in others if name in holders}).keys():
        # Only in doubt, since the kernel walks its whole table of connections for each look.
        listening &= set(sockets(LISTENING))
    found = []
    for port, inode in sorted(listening):
        pid = holders.get(f"socket:[{inode}]")
        name = (files.read_text(Path(f"/proc/{pid}/comm")) or "").strip()
        unit = ours.get(pid or 0)
        found.append({"port": port, "unit": unit, "process": f"{name} (pid {pid})" if pid else "another process"})
    return found
