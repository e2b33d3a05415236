"""An instance: a release fitted to one device of one host, as a launcher, a unit and the hooks' settings."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

from ocrfleet.hardware.placement import loopback_port, replica_cpu_sets
from ocrfleet.hardware.vendors import ACCELERATORS, Hardware, Launch
from ocrfleet.onhost import layout
from ocrfleet.plan.render import render
from ocrfleet.plan.staging import containers
from ocrfleet.plan.staging.memory import others_memory, pipeline_cap
from ocrfleet.plan.staging.request_filter import filter_files
from ocrfleet.plan.staging.sizing import THREAD_VARIABLES, layout_threads
from ocrfleet.release import secrets
from ocrfleet.release.contents import digest
from ocrfleet.release.engines import CommandLine, command
from ocrfleet.release.model import Release, Upstream
from ocrfleet.site.recipe import Gate
from ocrfleet.state.snapshot import Snapshot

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
    # Where a pipeline's VLM is now, if it has moved since the release was made.
    upstream: Upstream | None = None
    # The replicas that other pipelines have on the host, which share its memory.
    other_pipelines: int = 0
    # The text of the release's file of secrets. A rollback has none, and uses the host's.
    secrets: str | None = field(default=None, repr=False)

    @property
    def folder(self) -> str:
        return f"{self.root}/releases/{self.service}/{self.release.id}"

    def memory_cap(self, replicas: int) -> int | None:
        if not self.release.pipeline or not self.release.filter:
            return None
        if self.release.pipeline.memory_gb:
            return self.release.pipeline.memory_gb << 30
        return pipeline_cap(self.snapshot.machine.memory_bytes, max(replicas, 1) + self.other_pipelines)

    def instances(self, chosen: list[int], usable: list[int]) -> dict[int, Instance]:
        """Ports count the `chosen` devices, so that a sick card moves no other's."""
        machine, accelerator = self.snapshot.machine, ACCELERATORS[self.release.accelerator]
        cpus = replica_cpu_sets(
            list(self.hardware.devices), self.hardware.near_cpus, machine.cpus, self.release.per_device
        )
        on_host = partial(
            Blueprint,
            service=self.service,
            release=self.release.model_copy(update={"vlm": self.upstream}) if self.upstream else self.release,
            folder=self.folder,
            runtime=self.runtime,
            weights=self.weights,
            cann=self.cann,
            base_port=self.base_port,
            agent=agent_command(self.root, self.snapshot),
            mounts=mounted_paths(self.root, self.snapshot, self.release.weights_path),
            groups=tuple(machine.node_groups),
            memory_cap=self.memory_cap(len(chosen)),
            threads=layout_threads(len(machine.cpus), len(chosen))
            if self.release.pipeline and self.release.filter
            else None,
        )
        # What the other hosts read proves nothing of these flags.
        own = f" with the settings {digest([self.release.flags, self.release.env])}" if self.release.host else ""
        instances = {}
        for number in usable:
            device = self.hardware.devices[layout.device_of(number)]
            launch = accelerator.launch(machine, layout.device_of(number), device)
            blueprint = on_host(
                number=number,
                place=chosen.index(number),
                card=device.card,
                kind=f"{device.name} on {machine.arch}{own}",
                cpus=cpus.get(number),
                others_mib=others_memory(self.release, device.memory_total_mib),
                flags=fitted_flags(self.release, self.hardware, number),
                launch=replace(launch, scripts=[[f"{self.cann}/{layout.CANN_SCRIPT}"]]) if self.cann else launch,
            )
            instances[number] = rendered(blueprint)
        return instances


class Blueprint(NamedTuple):
    """All that an instance is made from. Hosts that are alike have equal ones, which are rendered once."""

    service: str
    release: Release
    folder: str
    runtime: str
    weights: str
    cann: str | None
    base_port: int
    agent: str
    mounts: str
    groups: tuple[str, ...]
    memory_cap: int | None
    threads: int | None
    number: int
    # Its place among the service's devices on the host.
    place: int
    card: int
    kind: str
    cpus: str | None
    others_mib: int | None
    flags: tuple[str, ...]
    launch: Launch

    def engine_files(self, port: int) -> dict[str, str]:
        """The launcher, and the configuration that its engine reads."""
        release, container, number, launch = self.release, self.release.container, self.number, self.launch
        command = fitted_command(self.service, number, release, self.flags, self.weights, port, self.threads)
        home = str(layout.container_home(self.service) if container else layout.HOMES / self.service)
        # The runtime is read-only, so bytecode is kept with the other caches.
        env = {"HOME": home, "PYTHONPYCACHEPREFIX": f"{home}/bytecode", "PYTHONUNBUFFERED": "1"}
        env |= launch.default_env | (dict.fromkeys(THREAD_VARIABLES, str(self.threads)) if self.threads else {})
        env |= release.env | (launch.container_env if container else launch.env)
        env = {name: value for name, value in env.items() if name not in release.secrets}
        env["VLLM_PORT"] = str(loopback_port(self.base_port, number) + 1)
        programs = [] if container else [f"{self.runtime}/bin"]
        paths = {"PATH": programs, "LD_LIBRARY_PATH": launch.libraries}
        paths["PYTHONPATH"] = [seen_folder(self.service, number, release)] if release.filter else []
        paths["PYTHONPATH"] += [self.weights] if release.documents else []
        paths = {name: [*paths.get(name, []), *filter(None, [env.pop(name, "")])] for name in SEARCH_PATHS}
        script = render(
            "launch",
            scripts=launch.container_scripts if container else launch.scripts,
            optional_scripts=launch.optional_scripts,
            preload=launch.preload,
            env=env,
            paths={name: ":".join(folders) for name, folders in paths.items() if folders},
            argv=["/".join([*programs, command.argv[0]]), *command.argv[1:]],
        )
        files = command.files | filter_files(release, self.weights) | release.hooks
        if not container:
            return {"launch": script, **files}
        trees = self.runtime, self.weights
        outside = containers.launcher(self.service, number, release, launch, trees, self.cpus, self.memory_cap)
        return {"launch": outside, "inside": script, **files}

    def instance(self) -> Instance:
        release, number, launch = self.release, self.number, self.launch
        direct_port = release.direct_port
        port = loopback_port(self.base_port, number) if direct_port is None else direct_port + self.place
        settings: layout.Json = {
            "format": layout.FORMAT,
            "port": port,
            "direct": direct_port is not None,
            "card": self.card,
            "runtime": self.runtime,
            "weights": self.weights,
            **({"cann": self.cann} if self.cann else {}),
            **({"filtered": True, "direct_key": release.direct_key} if release.filter else {}),
            **({"memory_cap": self.memory_cap} if self.memory_cap else {}),
            **({"threads": self.threads} if self.threads else {}),
            **({"others_mib": self.others_mib} if self.others_mib else {}),
            "memory_gauge": launch.memory_gauge,
            **({"card_gauge": launch.card_gauge} if launch.card_gauge and release.filter else {}),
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
            agent=self.agent,
            root=self.mounts,
            home=layout.HOMES / self.service,
            groups=self.groups if launch.env else [],
            cpus=self.cpus,
            before=launch.before,
            host_namespace=ACCELERATORS[release.accelerator].binds_to_namespace,
            low_port=port < 1024,
            container=settings["container"],
            client_key=bool(release.vlm),
            replica_key=bool(release.filter or release.documents),
            draws_pages=bool(release.documents),
            secrets=release.secrets and f"{self.folder}/{secrets.FILE}",
            memory_cap=self.memory_cap,
        )
        files = self.engine_files(port)
        files |= {"unit": unit, "replica.json": json.dumps(settings, sort_keys=True)}
        return Instance(f"{self.folder}/{number}-{digest(files)}", files, self.card, port, self.kind)


rendered = lru_cache(4096)(Blueprint.instance)


def fitted_flags(release: Release, hardware: Hardware, number: int) -> tuple[str, ...]:
    alone = len(hardware.devices) == 1
    return tuple(
        ACCELERATORS[release.accelerator].fitted_flags(release, hardware.devices[layout.device_of(number)], alone)
    )


def seen_folder(service: str, number: int, release: Release) -> str:
    """Where an engine finds its instance's files."""
    return containers.INSTANCE if release.container else f"{layout.SERVICES}/{service}/{number}/current"


def fitted_command(
    service: str, number: int, release: Release, flags: Sequence[str], weights: str, port: int, threads: int | None
) -> CommandLine:
    folder = seen_folder(service, number, release)
    address = "127.0.0.1" if release.direct_port is None else "0.0.0.0"
    return command(release, list(flags), weights, folder, address, port, bool(release.filter), threads)


def engine_command(
    service: str, number: int, release: Release, hardware: Hardware, weights: str, port: int, threads: int | None
) -> CommandLine:
    return fitted_command(service, number, release, fitted_flags(release, hardware, number), weights, port, threads)


def mounted_paths(root: str, snapshot: Snapshot, weights: str | None = None) -> str:
    """For RequiresMountsFor, which follows no link to the disk that it leads to."""
    others = [path for path in (snapshot.machine.real_root, weights) if path not in (None, root)]
    return " ".join([root, *(json.dumps(path, ensure_ascii=False).replace("%", "%%") for path in others)])


_agent_link = cache(layout.agent_link)


def agent_command(root: str, snapshot: Snapshot) -> str:
    return f"{snapshot.unit_python} -I -S {_agent_link(root)}"
