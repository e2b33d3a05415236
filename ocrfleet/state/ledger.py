"""A service's history. Every host of the service holds a copy, and the highest serial counts."""

from collections.abc import Iterable
from functools import lru_cache

from ocrfleet.site.recipe import Model


class Author(Model):
    """The checkout from which a release was deployed, and when."""

    checkout: str
    at: str


class Trial(Model):
    """A release that is held on some replicas, until it is promoted or rolled back."""

    # One for each kind of platform.
    releases: list[str]
    # The replicas that run it, by host.
    replicas: dict[str, list[int]]
    since: str


class Ledger(Model):
    serial: int = 0
    # What completed across the service, oldest first. An entry has one release for each kind of platform, and one
    # for each host with settings of its own.
    history: list[list[str]] = []
    # Releases that a rollback left.
    held: list[str] = []
    # What the last rollback left. It stays on the hosts, to be looked into, until another release completes.
    left: list[str] = []
    # When the run began that last changed `history`. Services that changed together roll back together.
    changed_at: str = ""
    # Replicas for each host, by which an unreachable host counts against the floor.
    roster: dict[str, int] = {}
    # The id of each host's machine, by which one that has changed its name is known.
    machines: dict[str, str] = {}
    gateways: list[str] = []
    authors: dict[str, Author] = {}
    # It is recorded before its replicas move. `open_trial` tells whether any of them has.
    trial: Trial | None = None

    def changed(self, **fields: object) -> "Ledger":
        after = self.model_copy(update=fields)
        return self if after == self else after.model_copy(update={"serial": self.serial + 1})

    def completing(
        self,
        releases: set[str],
        roster: dict[str, int],
        keep: int,
        now: str = "",
        checkout: str = "",
        reassigns: bool = False,
        **fields: object,
    ) -> "Ledger":
        """With `reassigns`, a host gains or loses settings of its own, which a rollback can undo."""
        history, last = self.history, set(self.history[-1] if self.history else ())
        if last and not reassigns and (releases <= last or last <= releases):
            # The same change, on fewer or more kinds of platform.
            history = [*history[:-1], sorted(releases | last)]
        elif releases:
            history = [*(entry for entry in history if set(entry) != releases), sorted(releases)]
        left, changed_at = (self.left, self.changed_at) if history == self.history else ([], now)
        authors = self.authors | {name: Author(checkout=checkout, at=now) for name in releases - last if checkout}
        return self.changed(
            **fields,
            authors={name: each for name, each in authors.items() if any(name in entry for entry in history[-keep:])},
            history=history[-keep:],
            held=sorted(set(self.held) - releases),
            left=left,
            changed_at=changed_at,
            roster=roster,
            trial=None,
        )

    def unfinished(self, unrecorded: set[str]) -> set[str]:
        # The one before the last is what an interrupted rollback leaves.
        recent = {release for entry in self.history[-2:] for release in entry}
        return unrecorded - recent.difference(self.trial.releases if self.trial else ())

    def going_back(self, unrecorded: set[str], whole: bool) -> "tuple[list[str], Ledger] | None":
        """The releases to roll back to, and the ledger afterwards. `whole` says that every host takes part.

        `unrecorded` are those that replicas were moved to by a run that did not complete across the service.
        """
        unfinished = self.unfinished(unrecorded)
        if unfinished and self.history:
            held = sorted({*self.held, *unfinished})
            return self.history[-1], self.changed(held=held, left=sorted(unfinished), trial=None)
        if len(self.history) < 2:
            return None
        target, left = self.history[-2:]
        held = sorted({*self.held, *left} - set(target))
        return target, self.changed(
            history=self.history[:-1] if whole else self.history, held=held, left=left, trial=None
        )


@lru_cache
def parse_ledger(text: str) -> Ledger:
    return Ledger.model_validate_json(text)


def newest_ledger(found: Iterable[Ledger]) -> Ledger:
    return max(found, key=lambda ledger: ledger.serial, default=Ledger())
