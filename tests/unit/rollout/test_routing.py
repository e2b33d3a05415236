import random
from collections import Counter

import pytest

from ocrfleet.rollout.routing import FAN_OUT, PUSHES, Routing


def simulate(routing, choices, reaches=lambda host, peer: True, dies=()):
    """Legs end in a random order. Gives each file's pushes, as (host, hash)."""
    underway, pushed, dying = {}, [], list(dies)
    while any(routing.lacking.values()):
        for host in choices.sample(list(routing.lacking), len(routing.lacking)):
            if host not in underway and routing.lacking[host] and (leg := routing.begin(host)):
                underway[host] = leg
        assert underway, "every host is waiting"
        sources = Counter(leg.peer for leg in underway.values())
        assert sources.pop(None, 0) <= PUSHES
        assert max(sources.values(), default=0) <= FAN_OUT
        leg = underway.pop(choices.choice(list(underway)))
        routing.end(leg)
        if leg.host in dying:
            routing.drop(leg.host)
        elif leg.peer and not reaches(leg.host, leg.peer):
            routing.out_of_reach(leg.host, leg.peer)
        else:
            for sha256 in leg.hashes:
                routing.arrived(leg, sha256)
                pushed += [] if leg.peer else [(leg.host, sha256)]
    return pushed


def fleet(choices, offers=True):
    sizes = {f"file-{n}": choices.choice([0, 1, 10**6, 10**9]) for n in range(choices.randint(1, 12))}
    hosts = [f"host-{n}" for n in range(choices.randint(1, 20))]
    lacking = {host: {name: choices.randint(0, size) for name, size in sizes.items()} for host in hosts}
    return Routing(sizes, lacking, {host: () for host in hosts if offers}), sizes, lacking


@pytest.mark.parametrize("seed", range(30))
def test_a_file_leaves_once_and_for_the_host_that_has_most_of_it(seed):
    choices = random.Random(seed)
    routing, sizes, lacking = fleet(choices)
    pushed = simulate(routing, choices)
    assert sorted(name for _, name in pushed) == sorted(sizes)
    assert all(lacking[host][name] == max(each[name] for each in lacking.values()) for host, name in pushed)


@pytest.mark.parametrize("seed", range(30))
def test_hosts_that_reach_nobody_get_every_file_from_outside(seed):
    choices = random.Random(seed)
    routing, sizes, lacking = fleet(choices, offers=seed % 2)
    assert len(set(simulate(routing, choices, lambda host, peer: False))) == len(sizes) * len(lacking)


@pytest.mark.parametrize("seed", range(30))
def test_hosts_that_die_hold_up_nobody(seed):
    choices = random.Random(seed)
    routing, sizes, lacking = fleet(choices)
    dead = choices.sample(list(lacking), len(lacking) // 3)
    assert sorted(name for _, name in simulate(routing, choices, dies=dead)) == sorted(sizes)


def test_a_file_that_a_host_has_already_is_not_sent_unless_that_copy_is_bad():
    for trusted, pushes in ((True, []), (False, [("new", "a")])):
        routing = Routing({"a": 5}, {"old": {}, "new": {"a": 0}}, {"old": {"a"}})
        if not trusted:
            routing.distrust("old", "a")
        assert simulate(routing, random.Random(0)) == pushes
