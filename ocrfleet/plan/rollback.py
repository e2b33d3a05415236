"""The plan that goes back one release. It reads the releases on the hosts, not the site's recipes."""

from collections.abc import Collection

from ocrfleet.core.accelerators import ACCELERATORS
from ocrfleet.core.findings import Problem
from ocrfleet.core.site import Fleet
from ocrfleet.core.snapshot import Snapshot
from ocrfleet.plan import device_checks, host_checks, staging, upkeep
from ocrfleet.plan.instances import Setting
from ocrfleet.plan.model import Plan, Survey
from ocrfleet.plan.moves import Target, plan_rollout, service_ledger, stage_target


def previous_setting(service: str, releases: Collection[str], snapshot: Snapshot) -> Setting | Problem:
    installed, root = snapshot.service(service), snapshot.root
    release = next((installed.releases[name] for name in releases if name in installed.releases), None)
    remedy = "Put that release back in the site file, and deploy"
    if not release or not root or not installed.base_port:
        return Problem("release", "host", f"it never had the release {min(releases)}", remedy)
    runtime = staging.tree_path(root, "runtimes", release.runtime, snapshot)
    weights = staging.tree_path(root, "weights", release.weights, snapshot)
    if runtime not in snapshot.trees or weights not in snapshot.trees:
        return Problem("release", "host", f"its copy of the release {release.id} is damaged", remedy)
    hardware = ACCELERATORS[release.accelerator].hardware(snapshot.machine, list(installed.replicas))
    return Setting(service, release, root, runtime, weights, installed.base_port, snapshot, hardware)


def plan_host(plan: Plan, fleet: Fleet, host: str, setting: Setting, waived: Collection[str]) -> Target | None:
    chosen = sorted(setting.snapshot.service(setting.service).replicas)
    problems = list(setting.hardware.problems)
    problems += [each for number in chosen for each in device_checks.check_presence(number, setting.hardware, True)]
    problems = host_checks.unwaived(problems, {*waived, *fleet.settings(host).waive})
    plan.report(host, problems, setting.service)
    if any(problem.scope == "host" for problem in problems):
        return None
    sick = {problem.device for problem in problems if problem.scope == "device"}
    upkeep.plan_base(plan, host, setting.root, setting.snapshot)
    usable = [number for number in chosen if number not in sick]
    return stage_target(plan, host, setting, chosen, usable, fleet.rollout.drain_timeout)


def plan_rollback(fleet: Fleet, survey: Survey, waived: Collection[str]) -> Plan:
    plan = upkeep.start_plan(survey)
    for service in survey.services:
        hosts = fleet.members[service]
        ledger = service_ledger(service, hosts, survey)
        found = {host: survey.snapshots[host].service(service) for host in hosts if host in survey.snapshots}
        # A host that missed the last run says nothing about what was tried since.
        current = [installed for installed in found.values() if installed.ledger == ledger]
        replicas = [each for installed in current for each in installed.replicas.values()]
        unrecorded = {each.release for each in replicas if each.release and each.instance != each.good}
        step = ledger.going_back(unrecorded, survey.covers(hosts))
        if step is None:
            plan.notes.append(f"{service} has no earlier release")
            continue
        releases, after = step
        targets = {}
        for host in (host for host, installed in found.items() if installed.replicas):
            setting = previous_setting(service, releases, survey.snapshots[host])
            if isinstance(setting, Problem):
                plan.report(host, [setting], service)
            elif target := plan_host(plan, fleet, host, setting, waived):
                targets[host] = target
        was_direct = any(each.direct for each in replicas)
        if fleet.gateways and was_direct and any(not each.setting.release.direct_port for each in targets.values()):
            plan.notes.append(f"{service} returns to its gateways with the next deploy that has expose: front")
        plan_rollout(plan, fleet, survey, service, targets, after, waived)
    for host, snapshot in survey.snapshots.items():
        if snapshot.root:
            upkeep.plan_pruning(plan, host, snapshot.root, snapshot)
    if not plan.rollouts:
        problem = Problem("release", "run", "no earlier release is kept", "Deploy the one that you want")
        plan.report(", ".join(survey.services), [problem])
    return plan
