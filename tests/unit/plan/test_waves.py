"""Waves, on seeded random fleets."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from ocrfleet.plan.waves.order import Policy, Slot, allowance, in_order


def cases():
    for seed in range(400):
        chance, slots = random.Random(seed), []
        for host in "abcde"[: chance.randint(1, 5)]:
            kind, chips = chance.choice("xyz"), chance.choice([1, 2])
            for device in range(chance.randint(1, 8)):
                slots.append(Slot(host, device, chance.random() < 0.85, chance.random() < 0.85, device // chips, kind))
        policy = Policy(chance.choice([1, 3, 100, "10%", "25%", "50%", "100%"]), pooled=chance.random() < 0.5)
        yield policy, slots, set(chance.sample("xyz", chance.randint(0, 3)))


def steps():
    """Each wave, with the fleet and the proven kinds as it finds them."""
    for policy, slots, proven in cases():
        for wave in policy.forecast(slots, proven)[0]:
            yield policy, slots, proven, wave
            slots = [replace(slot, ready=True, pending=False) if slot in wave else slot for slot in slots]
            proven = proven | {slot.kind for slot in wave}


@pytest.mark.parametrize(
    ("limit", "total", "wanted"), [("25%", 16, 4), ("25%", 7, 1), ("25%", 1, 1), ("100%", 4, 3), (9, 4, 3), (2, 8, 2)]
)
def test_allowance(limit, total, wanted):
    assert allowance(limit, total) == wanted


def test_no_wave_takes_a_serving_replica_below_the_floor():
    for policy, slots, _, wave in steps():
        if taken := sum(slot.ready for slot in wave):
            assert taken + sum(not slot.ready for slot in slots) <= allowance(policy.max_unavailable, len(slots))


def test_an_unproven_kind_gets_one_canary_and_nothing_moves_beside_it():
    for _, _, proven, wave in steps():
        kinds = Counter(slot.kind for slot in wave)
        if kinds.keys() - proven:
            assert set(kinds.values()) == {1}
            assert not kinds.keys() & proven


def test_a_card_loses_one_serving_replica_at_a_time():
    for *_, wave in steps():
        cards = [(slot.host, slot.card) for slot in wave if slot.ready]
        assert len(cards) == len(set(cards))


def test_without_a_gateway_a_host_keeps_a_replica_where_it_can():
    for policy, slots, _, wave in steps():
        for host in () if policy.pooled else {slot.host for slot in wave if slot.ready}:
            here = [slot for slot in slots if slot.host == host and (slot.ready or slot.pending)]
            assert len(here) == 1 or any(slot.ready and slot not in wave for slot in here)


def test_each_replica_moves_once_unless_others_that_stay_down_use_up_the_allowance():
    for policy, slots, proven in cases():
        waves, stuck = policy.forecast(slots, proven)
        assert Counter([*stuck, *(slot for wave in waves for slot in wave)]) == Counter(s for s in slots if s.pending)
        assert all(slot.ready for slot in stuck)
        if stuck:
            assert sum(not s.ready and not s.pending for s in slots) >= allowance(policy.max_unavailable, len(slots))
        assert not replace(policy, counts_down=False).forecast(slots, proven)[1]


def test_the_order_is_down_first_then_each_host_in_turn():
    slots = [Slot(host, n, (host, n) != ("b", 2), True, n) for host in "ab" for n in range(3)]
    waves, _ = Policy(2, pooled=True).forecast(slots, ())
    assert [[f"{s.host}{s.device}" for s in wave] for wave in waves] == [["b2"], ["a0", "b0"], ["a1", "b1"], ["a2"]]


def test_the_order_of_the_rest_stays_as_waves_finish():
    for _, slots, _, wave in steps():
        later = [replace(slot, ready=True, pending=False) if slot in wave else slot for slot in slots]
        assert in_order(later) == [slot for slot in in_order(slots) if slot not in wave]


def test_the_forecast_is_what_a_rollout_that_goes_well_does():
    for policy, slots, proven, wave in steps():
        assert policy.wave(slots, proven) == wave
