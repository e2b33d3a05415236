"""The path that clients take through this host's proxies, and changes that are undone if they break it."""

from __future__ import annotations

import contextlib
import socket
from typing import Iterator

from .. import files, system
from ..errors import HostError
from ..layout import GATEWAY, KEYS, TLS, Json
from . import haproxy, proxy, replica

ANSWER_SECONDS = 3
# A proxy that has just been reloaded checks each server within a second, and wants two answers from one that was down.
SETTLE_SECONDS = 8
CHECK_FAULTS = {
    "L4CON": "the connection is refused",
    "L4TOUT": "it does not answer",
    "L7TOUT": "it does not answer",
    "L7RSP": "it does not answer in plain HTTP",
}
UNKNOWN_KEY = "409"
UNCHECKED = "it has not been checked yet"


@contextlib.contextmanager
def connected(address: str, port: int, tls: bool) -> Iterator[socket.socket]:
    with socket.create_connection((address, port), ANSWER_SECONDS) as plain:
        if not tls:
            yield plain
            return
        import ssl

        # No certificate names loopback. The controller judges this one's names and dates.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        with context.wrap_socket(plain) as secured:
            yield secured


def status_of(connection: socket.socket, route: str, key: str | None = None) -> int:
    # Late, since the probe of a host with no proxy needs none of it.
    import http.client

    client = http.client.HTTPConnection("localhost")
    client.sock = connection
    try:
        client.request("GET", route, headers={"Authorization": f"Bearer {key}"} if key else {})
        return client.getresponse().status
    except http.client.HTTPException:
        raise OSError("it does not answer in HTTP") from None


def front_fault(address: str, port: int) -> str | None:
    """Why no front answers there."""
    try:
        with connected(address, port, tls=False) as connection:
            status = status_of(connection, "/.ocrfleet/alive")
    except OSError as error:
        return error.strerror or str(error)
    return None if status == 200 else f"what listens there is no front of ours (status {status})"


def entrance_fault(port: int, tls: bool, engine: str | None, key: str | None) -> str | None:
    """With a key, a GET goes all the way to an engine, which refuses the method and so has no work."""
    route = "/layout-parsing" if engine in ("pipeline", "documents") else "/v1/chat/completions"
    try:
        with connected("127.0.0.1", port, tls) as connection:
            status = status_of(connection, "/health")
        if key and status == 200:
            # It waits in line behind clients' requests, so silence is a busy fleet.
            with connected("127.0.0.1", port, tls) as connection, contextlib.suppress(socket.timeout):
                status = status_of(connection, route, key)
    except OSError as error:
        return f"port {port} gives no answer: {error.strerror or error}"
    return f"port {port} answers {status}" if status == 401 or status >= 500 else None


def member_faults() -> dict[str, str | None]:
    """What the gateway's own checks say of each member, by SERVICE.HOST."""
    faults: dict[str, str | None] = {}
    for row in haproxy.stats(GATEWAY).values():
        if row["svname"] == "BACKEND" or not row["pxname"].startswith("pool-"):
            continue
        check = row["check_status"].lstrip("* ")
        fault = UNCHECKED if check == "INI" else None
        if row["status"].startswith(("DOWN", "MAINT")):
            fault = CHECK_FAULTS.get(check, f"its check gave {row['check_code'] or row['status']}")
            fault = "it lacks the gateway's newest API key" if row["check_code"] == UNKNOWN_KEY else fault
        faults[row["svname"].rpartition(".")[0]] = fault
    return faults


def look(name: str, key: str | None = None) -> Json:
    """The fault, if any, of each service's entrance and of each member. A key that this host lacks is not tried."""
    record = proxy.record(name)
    if key and files.sha256(key) not in (files.read_text(KEYS) or ""):
        key = None
    if name == GATEWAY:
        entrances = {service: (route["port"], route.get("engine")) for service, route in record["routes"].items()}
    else:
        engine = next((each.settings.get("engine") for each in replica.of_service(name)), None)
        entrances = {name: (record["ports"][0], engine)}
    faults = system.at_once(lambda each: entrance_fault(each[0], record["tls"], each[1], key), entrances)
    return {"entrances": faults, "members": member_faults() if name == GATEWAY else {}}


def moved_members(routes: Json) -> dict[str, tuple[str, int]]:
    """Those that the gateway has at another address or port than `routes` give."""
    stored = proxy.record(GATEWAY).get("routes", {})
    return {
        f"{service}.{host}": (member["address"], member["port"])
        for service, route in routes.items()
        for host, member in route["members"].items()
        if stored.get(service, {}).get("members", {}).get(host, member) != member
    }


def try_members(routes: Json) -> dict[str, str | None]:
    """Why each member that would move cannot be reached at its new place."""
    return system.at_once(lambda place: front_fault(*place), moved_members(routes))


def broken(before: Json, after: Json) -> list[str]:
    return [
        f"{name}: {fault}"
        for kind, faults in after.items()
        for name, fault in faults.items()
        if fault and before[kind].get(name, "new") is None
    ]


def install(name: str, config: str, unit: str, details: Json, tls: str | None, key: str | None) -> None:
    """proxy.install, unless it breaks something that works."""
    if not proxy.record(name) or not haproxy.info(name) or proxy.is_edited(name):
        return proxy.install(name, config, unit, details, tls)
    before = look(name, key)
    routes = details.get("routes", {})
    faults = broken(before, {"members": try_members(routes)})
    if faults:
        raise HostError(f"it would lose {'; '.join(faults)}. Check `address` and the firewall. It is left as it was")
    old, old_config = proxy.record(name), files.read_text(proxy.config_file(name)) or ""
    old_tls = files.read_text(TLS) if tls else None
    proxy.install(name, config, unit, details, tls)
    if not proxy.is_needed(name) or system.wait_until(lambda: not broken(before, look(name, key)), SETTLE_SECONDS):
        return None
    faults = broken(before, look(name, key))
    if faults:
        proxy.install(name, old_config, old.pop("unit"), old, old_tls)
        raise HostError(f"it broke {'; '.join(faults)}. The old configuration is back")
    return None


def certificate() -> str | None:
    """The first one in the file, without the key."""
    end = "-----END CERTIFICATE-----"
    text = files.read_text(TLS) or ""
    return text[text.index("-----BEGIN CERTIFICATE-----") : text.index(end) + len(end)] if end in text else None
