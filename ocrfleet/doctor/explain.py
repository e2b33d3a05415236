"""From evidence and a deploy's plan to causes and remedies."""

from collections.abc import Iterator
from dataclasses import dataclass

from ocrfleet.diagnosis import diagnose
from ocrfleet.doctor.evidence import Checkup, Evidence, ReplicaCheck
from ocrfleet.onhost.layout import GATEWAY, KEYS, proxy_unit
from ocrfleet.plan.model import Phase, Plan
from ocrfleet.plan.waves.moves import damage_of
from ocrfleet.state.paths import faults_of, of_certificates
from ocrfleet.state.snapshot import Replica, Snapshot

DEPLOY = "Run ocrfleet deploy, which repairs it."
MAX_SKEW_SECONDS = 60


@dataclass(frozen=True)
class Explanation:
    host: str
    cause: str
    remedy: str
    evidence: str | None = None
    service: str | None = None
    device: int | None = None


def of_replica(replica: Replica, check: ReplicaCheck, snapshot: Snapshot) -> Iterator[tuple[str, str, str | None]]:
    """Cause, remedy and evidence."""
    if replica.state == "quarantined":
        remedy = "Check the card, then run ocrfleet undrain."
        yield "it is quarantined: restarts did not make it read", remedy, replica.aside_reason
    elif replica.state == "stopped":
        yield "its unit is stopped", DEPLOY, None
    elif replica.state == "unhealthy":
        yield "its engine runs, but fails its health check", "Run ocrfleet restart on it.", None
    if replica.error and replica.state != "drained":
        found = diagnose([*check.failed_start, replica.error])
        yield (found[0].cause, found[0].remedy, found[0].evidence) if found else (replica.error, "See its log.", None)
    if check.gate:
        remedy = "Run ocrfleet restart on it. If that does not help, drain it and check the card."
        yield f"it fails the gate now: {check.gate}", remedy, check.gate
    for fault in filter(None, (replica.drift, damage_of(replica, snapshot))):
        yield fault, DEPLOY, None


def of_host(host: str, snapshot: Snapshot, checkup: Checkup) -> Iterator[Explanation]:
    for check in checkup.replicas:
        if replica := snapshot.service(check.service).replicas.get(check.device):
            for each in of_replica(replica, check, snapshot):
                yield Explanation(host, *each, check.service, check.device)
    for name, proxy in snapshot.proxies.items():
        what, service = ("the gateway", None) if name == GATEWAY else (f"the front of {name}", name)
        if proxy.drift:
            yield Explanation(host, f"{what}: {proxy.drift}", DEPLOY, service=service)
            log = [entry["text"] for entry in checkup.log if entry["unit"] == proxy_unit(name)]
            for found in [] if proxy.running else diagnose(log[-30:])[:1]:
                yield Explanation(host, f"{what}: {found.cause}", found.remedy, found.evidence, service)
    if snapshot.keys and not snapshot.keys_applied:
        yield Explanation(host, f"the API key hashes in {KEYS} were edited or deleted", DEPLOY)
    if snapshot.heal == "off":
        yield Explanation(host, "the healing timer is stopped or disabled", DEPLOY)
    for port in checkup.closed_ports:
        remedy = "If clients or gateways should reach it from here, open it in the firewall."
        yield Explanation(host, f"port {port} listens, but cannot be reached from this machine", remedy)
    if abs(checkup.skew) > MAX_SKEW_SECONDS:
        yield Explanation(host, f"its clock is {checkup.skew:+.0f} s off ours, so logs merge wrongly", "Set up NTP.")
    # The kernel's log is full of other people's troubles, so it only adds to ours.
    if any(
        not replica.ready and not replica.aside
        for each in snapshot.services.values()
        for replica in each.replicas.values()
    ):
        for found in diagnose(checkup.kernel):
            if found.rule != "unknown":
                yield Explanation(host, f"the kernel's log: {found.cause}", found.remedy, found.evidence)


def of_plan(plan: Plan, known: list[Explanation]) -> Iterator[Explanation]:
    """Preflight's findings, and those differences from the site file which nothing else has explained."""
    for finding in plan.findings:
        problem = finding.problem
        if problem.scope != "warning" and problem.check not in ("lease", "floor"):
            yield Explanation(finding.host, problem.found, f"{problem.remedy}.", None, finding.service, problem.device)
    explained = {(each.host, each.service, each.device) for each in known}
    for rollout in plan.rollouts:
        for move in rollout.moves.values():
            if (move.host, rollout.service, move.device) not in explained and not move.reason.startswith("it is "):
                cause = f"it differs from the site file: {move.reason}"
                yield Explanation(move.host, cause, DEPLOY, None, rollout.service, move.device)
    hosts = {each.host for each in known if each.device is None}
    for (host, phase), calls in plan.calls.items():
        if phase in (Phase.FRONT, Phase.FRONT_UPDATE, Phase.GATEWAY, Phase.CLOSE) and host not in hosts:
            yield from (Explanation(host, f"a deploy would {call.summary}", DEPLOY) for call in calls)


def explain(evidence: Evidence, plan: Plan) -> list[Explanation]:
    snapshots = evidence.survey.snapshots
    known = [each for host, checkup in evidence.checkups.items() for each in of_host(host, snapshots[host], checkup)]
    faults = faults_of(snapshots, evidence.survey.services, evidence.survey.elsewhere)
    known += [
        Explanation(each.host, each.cause, f"{each.remedy}.", service=each.service)
        for each in (*faults, *of_certificates(snapshots, near_end=True))
    ]
    return sorted(dict.fromkeys([*of_plan(plan, known), *known]), key=lambda each: each.host)
