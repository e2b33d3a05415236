"""A running lab, as tests see it."""

import json
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from ocrfleet.errors import FleetError, InputError
from ocrfleet.lab import network
from ocrfleet.lab.machine import ENVIRONMENT, Machine
from ocrfleet.lab.system import STATE

Kind = Literal["atlas", "cuda", "cpu", "gw"]
# Written last by `up` and removed first by `down`: a lab without it is half made.
RECORD = STATE / "lab.json"

CUT = """
table ip lab_cut {{
    chain input {{ type filter hook input priority 0; ip saddr {controller} tcp dport 22 drop; }}
    chain output {{ type filter hook output priority 0; ip daddr {controller} tcp sport 22 drop; }}
}}
"""
# Deleting a table that isn't there is an error, and adding one that is there is not.
MEND = "add table ip lab_cut\ndelete table ip lab_cut\n"


@dataclass(frozen=True)
class Lab:
    # This machine's address on the lab's network.
    controller: str
    # The port, at that address, of the model hub, the apt repository and the static files.
    port: int
    # Each host's address, by name.
    hosts: dict[str, str]
    # Cards in each Atlas and CUDA host.
    devices: int

    site_file = STATE / "fleet.yml"
    ssh_config = STATE / "ssh" / "config"
    # What is put here is served under `url`.
    files = STATE / "www"
    # One line for each request to `url`.
    access_log = STATE / "hub.log"

    @classmethod
    def load(cls) -> "Lab":
        try:
            return cls(**json.loads(RECORD.read_text()))
        except FileNotFoundError:
            raise InputError("No lab is up. Start one with `ocrfleet lab up`.") from None
        except PermissionError:
            raise InputError("The lab's files belong to root. Run this again with sudo.") from None

    def save(self) -> None:
        RECORD.write_text(json.dumps(asdict(self), indent=2) + "\n")

    @property
    def url(self) -> str:
        return f"http://{self.controller}:{self.port}"

    def names(self, kind: Kind) -> list[str]:
        return [host for host in self.hosts if host.startswith(f"{kind}-")]

    def disk(self, host: str) -> Path:
        """The host's root file system, without what it mounts itself (/run, /tmp, /dev)."""
        return self._machine(host).root

    def run(
        self, host: str, command: str, *, stdin: str = "", check: bool = True, timeout: float = 120
    ) -> "subprocess.CompletedProcess[str]":
        """Run a bash command as root. It uses no SSH, so it works with the link cut and adds no session."""
        argv = [*self._machine(host).enter(), "bash", "-c", command]
        done = subprocess.run(
            argv, input=stdin, capture_output=True, text=True, errors="replace", env=ENVIRONMENT, timeout=timeout
        )
        if check and done.returncode:
            raise FleetError(f"{host}: `{command}` exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done

    def stop(self, host: str, *, hard: bool = False) -> None:
        """Shut the host down or, if `hard`, kill all its processes at once."""
        self._machine(host).halt(hard)
        network.drop_added_addresses(host, self.hosts[host])

    def start(self, host: str) -> None:
        """Boot the host on the disk that it had, and return once sshd listens."""
        self._machine(host).boot()
        self._machine(host).wait_for_boot()

    def reboot(self, host: str, *, hard: bool = False) -> None:
        self.stop(host, hard=hard)
        self.start(host)

    def cut(self, host: str) -> None:
        """Silently drop SSH between the controller and the host, until `mend`. A reboot does not mend it."""
        self.run(host, "nft --file -", stdin=MEND + CUT.format(controller=self.controller))

    def mend(self, host: str) -> None:
        self.run(host, "nft --file -", stdin=MEND)

    def set_card(self, host: str, device: int, **fields: Any) -> None:
        """Change fields of one card in the host's /etc/lab/devices.json."""
        path = self.disk(host) / "etc/lab/devices.json"
        inventory = json.loads(path.read_text())
        inventory["cards"][device].update(fields)
        # The host's tools may be reading it.
        path.with_suffix(".new").write_text(json.dumps(inventory, indent=2))
        path.with_suffix(".new").chmod(0o644)
        path.with_suffix(".new").replace(path)

    def set_fault(self, host: str, device: int, fault: str | None) -> None:
        """Make the engines on one card misbehave from their next request on, or with None, stop that."""
        path = self.disk(host) / f"etc/lab/fault-{device}"
        path.write_text(fault or "")
        path.chmod(0o644)

    def _machine(self, host: str) -> Machine:
        if host not in self.hosts:
            raise InputError(f"The lab has no host {host}. It has {', '.join(self.hosts)}.")
        return Machine(host)
