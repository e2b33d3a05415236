"""`exec --rolling` and `reboot`: host by host, drain, act, wait, run preflight, pass the gate, and return."""

import contextlib
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ocrfleet.console.printable import blanked
from ocrfleet.console.progress import Ticker, say
from ocrfleet.errors import FleetError
from ocrfleet.onhost.audit import now
from ocrfleet.onhost.files import sha256
from ocrfleet.onhost.layout import HostFunction, device_of
from ocrfleet.onhost.probe import survey as probe
from ocrfleet.onhost.serve import maintenance
from ocrfleet.plan import maintenance as rules
from ocrfleet.plan import upkeep
from ocrfleet.plan.deploy import DeployPlanner
from ocrfleet.plan.model import Survey
from ocrfleet.plan.preflight.host_checks import check_lease
from ocrfleet.plan.preflight.ownership import find_strangers
from ocrfleet.plan.preflight.wants import site_wants, wants
from ocrfleet.plan.staging.calls import prepare_call
from ocrfleet.plan.traffic.proxies import Certificate
from ocrfleet.rollout.controller import own_key, own_key_hash
from ocrfleet.site.findings import RUN_CHECKS, Finding
from ocrfleet.site.model import Site
from ocrfleet.ssh import remote
from ocrfleet.ssh.addresses import address
from ocrfleet.ssh.connection import LINK_ERRORS
from ocrfleet.ssh.program import HostError, deployer_name
from ocrfleet.state.paths import faults_of, of_floating_address
from ocrfleet.state.snapshot import Installation, Snapshot

# For a host's own tools, beyond the site's limit on silence.
PROBE_SECONDS = 90
# After a boot, for drivers to load and for gateways to hear of the host.
SETTLE_SECONDS = 30


@dataclass
class Maintainer:
    site: Site
    hosts: Sequence[str]
    command: str | None
    reboot: bool
    # Seconds for the command and the reboot together.
    timeout: float
    waived: Collection[str]
    # As `exec` reports them.
    outcomes: list[dict[str, object]] = field(default_factory=list)

    @property
    def job(self) -> str:
        return sha256(repr((self.command, self.reboot)))[:12]

    @property
    def title(self) -> str:
        return "exec --rolling" if self.command else "reboot"

    def call(self, host: str, function: HostFunction, **arguments: object) -> Any:
        return remote.call(self.site, host, function, arguments, self.site.ssh.timeout)

    def look(self, hosts: Sequence[str], checks: bool = False) -> Survey:
        """With `checks`, it holds all that preflight needs."""
        site = self.site

        def snapshot(host: str) -> Snapshot:
            wanted = site_wants(site, site.services, host) if checks else wants(())
            return Snapshot(**self.call(host, probe.everything, root=site.root, wants=wanted))

        found, silent = remote.on_hosts(hosts, snapshot, site.ssh.timeout + PROBE_SECONDS)
        strangers = {} if checks else find_strangers(site.name, own_key_hash(site), found, dict)
        return Survey(found, silent, list(site.services), partial(address, site), now(), strangers=strangers)

    def check(self, survey: Survey, hosts: Sequence[str]) -> None:
        """Refuse to begin with hosts that we cannot see, or must not touch."""
        lines = [str(each) for each in upkeep.start_plan(survey).findings if each.scope == "run"]
        lines += [f"{host} is unreachable: {why}" for host, why in survey.unreachable.items() if host in hosts]
        for host in (host for host in hosts if host in survey.snapshots):
            if prepare_call(self.site.root, survey.snapshots[host]):
                lines.append(f"{host}: this version of ocrfleet has not deployed it. Run ocrfleet deploy first.")
        if lines:
            raise FleetError("\n".join(lines))

    def check_turn(self, host: str, found: dict[str, Installation]) -> None:
        problems = [problem for each in found.values() for problem in check_lease(each)]
        problems += rules.check_floor(self.site, found, host) if "floor" not in self.waived else ()
        if problems:
            raise FleetError(str(Finding(host, problems[0])))

    def act(self, host: str) -> None:
        """It asks again and again, since the host or its link may be down for a while."""
        deadline, tick, began, why = time.monotonic() + self.timeout, Ticker(20), False, "it has not finished"
        while time.monotonic() < deadline:
            try:
                if not began:
                    self.call(host, maintenance.start, command=self.command, reboot=self.reboot)
                began, why = True, "it has not finished"
                if outcome := self.call(host, maintenance.progress, wait=min(5, self.timeout)):
                    break
            except (HostError, *LINK_ERRORS) as error:
                why = f"it does not answer ({error})"
            tick(f"{host}: waiting, since {why}")
            time.sleep(1)
        else:
            raise HostError(f"after {self.timeout:g} s {why}")
        self.outcomes.append({"host": host, **outcome})
        for line in outcome["output"].splitlines():
            say(f"{host} | {blanked(line)}")
        if outcome["exit"] is None:
            raise HostError("it went down before the command had ended. To reboot after a command, use --reboot")
        if outcome["exit"]:
            raise HostError(f"the command exited with {outcome['exit']}")

    def preflight(self, host: str) -> list[str]:
        """A card that has no replica to return, or one that an operator has drained, is no obstacle."""
        survey = self.look([host], checks=True)
        if host not in survey.snapshots:
            return [survey.unreachable[host]]
        planner = DeployPlanner(self.site, survey, self.waived, Certificate())
        planner.preflight()
        returning = {
            (name, device_of(number))
            for name, service in survey.snapshots[host].services.items()
            for number, each in service.replicas.items()
            if each.in_maintenance
        }
        findings = [each for each in planner.plan.findings if each.host == host and each.problem.device is None]
        findings += [
            Finding(host, problem)
            for fit in planner.fits
            for problem in fit.problems
            if (fit.service.name, problem.device) in returning
        ]
        return [str(each) for each in findings if each.scope != "warning" and each.problem.check not in RUN_CHECKS]

    def installations(self, hosts: Sequence[str]) -> dict[str, Installation]:
        def read(host: str) -> Installation:
            return Installation(**self.call(host, probe.state, key=own_key(self.site)))

        return remote.on_hosts(hosts, read, self.site.ssh.timeout)[0]

    def path_faults(self, host: str) -> list[str]:
        found = self.installations(list(dict.fromkeys([host, *self.site.gateways])))
        known = self.installations(self.site.all_hosts) if host in self.site.gateways else found
        # The floating address may be waiting for this very gateway.
        faults = set(faults_of(known, ())).difference(of_floating_address(known))
        return sorted(str(each) for each in faults if host in (each.host, each.member))

    def require_none(self, what: str, faults: Callable[[], list[str]]) -> None:
        deadline = time.monotonic() + SETTLE_SECONDS
        while found := faults():
            if time.monotonic() > deadline:
                raise HostError("\n  ".join([what, *found]))
            time.sleep(1)

    def maintain(self, host: str) -> None:
        by = deployer_name()
        say(f"{host}: draining")
        self.call(host, maintenance.take_out, job=self.job, title=self.title, by=by)
        say(f"{host}: {'running the command' if self.command else 'rebooting'}")
        self.act(host)
        say(f"{host}: preflight and the gate")
        self.require_none("preflight fails:", partial(self.preflight, host))
        self.call(host, maintenance.bring_back, by=by)
        try:
            self.require_none("clients are not served through it:", partial(self.path_faults, host))
        except HostError:
            self.call(host, maintenance.take_out, job=self.job, title=self.title, by=by)
            raise
        self.call(host, maintenance.finish, by=by)
        say(f"{host}: back in the pool")

    def run(self, confirm: Callable[[], None]) -> None:
        survey = self.look(self.site.all_hosts)
        self.check(survey, self.hosts)
        waiting, done = rules.in_turn(self.hosts, survey.snapshots, self.job, survey.began)
        if done:
            say(f"An earlier run of this has done {', '.join(done)}.")
        if waiting:
            self.check_turn(waiting[0], dict(survey.snapshots))
            for line in (line for host in waiting for line in rules.downtime(self.site, survey, host, self.reboot)):
                say(f"Downtime: {line}.")
            what = " and then ".join(["run the command"] * bool(self.command) + ["reboot"] * self.reboot)
            say(f"One host at a time, this will drain it, {what}, check it and return it: {', '.join(waiting)}")
            confirm()
        for number, host in enumerate(waiting):
            found = self.installations(self.site.all_hosts)
            if host not in found:
                raise FleetError(f"{host} does not answer, so the run stops before it. See ocrfleet status.")
            self.check_turn(host, found)
            try:
                self.maintain(host)
            except (HostError, *LINK_ERRORS) as error:
                rest = f", and {', '.join(waiting[number + 1 :])} not begun" if waiting[number + 1 :] else ""
                raise FleetError(
                    f"{host}: {error}\n{host} is left out of the pool{rest}. "
                    f"Mend it, then run the same ocrfleet {self.title} again to go on."
                ) from None
        for host in self.hosts:
            with contextlib.suppress(HostError, *LINK_ERRORS):
                self.call(host, maintenance.forget, job=self.job)
        say("Done.")
