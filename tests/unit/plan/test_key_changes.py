"""The key commands on hosts in memory, with the controller's real files, cut short at every step."""

import itertools
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet.errors import InputError
from ocrfleet.plan.key_changes import addition, retirement
from ocrfleet.plan.model import Survey
from ocrfleet.rollout import key_file
from ocrfleet.state.keys import KeySet, key_hash, key_id, newest_keys
from ocrfleet.state.snapshot import Installation

HOSTS = "abg"


class Controller:
    def __init__(self, folder):
        self.fleet, self.clock = SimpleNamespace(file=folder / "fleet.yml"), itertools.count(1)
        self.hosts, self.away = dict.fromkeys(HOSTS, KeySet().adding("old", "0")), ""
        key_file.write_key(self.fleet, "old")

    def run(self, decide, steps=None):
        """`steps` is how many of its writes happen before it is killed."""
        found = {host: Installation(keys=keys) for host, keys in self.hosts.items() if host not in self.away}
        change = decide(
            Survey(found, dict.fromkeys(self.away, "timed out"), [], str), key_file.read_keyring(self.fleet)
        )
        pending = change.pending
        writes = [
            lambda: pending and key_file.write_pending(self.fleet, pending),
            *(lambda host=host: self.hosts.update({host: change.keys}) for host in found),
            lambda: pending and pending.secret and key_file.write_key(self.fleet, pending.secret),
            lambda: pending and key_file.settle(self.fleet, pending, not self.away),
        ]
        for write in writes[:steps]:
            write()
        return "\n".join(change.notes)

    def add(self, steps=None):
        now = str(next(self.clock))
        return self.run(lambda survey, ring: addition(survey, ring, f"made{now}", now), steps)

    def retire(self, *keys, steps=None):
        return self.run(lambda survey, ring: retirement(survey, ring, [id_of(key) for key in keys]), steps)

    def another_adds(self, key):
        self.hosts = dict.fromkeys(HOSTS, self.hosts["a"].adding(key, str(next(self.clock))))

    @property
    def saved(self):
        return key_file.key_in(key_file.key_path(self.fleet))

    def accepts_only(self, *keys):
        return all(each.hashes == set(map(key_hash, keys)) for each in self.hosts.values())


def id_of(key):
    return key_id(key_hash(key))


@pytest.fixture
def ours(tmp_path, monkeypatch):
    monkeypatch.delenv(key_file.VARIABLE, raising=False)
    return Controller(tmp_path)


@pytest.mark.parametrize("variable", ["", "old", "chosen"])
@pytest.mark.parametrize(("away", "steps"), [*(("", n) for n in range(6)), *(("b", n) for n in range(6))])
def test_an_add_that_was_cut_short_is_finished(ours, monkeypatch, tmp_path, variable, away, steps):
    monkeypatch.setenv(key_file.VARIABLE, variable)
    ours.away = away
    ours.add(steps)
    assert ours.hosts["a"].accepts(ours.saved)
    if away:
        ours.add()
    ours.away = ""
    ours.add()
    new = "chosen" if variable == "chosen" else ours.saved
    assert new != "old"
    assert ours.accepts_only("old", new)
    assert [path.name for path in tmp_path.iterdir()] == ["fleet.key"]


def test_an_add_after_a_whole_one_makes_another_key(ours):
    ours.add()
    ours.add()
    assert ours.accepts_only("old", "made1", "made2")


@pytest.mark.parametrize(("variable", "still_away"), [("", ""), ("chosen", ""), ("chosen", "b")])
def test_a_checkout_with_no_record_finishes_the_add_too(ours, monkeypatch, variable, still_away):
    monkeypatch.setenv(key_file.VARIABLE, variable)
    ours.away = "b"
    ours.add()
    key_file.pending_path(ours.fleet).unlink()
    ours.away = still_away
    assert "only finishes" in ours.add()
    assert len(ours.hosts["a"].keys) == 2


def test_a_key_that_waits_is_private_and_a_chosen_one_is_never_written(ours, monkeypatch):
    path = key_file.pending_path(ours.fleet)
    ours.add(steps=1)
    assert path.stat().st_mode & 0o777 == 0o600
    monkeypatch.setenv(key_file.VARIABLE, "chosen")
    with pytest.raises(InputError, match="did not finish"):
        ours.add()
    path.unlink()
    ours.add(steps=1)
    assert "chosen" not in path.read_text()


def test_a_waiting_key_that_was_retired_meanwhile_is_dropped(ours):
    ours.add(steps=4)
    ours.retire("made1")
    ours.add()
    assert (ours.saved, ours.accepts_only("old", "made2")) == ("made2", True)


def test_a_rotation_that_missed_a_host_does_not_hold_up_the_next(ours):
    ours.away = "b"
    ours.add()
    ours.away = ""
    ours.retire()
    ours.add()
    assert ours.accepts_only("made1", "made2")


@pytest.mark.parametrize("variable", ["", "old"])
def test_a_rotation_retires_the_old_key_and_names_it(ours, monkeypatch, variable):
    monkeypatch.setenv(key_file.VARIABLE, variable)
    ours.add()
    said = ours.retire()
    assert ours.accepts_only("made1")
    assert f"retires the key {id_of('old')}" in said
    assert ("OCRFLEET_API_KEY is refused" in said) == bool(variable)


@pytest.mark.parametrize("in_file", [True, False])
def test_this_controllers_key_stays_unless_it_is_named(ours, monkeypatch, in_file):
    if not in_file:
        key_file.key_path(ours.fleet).unlink()
        monkeypatch.setenv(key_file.VARIABLE, "old")
    ours.another_adds("second")
    ours.another_adds("third")
    assert f"ocrfleet key retire {id_of('old')}" in ours.retire()
    assert ours.accepts_only("old", "third")
    assert "is refused from now on" in ours.retire("old")
    assert ours.accepts_only("third")


@pytest.mark.parametrize("steps", range(6))
def test_a_retirement_that_was_cut_short_is_finished_and_no_more(ours, steps):
    for key in ("second", "third", "fourth"):
        ours.another_adds(key)
    ours.retire("second", steps=steps)
    assert (id_of("second") in ours.retire("second")) == (steps < 4)
    assert ours.accepts_only("old", "third", "fourth")


@pytest.mark.parametrize(("key", "words"), [("old", "no key"), ("unknown", "not the id")])
def test_neither_the_last_key_nor_an_unknown_one_is_retired(ours, key, words):
    with pytest.raises(InputError, match=words):
        ours.retire(key)


def test_hosts_that_retired_each_others_keys_get_a_new_one(ours):
    ours.another_adds("second")
    both = ours.hosts["a"]
    ours.hosts |= {"a": both.keeping(both.keys[:1]), "b": both.keeping(both.keys[1:])}
    ours.add()
    assert ours.accepts_only(ours.saved)
    assert ours.saved not in ("old", "second")


@given(st.lists(st.tuples(st.sets(st.sampled_from(HOSTS), min_size=1), st.booleans(), st.integers(0, 4)), max_size=12))
def test_hosts_changed_apart_lose_no_key_and_bring_none_back(changes):
    hosts, added, retired = dict.fromkeys(HOSTS, KeySet()), set(), set()
    for reached, adds, number in changes:
        keys, sha256 = newest_keys(hosts[host] for host in sorted(reached)), key_hash(str(number))
        if adds:
            keys = keys.adding(str(number), "now")
            added.add(sha256)
        else:
            retired |= {sha256} & keys.hashes
            keys = keys.keeping([key for key in keys.keys if key.sha256 != sha256])
        hosts |= dict.fromkeys(reached, keys)
    merged = newest_keys(hosts.values())
    assert merged.hashes == added - retired
    assert newest_keys([merged, *hosts.values()]) == merged
