"""What every kind of plan does alike: leases, lost hosts, keys, retirements and pruning."""

from collections.abc import Collection

from ocrfleet.core.findings import Problem
from ocrfleet.core.keys import KeySet
from ocrfleet.core.site import Site
from ocrfleet.core.snapshot import Snapshot
from ocrfleet.onhost.files import sha256
from ocrfleet.plan import host_checks, staging
from ocrfleet.plan.instances import agent_command
from ocrfleet.plan.model import Call, Phase, Plan, Survey
from ocrfleet.plan.render import render_once


def start_plan(survey: Survey) -> Plan:
    plan = Plan()
    for host, reason in survey.unreachable.items():
        plan.report(host, [Problem("unreachable", "host", reason.rstrip("."), "It catches up on a later run")])
    for host, snapshot in survey.snapshots.items():
        plan.report(host, host_checks.check_lease(snapshot))
    return plan


def plan_base(plan: Plan, host: str, root: str, snapshot: Snapshot) -> None:
    if call := staging.prepare_call(root, snapshot):
        plan.add(host, Phase.BASE, call)


def plan_keys(plan: Plan, host: str, snapshot: Snapshot, keys: KeySet) -> None:
    if snapshot.keys != keys or not snapshot.keys_applied:
        summary = f"accept the API keys {', '.join(key.id for key in keys.keys)}"
        plan.add(host, Phase.KEYS, Call(summary, "proxy.set_keys", {"keys": keys.model_dump()}))


def plan_healing(plan: Plan, host: str, site: Site, snapshot: Snapshot) -> None:
    service = render_once("heal.service", agent=agent_command(site.root, snapshot))
    timer = render_once("heal.timer", interval=site.heal.interval)
    if site.heal.interval and snapshot.heal != sha256(service + timer):
        summary = f"repeat the gate every {site.heal.interval} s"
        plan.add(host, Phase.FRONT_UPDATE, Call(summary, "heal.install", {"service": service, "timer": timer}))
    elif not site.heal.interval and snapshot.heal:
        plan.add(host, Phase.FRONT_UPDATE, Call("turn healing off", "heal.uninstall", {}))


def plan_retirement(plan: Plan, host: str, service: str, devices: Collection[int], whole: bool) -> None:
    """Drain and remove replicas, and with `whole` the rest of the service too."""
    if devices:
        summary = f"drain and remove the replicas of {service} on device {', '.join(map(str, devices))}"
        plan.add(
            host, Phase.RETIRE, Call(summary, "uninstall.replicas", {"service": service, "devices": list(devices)})
        )
    if whole:
        plan.add(host, Phase.RETIRE, Call(f"remove the service {service}", "uninstall.service", {"name": service}))


def plan_pruning(plan: Plan, host: str, root: str, snapshot: Snapshot) -> None:
    """Not on a host that is partly left out: what looks unused there may be what it catches up with."""
    if any(finding.host == host for finding in plan.left_out):
        return
    moved = any(rollout.involves(host) for rollout in plan.rollouts) or (host, Phase.RETIRE) in plan.calls
    # CANN's installers are large, and of no more use.
    spent = any(call.verb == "cann.install" for call in plan.calls.get((host, Phase.RUNTIME), []))
    if snapshot.garbage or spent or (moved and snapshot.services):
        plan.add(host, Phase.PRUNE, Call("delete releases that no rollback needs", "prune.collect", {"root": root}))
