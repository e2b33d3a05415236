"""One look at a host, which changes nothing."""

from __future__ import annotations

import os

from .. import files, identity, lease, records
from ..build import base, prune, trees
from ..errors import HostError
from ..layout import HEAL_SERVICE, HEAL_TIMER, HOST_FILE, KEYS, MAINTENANCE_FILE, TLS, UNITS, Json, proxy_unit
from ..serve import comparison, firewall, floating, path, proxy, replica, units
from . import machine, services


def healing(timer: units.Unit | None) -> str | None:
    """The hash of the two units, "off" if the timer does not run, or nothing when there are none.

    Not in `heal`, whose HTTP client is slow to import.
    """
    texts = [files.read_text(UNITS / name) for name in (HEAL_SERVICE, HEAL_TIMER)]
    if not timer or not any(texts):
        return None
    running = timer["ActiveState"] == "active" and timer["UnitFileState"] == "enabled"
    return files.sha256("".join(text or "" for text in texts)) if running else "off"


def describe_proxy(name: str, unit: units.Unit, key: str | None) -> Json:
    found = proxy.describe(name, unit)
    return {**found, **path.look(name, key)} if found["running"] else found


def maintenance_state() -> Json:
    """Without the command, which may hold a secret."""
    record = records.read(MAINTENANCE_FILE)
    job = record.get("open")
    return {**record, "open": job and {**job, "command": None}}


def state(gauges: bool = False, key: str | None = None) -> Json:
    """What we have installed, and how it is doing. With the API key, requests are followed up to an engine."""
    if os.geteuid():
        raise HostError('the SSH user is not root. Log in as root, or set "ssh: {sudo: true}"')
    host = records.read(HOST_FILE)
    root, keys, tls = host.get("root", ""), host.get("keys"), files.read_text(TLS)
    names, proxies = replica.service_names() if root else [], proxy.names()
    ours = [*(each.unit for name in names for each in replica.of_service(name)), *map(proxy_unit, proxies)]
    # A machine that we have never touched may have no systemd.
    shown = units.show([*ours, HEAL_TIMER] if root else ours)
    return {
        "root": root or None,
        "python": host["python"] if os.path.exists(host.get("python", "")) else None,
        "owner": host.get("owner"),
        "boot": identity.boot(),
        "epoch": host.get("epoch", 0),
        "agent": base.agent_digest(root) if root else None,
        "lease": lease.holder(),
        "keys": keys,
        "keys_applied": bool(keys) and files.read_text(KEYS) == proxy.key_lines(host["keys"]),
        "client_key": base.client_key_hash(),
        "tls": tls and files.sha256(tls),
        "certificate": path.certificate(),
        "services": {name: services.describe(root, name, shown) for name in names},
        "memory": services.memory_in_use() if gauges else {},
        "traffic": comparison.collect_all() if gauges and root else {},
        "floating": floating.describe(),
        "maintenance": maintenance_state(),
        "heal": healing(shown.get(HEAL_TIMER)),
        "proxies": {name: describe_proxy(name, shown[proxy_unit(name)], key) for name in proxies},
    }


def everything(root: str | None, wants: Json, deep: bool = False) -> Json:
    found = state()
    ours = found["root"]
    damage = trees.survey(ours, deep) if ours else {}
    return {
        **found,
        "machine": machine.describe(root or ours or "/", wants),
        "trees": damage,
        "opened_ports": firewall.opened_ports(),
        "garbage": [str(each) for each in prune.garbage(ours, damage)] if ours else [],
        "tried_members": path.try_members(wants.get("routes", {})),
    }
