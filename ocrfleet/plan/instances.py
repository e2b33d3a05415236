"""An instance: a release fitted to one device of one host, as a launcher, a unit and the hooks' settings."""

import json
from dataclasses import dataclass, replace

from ocrfleet.core.accelerators import ACCELERATORS, Hardware, Launch
from ocrfleet.core.artifacts import digest
from ocrfleet.core.engines import Command, command
from ocrfleet.core.placement import cpu_sets, loopback_port
from ocrfleet.core.recipe import Gate
from ocrfleet.core.release import Release
from ocrfleet.core.snapshot import Snapshot
from ocrfleet.onhost import layout
from ocrfleet.plan import containers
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
    # The tree that holds the release's CANN, where that is not the system's.
    cann: str | None = None

    @property
    def folder(self) -> str:
        return f"{self.root}/releases/{self.service}/{self.release.id}"

    def instances(self, chosen: list[int], usable: list[int]) -> dict[int, Instance]:
        """Ports count the `chosen` devices, so that a sick card moves no other's."""
        cpus = cpu_sets(list(self.hardware.devices), self.hardware.near_cpus, self.snapshot.machine.cpus)
        return {number: self.instance(number, chosen.index(number), cpus.get(number)) for number in usable}

    def engine_files(self, number: int, port: int, launch: Launch, cpus: str | None) -> dict[str, str]:
        """The launcher, and the configuration that its engine reads."""
        release, container = self.release, self.release.container
        command = engine_command(self.service, number, release, self.hardware, self.weights, port)
        home = str(layout.container_home(self.service) if container else layout.HOMES / self.service)
        # The runtime is read-only, so bytecode is kept with the other caches.
        env = {"HOME": home, "PYTHONPYCACHEPREFIX": f"{home}/bytecode", "PYTHONUNBUFFERED": "1"}
        env |= release.env | (launch.container_env if container else launch.env)
        env["VLLM_PORT"] = str(loopback_port(self.base_port, number) + 1)
        programs = [] if container else [f"{self.runtime}/bin"]
        paths = {"PATH": programs, "LD_LIBRARY_PATH": launch.libraries}
        paths = {name: [*paths.get(name, []), *filter(None, [env.pop(name, "")])] for name in SEARCH_PATHS}
        script = render(
            "launch",
            scripts=launch.container_scripts if container else launch.scripts,
            env=env,
            paths={name: ":".join(folders) for name, folders in paths.items() if folders},
            argv=["/".join([*programs, command.argv[0]]), *command.argv[1:]],
        )
        if not container:
            return {"launch": script, **command.files}
        trees = self.runtime, self.weights
        outside = containers.launcher(self.service, number, container, launch, trees, cpus, key=bool(release.vlm))
        return {"launch": outside, "inside": script, **command.files}

    def instance(self, number: int, index: int, cpus: str | None) -> Instance:
        release, machine, device = self.release, self.snapshot.machine, self.hardware.devices[number]
        launch = ACCELERATORS[release.accelerator].launch(machine, number, device)
        if self.cann:
            launch = replace(launch, scripts=[[f"{self.cann}/{layout.CANN_SCRIPT}"]])
        direct_port = release.direct_port
        port = loopback_port(self.base_port, number) if direct_port is None else direct_port + index
        settings: layout.Json = {
            "format": layout.FORMAT,
            "port": port,
            "direct": direct_port is not None,
            "card": device.card,
            "runtime": self.runtime,
            "weights": self.weights,
            **({"cann": self.cann} if self.cann else {}),
            "memory_gauge": launch.memory_gauge,
            "container": release.container and release.container.engine,
            **release.model_dump(
                mode="json", include={"accelerator", "engine", "model", "vlm", "gate", "start_timeout"}
            ),
        }
        # Left out at their defaults, so that the instances of earlier versions keep their names and need no restart.
        for key in ("languages", "burst"):
            if getattr(release.gate, key) == getattr(Gate(), key):
                del settings["gate"][key]
        unit = render(
            "replica.service",
            service=self.service,
            device=number,
            agent=agent_command(self.root, self.snapshot),
            root=mounted_paths(self.root, self.snapshot),
            home=layout.HOMES / self.service,
            groups=machine.node_groups if launch.env else [],
            cpus=cpus,
            before=launch.before,
            low_port=port < 1024,
            container=settings["container"],
            client_key=bool(release.vlm),
        )
        files = self.engine_files(number, port, launch, cpus)
        files |= {"unit": unit, "replica.json": json.dumps(settings, sort_keys=True)}
        kind = f"{device.name} on {machine.arch}"
        return Instance(f"{self.folder}/{number}-{digest(files)}", files, device.card, port, kind)


def engine_command(service: str, number: int, release: Release, hardware: Hardware, weights: str, port: int) -> Command:
    alone = len(hardware.devices) == 1
    flags = ACCELERATORS[release.accelerator].fitted_flags(release.flags, hardware.devices[number], alone)
    folder = containers.INSTANCE if release.container else f"{layout.SERVICES}/{service}/{number}/current"
    return command(release, flags, weights, folder, "127.0.0.1" if release.direct_port is None else "0.0.0.0", port)


def mounted_paths(root: str, snapshot: Snapshot) -> str:
    """For RequiresMountsFor, which follows no link to the disk that it leads to."""
    real = snapshot.machine.real_root
    return root if real in (None, root) else f"{root} {json.dumps(real, ensure_ascii=False).replace('%', '%%')}"


def agent_command(root: str, snapshot: Snapshot) -> str:
    return f"{snapshot.unit_python} -I -S {layout.agent_link(root)}"
