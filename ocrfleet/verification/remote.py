"""One host, seen through Testinfra and plain commands. What several checks need is asked once."""

import json
import re
import shlex
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from testinfra.host import Host

from ocrfleet.onhost.layout import replica_unit
from ocrfleet.verification.backend import Backend
from ocrfleet.verification.check import Failure, require
from ocrfleet.verification.remembered import remembered

OWNER = re.compile(r"^/proc/(\d+)/cgroup:.*/(ocrfleet-[^/\n]+\.service)", re.MULTILINE)


def script(name: str) -> str:
    return (files("ocrfleet.verification.scripts") / f"{name}.py").read_text("utf-8")


@dataclass(frozen=True)
class Socket:
    address: str
    port: int
    # Process names by pid.
    holders: dict[int, str]


def parse_sockets(listing: str) -> list[Socket]:
    sockets = []
    for line in listing.splitlines():
        if line.startswith("LISTEN"):
            address, _, port = line.split()[3].rpartition(":")
            holders = {int(pid): name for name, pid in re.findall(r'\("(.*?)",pid=(\d+)', line)}
            sockets.append(Socket(address, int(port), holders))
    return sockets


class Remote:
    def __init__(self, backend: Backend) -> None:
        self.name = backend.hostname
        self.host = Host(backend)
        backend.set_host(self.host)
        self._units: dict[str, dict[str, str]] = {}

    def output(self, *argv: str, **options: Any) -> str:
        done = self.host.run(shlex.join(argv), **options)
        require(done.succeeded, done.stderr.strip()[-600:] or f"{argv[0]} exited with {done.rc}")
        return str(done.stdout)

    def content(self, path: object) -> bytes | None:
        done = self.host.run("cat -- %s", str(path))
        return done.stdout_bytes if done.succeeded else None

    def text(self, path: object) -> str:
        return self.output("cat", "--", str(path))

    def record(self, path: object) -> dict[str, Any]:
        try:
            return dict(json.loads(self.text(path)))
        except (ValueError, TypeError):
            raise Failure(f"{path} is damaged") from None

    def unit(self, name: str) -> dict[str, str]:
        if name not in self._units:
            self._units[name] = self.host.service(name).systemd_properties
        return self._units[name]

    @remembered
    def owners(self) -> dict[int, str]:
        """The unit of each of our processes."""
        listing = self.host.run("grep -Hs ocrfleet- /proc/[0-9]*/cgroup").stdout
        owners = {int(pid): unit for pid, unit in OWNER.findall(listing)}
        # A container's cgroup has its id, and lies outside the unit's.
        ids = self.host.run("grep -Hs . /run/ocrfleet/*/*.cid").stdout
        for service, device, name in re.findall(r"^/run/ocrfleet/(.+)/(\d+)\.cid:(\w+)$", ids, re.MULTILINE):
            inside = self.host.run("grep -ls %s /proc/[0-9]*/cgroup", name).stdout
            owners |= dict.fromkeys(map(int, re.findall(r"\d+", inside)), replica_unit(service, int(device)))
        return owners

    @remembered
    def sockets(self) -> list[Socket]:
        return parse_sockets(self.output("ss", "-ltnp"))

    def listeners(self, port: int, unit: str) -> list[Socket]:
        """The sockets on a port, which must all be the unit's."""
        sockets = [each for each in self.sockets if each.port == port]
        require(sockets, f"nothing listens on port {port}")
        for each in sockets:
            holders = ", ".join(f"{name} (pid {pid})" for pid, name in each.holders.items()) or "an unknown process"
            require(unit in map(self.owners.get, each.holders), f"port {port} is held by {holders}, not by {unit}")
        return sockets

    def python(self, name: str, *arguments: str, **options: Any) -> str:
        return self.output("python3", "-I", "-S", "-B", "-c", script(name), *arguments, **options)

    def request(
        self, port: int, path: str, timeout: int, *, body: object = None, key: str | None = None, tls: bool = False
    ) -> tuple[int, str]:
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        asked = {"port": port, "path": path, "timeout": timeout, "tls": tls, "headers": headers}
        stdin = json.dumps(asked | {"body": json.dumps(body) if body else None}).encode()
        status, reply = json.loads(self.python("request", stdin=stdin, timeout=timeout + 5))
        return status, reply
