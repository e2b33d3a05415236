"""One replica: its unit, its process and its port, and whether it reads."""

import base64
import json
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from ocrfleet.hardware.vendors import Hardware
from ocrfleet.onhost import layout
from ocrfleet.onhost.errors import HostError
from ocrfleet.onhost.quality import gate
from ocrfleet.plan.staging import pages
from ocrfleet.plan.staging.instances import SEARCH_PATHS, engine_command
from ocrfleet.release.contents import digest
from ocrfleet.release.differences import changed_names
from ocrfleet.release.model import Release
from ocrfleet.site.argv import flags_by_name
from ocrfleet.verification import units
from ocrfleet.verification.check import Failure, Skip, refuse, require
from ocrfleet.verification.remembered import remembered
from ocrfleet.verification.remote import Remote


@dataclass
class ReplicaChecks:
    remote: Remote
    service: str
    device: int
    release: Release
    port: int
    hardware: Hardware
    # What shows an engine this device alone.
    device_env: dict[str, str]

    @property
    def unit(self) -> str:
        return layout.replica_unit(self.service, self.device)

    @property
    def address(self) -> str:
        return "127.0.0.1" if self.release.direct_port is None else "0.0.0.0"

    @remembered
    def instance(self) -> PurePosixPath:
        link = layout.SERVICES / self.service / str(self.device) / "current"
        done = self.remote.host.run("readlink -e -- %s", str(link))
        require(done.succeeded, f"it is not deployed: {link} leads nowhere")
        return PurePosixPath(done.stdout.rstrip("\n"))

    @remembered
    def files(self) -> dict[str, str]:
        names = self.remote.output("ls", "-A", "--", str(self.instance)).splitlines()
        return {name: self.remote.text(self.instance / name) for name in names}

    @remembered
    def settings(self) -> dict[str, Any]:
        return self.remote.record(self.instance / "replica.json")

    @property
    def pid(self) -> str:
        pid = self.remote.unit(self.unit)["MainPID"]
        if pid == "0":
            raise Skip("its unit is not running")
        return self.inspect("State.Pid") if self.release.container else pid

    def inspect(self, field: str) -> str:
        assert self.release.container
        name = layout.container_name(self.service, self.device)
        return self.remote.output(self.release.container.engine, "inspect", f"--format={{{{.{field}}}}}", name).strip()

    @remembered
    def environ(self) -> dict[str, str]:
        pairs = (pair.partition("=") for pair in self.remote.text(f"/proc/{self.pid}/environ").split("\0"))
        return {name: value for name, _, value in pairs}

    def wanted_release(self) -> str:
        found = self.instance.parent.name
        require(found == self.release.id, f"it has the release {found}, but the site file asks for {self.release.id}")
        return found

    def launcher(self) -> str:
        # An instance's folder is named by the hash of its files.
        sound = self.instance.name == f"{self.device}-{digest(self.files)}"
        require(sound, f"the launcher or another file in {self.instance} was edited, added or deleted")
        return f"{self.instance} matches its hash"

    def unit_file(self) -> str:
        return units.unedited(self.remote, layout.UNITS / self.unit, self.remote.text(self.instance / "unit"))

    def argv(self) -> str:
        """Differences go by name alone, here and for the environment: a value may be a secret."""
        found = self.remote.text(f"/proc/{self.pid}/cmdline").split("\0")[:-1]
        if not self.hardware.under(self.device):
            raise Skip("the device is not there")
        wanted = engine_command(
            self.service,
            self.device,
            self.release,
            self.hardware,
            self.settings["weights"],
            self.port,
            self.settings.get("threads"),
        )
        refuse(
            f"{name} differs from the release" for name, text in wanted.files.items() if self.files.get(name) != text
        )
        name, *arguments = wanted.argv
        program = f"/{name}" if self.release.container else f"{self.settings['runtime']}/bin/{name}"
        start = next((index for index, word in enumerate(found) if f"/{word}".endswith(program)), None)
        require(start is not None, f"pid {self.pid} does not run {program}")
        found = found[(start or 0) + 1 :]
        names = changed_names(flags_by_name(found), flags_by_name(arguments))
        require(found == arguments, f"pid {self.pid} differs from the release in {names or 'its model folder'}")
        return f"pid {self.pid} runs {program}"

    def env(self) -> str:
        def holds(name: str, value: str) -> bool:
            found = self.environ.get(name)
            return not value or f":{value}:" in f":{found}:" if name in SEARCH_PATHS else found == value

        wanted = {name: value for name, value in self.release.env.items() if name not in self.device_env}
        refuse(f"{name} is unset or differs in pid {self.pid}" for name in wanted if not holds(name, wanted[name]))
        return ", ".join(wanted)

    def user(self) -> str:
        if self.release.container:
            require(self.pid and self.inspect("HostConfig.Privileged") == "false", "its container is privileged")
            return "an unprivileged container"
        uid = self.remote.host.user(layout.ENGINE_USER).uid
        status = dict(line.split(":", 1) for line in self.remote.text(f"/proc/{self.pid}/status").splitlines())
        found = status["Uid"].split()
        require(set(found) == {str(uid)}, f"pid {self.pid} runs as uid {found[1]}, not as {layout.ENGINE_USER}")
        return layout.ENGINE_USER

    def placement(self) -> str:
        wrong = [name for name, value in self.device_env.items() if self.environ.get(name) != value]
        refuse(f"{name} is {self.environ.get(name, 'unset')}, not {self.device_env[name]}" for name in wrong)
        devices = self.hardware.devices.items()
        used = [number for number, device in devices if self.unit in map(self.remote.owners.get, device.pids)]
        refuse(f"its processes use device {number}" for number in used if number != layout.device_of(self.device))
        return " ".join(f"{name}={value}" for name, value in self.device_env.items()) or "it needs no device"

    def listens(self) -> str:
        found = {each.address for each in self.remote.listeners(self.port, self.unit)}
        require(found == {self.address}, f"port {self.port} is open on {', '.join(sorted(found))}, not {self.address}")
        if self.release.direct_key or self.release.direct_port is None:
            status = self.remote.request(self.port, "/metrics", self.release.gate.timeout)[0]
            require(status == 401, f"port {self.port} answers a request that has no key with {status}")
        return f"{self.address}:{self.port}"

    def ask(self, path: str, body: layout.Json) -> tuple[int, str]:
        """As its front would."""
        timeout, key = self.release.gate.timeout, {layout.REPLICA_KEY_HEADER: str(layout.REPLICA_KEY)}
        asked = {"port": self.port, "path": path, "timeout": timeout, "tls": False, "body": json.dumps(body)}
        stdin = json.dumps(asked | {"headers": {"Content-Type": "application/json"}, "from_files": key}).encode()
        status, reply = json.loads(self.remote.python("request", stdin=stdin, timeout=timeout + 5))
        return status, reply

    def misreading(self, text: str) -> str | None:
        rules = self.release.gate
        image = base64.b64encode(pages.draw(text, rules.size)).decode()
        path, body = gate.question(self.release.model_dump(), image)
        try:
            read, capped = gate.answer(*self.ask(path, body))
        except HostError as error:
            raise Failure(str(error)) from None
        return gate.judge(text, read, capped, rules.max_error)

    def reads(self) -> str:
        self.remote.listeners(self.port, self.unit)
        read = [text for language in self.release.gate.languages for text in self.pages_read(language)]
        return f"it read {' and '.join(read)}"

    def pages_read(self, language: str) -> list[str]:
        read, faults = gate.read_alone(pages.LANGUAGES[language], self.misreading)
        if not faults:
            return [repr(text) for text in read]
        if self.release.gate.mode == "warn":
            raise Skip(f"it misreads, which gate.mode: warn allows: {faults[0]}")
        raise Failure(f"it misreads: {'; '.join(faults)}")
