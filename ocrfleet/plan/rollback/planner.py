"""The plan that goes back one release. It reads the releases on the hosts, not the site's recipes."""

from collections.abc import Collection
from dataclasses import replace

from ocrfleet.hardware.vendors import ACCELERATORS
from ocrfleet.onhost.layout import CANN_VARIABLE, device_of, replicas_on
from ocrfleet.onhost.probe import services
from ocrfleet.plan import upkeep
from ocrfleet.plan.model import Call, Phase, Plan, Survey
from ocrfleet.plan.preflight import device_checks, host_checks
from ocrfleet.plan.rollback.pipelines import Vlms
from ocrfleet.plan.rollback.steps import Standing, WayBack, way_back
from ocrfleet.plan.staging.calls import tree_path
from ocrfleet.plan.staging.instances import Setting
from ocrfleet.plan.traffic import firewall
from ocrfleet.plan.waves.moves import HostGoal, plan_rollout, stage_target
from ocrfleet.release.model import release_among
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Fleet
from ocrfleet.state.ledger import Ledger
from ocrfleet.state.snapshot import InstalledService, Snapshot


def previous_setting(service: str, releases: Collection[str], snapshot: Snapshot) -> Setting | Problem:
    installed, root = snapshot.service(service), snapshot.root
    release = release_among(releases, installed.releases)
    remedy = "Put that release back in the site file, and deploy"
    if not release or release.id not in releases or not root or not installed.base_port:
        return Problem("release", "host", f"it has no sound copy of the release {min(releases)}", remedy)
    runtime = tree_path(root, "runtimes", release.runtime, snapshot)
    weights = tree_path(root, "weights", release.weights, snapshot)
    own_cann = release.env.get(CANN_VARIABLE)
    cann = tree_path(root, "runtimes", own_cann, snapshot) if own_cann else None
    if any(tree and tree not in snapshot.trees for tree in (runtime, weights, cann)):
        return Problem("release", "host", f"its copy of the release {release.id} is damaged", remedy)
    hardware = ACCELERATORS[release.accelerator].hardware(snapshot.machine, replicas_on(installed.replicas, 1))
    others = [each for name, other in snapshot.services.items() if name != service for each in other.replicas.values()]
    pipelines = sum(each.engine == "pipeline" for each in others)
    port = installed.base_port
    return Setting(service, release, root, runtime, weights, port, snapshot, hardware, cann, other_pipelines=pipelines)


def plan_host(plan: Plan, fleet: Fleet, host: str, setting: Setting, waived: Collection[str]) -> HostGoal | None:
    present = setting.snapshot.service(setting.service).replicas
    chosen = replicas_on(present, setting.release.per_device)
    problems = list(setting.hardware.problems)
    problems += [
        each
        for number in replicas_on(present, 1)
        for each in device_checks.check_presence(number, setting.hardware, True)
    ]
    if first := setting.release.direct_port:
        problems += firewall.check_closed(setting.snapshot, range(first, first + len(chosen)))
    problems = host_checks.unwaived(problems, {*waived, *fleet.settings(host).waive})
    plan.report(host, problems, setting.service)
    if any(problem.scope == "host" for problem in problems):
        return None
    sick = {problem.device for problem in problems if problem.scope == "device"}
    upkeep.plan_base(plan, host, setting.root, setting.snapshot)
    usable = [number for number in chosen if device_of(number) not in sick]
    upkeep.plan_retirement(plan, host, setting.service, sorted(present.keys() - chosen), whole=False)
    return stage_target(plan, host, setting, chosen, usable, fleet.rollout.drain_timeout)


def is_newcomer(installed: InstalledService, service: str, step: WayBack) -> bool:
    """Whether a host runs what was rolled back, and has never had the release to go back to."""
    folders = [f"/releases/{service}/{release}/" for release in step.releases]
    had_it = any(folder in path for path in installed.files for folder in folders)
    return not had_it and all(each.release in (None, *step.ledger.held) for each in installed.replicas.values())


def plan_newcomer(
    plan: Plan, fleet: Fleet, host: str, service: str, installed: InstalledService, after: Ledger
) -> None:
    pipeline = any(each.vlm for each in installed.replicas.values())
    upkeep.plan_retirement(plan, host, service, sorted(installed.replicas), whole=False, pipeline=pipeline)
    arguments = {"service": service, "devices": [], "ledger": after.model_dump()}
    plan.add(host, Phase.RETIRE, Call(f"record the rollback of {service}", services.commit, arguments))
    plan.notes.append(f"{host} never had the earlier release of {service}. The next deploy brings it back")
    if not fleet.gateways:
        plan.downtime.append(f"{host} has no gateway, so its address for {service} is down until the next deploy")


def plan_service(
    plan: Plan, fleet: Fleet, survey: Survey, now: Standing, step: WayBack, vlms: Vlms, waived: Collection[str]
) -> None:
    service, targets, lacking = now.service, {}, {}
    for host in now.serving:
        setting = previous_setting(service, step.releases, survey.snapshots[host])
        if isinstance(setting, Problem):
            lacking[host] = setting
            continue
        setting = replace(setting, upstream=vlms.upstream(setting.release, now))
        if target := plan_host(plan, fleet, host, setting, waived):
            targets[host] = target
    # With no other replica to take their requests, they stay.
    relieved = any(target.instances for target in targets.values())
    newcomers = [host for host in lacking if relieved and is_newcomer(now.serving[host], service, step)]
    after = step.ledger.changed(roster={host: n for host, n in step.ledger.roster.items() if host not in newcomers})
    if now.on_trial and not now.whole:
        problem = Problem("trial", "run", "a trial ends on all hosts at once", "Run ocrfleet rollback without --limit")
        plan.report(service, [problem], service)
    for host, problem in lacking.items():
        if host in newcomers:
            plan_newcomer(plan, fleet, host, service, now.serving[host], after)
        else:
            plan.report(host, [problem], service)
    was_direct = any(each.direct for each in now.replicas)
    if fleet.gateways and was_direct and any(not each.setting.release.direct_port for each in targets.values()):
        plan.notes.append(f"{service} returns to its gateways with the next deploy that has expose: front")
    plan_rollout(plan, fleet, survey, service, targets, after, waived)


def plan_rollback(fleet: Fleet, survey: Survey, waived: Collection[str], named: bool = False) -> Plan:
    """`named` says that the user chose the survey's services."""
    plan = upkeep.start_plan(survey)
    standings = {service: Standing.of(fleet, survey, service) for service in survey.services}
    steps, notes = way_back(list(standings.values()), named)
    plan.notes += notes
    vlms = Vlms.of(standings, steps)
    for service in sorted(steps, key=lambda name: vlms.turn(standings[name])):
        plan_service(plan, fleet, survey, standings[service], steps[service], vlms, waived)
    for host, snapshot in survey.snapshots.items():
        if snapshot.root:
            upkeep.plan_pruning(plan, host, snapshot.root, snapshot)
    if not plan.rollouts:
        problem = Problem("release", "run", "no earlier release is kept", "Deploy the one that you want")
        plan.report(", ".join(survey.services), [problem])
    return plan
