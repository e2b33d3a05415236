"""The part of a deploy's plan for a service that is on trial."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

from ocrfleet.onhost.layout import OUTDATED_KEY
from ocrfleet.onhost.serve import comparison
from ocrfleet.plan.model import Call, Move, Phase, Plan, Rollout, Survey
from ocrfleet.plan.preflight.fit import Fit
from ocrfleet.plan.staging.artifacts import Artifacts
from ocrfleet.plan.trials.rules import chosen_replicas, describe, obstacle
from ocrfleet.plan.waves.moves import HostGoal, add_bystanders, add_replicas, add_rollout
from ocrfleet.plan.waves.order import Policy, Slot
from ocrfleet.release.model import release_among
from ocrfleet.site.argv import flags_by_name
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Fleet, Service
from ocrfleet.state.ledger import Ledger, Trial

if TYPE_CHECKING:
    from ocrfleet.plan.deploy import DeployPlanner


def has_new_release(planner: "DeployPlanner", fits: list[Fit], ledger: Ledger, artifacts: Artifacts) -> bool:
    """Asked of a copy, whose plan is thrown away."""
    scratch = copy(planner)
    scratch.plan = Plan()
    wanted = {scratch.plan_host(fit, artifacts).setting.release.id for fit in fits if fit.usable}
    return bool(wanted.difference(*ledger.history[-1:]))


def open_or_widen(
    planner: "DeployPlanner",
    service: Service,
    fits: list[Fit],
    ledger: Ledger,
    trial: Trial | None,
    size: int | str,
    artifacts: Artifacts,
) -> None:
    if problem := obstacle(service, planner.survey, fits, ledger):
        planner.plan.report(service.name, [problem], service.name)
        return
    chosen = chosen_replicas(service.name, fits, trial, size)
    targets = {fit.host: planner.plan_host(fit, artifacts, chosen[fit.host]) for fit in fits if fit.host in chosen}
    planner.check_releases(service, targets, ledger)
    releases = {target.setting.release.id for target in targets.values()}.difference(ledger.history[-1])
    if not releases:
        problem = Problem("trial", "run", "its site file asks for the release that runs", "Run ocrfleet rollback")
        planner.plan.report(service.name, [problem], service.name)
        return
    since = trial.since if trial and releases & set(trial.releases) else planner.survey.began
    if trial:
        # Replicas that this run cannot reach stay in it.
        apart = {host: numbers for host, numbers in trial.replicas.items() if host in planner.survey.unreachable}
        chosen, releases = apart | chosen, releases.union(trial.releases if apart else ())
    trial = Trial(releases=sorted(releases), replicas=chosen, since=since)
    hold(planner, service, fits, targets, ledger.changed(trial=trial))
    planner.plan.notes.append(f"afterwards {describe(service.name, trial)}. Compare the releases with ocrfleet status")


def with_running_limits(fit: Fit, ledger: Ledger) -> Fit:
    """A front has one limit on requests at once for all its replicas, which a trial must not change for the rest."""
    running = release_among(ledger.history[-1], fit.snapshot.service(fit.service.name).releases)
    if not running:
        return fit
    seats = flags_by_name(running.flags).get("--max-num-seqs", [""])[-1]
    serve = fit.service.serve | {"max-num-seqs": int(seats) if seats.isdecimal() else None}
    settings = {"serve": serve, "pipeline": running.pipeline or fit.service.pipeline}
    return replace(fit, service=fit.service.model_copy(update=settings))


def hold(
    planner: "DeployPlanner", service: Service, fits: list[Fit], targets: dict[str, HostGoal], ledger: Ledger
) -> None:
    """While a trial is open, no host or device joins the service or leaves it."""
    serving = [fit for fit in fits if fit.snapshot.service(service.name).replicas]
    others = [fit for fit in planner.fits if fit.service.name != service.name]
    planner.fits = others + [with_running_limits(fit, ledger) for fit in serving]
    planner.waiting.add(service.name)
    planner.ledgers[service.name] = ledger
    names = [*(ledger.trial.releases if ledger.trial else ()), *ledger.history[-1]]
    kept = [fit.snapshot.service(service.name).releases.get(name) for name in names for fit in serving]
    if release := next(filter(None, [*(target.setting.release for target in targets.values()), *kept]), None):
        planner.served[service.name] = release
    waived = {*planner.waived, *service.waive}
    plan_moves(planner.plan, planner.site, planner.survey, service.name, serving, targets, ledger, waived)


def add_repairs(rollout: Rollout, fit: Fit, moved: Collection[int]) -> None:
    """The other replicas keep their release, and are started on it if they are down."""
    for number, each in fit.snapshot.service(rollout.service).replicas.items():
        if number in moved:
            continue
        why = each.drift or (None if each.ready or each.aside else f"it is {each.state}")
        pending = bool(why and each.instance and number in fit.usable)
        rollout.slots.append(Slot(fit.host, number, each.ready, pending, each.card, aside=each.aside))
        if pending and why and each.instance:
            action = "restart" if each.ready else "start"
            move = Move(fit.host, number, each.instance, action, why, each.instance, why == OUTDATED_KEY)
            rollout.moves[fit.host, number] = move


def plan_moves(
    plan: Plan,
    fleet: Fleet,
    survey: Survey,
    service: str,
    fits: Sequence[Fit],
    targets: Mapping[str, HostGoal],
    ledger: Ledger,
    waived: Collection[str],
) -> None:
    """Move the replicas of `targets` and no others. Hosts record `ledger` first, so that no later run goes further."""
    policy = Policy(fleet.rollout.max_unavailable, bool(fleet.gateways), "floor" not in waived)
    rollout, stored = Rollout(service, policy), ledger.model_dump()
    # A repair needs no canary.
    rollout.proven.add("")
    for host in set(fleet.members[service]) - {fit.host for fit in fits}:
        add_bystanders(rollout, host, survey, ledger)
    for fit in fits:
        if target := targets.get(fit.host):
            add_replicas(rollout, fit.host, target, ledger, whole=True)
            rollout.slots = [each for each in rollout.slots if each.host != fit.host or each.device in target.instances]
        add_repairs(rollout, fit, target.instances if target else ())
        if fit.snapshot.service(service).ledger != ledger:
            arguments = {"service": service, "ledger": stored}
            plan.add(fit.host, Phase.RELEASE, Call(f"record the trial of {service}", comparison.begin, arguments))
    add_rollout(plan, rollout, direct=False, whole=survey.covers(fleet.members[service]))
