"""The plan that goes back one release. It reads the releases on the hosts, not the site's recipes."""

from collections.abc import Collection, Mapping

from ocrfleet.core.accelerators import ACCELERATORS
from ocrfleet.core.findings import Problem
from ocrfleet.core.ledger import Ledger
from ocrfleet.core.site import Fleet
from ocrfleet.core.snapshot import InstalledService, Replica, Snapshot
from ocrfleet.onhost.layout import CANN_VARIABLE
from ocrfleet.plan import device_checks, firewall, host_checks, staging, upkeep
from ocrfleet.plan.instances import Setting
from ocrfleet.plan.model import Plan, Survey
from ocrfleet.plan.moves import Target, plan_rollout, service_ledger, stage_target

Standing = tuple[Ledger, list[Replica], set[str]]


def previous_setting(service: str, releases: Collection[str], snapshot: Snapshot) -> Setting | Problem:
    installed, root = snapshot.service(service), snapshot.root
    release = next((installed.releases[name] for name in releases if name in installed.releases), None)
    remedy = "Put that release back in the site file, and deploy"
    if not release or release.id not in releases or not root or not installed.base_port:
        return Problem("release", "host", f"it has no sound copy of the release {min(releases)}", remedy)
    runtime = staging.tree_path(root, "runtimes", release.runtime, snapshot)
    weights = staging.tree_path(root, "weights", release.weights, snapshot)
    own_cann = release.env.get(CANN_VARIABLE)
    cann = staging.tree_path(root, "runtimes", own_cann, snapshot) if own_cann else None
    if any(tree and tree not in snapshot.trees for tree in (runtime, weights, cann)):
        return Problem("release", "host", f"its copy of the release {release.id} is damaged", remedy)
    hardware = ACCELERATORS[release.accelerator].hardware(snapshot.machine, list(installed.replicas))
    return Setting(service, release, root, runtime, weights, installed.base_port, snapshot, hardware, cann)


def plan_host(plan: Plan, fleet: Fleet, host: str, setting: Setting, waived: Collection[str]) -> Target | None:
    chosen = sorted(setting.snapshot.service(setting.service).replicas)
    problems = list(setting.hardware.problems)
    problems += [each for number in chosen for each in device_checks.check_presence(number, setting.hardware, True)]
    if first := setting.release.direct_port:
        problems += firewall.check_closed(setting.snapshot, range(first, first + len(chosen)))
    problems = host_checks.unwaived(problems, {*waived, *fleet.settings(host).waive})
    plan.report(host, problems, setting.service)
    if any(problem.scope == "host" for problem in problems):
        return None
    sick = {problem.device for problem in problems if problem.scope == "device"}
    upkeep.plan_base(plan, host, setting.root, setting.snapshot)
    usable = [number for number in chosen if number not in sick]
    return stage_target(plan, host, setting, chosen, usable, fleet.rollout.drain_timeout)


def standing(fleet: Fleet, survey: Survey, service: str) -> Standing:
    """A service's ledger, its replicas, and the releases that they were moved to with no record of completion."""
    hosts = [host for host in fleet.members[service] if host in survey.snapshots]
    ledger = service_ledger(service, hosts, survey)
    # A host that missed the last run says nothing about what was tried since.
    current = [each for host in hosts if (each := survey.snapshots[host].service(service)).ledger == ledger]
    replicas = [each for installed in current for each in installed.replicas.values()]
    return ledger, replicas, {each.release for each in replicas if each.release and each.instance != each.good}


def missed_rollback(ledger: Ledger, found: Mapping[str, InstalledService]) -> list[str]:
    """The hosts that were away when the others recorded a rollback. Running it again must not go back further."""
    if not ledger.left or not ledger.history or set(ledger.left) & set(ledger.history[-1]):
        return []
    return [host for host, installed in found.items() if installed.replicas and installed.ledger != ledger]


def last_changed(standings: Mapping[str, Standing]) -> list[str]:
    """The services of the last run that changed a release. One that was upgraded weeks ago must not go back too."""
    ranks = {}
    for service, (ledger, _, unrecorded) in standings.items():
        if ledger.history and ledger.unfinished(unrecorded):
            ranks[service] = (True, "")
        elif len(ledger.history) > 1 or ledger.left:
            ranks[service] = (False, ledger.changed_at)
    return [service for service, rank in ranks.items() if rank == max(ranks.values())]


def plan_rollback(fleet: Fleet, survey: Survey, waived: Collection[str], named: bool = False) -> Plan:
    """`named` says that the user chose the survey's services."""
    plan = upkeep.start_plan(survey)
    standings = {service: standing(fleet, survey, service) for service in survey.services}
    # Where nothing has ever changed, each service says so for itself.
    services = survey.services if named else last_changed(standings) or survey.services
    if others := [name for name in survey.services if name not in services]:
        plan.notes.append(f"not rolled back, since the last change was elsewhere: {', '.join(others)}. See --service")
    for service in services:
        hosts = fleet.members[service]
        ledger, replicas, unrecorded = standings[service]
        found = {host: survey.snapshots[host].service(service) for host in hosts if host in survey.snapshots}
        step = ledger.going_back(unrecorded, survey.covers(hosts))
        if not ledger.unfinished(unrecorded) and (behind := missed_rollback(ledger, found)):
            step = ledger.history[-1], ledger
            plan.notes.append(f"this only finishes the last rollback of {service}, which {', '.join(behind)} missed")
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
        plan.report(", ".join(services), [problem])
    return plan
