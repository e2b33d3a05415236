"""The address that floats between the gateways. keepalived holds it on one of them, while the gateway runs there."""

from __future__ import annotations

import contextlib
import ipaddress
import json
import re
import socket
import struct
from pathlib import Path

from .. import files, records, system
from ..errors import HostError
from ..layout import ETC, STATE, Json
from . import units

UNIT = "ocrfleet-address.service"
CONFIG, RECORD = ETC / "keepalived.conf", STATE / "address.json"
# While it exists, the unit does not start.
WITHDRAWN = STATE / "address-withdrawn"
# Where the template leaves room for what only the host knows.
INTERFACE_MARK, SOURCE_MARK, PEERS_MARK = "@interface@", "@source@", "@peers@"
QUIET_SECONDS = 60
ESTABLISHED, ARP_COMPLETE = "01", 2


def own_addresses() -> dict[ipaddress.IPv4Interface, str]:
    """Each with its interface."""
    listing = system.attempt(["ip", "-o", "-4", "address", "show"])[1]
    return {
        ipaddress.IPv4Interface(each): name for name, each in re.findall(r"^\d+: (\S+)\s+inet (\S+)", listing, re.M)
    }


def neighbour(address: str) -> tuple[str, str] | None:
    """The interface whose network holds the address, and our own address there."""
    wanted = ipaddress.IPv4Address(address)
    fitting = (
        (name, str(own.ip)) for own, name in own_addresses().items() if wanted in own.network and wanted != own.ip
    )
    return next(fitting, None)


def holds(address: str) -> bool:
    return any(str(own.ip) == address for own in own_addresses())


def is_answered(address: str) -> bool:
    """A datagram makes the kernel ask who has the address, which no firewall there keeps it from hearing."""

    def is_known() -> bool:
        rows = (line.split() for line in Path("/proc/net/arp").read_text().splitlines()[1:])
        return any(row[0] == address and int(row[2], 16) & ARP_COMPLETE for row in rows)

    system.attempt(["ip", "neighbour", "flush", "to", address])
    with contextlib.suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.sendto(b"", (address, 9))
    return system.wait_until(is_known, 1, 0.05)


def subnet(address: str) -> Json:
    """For preflight. An address that we have installed is not asked for again."""
    found, is_new = neighbour(address), address not in records.read(RECORD).get("addresses", ())
    is_own = is_new and holds(address)
    return {
        "interface": found and found[0],
        "is_own": is_own,
        "is_answered": bool(found) and is_new and not is_own and is_answered(address),
    }


def settings_hash(config: str, unit: str, peers: list[str]) -> str:
    return files.sha256(json.dumps([config, unit, peers]))


def install(addresses: list[str], config: str, unit: str, peers: list[str]) -> None:
    found = neighbour(addresses[0])
    if not found:
        raise HostError(f"{addresses[0]} is in none of this host's networks")
    resolved = "\n        ".join(socket.gethostbyname(peer) for peer in peers)
    text = config.replace(INTERFACE_MARK, found[0]).replace(SOURCE_MARK, found[1]).replace(PEERS_MARK, resolved)
    files.write(CONFIG, text, 0o600)
    record = {"addresses": addresses, "settings": settings_hash(config, unit, peers), "interface": found[0]}
    records.write(RECORD, {**record, "config": files.sha256(text), "unit": unit})
    units.install(UNIT, unit)
    # A reload keeps the address where it is.
    system.run(["systemctl", "reload-or-restart", UNIT])


def let_go() -> None:
    """After keepalived's end, since one that was killed leaves its addresses behind."""
    record = records.read(RECORD)
    for address in record.get("addresses", ()):
        system.attempt(["ip", "address", "del", f"{address}/32", "dev", record["interface"]])


def uninstall() -> None:
    if RECORD.exists():
        system.attempt(["systemctl", "stop", UNIT])
        units.uninstall(UNIT)
        for path in (CONFIG, WITHDRAWN, RECORD):
            files.remove(path)


def describe() -> Json | None:
    record = records.read(RECORD)
    if not record:
        return None
    unit = units.show([UNIT])[UNIT]
    is_intact = files.sha256(files.read_text(CONFIG) or "") == record["config"] and unit["UnitFileState"] == "enabled"
    return {
        "addresses": record["addresses"],
        "settings": record["settings"] if is_intact and not units.drift(UNIT, record["unit"], unit) else "edited",
        "running": units.is_running(unit),
        "holds": holds(record["addresses"][0]),
        "withdrawn": WITHDRAWN.exists(),
    }


def connections(address: str) -> int:
    local = f"{struct.unpack('=I', socket.inet_aton(address))[0]:08X}:"
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    return sum(row[1].startswith(local) and row[3] == ESTABLISHED for row in rows)


def withdraw() -> None:
    """A connection cannot follow the address to another machine, so this waits for a moment with none."""
    record = records.read(RECORD)
    if record:
        files.write(WITHDRAWN, "")
        system.wait_until(lambda: not connections(record["addresses"][0]), QUIET_SECONDS, 0.01)
        system.run(["systemctl", "stop", UNIT])


def rejoin() -> None:
    """The address stays where it is now."""
    files.remove(WITHDRAWN)
    if RECORD.exists():
        system.run(["systemctl", "start", UNIT])
