"""Which replicas a trial takes, and when there can be none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ocrfleet.errors import InputError
from ocrfleet.plan.model import Survey
from ocrfleet.plan.preflight.fit import Fit
from ocrfleet.plan.waves.moves import HostGoal
from ocrfleet.plan.waves.order import Slot, in_order
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Service
from ocrfleet.site.values import count_or_share
from ocrfleet.state.ledger import Ledger, Trial


@dataclass(frozen=True)
class Intent:
    """What a run is to do about trials. A plain deploy leaves them as they are."""

    # A count or a share of the replicas, to open a trial or to widen one.
    size: int | str | None = None
    promote: bool = False

    @classmethod
    def of(cls, size: object, promote: bool) -> "Intent":
        try:
            return cls(None if size is None else count_or_share(size), promote)
        except ValueError as error:
            raise InputError(f"--trial: {error}.") from None


PLAIN = Intent()


def describe(service: str, trial: Trial) -> str:
    count = sum(map(len, trial.replicas.values()))
    return f"a trial of {service} is open: {min(trial.releases)} on {count} of its replicas, since {trial.since}"


def chosen_replicas(service: str, fits: Sequence[Fit], trial: Trial | None, size: int | str) -> dict[str, list[int]]:
    """Those that are in the trial already, and then ready ones from each host in turn."""
    slots, staying = [], []
    for fit in fits:
        for number, each in fit.snapshot.service(service).replicas.items():
            slots.append(slot := Slot(fit.host, number, True, each.ready and number in fit.usable))
            staying += [slot] if trial and each.release in trial.releases and number in fit.usable else []
    count = max(1, size if isinstance(size, int) else int(size.rstrip("%")) * len(slots) // 100)
    chosen: dict[str, list[int]] = {}
    for slot in list(dict.fromkeys([*staying, *in_order(slots)]))[: max(count, len(staying))]:
        chosen.setdefault(slot.host, []).append(slot.device)
    return {host: sorted(numbers) for host, numbers in chosen.items()}


def obstacle(service: Service, survey: Survey, fits: Sequence[Fit], ledger: Ledger) -> Problem | None:
    """Why the service can have no trial."""
    installed = [fit.snapshot.service(service.name) for fit in fits]
    running = [(host, each) for host in installed for each in host.replicas.values()]
    counts = {host.releases[each.release].per_device for host, each in running if each.release in host.releases}
    if not survey.covers(service.hosts):
        problem, remedy = "every host of a service records its trial", "Run ocrfleet deploy --trial without --limit"
    elif not ledger.history or not any(each.ready for _, each in running):
        problem, remedy = "it has no running release to compare a trial with", "Run ocrfleet deploy"
    elif service.expose == "direct" or any(each.direct for _, each in running):
        problem = "with expose: direct, no front shares its requests between two releases"
        remedy = "Try one host with ocrfleet deploy --limit HOST"
    elif counts - {service.replicas_per_device}:
        problem = "a trial cannot change replicas_per_device"
        remedy = "Compare the numbers with ocrfleet bench --try replicas_per_device=1,2"
    else:
        return None
    return Problem("trial", "run", problem, remedy)


def check_promotion(trial: Trial, targets: Mapping[str, HostGoal]) -> list[Problem]:
    """What is promoted must be what was tried."""
    wanted = {host: each.setting.release.id for host, each in targets.items()}
    tried = {release for host, release in wanted.items() if host in trial.replicas}
    if tried <= set(trial.releases) and (tried or not wanted or set(wanted.values()) & set(trial.releases)):
        return []
    other = min(set(wanted.values()) - set(trial.releases))
    problem = f"the site file asks for the release {other}, but {min(trial.releases)} is the one on trial"
    return [Problem("trial", "run", problem, "Use the site file that opened it, or end it with ocrfleet rollback")]
