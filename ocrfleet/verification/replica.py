"""One replica: its unit, its process and its port, and whether it reads."""

import base64
import json
import random
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from ocrfleet.core.accelerators import Hardware
from ocrfleet.core.argv import serve_argv
from ocrfleet.core.artifacts import digest
from ocrfleet.core.release import Release, changed_names, flags_by_name
from ocrfleet.onhost import gate, layout
from ocrfleet.plan import pages
from ocrfleet.plan.instances import SEARCH_PATHS
from ocrfleet.verification import units
from ocrfleet.verification.check import Failure, Skip, refuse, require
from ocrfleet.verification.remembered import remembered
from ocrfleet.verification.remote import Remote


@dataclass
class Replica:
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
        return pid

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
        program, *arguments = serve_argv(self.release.flags, self.settings["weights"], self.address, self.port)
        program = f"{self.settings['runtime']}/bin/{program}"
        require(program in found, f"pid {self.pid} does not run {program}")
        found = found[found.index(program) + 1 :]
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
        refuse(f"its processes use device {number}" for number in used if number != self.device)
        return " ".join(f"{name}={value}" for name, value in self.device_env.items()) or "it needs no device"

    def listens(self) -> str:
        found = {each.address for each in self.remote.listeners(self.port, self.unit)}
        require(found == {self.address}, f"port {self.port} is open on {', '.join(sorted(found))}, not {self.address}")
        return f"{self.address}:{self.port}"

    def misreading(self, text: str) -> str | None:
        rules = self.release.gate
        link = "data:image/png;base64," + base64.b64encode(pages.draw(text, rules.size)).decode()
        content: list[object] = [{"type": "image_url", "image_url": {"url": link}}]
        content += [{"type": "text", "text": rules.prompt}] if rules.prompt else []
        messages = [{"role": "user", "content": content}]
        body = {"model": self.release.model, "messages": messages, "temperature": 0, "max_tokens": rules.max_tokens}
        status, reply = self.remote.request(self.port, "/v1/chat/completions", rules.timeout, body=body)
        try:
            choice = json.loads(reply)["choices"][0]
            read, capped = choice["message"]["content"] or "", choice.get("finish_reason") == "length"
        except (ValueError, LookupError, TypeError):
            raise Failure(f"a page got HTTP {status}: {reply[:300]}") from None
        return gate.judge(text, read, capped, rules.max_error)

    def reads(self) -> str:
        self.remote.listeners(self.port, self.unit)
        read, faults = [], []
        for text in random.sample(pages.TEXTS, gate.PAGES):
            if fault := self.misreading(text):
                faults.append(fault)
            else:
                read.append(repr(text))
            if len(read) == gate.NEEDED:
                return f"it read {' and '.join(read)}"
        if self.release.gate.mode == "warn":
            raise Skip(f"it misreads, which gate.mode: warn allows: {faults[0]}")
        raise Failure(f"it misreads: {'; '.join(faults)}")
