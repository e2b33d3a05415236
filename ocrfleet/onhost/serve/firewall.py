"""The host's firewall: what it lets in, and the ports that we opened in firewalld."""

from __future__ import annotations

import re
from pathlib import Path

from .. import files, records, system
from ..errors import HostError
from ..layout import FIREWALL_FILE, Json

UFW_CONFIG = Path("/etc/ufw/ufw.conf")
# The rules that a reload or a boot brings, and those in force. Changing each by itself needs no reload.
# The probe reads the latter, so they come last, and an interrupted change is made again.
LAYERS = {"permanent": ["--permanent"], "runtime": []}


def is_running() -> bool:
    return bool(system.which("firewall-cmd")) and system.attempt(["firewall-cmd", "--state"], 20)[0] == 0


def tcp_ranges(text: str) -> list[list[int]]:
    pairs = re.findall(r"(?<![\w-])(\d{1,5})(?:[-:](\d{1,5}))?/tcp\b", text)
    return [[int(low), int(high or low)] for low, high in pairs]


def field(listing: str, name: str) -> str:
    return " ".join(re.findall(rf"^\s+{name}:(.*)$", listing, re.MULTILINE)).strip()


def open_ranges(listing: str, layer: str) -> list[list[int]]:
    """What a zone lets in. A port that a rich rule gives to some sources counts: that limit is the owner's choice."""
    if field(listing, "target") == "ACCEPT":
        return [[1, 65535]]
    ports = [field(listing, "ports")]
    ports += [f"{port}/tcp" for port in re.findall(r' port port="([\d-]+)" protocol="tcp".* accept', listing)]
    for service in field(listing, "services").split():
        _, details = system.attempt(["firewall-cmd", *LAYERS[layer], f"--info-service={service}"])
        ports.append(field(details, "ports"))
    return tcp_ranges(" ".join(ports))


def interface_of(address: str | None) -> str | None:
    """The interface that has this address, or else the one with the default route."""
    held = re.findall(r"^\d+: (\S+)\s+inet6? ([^/\s]+)", system.attempt(["ip", "-o", "addr"])[1], re.MULTILINE)
    routed = re.findall(r" dev (\S+)", system.attempt(["ip", "route", "show", "default"])[1])
    return next(iter([*(name for name, each in held if each == address), *routed]), None)


def zone_of(interface: str | None) -> str:
    status, zone = system.attempt(["firewall-cmd", f"--get-zone-of-interface={interface}"]) if interface else (1, "")
    return (system.run(["firewall-cmd", "--get-default-zone"]) if status else zone).split()[-1]


def zone_ranges(zone: str, layer: str) -> list[list[int]]:
    return open_ranges(system.run(["firewall-cmd", *LAYERS[layer], f"--zone={zone}", "--list-all"]), layer)


def describe(address: str | None) -> Json | None:
    if is_running():
        try:
            zone = zone_of(interface_of(address))
            return {"kind": "firewalld", "zone": zone, "open": zone_ranges(zone, "runtime")}
        except HostError:
            # One that will not say is no reason to give the host up.
            return {"kind": "firewalld", "open": []}
    if re.search(r"^ENABLED=yes", files.read_text(UFW_CONFIG) or "", re.MULTILINE):
        _, status = system.attempt(["ufw", "status", "verbose"], 20)
        if "Status: active" in status and "allow (incoming)" not in status:
            allowed = re.findall(r"^([\d,:]+)(?:/tcp)? .*(?:ALLOW|LIMIT) IN", status, re.MULTILINE)
            ports = " ".join(f"{port}/tcp" for rule in allowed for port in rule.split(","))
            return {"kind": "ufw", "open": tcp_ranges(ports)}
    return None


def opened() -> list[Json]:
    return list(records.read(FIREWALL_FILE).get("opened", []))


def opened_ports() -> list[int]:
    return sorted({rule["port"] for rule in opened()})


def open_ports(zone: str, ports: list[int]) -> None:
    for layer, flags in LAYERS.items():
        ranges = zone_ranges(zone, layer)
        for port in ports:
            if not any(low <= port <= high for low, high in ranges):
                rule = {"zone": zone, "port": port, "layer": layer}
                # Noted first, so that `remove` knows it whenever this is interrupted.
                records.update(FIREWALL_FILE, opened=[*(each for each in opened() if each != rule), rule])
                system.run(["firewall-cmd", *flags, f"--zone={zone}", f"--add-port={port}/tcp"])


def close_ports(ports: list[int]) -> None:
    """Only the rules that we added."""
    for rule in opened():
        if rule["port"] not in ports:
            continue
        change = [f"--zone={rule['zone']}", f"--remove-port={rule['port']}/tcp"]
        if is_running():
            status, output = system.attempt(["firewall-cmd", *LAYERS[rule["layer"]], *change])
        else:
            status, output = system.attempt(["firewall-offline-cmd", *change]) if LAYERS[rule["layer"]] else (0, "")
        # The rule, its zone or firewalld itself may be gone already.
        if status not in (0, 127) and not re.search("NOT_ENABLED|INVALID_ZONE", output):
            raise HostError(f"firewalld did not close port {rule['port']}: {output.strip()}")
        records.update(FIREWALL_FILE, opened=[each for each in opened() if each != rule])
