"""Fronts and the gateway: installing a configuration, and reloading without dropping a connection."""

from __future__ import annotations

import os
import re
import signal
from pathlib import Path

from .. import files, records, system
from ..build import base
from ..errors import HostError
from ..layout import ETC, GATEWAY, HOST_FILE, KEYS, STATE, TLS, Json, proxy_unit
from . import engine_keys, floating, haproxy, key_terms, pool, replica, units, usage, watch

RECORDS = STATE / "proxies"
# The templates have this line. The running process shows it, which tells us what it has loaded.
DESCRIPTION = "description ocrfleet"
EXPORTER = "prometheus-exporter"
# Where the templates leave room for what only the host knows.
REPLICA_KEY_MARK, NEWEST_KEY_MARK, KEY_MARK = "@replica-key@", "@newest-key-id@", "@key-id@"
FLEET_KEY_MARK = "@fleet-key@"
KEEPALIVE_TIMES = re.compile(r"^ *srvtcpka-.*\n", re.MULTILINE)


def config_file(name: str) -> Path:
    return ETC / f"{name}.cfg"


def names() -> list[str]:
    return [path.stem for path in files.children(RECORDS)]


def record(name: str) -> Json:
    return records.read(RECORDS / f"{name}.json")


def filled(name: str) -> str:
    """The installed configuration, with the host's own values. It holds a secret."""
    keys = records.read(HOST_FILE).get("keys") or {}
    hashes = [*keys.get("retired", []), *(key["sha256"] for key in keys.get("keys", []))]
    ids = [each[:8] for each in hashes] or ["none"]
    # Not a pipeline's, which only some hosts may have been given.
    clients = [key for key in keys.get("keys", []) if not key.get("holder")]
    newest = clients[-1]["sha256"][:8] if clients else "none"
    own = [key["sha256"] for key in clients if not key.get("name")] or ["none"]
    config = (files.read_text(config_file(name)) or "").replace(FLEET_KEY_MARK, own[-1])
    config = config.replace(REPLICA_KEY_MARK, base.replica_key() or "none").replace(NEWEST_KEY_MARK, newest)
    # A line for each, since HAProxy reads at most 64 words of one.
    return "".join(
        "".join(line.replace(KEY_MARK, each) for each in ids) if KEY_MARK in line else line
        for line in config.splitlines(keepends=True)
    )


def fingerprint(name: str) -> str:
    return files.sha256("\0".join([filled(name), *(files.read_text(path) or "" for path in (KEYS, TLS))]))[:12]


def is_loaded(name: str) -> bool:
    return haproxy.info(name).get("description") == f"ocrfleet {fingerprint(name)}"


def is_edited(name: str) -> bool:
    return bool(files.sha256(files.read_text(config_file(name)) or "") != record(name)["config"])


def is_needed(name: str) -> bool:
    """A front runs while it has replicas, and no directly exposed one has its port."""
    if name == GATEWAY:
        return True
    replicas = replica.of_service(name)
    assigned = [each.settings for each in replicas if each.settings]
    running = [each.live for each in replicas if each.live.get("stage") in (replica.IN, replica.LEAVING)]
    taken = {settings["port"] for settings in assigned + running}
    return any(not settings["direct"] for settings in assigned) and not taken & set(record(name)["ports"])


def carried_over(state: str, config: str) -> str:
    """HAProxy finds a server's saved state by its pool's name too, which changes with the model's name."""
    pools: dict[str, list[str]] = {}
    backend = ""
    for keyword, name in re.findall(r"^ *(backend|server) (\S+)", config, re.MULTILINE):
        if keyword == "backend":
            backend = name
        else:
            pools.setdefault(name, []).append(backend)
    lines = []
    for line in state.splitlines():
        fields = line.split(" ")
        if len(fields) > 3 and fields[3] in pools:
            lines += [" ".join([fields[0], backend, *fields[2:]]) for backend in pools.pop(fields[3])]
        elif len(fields) < 4 or line.startswith("#"):
            lines.append(line)
    return "\n".join(lines or ["1"]) + "\n"


def write_key_map(name: str) -> None:
    terms = key_terms.map_text(records.read(HOST_FILE).get("keys") or {})
    files.write(haproxy.run_folder(name) / "keys.map", terms, 0o600)


def render(name: str) -> None:
    """Write what HAProxy really reads. Runs before each start."""
    config = filled(name).replace(DESCRIPTION, f"{DESCRIPTION} {fingerprint(name)}", 1)
    if name == GATEWAY:
        # Fronts that have withdrawn must stay out across a reload.
        files.write(haproxy.run_folder(name) / "state", carried_over(haproxy.ask(name, "show servers state"), config))
    else:
        config = pool.with_stages(name, config)
        pool.write_gate_map(name)
    write_key_map(name)
    files.write(haproxy.run_folder(name) / "haproxy.cfg", fitted(config), 0o600)


def catch_up(name: str) -> None:
    """After a start: apply what changed while the process was coming up."""
    start_companions(name)
    with files.locked(pool.lock_name(name)):
        for each in replica.of_service(name):
            pool.apply(each)


def reload(name: str) -> None:
    """The old process finishes its requests while the new one takes over its sockets."""
    with files.locked(pool.lock_name(name)):
        check(name, files.read_text(config_file(name)) or "")
        before = haproxy.info(name).get("Pid")
        render(name)
        unit = proxy_unit(name)
        master = int(units.show([unit])[unit]["MainPID"])
        if master:
            os.kill(master, signal.SIGUSR2)
        if not system.wait_until(lambda: haproxy.info(name).get("Pid", before) != before, 20, 0.05):
            raise HostError(f"{unit} did not load its new configuration. See journalctl -u {unit}")
    start_companions(name)


def start_companions(name: str) -> None:
    usage.start()
    if name == GATEWAY:
        watch.start()


def fitted(config: str) -> str:
    """Not every distribution builds HAProxy with its exporter."""
    build = system.attempt(["haproxy", "-vv"])[1]
    if "Proxy version 2.2." in build:
        # It takes keepalive's times from the kernel.
        config = KEEPALIVE_TIMES.sub("", config)
        # Debian 11's deadlocks when a front's answer raises maxconn while requests wait. They wait at fronts instead.
        config = config.replace("weight 100 maxconn 1 ", "weight 100 ").replace("/offers?", "/offers?unlimited=1&")
    return config if EXPORTER in build else config.replace(f"use-service {EXPORTER}", "return status 200")


def check(name: str, config: str) -> None:
    candidate = haproxy.run_folder(name) / "candidate.cfg"
    files.write(candidate, fitted(config), 0o600)
    if name != GATEWAY and not pool.gate_map(name).exists():
        pool.write_gate_map(name)
    write_key_map(name)
    system.run(["haproxy", "-c", "-f", candidate])


def converge(name: str) -> None:
    """Start, reload or stop a proxy, so that what runs is what is on disk."""
    unit = proxy_unit(name)
    with files.locked(f"proxy-{name}"):
        if not record(name):
            return
        state = units.show([unit])[unit]
        if not is_needed(name):
            if units.is_running(state) or state["UnitFileState"] == "enabled":
                system.run(["systemctl", "disable", "--no-reload", "--now", unit], 900)
            return
        units.install(unit, record(name)["unit"], state)
        if state["ActiveState"] != "active":
            if system.attempt(["systemctl", "start", unit])[0]:
                log = system.attempt(["journalctl", "-q", "-o", "cat", "-n", "12", "-u", unit])[1]
                raise HostError(f"{unit} did not start:\n{log}")
        elif not is_loaded(name):
            reload(name)


def install(name: str, config: str, unit: str, details: Json, tls: str | None) -> None:
    """Put a configuration in place once HAProxy has accepted it. A failure leaves the running one as it was."""
    previous = {path: files.read_text(path) for path in (config_file(name), RECORDS / f"{name}.json", TLS)}
    try:
        if tls:
            files.write(TLS, tls, 0o600)
        check(name, config)
        files.write(config_file(name), config, 0o600)
        records.write(RECORDS / f"{name}.json", {**details, "unit": unit, "config": files.sha256(config)}, 0o600)
        converge(name)
    except HostError:
        if previous[config_file(name)] is None:
            uninstall(name)
        for path, text in previous.items():
            if text is not None:
                files.write(path, text, 0o600)
        raise
    # They share the certificate.
    for other in names():
        if haproxy.info(other) and not is_loaded(other) and not is_edited(other):
            reload(other)


def uninstall(name: str) -> None:
    if name == GATEWAY:
        floating.uninstall()
    system.attempt(["systemctl", "stop", proxy_unit(name)], 900)
    units.uninstall(proxy_unit(name))
    files.remove(config_file(name))
    files.remove(RECORDS / f"{name}.json")
    if not names():
        usage.stop()


def key_lines(keys: Json) -> str:
    return "".join(f"{key['sha256']}\n" for key in keys["keys"])


def set_keys(keys: Json) -> None:
    files.write(KEYS, key_lines(keys), 0o600)
    records.update(HOST_FILE, keys=keys)
    engine_keys.refresh()
    for name in names():
        # An edited configuration must not be loaded. The deploy that repairs it loads the keys too.
        if haproxy.info(name) and not is_edited(name):
            converge(name)


def describe(name: str, state: units.Unit) -> Json:
    unit, details = proxy_unit(name), record(name)
    text = details.pop("unit")
    drift = None
    if is_needed(name):
        drift = units.drift(unit, text, state)
        if state["ActiveState"] != "active" or state["UnitFileState"] != "enabled":
            drift = "its unit is stopped or disabled"
        elif not is_loaded(name):
            drift = "its configuration or key hashes on disk are not what it runs"
    if is_edited(name):
        drift = f"{config_file(name)} was edited or deleted"
    return {
        "unit": files.sha256(text),
        "running": state["ActiveState"] == "active",
        "drift": drift,
        **details,
    }
