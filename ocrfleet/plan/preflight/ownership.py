"""Whose each host is, and which machine stands behind its name.

A file with no `name` works on hosts that have none recorded. Add a name at any time: the next deploy records it, and
restarts nothing. From then on every copy of the file needs it.

With or without names, hosts that have never had an API key in common belong to different sites. Ours are those that
know this controller's key, or else those with our name. If neither tells, the run stops and lists both groups.

Two unnamed sites cannot be told apart if they have shared a key, or if all the deployed hosts in your file are the
other's. Only the `removal` check protects those, so name your sites.

A host is known by its machine. The first deploy writes an id of our own, since cloned images may share
`/etc/machine-id`, and a clone of a deployed disk gets a new one when both are in one run.

You may therefore give a host another SSH name and deploy. Two names of one machine in one run are refused, and so is
`remove --limit` with another name of a machine that the site file still has.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from importlib.metadata import version

from packaging.version import Version

from ocrfleet.onhost import identity
from ocrfleet.onhost.layout import OUTDATED_KEY
from ocrfleet.plan.model import Call, Survey
from ocrfleet.release.contents import digest
from ocrfleet.site.findings import Problem
from ocrfleet.state.ledger import Ledger
from ocrfleet.state.snapshot import Installation, Installations, InstalledService, Owner, Snapshot

TAKE_OVER = "Take it out of the site file, or take it over with ocrfleet deploy --waive site"


@cache
def own_version() -> str:
    return version("ocrfleet")


def hashes(installation: Installation) -> set[str]:
    keys = installation.keys
    return {*keys.hashes, *keys.retired} if keys else set()


def families(found: Installations) -> list[tuple[set[str], list[str]]]:
    """Hosts of one site have had an API key in common, and hosts of two have not. Gives each group's keys and hosts."""
    groups: list[tuple[set[str], list[str]]] = []
    for host, installation in found.items():
        if own := hashes(installation):
            kin = [group for group in groups if group[0] & own]
            groups = [group for group in groups if not group[0] & own]
            groups.append((own.union(*(keys for keys, _ in kin)), [*(h for _, hosts in kin for h in hosts), host]))
    return groups


def some(hosts: list[str]) -> str:
    return ", ".join(hosts[:3]) + (f" and {len(hosts) - 3} more" if len(hosts) > 3 else "")


def named_otherwise(name: str | None, installation: Installation) -> Problem | None:
    theirs = installation.owner and installation.owner.site
    if not theirs or theirs == name:
        return None
    if name:
        return Problem("site", "run", f'it belongs to the site "{theirs}", and this site is "{name}"', TAKE_OVER)
    remedy = f'If this is that site, add the line name: "{theirs}" to the file. If not: {TAKE_OVER.lower()}'
    return Problem("site", "run", f'it belongs to the site "{theirs}", and this site file has no name', remedy)


def find_strangers(
    name: str | None, key: str | None, found: Installations, elsewhere: Callable[[], Installations]
) -> dict[str, Problem]:
    """The hosts of `found` that another site deployed. `key` is the hash of this controller's API key.

    The site's other hosts are asked only where neither a name nor that key vouches for those at hand.
    """
    strangers = {host: other for host, each in found.items() if (other := named_otherwise(name, each))}
    rest = {host: each for host, each in found.items() if host not in strangers}
    groups = families(rest)
    if groups and not any(key in keys for keys, _ in groups):
        rest |= {host: each for host, each in elsewhere().items() if not named_otherwise(name, each)}
        groups = families(rest)
    if len(groups) < 2:
        return strangers

    def rank(group: tuple[set[str], list[str]]) -> tuple[bool, bool]:
        return key in group[0], any(owner.site for host in group[1] if (owner := rest[host].owner))

    ours, *others = sorted(groups, key=rank, reverse=True)
    if rank(ours) == rank(others[0]):
        sides = " and ".join(f"({some(hosts)})" for hosts in sorted(hosts for _, hosts in groups))
        problem = f"the hosts {sides} have no API key in common, so two sites deployed them"
        remedy = "Take the other site's hosts out of the site file, or set OCRFLEET_API_KEY to this site's key"
        return strangers | {next(host for host in rest if hashes(rest[host])): Problem("sites", "run", problem, remedy)}
    site = f' "{name}"' if name else ""
    problem = f"it belongs to another site than this one{site}: it has no API key in common with {some(ours[1])}"
    foreign = [host for _, hosts in others for host in hosts if host in found]
    return strangers | dict.fromkeys(foreign, Problem("site", "run", problem, TAKE_OVER))


def taking_over(survey: Survey) -> Survey:
    """The survey as if the strangers had never had keys or a history, so that nothing of theirs spreads."""

    def restarted(installed: InstalledService) -> InstalledService:
        outdated = {
            n: each.model_copy(update={"drift": OUTDATED_KEY}) for n, each in installed.replicas.items() if each.vlm
        }
        return installed.model_copy(update={"ledger": Ledger(), "replicas": installed.replicas | outdated})

    def emptied(snapshot: Snapshot) -> Snapshot:
        services = {name: restarted(each) for name, each in snapshot.services.items()}
        return snapshot.model_copy(update={"keys": None, "services": services})

    taken = {host: survey.snapshots[host] for host, problem in survey.strangers.items() if problem.check == "site"}
    return replace(
        survey,
        snapshots={host: emptied(each) if host in taken else each for host, each in survey.snapshots.items()},
        strangers={host: problem for host, problem in survey.strangers.items() if host not in taken},
        taken=taken,
    )


def check_twins(found: Installations) -> Iterator[tuple[str, Problem]]:
    first: dict[str, str] = {}
    for host, installation in found.items():
        if installation.boot and (other := first.setdefault(installation.boot, host)) != host:
            yield host, Problem("machine", "run", f"it is the same machine as {other}", "Use one name for it")


def check_version(installation: Installation) -> Iterator[Problem]:
    if installation.owner and Version(installation.owner.version) > Version(own_version()):
        problem = f"ocrfleet {installation.owner.version} deployed it, and this is {own_version()}"
        yield Problem("version", "run", problem, "Upgrade ocrfleet on this controller")


def machine_ids(found: Installations) -> dict[str, str]:
    """Each host keeps its id. One that has none, or shares it with a clone of its disk, gets one of its own."""
    holders: dict[str, list[str]] = {}
    for host, installation in found.items():
        holders.setdefault(installation.owner.machine if installation.owner else "", []).append(host)
    return {
        host: known if known and len(hosts) == 1 else digest(["machine", found[host].boot or host])
        for known, hosts in holders.items()
        for host in hosts
    }


def claim_call(name: str | None, machine: str, snapshot: Snapshot, taken_over: bool) -> Call | None:
    owner = Owner(site=name, machine=machine, version=own_version())
    if snapshot.owner == owner and not taken_over:
        return None
    site = f'the site "{name}"' if name else "this site"
    summary = f"take the host over for {site}" if taken_over else f"record that the host belongs to {site}"
    return Call(summary, identity.claim, {"owner": owner.model_dump(), "taken_over": taken_over})
