"""What `key add` and `key retire` change. Run again after a partial failure, each finishes its job and no more."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ocrfleet.errors import FleetError, InputError
from ocrfleet.plan.model import Survey
from ocrfleet.state.keys import Key, Keyring, KeySet, Pending, key_hash, key_id, newest_keys
from ocrfleet.state.snapshot import Installation


@dataclass(frozen=True)
class KeyChange:
    keys: KeySet
    notes: list[str]
    # What the controller keeps from before the first host changes until the last one has.
    pending: Pending | None = None
    # The hash of a key that this very run makes.
    made: frozenset[str] = frozenset()


def keys_in_force(hosts: Iterable[Installation]) -> KeySet:
    keys = newest_keys(each.keys for each in hosts)
    if not (keys.keys or keys.retired):
        raise FleetError("No host that answered has a key yet. The first deploy makes one.")
    return keys


def unfinished(survey: Survey, ring: Keyring, keys: KeySet) -> Pending | None:
    """The last `key add`, by the controller's record or, in a checkout that has none, by the hosts."""
    pending = ring.pending
    if pending and pending.sha256 not in keys.retired and (pending.secret or pending.sha256 in keys.hashes):
        return pending
    if len(keys.of_fleet) < 2:
        return None
    newest = keys.of_fleet[-1].sha256
    missed = any(each.keys and newest not in each.keys.hashes for each in survey.snapshots.values())
    chosen, saved = (bool(key) and key_hash(key or "") == newest for key in (ring.variable, ring.saved))
    return Pending(newest) if (missed and (chosen or saved)) or (survey.unreachable and chosen) else None


def addition(survey: Survey, ring: Keyring, fresh: str, now: str) -> KeyChange:
    """`fresh` is the key to add if a new one is needed."""
    keys, own = keys_in_force(survey.snapshots.values()), ring.variable or ring.saved
    pending = unfinished(survey, ring, keys)
    if own and not keys.knows(own):
        if pending and pending.secret not in (None, ring.saved):
            way = "unset OCRFLEET_API_KEY" if ring.variable else f"move {ring.file} away"
            raise InputError(f"An earlier key add did not finish. To finish it first, {way} and run ocrfleet key add.")
        source = "OCRFLEET_API_KEY" if ring.variable else ring.file
        note = f"this adds the key in {source}, whose id is {key_id(key_hash(own))}"
        return KeyChange(keys.adding(own, now), [note], Pending(key_hash(own)))
    notes = [f"this only finishes the last key add, of {key_id(pending.sha256)}"] if pending else []
    pending = pending or Pending(key_hash(fresh), fresh)
    if pending.secret:
        keys = keys.adding(pending.secret, now)
        notes.append(f"the new key goes into {ring.file}")
    if ring.variable and key_hash(ring.variable) != pending.sha256:
        notes.append("OCRFLEET_API_KEY still holds the old key. Unset it, or set it to the new one")
    return KeyChange(keys, notes, pending, frozenset(keys.hashes & {key_hash(fresh)}))


def own_keys(ring: Keyring, keys: KeySet) -> dict[str, str]:
    """Where the controller has each key that it relies on. It has moved on from one that is older than its file's."""
    order = [key.sha256 for key in keys.of_fleet]
    own = {key_hash(ring.saved): ring.file} if ring.saved and keys.accepts(ring.saved) else {}
    if ring.variable and (sha256 := key_hash(ring.variable)) in order and not own.keys() & order[order.index(sha256) :]:
        own[sha256] = "OCRFLEET_API_KEY"
    return own


def team_addition(survey: Survey, key: Key) -> KeyChange:
    keys = keys_in_force(survey.snapshots.values())
    if any(each.name == key.name for each in keys.keys):
        raise InputError(
            f"There is a key named {key.name} already, and a key is shown only once. Choose another name, or first "
            f"run: ocrfleet key retire --name {key.name}"
        )
    for host, snapshot in survey.snapshots.items():
        if not all(proxy.knows_teams for proxy in snapshot.proxies.values()):
            raise FleetError(f"The proxies on {host} would ignore a team's terms. Run ocrfleet deploy first.")
    return KeyChange(keys.including(key), [f"the new key of {key.name} is shown once"], made=frozenset([key.sha256]))


def team_names(survey: Survey) -> set[str]:
    """With those whose key only a host that missed the last run still accepts."""
    return {key.name for each in survey.snapshots.values() if each.keys for key in each.keys.keys if key.name}


def team_retirement(survey: Survey, names: Collection[str]) -> KeyChange:
    before, known = keys_in_force(survey.snapshots.values()), team_names(survey)
    if set(names) - known:
        # Not echoed, in case it is a key.
        raise InputError(f"No key has that name. The names are: {', '.join(sorted(known)) or 'none yet'}.")
    notes = [f"this retires the key of {name}" for name in names]
    return KeyChange(before.keeping([key for key in before.keys if key.name not in names]), notes)


def retirement(survey: Survey, ring: Keyring, ids: Collection[str]) -> KeyChange:
    before = keys_in_force(survey.snapshots.values())
    known, own = [key.id for key in before.of_fleet], own_keys(ring, before)
    if team := next((key.name for key in before.keys if key.name and (key.id in ids or key.name in ids)), None):
        raise InputError(f"A team's key is retired only by name. Run: ocrfleet key retire --name {team}")
    if set(ids) - {*known, *map(key_id, before.retired)}:
        # Not echoed, in case it is a key.
        raise InputError(f"That is not the id of a key. The ids are {', '.join(known)}.")
    older = [] if ids else before.of_fleet[:-1]
    going = set(ids) or {key.id for key in older if key.sha256 not in own}
    keys = before.keeping([key for key in before.keys if key.holder or key.id not in going])
    if not keys.of_fleet:
        raise InputError("That would leave the fleet with no key. Run ocrfleet key add first.")
    # With those that only a host which missed the last run still accepts.
    accepted = {key.sha256: key for each in survey.snapshots.values() if each.keys for key in each.keys.of_clients}
    notes = [
        f"this retires the key {key.id}, added {key.added}" for key in accepted.values() if key.sha256 in keys.retired
    ]
    notes += [
        f"the key {key.id} stays, since {own[key.sha256]} holds it. To retire it: ocrfleet key retire {key.id}"
        for key in older
        if key.sha256 in own
    ]
    for source, key in ((ring.file, ring.saved), ("OCRFLEET_API_KEY", ring.variable)):
        if key and key_hash(key) in keys.retired:
            notes.append(f"the key in {source} is refused from now on. Replace it with one that stays")
    # A `key add` that missed a host ends here too, since this brings every host its key.
    added = ring.pending if ring.pending and not ring.pending.secret else None
    return KeyChange(keys, notes, added)
