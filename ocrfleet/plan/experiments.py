"""Which replica a benchmark may borrow, and the releases that it tries there."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ocrfleet.errors import FleetError, InputError
from ocrfleet.onhost.layout import device_of, is_among, replicas_on
from ocrfleet.onhost.serve.pool import EXPERIMENT, is_experiment
from ocrfleet.plan.deploy import DeployPlanner
from ocrfleet.plan.model import STAGING_TREES, Call, Survey
from ocrfleet.plan.staging.artifacts import Artifacts
from ocrfleet.plan.staging.calls import prepare_call, release_call, stale_files
from ocrfleet.plan.staging.instances import Instance, Setting
from ocrfleet.plan.traffic.proxies import Certificate
from ocrfleet.plan.waves.moves import service_ledger, why_move
from ocrfleet.plan.waves.order import allowance
from ocrfleet.site.model import Service, Site


class ExperimentSetting(Setting):
    """In a folder whose name keeps its engines out of the pool, and which no other release can have."""

    @property
    def folder(self) -> str:
        return f"{self.root}/releases/{self.service}/{EXPERIMENT}{self.release.id}"


@dataclass(frozen=True)
class Staged:
    release: str
    # By replica: one, or all that share the card.
    instances: dict[int, Instance]
    # Runtimes that the host lacks, and then the release's small files.
    builds: list[Call]
    files: Call | None
    # Why a deploy of this setting would restart the replica.
    difference: str | None


def choose_replica(
    site: Site,
    survey: Survey,
    name: str,
    hosts: Sequence[str],
    devices: Collection[int],
    waived: Collection[str],
    whole_card: bool = False,
) -> tuple[str, int]:
    """A ready one on the host that has the most, or one that is drained already if --device names it.

    With `whole_card` it is the first on its card, and the others there go out of the pool with it.
    """
    if site.services[name].expose == "direct":
        raise InputError(f"{name} has expose: direct, so clients would reach the replica that bench --try uses.")
    found = {host: snapshot.service(name).replicas for host, snapshot in survey.snapshots.items()}
    ready = {host: sum(each.ready for each in replicas.values()) for host, replicas in found.items()}
    for host, replicas in found.items():
        if any(is_experiment(each.instance) for each in replicas.values()):
            raise FleetError(f"{host} still runs bench --try for {name}. Wait for its end, or run ocrfleet deploy.")
    fit = [
        (host, number)
        for host in hosts
        for number, each in found.get(host, {}).items()
        if is_among(number, devices) and (each.ready or (devices and each.state == "drained" and each.gated))
        if not whole_card or number == device_of(number)
    ]
    if not fit:
        reasons = [f"{host}: {reason}" for host, reason in survey.unreachable.items() if host in hosts]
        raise FleetError("\n".join([*reasons, f"No ready replica of {name} matches. See ocrfleet status."]))
    host, number = max(fit, key=lambda each: ready[each[0]])
    taken = sum(
        each.ready for other, each in found[host].items() if (device_of(other) if whole_card else other) == number
    )
    if "floor" in waived or not taken:
        return host, number
    roster = service_ledger(name, site.members[name], survey).roster
    total = sum(map(len, found.values())) + sum(roster.get(each, 0) for each in survey.unreachable)
    down, allowed = total - sum(ready.values()), allowance(site.rollout.max_unavailable, total)
    if sum(ready.values()) == taken:
        problem = (
            f"{host} device {number} is the only ready replica of {name}, which would be down during the experiment"
        )
    elif ready[host] == taken and not site.gateways:
        problem = (
            f"{host} has no other ready replica and no gateway, so its address would be down during the experiment"
        )
    elif down >= allowed:
        problem = f"{down} of {total} replicas of {name} are down and {allowed} may be, so none can be drained"
    else:
        return host, number
    raise FleetError(f"{problem}. To go ahead all the same, pass --waive floor.")


def stage_experiment(
    site: Site,
    survey: Survey,
    service: Service,
    device: int,
    artifacts: Artifacts,
    waived: Collection[str],
    whole_card: bool = False,
) -> Staged:
    """`service` as a deploy would stage it on the survey's one host, but under an experiment's name."""
    ((host, snapshot),), usual = survey.snapshots.items(), site.services[service.name]
    # What is tried wins over the host's own settings.
    own = site.settings(host)
    serve = {name: each for name, each in own.serve.items() if service.serve.get(name) == usual.serve.get(name)}
    env = {name: each for name, each in own.env.items() if service.env.get(name) == usual.env.get(name)}
    hosts = site.hosts | {host: own.model_copy(update={"serve": serve, "env": env})}
    tried = {"services": site.services | {service.name: service}, "hosts": hosts}
    planner = DeployPlanner(site.model_copy(update=tried), survey, waived, Certificate())
    planner.preflight()
    (fit,) = planner.fits
    target = planner.plan_host(fit, artifacts) if device in fit.usable and not planner.plan.blocked else None
    if target is None or planner.plan.blocked:
        reasons = [str(each) for each in planner.plan.findings if each.scope != "warning"]
        raise FleetError("\n".join(reasons) or f"{host}: the site file has no sound device {device}. Deploy first.")
    if prepare_call(site.root, snapshot):
        raise FleetError(f"{host} was deployed by another version of ocrfleet. Run ocrfleet deploy first.")
    installed, setting = snapshot.service(service.name), ExperimentSetting(**vars(target.setting))
    numbers = replicas_on([device], service.replicas_per_device) if whole_card else [device]
    instances = setting.instances(fit.chosen, numbers)
    stale = stale_files(setting, instances.values())
    why = why_move(installed.replicas[device], target.instances[device], target)
    return Staged(
        release=setting.release.id,
        instances=instances,
        builds=[call for phase in STAGING_TREES for call in planner.plan.calls.get((host, phase), [])],
        files=release_call(setting, stale, installed.drain_timeout or site.rollout.drain_timeout),
        difference=why[1] if why else None,
    )
