"""Which replicas of a service must be switched, why, and in which waves."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ocrfleet.onhost.layout import OUTDATED_KEY, device_of
from ocrfleet.onhost.probe import services
from ocrfleet.plan.model import Call, Move, Phase, Plan, Rollout, Survey
from ocrfleet.plan.staging.calls import release_call, stale_files
from ocrfleet.plan.staging.instances import Instance, Setting
from ocrfleet.plan.waves.order import Policy, Slot, allowance
from ocrfleet.release.differences import changed_values, differences
from ocrfleet.release.model import release_among
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Fleet
from ocrfleet.state.ledger import Ledger, newest_ledger
from ocrfleet.state.snapshot import Replica, Snapshot


@dataclass(frozen=True)
class HostGoal:
    """What one host should run of a service."""

    setting: Setting
    # All the devices that the site wants. Those that preflight left out have no instance.
    chosen: list[int]
    instances: dict[int, Instance]
    stale: dict[str, str]
    reasons: dict[str, str] = field(default_factory=dict)

    def changes_from(self, release: str) -> str:
        if release not in self.reasons:
            old = self.setting.snapshot.service(self.setting.service).releases.get(release)
            self.reasons[release] = differences(old, self.setting.release) if old else "another release"
        return self.reasons[release]

    def leaves(self, entry: Sequence[str]) -> bool:
        """Whether the host's release in that entry of the history was its own and is no longer, or the reverse."""
        had = release_among(entry, self.setting.snapshot.service(self.setting.service).releases)
        return bool(had and had.host != self.setting.release.host)


def stage_target(
    plan: Plan, host: str, setting: Setting, chosen: list[int], usable: list[int], drain_timeout: int
) -> HostGoal:
    instances = setting.instances(chosen, usable)
    stale = stale_files(setting, instances.values())
    if call := release_call(setting, stale, drain_timeout):
        plan.add(host, Phase.RELEASE, call)
    return HostGoal(setting, chosen, instances, stale)


def service_ledger(service: str, hosts: Sequence[str], survey: Survey) -> Ledger:
    return newest_ledger(survey.snapshots[host].service(service).ledger for host in hosts if host in survey.snapshots)


def damage_of(replica: Replica, snapshot: Snapshot) -> str | None:
    damage = (snapshot.trees.get(tree, f"{tree} is missing") for tree in replica.trees)
    return next(filter(None, damage), None) if replica.trees else f"{replica.instance} is damaged"


def why_move(replica: Replica | None, instance: Instance, target: HostGoal) -> tuple[str, str] | None:
    """The action and its reason, or nothing when the replica is as it should be."""
    setting = target.setting
    if replica is None or replica.instance is None:
        return "start", "new"
    if replica.release != setting.release.id:
        return "restart", target.changes_from(replica.release or "")
    if replica.instance != instance.path:
        return "restart", damage_of(replica, setting.snapshot) or "changed port, cores, groups or unit"
    edited = [path for path in target.stale if path.startswith(f"{instance.path}/")]
    if edited:
        return "restart", f"{edited[0]} was edited or deleted"
    if not replica.ready and replica.state != "drained":
        return "start", f"it is {replica.state}"
    if replica.drift:
        return "repair" if replica.drift == "its unit is disabled" else "restart", replica.drift
    return None


def is_sound(instance: str, trees: list[str], setting: Setting) -> bool:
    """Whether a replica may go back to an instance: never to a damaged one."""
    found = setting.snapshot.service(setting.service).files
    whole = all(f"{instance}/{name}" in found for name in ("launch", "unit", "replica.json"))
    return whole and bool(trees) and not any(setting.snapshot.trees.get(tree, "missing") for tree in trees)


def add_replicas(rollout: Rollout, host: str, target: HostGoal, ledger: Ledger, whole: bool) -> None:
    setting = target.setting
    replicas = setting.snapshot.service(setting.service).replicas
    surplus = [number for number in replicas if number not in target.chosen]
    resized = {
        device_of(number)
        for number, each in replicas.items()
        if (old := setting.snapshot.service(setting.service).releases.get(each.release or ""))
        and old.per_device != setting.release.per_device
    }
    for number in target.chosen:
        replica, instance = replicas.get(number), target.instances.get(number)
        if instance is None:
            # A sick card that never served takes no capacity away.
            if replica:
                rollout.slots.append(Slot(host, number, replica.ready))
            continue
        ready = bool(replica and replica.ready)
        why = why_move(replica, instance, target)
        aside, late = bool(replica and replica.aside), not replica and device_of(number) in resized
        rollout.slots.append(Slot(host, number, ready, why is not None, instance.card, instance.kind, aside, late))
        if replica and ready and replica.instance == instance.path:
            rollout.proven.add(instance.kind)
        if replica and replica.instance:
            sound = is_sound(replica.instance, replica.trees, setting)
            fallback: str | None = replica.instance if sound else instance.path
            if whole and replica.good and is_sound(replica.good, replica.good_trees, setting):
                rollout.undo[host, number] = replica.good
            elif sound:
                rollout.undo[host, number] = replica.instance
        else:
            fallback = None
            # With no other release to go back to, a replica that reads is better kept.
            if late or (ledger.history and setting.release.id not in ledger.history[-1]):
                rollout.undo[host, number] = None
        if why:
            release = setting.release
            if replica and (old := setting.snapshot.service(setting.service).releases.get(replica.release or "")):
                rollout.changes[old.id, release.id] = changed_values(old, release)
            seen: dict[str, object] = {
                "port": instance.port,
                "direct": bool(release.direct_port),
                "vlm": setting.upstream or release.vlm,
            }
            seen |= {"model": release.model, "engine": release.engine}
            displaced = tuple(each for each in surplus if device_of(each) == device_of(number))
            rollout.undo |= {(host, each): replicas[each].good or replicas[each].instance for each in displaced}
            rollout.moves[host, number] = Move(
                host, number, instance.path, *why, fallback, why[1] == OUTDATED_KEY, seen, displaced
            )


def add_bystanders(rollout: Rollout, host: str, survey: Survey, ledger: Ledger) -> None:
    """The replicas of a host that takes no part still count towards the floor."""
    if host in survey.unreachable:
        rollout.slots += [Slot(host, number, ready=False) for number in range(ledger.roster.get(host, 0))]
    elif host in survey.snapshots:
        replicas = survey.snapshots[host].service(rollout.service).replicas
        rollout.slots += [Slot(host, number, replica.ready) for number, replica in replicas.items()]


def commit_call(target: HostGoal, ledger: Ledger, stored: Mapping[str, object], whole: bool) -> Call | None:
    """`stored` is the ledger as JSON. It names every host, so all share one copy."""
    service = target.setting.service
    installed = target.setting.snapshot.service(service)
    recorded = {number: replica.good for number, replica in installed.replicas.items()}
    completed = target.instances if whole else {}
    if installed.ledger == ledger and all(recorded.get(n) == each.path for n, each in completed.items()):
        return None
    arguments = {"service": service, "devices": list(completed), "ledger": stored}
    return Call(f"record the release {target.setting.release.id} of {service}", services.commit, arguments)


def downtime(rollout: Rollout, direct: bool, whole: bool) -> list[str]:
    restarts = [slot for slot in rollout.slots if slot.ready and slot.pending]
    restarts = [slot for slot in restarts if rollout.moves[slot.host, slot.device].action == "restart"]
    hosts = list(dict.fromkeys(slot.host for slot in restarts))
    if restarts and direct:
        return [f"{rollout.service}: with expose: direct, each replica's port is down while it restarts"]
    serving = Counter(
        slot.host for slot in rollout.slots if (slot.ready or slot.pending) and not (slot.aside or slot.late)
    )
    if restarts and serving.total() == 1 and whole:
        return [f"{rollout.service} has one replica, so it is down while that restarts"]
    alone = [] if rollout.policy.pooled else [host for host in hosts if serving[host] == 1]
    return [f"{host} has one replica and no gateway, so its address is down while that restarts" for host in alone]


def check_floor(rollout: Rollout, stuck: Sequence[Slot]) -> Problem:
    total = sum(not slot.late for slot in rollout.slots)
    down = sum(not slot.ready and (slot.aside or not slot.pending) for slot in rollout.slots)
    allowed = allowance(rollout.policy.max_unavailable, total)
    problem = f"{down} of {total} replicas are down and {allowed} may be, so {len(stuck)} others cannot restart"
    return Problem("floor", "run", problem, "Bring them back, raise rollout.max_unavailable")


def plan_rollout(
    plan: Plan,
    fleet: Fleet,
    survey: Survey,
    service: str,
    targets: Mapping[str, HostGoal],
    after: Ledger,
    waived: Collection[str],
) -> None:
    """Add a service's rollout to the plan. `after` is its ledger once that has succeeded."""
    hosts = fleet.members[service]
    before, whole = service_ledger(service, hosts, survey), survey.covers(hosts)
    policy = Policy(fleet.rollout.max_unavailable, pooled=bool(fleet.gateways), counts_down="floor" not in waived)
    rollout, stored = Rollout(service, policy), after.model_dump()
    for host in hosts:
        if host not in targets:
            add_bystanders(rollout, host, survey, before)
            continue
        add_replicas(rollout, host, targets[host], before, whole)
        if commit := commit_call(targets[host], after, stored, whole):
            rollout.commits[host] = commit
    settings = [target.setting for target in targets.values()]
    direct = any(each.release.direct_port for each in settings)
    direct |= any(replica.direct for each in settings for replica in each.snapshot.service(service).replicas.values())
    add_rollout(plan, rollout, direct, whole)
    if rollout.moves and not whole:
        plan.notes.append(
            f"this run leaves out hosts of {service}. Until one reaches them all, a rollback undoes this run"
        )


def add_rollout(plan: Plan, rollout: Rollout, direct: bool, whole: bool) -> None:
    rollout.waves, stuck = rollout.policy.forecast(rollout.slots, rollout.proven)
    if stuck := [slot for slot in stuck if not slot.aside]:
        plan.report(rollout.service, [check_floor(rollout, stuck)], rollout.service)
    plan.downtime += downtime(rollout, direct, whole)
    plan.rollouts.append(rollout)
