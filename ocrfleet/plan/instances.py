"""An instance: a release fitted to one device of one host, as a launcher, a unit and the hooks' settings."""

import json
from dataclasses import dataclass

from ocrfleet.core.accelerators import ACCELERATORS, Hardware
from ocrfleet.core.argv import serve_argv
from ocrfleet.core.artifacts import digest
from ocrfleet.core.placement import cpu_sets, loopback_port
from ocrfleet.core.release import Release
from ocrfleet.core.snapshot import Snapshot
from ocrfleet.onhost import layout
from ocrfleet.plan.render import render

# CANN's scripts add to these, so a site's value goes in front of theirs and never replaces it.
SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH")


@dataclass(frozen=True)
class Instance:
    path: str
    files: dict[str, str]
    card: int
    port: int
    # The hardware, for choosing canaries.
    kind: str


@dataclass(frozen=True)
class Setting:
    """A release on one host."""

    service: str
    release: Release
    root: str
    runtime: str
    weights: str
    base_port: int
    snapshot: Snapshot
    hardware: Hardware

    @property
    def folder(self) -> str:
        return f"{self.root}/releases/{self.service}/{self.release.id}"

    def instances(self, chosen: list[int], usable: list[int]) -> dict[int, Instance]:
        """Ports count the `chosen` devices, so that a sick card moves no other's."""
        cpus = cpu_sets(list(self.hardware.devices), self.hardware.near_cpus, self.snapshot.machine.cpus)
        return {number: self.instance(number, chosen.index(number), cpus.get(number)) for number in usable}

    def instance(self, number: int, index: int, cpus: str | None) -> Instance:
        release, machine, device = self.release, self.snapshot.machine, self.hardware.devices[number]
        launch = ACCELERATORS[release.accelerator].launch(machine, number, device)
        internal = loopback_port(self.base_port, number)
        direct = release.direct_port is not None
        port = internal if release.direct_port is None else release.direct_port + index
        home = f"{layout.HOMES}/{self.service}"
        # The runtime is read-only, so bytecode is kept with the other caches.
        env = {"HOME": home, "PYTHONPYCACHEPREFIX": f"{home}/bytecode", "PYTHONUNBUFFERED": "1"}
        env |= release.env | launch.env | {"VLLM_PORT": str(internal + 1)}
        paths = {"PATH": [f"{self.runtime}/bin"], "LD_LIBRARY_PATH": launch.libraries}
        paths = {name: [*paths.get(name, []), *filter(None, [env.pop(name, "")])] for name in SEARCH_PATHS}
        program, *arguments = serve_argv(release.flags, self.weights, "0.0.0.0" if direct else "127.0.0.1", port)
        settings = {
            "format": layout.FORMAT,
            "port": port,
            "direct": direct,
            "card": device.card,
            "runtime": self.runtime,
            "weights": self.weights,
            "memory_gauge": launch.memory_gauge,
            **release.model_dump(mode="json", include={"accelerator", "model", "gate", "start_timeout"}),
        }
        files = {
            "launch": render(
                "launch",
                scripts=launch.scripts,
                env=env,
                paths={name: ":".join(folders) for name, folders in paths.items() if folders},
                argv=[f"{self.runtime}/bin/{program}", *arguments],
            ),
            "unit": render(
                "replica.service",
                service=self.service,
                device=number,
                agent=agent_command(self.root, self.snapshot),
                root=self.root,
                home=home,
                groups=machine.node_groups if launch.env else [],
                cpus=cpus,
                before=launch.before,
                low_port=port < 1024,
            ),
            "replica.json": json.dumps(settings, sort_keys=True),
        }
        kind = f"{device.name} on {machine.arch}"
        return Instance(f"{self.folder}/{number}-{digest(files)}", files, device.card, port, kind)


def agent_command(root: str, snapshot: Snapshot) -> str:
    return f"{snapshot.unit_python} -I -S {layout.agent_link(root)}"
