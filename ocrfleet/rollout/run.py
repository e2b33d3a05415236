"""Carrying out a plan. One object is shared by all the hosts of a pyinfra run."""

import contextlib
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from gevent.lock import Semaphore
from pyinfra.api import State

from ocrfleet.console.grouping import grouped
from ocrfleet.console.progress import say
from ocrfleet.errors import FleetError
from ocrfleet.onhost.layout import HostFunction
from ocrfleet.onhost.serve import path, proxy
from ocrfleet.plan.describe import as_json
from ocrfleet.plan.model import Call, Phase, Plan, Survey
from ocrfleet.plan.outcome import judge
from ocrfleet.rollout import served
from ocrfleet.rollout.controller import own_key
from ocrfleet.rollout.distribution import Cargo, Distribution
from ocrfleet.rollout.golden import GoldenTest
from ocrfleet.rollout.order import Order
from ocrfleet.rollout.parallel import LostHosts, on_each
from ocrfleet.rollout.session import HostLostError, Session
from ocrfleet.rollout.switching import Switcher
from ocrfleet.site.model import Fleet
from ocrfleet.ssh.program import HostError, deployer_name
from ocrfleet.state.paths import Fault, faults_of
from ocrfleet.state.snapshot import Installation


@dataclass
class Run:
    state: State
    fleet: Fleet
    survey: Survey
    plan: Plan
    # The controller's own work before the first change to a host.
    before: Callable[[], object] = lambda: None
    # The controller's own work once the hosts are done.
    after: Callable[[], None] = lambda: None
    # A deploy has one. It also goes on without a host that goes away.
    cargo: Cargo | None = None
    waived: Collection[str] = ()
    # For the services whose canaries read golden pages.
    golden_tests: dict[str, GoldenTest] = field(default_factory=dict)
    # Set by the first failure, after which nothing more is changed anywhere.
    failure: FleetError | None = None
    lost: LostHosts = field(default_factory=LostHosts)
    # Drained or quarantined replicas that failed their switch, by host.
    still_out: list[tuple[str, str]] = field(default_factory=list)
    sessions: dict[str, Session] = field(default_factory=dict)
    # How many steps of each virtual environment have been taken, by host and path.
    built: Counter[tuple[str, str]] = field(default_factory=Counter)
    # The hosts that we fail ourselves, since something was left out there.
    reported: set[str] = field(default_factory=set)
    done: set[str] = field(default_factory=set)
    turn: Semaphore = field(default_factory=Semaphore)

    def __post_init__(self) -> None:
        judge(self.plan, self.fleet, self.survey, self.waived)
        if not self.plan.blocked:
            self.plan.faults = self.faults_of(self.survey.snapshots)

    def faults_of(self, found: Mapping[str, Installation]) -> list[Fault]:
        return faults_of(found, self.survey.services, self.survey.elsewhere)

    @cached_property
    def phases(self) -> set[Phase]:
        """Those in which some host has work."""
        return {phase for _, phase in self.plan.calls}

    @cached_property
    def order(self) -> Order:
        return Order(self.plan)

    @property
    def held_back(self) -> list[str]:
        """The hosts on which a step of the user's own has failed. They go on serving what they have."""
        failed = {host.name for host in self.state.failed_hosts} - self.reported
        return [] if self.failure else [host for host in self.survey.snapshots if host in failed]

    def fail(self, error: FleetError) -> None:
        say(str(error))
        self.failure = self.failure or error

    def once(self, name: str, step: Callable[[], None]) -> bool:
        """A step for the whole fleet. The first host to get here does it, and the others wait."""
        with self.turn:
            if name not in self.done and not self.failure:
                self.done.add(name)
                try:
                    step()
                except FleetError as error:
                    self.fail(error)
        return not self.failure

    def begin(self) -> None:
        self.before()
        if not self.plan.changes:
            return
        first, *others = sorted(self.survey.snapshots)
        # One host first, so that of two deployers who start together exactly one goes on.
        failures = on_each([first], self.take_lease)[1] or on_each(others, self.take_lease)[1]
        if failures:
            raise FleetError("\n".join(f"{host}: {error}." for host, error in failures.items()))

    def take_lease(self, host: str) -> None:
        session = Session(
            self.state.inventory.get_host(host), self.fleet.ssh.timeout, lambda text: say(f"{host}: {text}")
        )
        session.acquire(deployer_name(), self.survey.snapshots[host].epoch)
        self.sessions[host] = session

    def call(self, host: str, call: Call) -> bool:
        if not self.once("begin", self.begin):
            return False
        if call.blobs and not self.once("distribute", self.distribute):
            return False
        if host in self.lost:
            return True
        say(f"{host}: {call.summary}")
        function, arguments = call.function, call.arguments
        if function is proxy.install:
            function, arguments = path.install, {**arguments, "key": own_key(self.fleet)}
        try:
            self.sessions[host].call(function, arguments, call.summary)
        except HostError as error:
            if not (self.cargo and isinstance(error, HostLostError)):
                self.fail(FleetError(f"{host}: could not {call.summary.split(' (')[0]}: {error}"))
                return False
            self.lost.add(host, error)
        return True

    def tidy(self, host: str, function: HostFunction, arguments: Mapping[str, object]) -> bool:
        """After a failure, which has been reported. What stays is pruned by a later run."""
        with contextlib.suppress(HostError, KeyError):
            self.sessions[host].call(function, arguments)
        return True

    def distribute(self) -> None:
        assert self.cargo
        present = {host: session for host, session in self.sessions.items() if host not in self.lost}
        Distribution(self.cargo, self.survey, present, self.lost.add).run()

    def roll_out(self) -> bool:
        def each_service() -> None:
            for rollout in self.plan.rollouts:
                rollout = rollout.without(self.held_back)
                Switcher(
                    rollout, self.sessions, self.lost, self.still_out, self.golden_tests.get(rollout.service)
                ).run()

        return self.once("begin", self.begin) and self.once("roll out", each_service)

    def conclude(self) -> None:
        """A deploy answers for all that keeps clients from being served, and any other run for what it broke."""
        self.after()
        excused = [] if self.cargo else self.plan.faults

        def judged(found: Mapping[str, Installation]) -> list[Fault]:
            return [fault for fault in self.faults_of(found) if fault not in excused]

        if self.plan.changes:
            faults = served.lasting_faults(self.sessions, self.lost, own_key(self.fleet), judged)
        else:
            faults = judged(self.survey.snapshots)
        if faults:
            raise FleetError(
                "\n".join([*grouped((each.host, str(each)) for each in faults), "Not every client is being served."])
            )

    def finish(self) -> bool:
        return self.once("begin", self.begin) and self.once("finish", self.conclude)

    def shortfall(self, host: str | None = None) -> list[str]:
        """What was left out, on one host or on all."""
        lines = [(finding.host, str(finding)) for finding in self.plan.left_out]
        lines += [(name, f"{name}: {reason}. It catches up on a later run.") for name, reason in self.lost.items()]
        lines += [(name, f"{name}: a step of deploy.py failed there, so it got no further.") for name in self.held_back]
        return [line for name, line in lines + self.still_out if host in (None, name)]

    @property
    def is_complete(self) -> bool:
        return not (self.plan.blocked or self.failure or self.shortfall())

    def report(self) -> dict[str, object]:
        error = str(self.failure) if self.failure else None
        return {"ok": self.is_complete, "error": error, "left_out": self.shortfall(), **as_json(self.plan)}
