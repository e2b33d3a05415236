"""Which services a rollback takes back, and to which releases. An unfinished rollback is finished, and no more."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ocrfleet.onhost.layout import release_of
from ocrfleet.plan.model import Survey
from ocrfleet.plan.waves.moves import service_ledger
from ocrfleet.site.model import Fleet
from ocrfleet.state.ledger import Ledger
from ocrfleet.state.snapshot import InstalledService, Replica
from ocrfleet.state.trials import open_trial

# Each completed rollback adds one to the ledger's `changed_at`. Services that changed together go back one after
# another, and this tells those that an interrupted run has taken back from those that it never reached.
MARK = "<"


class WayBack(NamedTuple):
    releases: list[str]
    # Once they are reached.
    ledger: Ledger


@dataclass(frozen=True)
class Standing:
    """A service as the hosts of this run have it."""

    service: str
    ledger: Ledger
    # On the hosts that have replicas of it.
    serving: dict[str, InstalledService]
    # Hosts that have replicas of it, and did not answer.
    lost: list[str]
    whole: bool
    # The releases of an open trial, whose replicas may all be out of sight.
    on_trial: list[str]

    @classmethod
    def of(cls, fleet: Fleet, survey: Survey, service: str) -> "Standing":
        hosts = fleet.members[service]
        ledger = service_ledger(service, hosts, survey)
        found = {host: survey.snapshots[host].service(service) for host in hosts if host in survey.snapshots}
        serving = {host: installed for host, installed in found.items() if installed.replicas}
        lost = [host for host in hosts if host in survey.unreachable and ledger.roster.get(host)]
        trial = open_trial(service, hosts, survey.snapshots)
        return cls(service, ledger, serving, lost, survey.covers(hosts), trial.releases if trial else [])

    @property
    def replicas(self) -> list[Replica]:
        """Not those of a host that missed the last run, which says nothing about what was tried since."""
        current = [each for each in self.serving.values() if each.ledger == self.ledger or not each.ledger.history]
        return [replica for installed in current for replica in installed.replicas.values()]

    @property
    def unrecorded(self) -> set[str]:
        """The releases that replicas were moved to with no record of completion."""
        return {
            *self.on_trial,
            *(each.release for each in self.replicas if each.release and each.instance != each.good),
        }

    @property
    def in_mid_deploy(self) -> bool:
        return bool(self.ledger.history and self.ledger.unfinished(self.unrecorded))

    @property
    def depth(self) -> int:
        return self.ledger.changed_at.count(MARK)

    @property
    def behind(self) -> list[str]:
        """The hosts on which the last recorded rollback is not known to have reached every replica."""
        history, left = self.ledger.history, set(self.ledger.left)
        if not left or not history or left & set(history[-1]) or self.in_mid_deploy:
            return []
        if len(history) > 1 and self.unrecorded & set(history[-2]) - set(history[-1]):
            # A further one has begun.
            return []

        def arrived(installed: InstalledService) -> bool:
            links = [link for each in installed.replicas.values() for link in (each.instance, each.good) if link]
            return installed.ledger == self.ledger and all(release_of(link) in history[-1] for link in links)

        return [host for host, installed in self.serving.items() if not arrived(installed)] + self.lost

    def further(self) -> WayBack | None:
        if not (found := self.ledger.going_back(self.unrecorded, self.whole)):
            return None
        releases, after = found
        if after.history != self.ledger.history:
            authors = {
                name: each for name, each in after.authors.items() if any(name in kept for kept in after.history)
            }
            after = after.model_copy(update={"changed_at": after.changed_at + MARK, "authors": authors})
        return WayBack(releases, after)


def last_changed(standings: Sequence[Standing]) -> list[Standing]:
    """The services of the last run that changed a release. One that was upgraded weeks ago must not go back too."""
    if unfinished := [each for each in standings if each.in_mid_deploy]:
        return unfinished
    changed = [each for each in standings if len(each.ledger.history) > 1 or each.ledger.left]
    last = max((each.ledger.changed_at.rstrip(MARK) for each in changed), default="")
    # Where nothing has ever changed, each service says so for itself.
    return [each for each in changed if each.ledger.changed_at.rstrip(MARK) == last] or list(standings)


def way_back(standings: Sequence[Standing], named: bool) -> tuple[dict[str, WayBack], list[str]]:
    """The step for each service that takes one, and notes on the choice."""
    chosen = list(standings) if named else last_changed(standings)
    # A host that has come back is brought along, whichever service changed last.
    returned = [s for s in standings if any(s.serving[h].ledger != s.ledger for h in s.behind if h in s.serving)]
    behind = [each for each in standings if each.behind and (each in chosen or each in returned)]
    able = [each for each in chosen if each.further() and each not in behind]
    # Those that the last rollback never reached, though it took back others of the same change.
    together = [
        (each, other) for each in able for other in chosen if other.ledger.changed_at.startswith(each.ledger.changed_at)
    ]
    unreached = [each for each, other in together if other.depth > each.depth]
    going = [each for each in able if each in unreached or each.in_mid_deploy] if behind or unreached else able

    steps = {each.service: step for each in going if (step := each.further())}
    steps |= {each.service: WayBack(each.ledger.history[-1], each.ledger) for each in behind}
    notes = []
    if others := [each.service for each in standings if each not in chosen and each not in behind]:
        notes.append(f"not rolled back, since the last change was elsewhere: {', '.join(others)}. See --service")
    for each in behind:
        missed = ", ".join(each.behind)
        verb = "may have missed. To go back further without it, use --limit" if each.lost else "missed"
        notes.append(f"this only finishes the last rollback of {each.service}, which {missed} {verb}")
    for each in (each for each in chosen if each.service not in steps):
        why = "stays, since this only finishes the last rollback" if each in able else "has no earlier release"
        notes.append(f"{each.service} {why}")
    return {each.service: steps[each.service] for each in standings if each.service in steps}, notes
