"""The checks of one service on one host."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from ocrfleet.artifacts.private import hook_texts, secret_values
from ocrfleet.hardware.placement import loopback_port
from ocrfleet.hardware.vendors import ACCELERATORS, Launch
from ocrfleet.onhost import layout
from ocrfleet.onhost.build.trees import SEAL
from ocrfleet.plan.preflight.device_checks import check_holder, check_presence, chosen_devices
from ocrfleet.plan.preflight.fit import Fit
from ocrfleet.plan.staging import cann
from ocrfleet.plan.staging.pipelines import upstream_of
from ocrfleet.plan.staging.sizing import is_sized
from ocrfleet.release import secrets
from ocrfleet.release.contents import Platform, Runtime, Weights
from ocrfleet.release.model import Release, documents_of, release_for
from ocrfleet.site.model import Service, Site
from ocrfleet.ssh.addresses import address
from ocrfleet.state.snapshot import Snapshot
from ocrfleet.verification import engine_side, machine, proxies, runtime, torch_checks, trees, units
from ocrfleet.verification.check import Check, Failure, Skip, raising, require
from ocrfleet.verification.remembered import remembered
from ocrfleet.verification.remote import Remote
from ocrfleet.verification.replica import ReplicaChecks

T = TypeVar("T", bound=trees.Tree)
Wanted = Callable[[Service, Platform], tuple[Runtime, Weights]]


class ServiceOnHost:
    def __init__(self, remote: Remote, site: Site, service: Service, key: str | None) -> None:
        self.remote, self.site, self.key = remote, site, key
        self.accelerator = ACCELERATORS[service.accelerator]
        self.machine = machine.read_machine(remote, self.accelerator)
        self.service = site.on_host(service, remote.name).on(self.machine.arch)
        self.folder = layout.SERVICES / service.name
        self.names = remote.host.run("ls -- %s", str(self.folder)).stdout.splitlines()
        self.deployed = [int(name) for name in self.names if name.isdigit()]
        if is_sized(service) and self.deployed:
            # Their number follows from the cards of other hosts, which only a plan counts.
            service = service.model_copy(update={"devices": sorted(self.deployed)})
        self.hardware = self.accelerator.hardware(self.machine, [] if service.devices == "all" else service.devices)
        settings = site.settings(remote.name)
        self.chosen = chosen_devices(service, settings.exclude_devices, self.hardware, self.deployed)
        self.waived = {*service.waive, *settings.waive}
        self.replicas: list[ReplicaChecks] = []

    @remembered
    def own_cann(self) -> list[str]:
        """The trees with a CANN that we installed."""
        seals = self.remote.host.run(f"ls -d -- %s/runtimes/cann-*/{SEAL}", self.site.root).stdout.splitlines()
        return [path.rpartition("/")[0] for path in seals]

    def drivers(self) -> str:
        problems = self.accelerator.check_host(self.service, self.machine, self.hardware)
        # The release's check finds a CANN of ours that is not the recipe's.
        machine.judge((each for each in problems if not (each.check in cann.CHECKS and self.own_cann)), self.waived)
        texts = {name: file.text for name, file in self.machine.files.items() if file and file.path.endswith(".info")}
        found = {name: re.findall(r"(?im)^\s*(?:version=|Ascend-cann-atb\s*:\s*)(\S+)", t) for name, t in texts.items()}
        found.setdefault("driver", [each.driver for each in self.hardware.devices.values() if each.driver])
        return ", ".join(f"{name} {versions[0]}" for name, versions in found.items() if versions) or "none needed"

    def smi(self) -> str:
        machine.judge(self.hardware.problems, self.waived)
        require(self.hardware.devices, "the host shows no device")
        return f"devices {', '.join(map(str, self.hardware.devices))}"

    def device(self, number: int) -> str:
        machine.judge(check_presence(number, self.hardware, number in self.deployed), self.waived)
        device = self.hardware.devices[number]
        machine.judge(self.accelerator.check_chip(self.service, device), self.waived)
        memory = f", {device.memory_used_mib} of {device.memory_total_mib} MiB used" if device.memory_total_mib else ""
        return device.name + memory

    def alone(self, number: int) -> str:
        if number not in self.hardware.devices:
            raise Skip("the device is not there")
        machine.judge(machine.strangers(self.remote, number, self.hardware), self.waived)
        machine.judge(check_holder(self.service, number, self.hardware, self.remote.owners), self.waived)
        return "none"

    def drained(self, number: int) -> Exception | None:
        name = f"drained-{number}.json"
        if name not in self.names:
            return None
        record: dict[str, Any] = self.remote.record(self.folder / name)
        reason = f": {record['reason']}" if record.get("reason") else ""
        return Failure(f"it is quarantined{reason}") if record.get("quarantine") else Skip(f"it is drained{reason}")

    def waits_for_trial(self, number: int) -> bool:
        trial = self.remote.record(self.folder / "service.json").get("ledger", {}).get("trial")
        return bool(trial) and number not in trial["replicas"].get(self.remote.name, ())

    @remembered
    def runtimes(self) -> list[runtime.RuntimeTree]:
        return self.in_use("runtime", runtime.RuntimeTree)

    def in_use(self, kind: str, make: Callable[[Remote, str], T]) -> list[T]:
        if not self.replicas:
            raise Skip("no replica is in service")
        return [make(self.remote, path) for path in sorted({each.settings[kind] for each in self.replicas})]

    def on_runtimes(self, check: Callable[[runtime.RuntimeTree], str]) -> str:
        return "; ".join(map(check, self.runtimes))

    def on_weights(self, weights: Weights) -> str:
        return "; ".join(trees.weight_hashes(weights, tree) for tree in self.in_use("weights", trees.Tree))

    def container_engine(self) -> str | None:
        """Under `auto`, a deploy keeps the engine that the replicas have."""
        if not self.service.image:
            return None
        if self.service.container.engine != "auto":
            return self.service.container.engine
        files = " ".join(shlex.quote(f"{self.folder}/{number}/current/replica.json") for number in self.deployed)
        settings = self.remote.host.run(f"cat /dev/null {files}").stdout
        return "docker" if '"container": "docker"' in settings else "podman"

    def secrets(self) -> dict[str, str]:
        """Whoever lacks their values can still verify all the rest."""
        if all(map(os.environ.get, self.service.secrets.values())):
            return secrets.hashes(self.service.name, secret_values(self.service))
        found = self.remote.record(self.folder / f"{self.deployed[0]}/current/../release.json") if self.deployed else {}
        return {name: found.get("secrets", {}).get(name, "") for name in self.service.secrets}

    def replica(self, number: int, release: Release, base: int) -> ReplicaChecks:
        direct, device = release.direct_port, self.hardware.under(number)
        port = loopback_port(base, number) if direct is None else direct + self.chosen.index(number)
        launch = self.accelerator.launch(self.machine, layout.device_of(number), device) if device else Launch()
        env = launch.container_env if release.container else launch.env
        return ReplicaChecks(self.remote, self.service.name, number, release, port, self.hardware, env)

    def replica_checks(
        self, replica: ReplicaChecks, packages: Sequence[str]
    ) -> Iterator[tuple[str, Callable[[], str]]]:
        yield "release", replica.wanted_release
        yield "launcher", replica.launcher
        yield "unit-enabled", partial(units.enabled, self.remote, replica.unit)
        yield "unit-running", partial(units.running, self.remote, replica.unit)
        yield "unit-file", replica.unit_file
        yield "unit-drop-ins", partial(units.no_drop_ins, self.remote, replica.unit)
        yield "process-argv", replica.argv
        yield "process-env", replica.env
        yield "process-user", replica.user
        yield "process-device", replica.placement
        if self.accelerator.access_test:
            yield "device-access", partial(engine_side.device_access, replica, self.accelerator)
        if replica is self.replicas[0] and not replica.release.container:
            yield "read-only", partial(engine_side.cannot_write, replica)
        yield "port", replica.listens
        yield "reads", replica.reads
        yield from torch_checks.checks(replica, self.service.python, packages, replica is self.replicas[0])

    def checks(self, wanted: Wanted) -> Iterator[Check]:
        service, site = self.service, self.site
        check = partial(Check, service=service.name)
        yield check("smi", self.smi)
        yield check("drivers", self.drivers)
        drained = {number: reason for number in self.chosen if (reason := self.drained(number))}
        for number in self.chosen:
            if number in drained:
                yield check("in-service", raising(drained[number]), device=number)
            elif self.hardware.devices and number == layout.device_of(number):
                yield check("device", partial(self.device, number), device=number)
                yield check("foreign-processes", partial(self.alone, number), device=number)
        require(self.deployed or not self.chosen, "it is not deployed. Run ocrfleet deploy")
        base = self.remote.record(self.folder / "service.json")["base_port"] if self.deployed else 0
        snapshot = Snapshot(machine=self.machine, trees=dict.fromkeys(self.own_cann))
        fit = Fit(service, self.remote.name, snapshot, self.hardware, self.chosen, base, [], list(drained))
        built, weights = wanted(service, fit.platform)
        vlm = upstream_of(service, site, partial(address, site))
        release = release_for(
            service,
            built,
            weights,
            self.container_engine(),
            vlm,
            self.secrets(),
            hook_texts(service),
            documents_of(service, site),
        )
        if cann.is_installed(site, fit):
            release = cann.using(release, cann.tree_name(fit))
        packages = list(map(runtime.package_of, built.wheels))
        for number in sorted({*self.chosen, *self.deployed} - drained.keys()):
            if number in self.deployed and self.waits_for_trial(number):
                reason = Skip("a trial is open, and this replica keeps the running release until ocrfleet promote")
                yield check("release", raising(reason), device=number)
                yield check(
                    "unit-running",
                    partial(units.running, self.remote, layout.replica_unit(service.name, number)),
                    device=number,
                )
                if number in self.chosen:
                    yield check("reads", self.replica(number, release, base).reads, device=number)
            elif number in self.chosen and number in self.deployed:
                self.replicas.append(self.replica(number, release, base))
            else:
                fault = "it is not deployed" if number in self.chosen else "the site file no longer asks for it"
                yield check("deployed", raising(Failure(f"{fault}. Run ocrfleet deploy")), device=number)
        for replica in self.replicas:
            yield from (check(*each, device=replica.device) for each in self.replica_checks(replica, packages))
        if service.expose == "front" and self.chosen:
            idle = len(drained) == len(self.chosen)
            front = proxies.front(self.remote, site, self.key, service, self.chosen, base, idle)
            yield from (check(*each) for each in front.checks())
        for name, run in runtime.checks(service, built, release, site.root):
            yield check(name, partial(self.on_runtimes, run))
        yield check("weights", partial(self.on_weights, weights))
