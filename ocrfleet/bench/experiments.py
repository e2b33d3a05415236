"""Trying settings on one drained replica, under its host's lease."""

import contextlib
import os
import signal
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

import gevent
from pyinfra.api import State

from ocrfleet.artifacts import Sources
from ocrfleet.bench import judging
from ocrfleet.bench.results import BenchResult, Experiments, ExperimentSeries, ServiceResult
from ocrfleet.bench.settings import Variant, site_lines
from ocrfleet.bench.workload import Pages, Sweep, path_of
from ocrfleet.console.progress import Ticker, say
from ocrfleet.errors import FleetError
from ocrfleet.onhost.layout import HostFunction
from ocrfleet.onhost.quality import experiment, measuring
from ocrfleet.onhost.serve import switch
from ocrfleet.plan.experiments import Staged, choose_replica, stage_experiment
from ocrfleet.plan.model import Call, Survey
from ocrfleet.plan.preflight.wants import site_wants
from ocrfleet.rollout.distribution import Cargo, Distribution
from ocrfleet.rollout.session import HostLostError, Session, ask
from ocrfleet.rollout.surveying import take_survey
from ocrfleet.site.model import Site
from ocrfleet.ssh.program import HostError, deployer_name

BY_ITSELF = "The host restores the replica by itself, and keeps it out of the pool until then."


def give_up(host: str, error: HostError) -> None:
    raise error


class Experiment:
    # Known once the replica is chosen.
    host: str
    device: int
    survey: Survey
    session: Session

    def __init__(self, state: State, site: Site, name: str, sources: Sources) -> None:
        self.state, self.site, self.service, self.sources = state, site, site.services[name], sources
        self.interrupted = False

    def call(self, function: HostFunction, summary: str = "", **arguments: object) -> dict[str, object]:
        result: dict[str, object] = self.session.call(function, {"service": self.service.name, **arguments}, summary)
        return result

    def cargo(self, calls: Sequence[Call]) -> Cargo:
        blobs = {blob.sha256: blob for call in calls for blob in call.blobs}
        return Cargo(self.site.root, self.site.transfer, self.sources, {self.host: blobs})

    def start(self, staged: Staged, built: list[Call]) -> str | None:
        """Gives why the setting did not pass the gate."""
        for call in [*(each for each in staged.builds if each not in built), *filter(None, [staged.files])]:
            if call.blobs:
                say(f"{self.host}: {call.summary}")
                Distribution(self.cargo([call]), self.survey, {self.host: self.session}, give_up).run()
            self.session.call(call.function, call.arguments, f"for an experiment, {call.summary}")
            built.append(call)
        self.call(experiment.clear_card)
        for number, instance in staged.instances.items():
            # With itself to fall back on, a failed setting costs no further start.
            self.call(switch.begin, device=number, target=instance.path, fallback=instance.path)
            tick = Ticker(20)
            while not (verdict := self.call(experiment.verdict, device=number)):
                tick(f"{self.host}: device {self.device} is starting")
            if verdict["error"]:
                return str(verdict["error"])
        return None

    def measure(self, variant: Variant, staged: Staged, built: list[Call], sweep: Sweep) -> ExperimentSeries:
        say(f"{self.host}:{self.device}: trying {variant.name}")
        try:
            error = self.start(staged, built)
        except HostLostError:
            raise
        except FleetError as failure:
            error = str(failure)
        where = {"devices": list(staged.instances), "path": path_of(self.service), "timeout": self.site.ssh.timeout}
        found = {"error": error} if error else self.call(measuring.in_experiment, "", **where, **sweep.arguments)
        setting = {"name": variant.name, "settings": variant.settings, "present": not variant.settings}
        return ExperimentSeries.model_validate(setting | found)

    def interrupt(self, number: int) -> None:
        """Hanging up leaves the restoring to the host, just as a lost link does."""
        if self.interrupted:
            say(BY_ITSELF)
            os._exit(128 + number)
        self.interrupted = True
        say("\nInterrupted. Waiting for the replica to be restored, which goes on if you press Ctrl-C again.")
        self.hang_up()

    def hang_up(self) -> None:
        with contextlib.suppress(OSError, EOFError):
            self.session.channel.close()

    def restore(self) -> str | None:
        """Gives what is still wrong."""
        say(f"{self.host}:{self.device}: restoring it")
        try:
            error = self.call(experiment.end, "end the experiment")
            return f"it is on its own release again, but is not ready: {error}" if error else None
        except HostLostError:
            self.hang_up()
        except HostError as failure:
            return f"{failure}. Run ocrfleet deploy"
        host, tick = self.state.inventory.get_host(self.host), Ticker(20)
        arguments = {"service": self.service.name, "device": self.device, "wait": 20}
        try:
            while not (found := ask(host, experiment.outcome, arguments, self.site.ssh.timeout)):
                tick(f"{self.host}: still restoring")
        except HostError as failure:
            return f"{failure}. {BY_ITSELF}"
        return str(found["error"]) if found["error"] else None

    def run(
        self,
        variants: Sequence[Variant],
        hosts: Sequence[str],
        devices: Collection[int],
        waived: Collection[str],
        pages: Pages,
        sweep: Sweep,
        confirm: Callable[[str], None],
    ) -> BenchResult:
        site, service = self.site, self.service
        bodies, wants = pages.bodies(service), partial(site_wants, site, [service.name])
        survey = take_survey(self.state, site, service.hosts, [service.name], site.root, wants)
        whole_card = any(each.service.replicas_per_device != service.replicas_per_device for each in variants)
        self.host, self.device = choose_replica(
            site, survey, service.name, hosts, devices, {*waived, *service.waive}, whole_card
        )
        self.survey = replace(survey, snapshots={self.host: survey.snapshots[self.host]}, unreachable={})
        stages = [
            stage_experiment(site, self.survey, each.service, self.device, self.sources, waived, whole_card)
            for each in variants
        ]
        if stages[0].difference:
            raise FleetError(
                f"{self.host} device {self.device} is not as the site file says ({stages[0].difference}). Deploy first."
            )
        builds = [call for staged in stages for call in staged.builds]
        confirm(
            f"This drains {self.host} device {self.device} of {service.name}, restarts it {len(variants) + 1} times, "
            f"and puts it back as it is. The settings: {'; '.join(each.name for each in variants)}."
            + (f" It loads {service.vlm}, which stays live." if service.vlm else "")
        )
        self.cargo(builds).gather(self.survey)
        self.session = Session(self.state.inventory.get_host(self.host), site.ssh.timeout, lambda text: None)
        try:
            self.session.acquire(deployer_name(), survey.snapshots[self.host].epoch)
            self.session.call(measuring.keep, {"bodies": bodies})
        except HostError as error:
            raise FleetError(f"{self.host}: {error}.") from None

        result, built = pages.begin(sweep), list[Call]()
        experiments = Experiments(host=self.host, device=self.device, hardware=stages[0].instances[self.device].kind)
        for number in (signal.SIGINT, signal.SIGTERM):
            gevent.signal_handler(number, self.interrupt, number)
        try:
            lent = {
                "device": self.device,
                "others": sorted({n for each in stages for n in each.instances} - {self.device}),
            }
            self.call(experiment.begin, "drain for an experiment", **lent, builds=bool(builds), by=deployer_name())
            for variant, staged in zip(variants, stages, strict=True):
                experiments.settings.append(self.measure(variant, staged, built, sweep))
                if not experiments.settings[0].pages_per_second:
                    why = judging.rejection(experiments.settings[0], experiments.settings[0])
                    raise FleetError(f"the present setting gives nothing to compare with: {why}")
        except FleetError as error:
            result.problems.append(
                f"{self.host}: the experiment stopped: {'interrupted' if self.interrupted else error}"
            )
        finally:
            fault = self.restore()
        experiments.restored = not fault
        result.problems += [f"{self.host} device {self.device}: {fault}"] if fault else []
        if self.interrupted and not result.problems:
            result.problems.append("Interrupted.")
        if experiments.settings and (best := judging.pick_best(experiments.settings)):
            experiments.site_file = site_lines(service.name, best.settings)
        notes = judging.caveats(site, service, experiments.settings[:1])
        result.services.append(
            ServiceResult(service=service.name, model=service.model, trials=experiments, notes=notes)
        )
        return result
