"""What every kind of plan does alike: leases, owners, lost hosts, keys, retirements and pruning."""

from collections.abc import Collection

from ocrfleet.onhost.build import prune, uninstall
from ocrfleet.onhost.files import sha256
from ocrfleet.onhost.layout import GATEWAY
from ocrfleet.onhost.quality import heal
from ocrfleet.onhost.serve import proxy
from ocrfleet.plan.model import Call, Phase, Plan, Survey
from ocrfleet.plan.preflight import host_checks, ownership
from ocrfleet.plan.render import render_once
from ocrfleet.plan.staging.calls import prepare_call
from ocrfleet.plan.staging.instances import agent_command
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Site
from ocrfleet.state.keys import KeySet
from ocrfleet.state.snapshot import Snapshot


def start_plan(survey: Survey) -> Plan:
    plan = Plan()
    for host, reason in survey.unreachable.items():
        plan.report(host, [Problem("unreachable", "host", reason.rstrip("."), "It catches up on a later run")])
    for host, snapshot in survey.snapshots.items():
        plan.report(host, [*host_checks.check_lease(snapshot), *ownership.check_version(snapshot)])
    for host, problem in (*survey.strangers.items(), *ownership.check_twins(survey.snapshots)):
        plan.report(host, [problem])
    return plan


def plan_base(plan: Plan, host: str, root: str, snapshot: Snapshot) -> None:
    if call := prepare_call(root, snapshot):
        plan.add(host, Phase.BASE, call)


def plan_keys(plan: Plan, host: str, snapshot: Snapshot, keys: KeySet) -> None:
    """A key that the run itself makes is not named, since the next run would make another."""
    if snapshot.keys != keys or not snapshot.keys_applied:
        known = [key.id for key in keys.keys if key.sha256 not in plan.made_keys]
        made = len(keys.keys) - len(known)
        parts = [f"the API keys {', '.join(known)}"] if known else []
        parts += ["a new API key" if made == 1 else f"{made} new API keys"] if made else []
        phase = Phase.GATEWAY_KEYS if GATEWAY in snapshot.proxies else Phase.KEYS
        plan.add(host, phase, Call(f"accept {' and '.join(parts)}", proxy.set_keys, {"keys": keys.model_dump()}))


def plan_healing(plan: Plan, host: str, site: Site, snapshot: Snapshot) -> None:
    service = render_once("heal.service", agent=agent_command(site.root, snapshot))
    timer = render_once("heal.timer", interval=site.heal.interval)
    if site.heal.interval and snapshot.heal != sha256(service + timer):
        summary = f"repeat the gate every {site.heal.interval} s"
        plan.add(host, Phase.FRONT_UPDATE, Call(summary, heal.install, {"service": service, "timer": timer}))
    elif not site.heal.interval and snapshot.heal:
        plan.add(host, Phase.FRONT_UPDATE, Call("turn healing off", heal.uninstall, {}))


def plan_retirement(
    plan: Plan, host: str, service: str, devices: Collection[int], whole: bool, pipeline: bool = False
) -> None:
    """Drain and remove replicas, and with `whole` the rest of the service too."""
    if devices:
        summary = f"drain and remove the replicas of {service} on device {', '.join(map(str, devices))}"
        call = Call(summary, uninstall.replicas, {"service": service, "devices": list(devices)})
        plan.add(host, Phase.RETIRE_PIPELINES if pipeline else Phase.RETIRE, call)
    if whole:
        plan.add(host, Phase.RETIRE, Call(f"remove the service {service}", uninstall.service, {"name": service}))


def plan_service_removal(plan: Plan, host: str, service: str, snapshot: Snapshot) -> None:
    replicas = snapshot.service(service).replicas
    plan_retirement(plan, host, service, replicas, True, any(each.vlm for each in replicas.values()))


def plan_pruning(plan: Plan, host: str, root: str, snapshot: Snapshot) -> None:
    """Not on a host that is partly left out: what looks unused there may be what it catches up with."""
    if any(finding.host == host for finding in plan.left_out):
        return
    moved = any(rollout.involves(host) for rollout in plan.rollouts)
    moved |= any((host, phase) in plan.calls for phase in (Phase.RETIRE_PIPELINES, Phase.RETIRE))
    # CANN's installers are large, and of no more use.
    spent = (host, Phase.CANN) in plan.calls
    if snapshot.garbage or spent or (moved and snapshot.services):
        plan.add(host, Phase.PRUNE, Call("delete releases that no rollback needs", prune.collect, {"root": root}))
