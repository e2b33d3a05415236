"""Cores, ports and versions."""

import random

import pytest

from ocrfleet.hardware.placement import BLOCKS, MIN_CORES, cpu_sets, free_block, parse_cpus
from ocrfleet.hardware.versions import is_older


def test_cores_are_disjoint_online_and_enough_or_not_set_at_all():
    for seed in range(500):
        chance = random.Random(seed)
        devices = chance.sample(range(16), chance.randint(1, 16))
        online = sorted(chance.sample(range(192), chance.choice([2, 16, 64, 150, 192])))
        nodes = [set(range(start, start + chance.choice([24, 24, 24, 48]))) for start in range(0, 192, 24)]
        near = {device: chance.choice(nodes) for device in devices if chance.random() < 0.95}
        sets = [parse_cpus(text) for text in cpu_sets(devices, near, online).values()]
        assert len(sets) == (len(devices) if 1 < len(devices) <= len(online) // MIN_CORES else 0)
        assert all(len(cpus) >= MIN_CORES and cpus <= set(online) for cpus in sets)
        assert sum(map(len, sets)) == len(set().union(*sets))


def test_devices_share_out_the_cores_near_them():
    near = {0: parse_cpus("24-47"), 1: parse_cpus("24-47"), 2: parse_cpus("0-3, 8-11")}
    assert cpu_sets([0, 1, 2], near, sorted(near[0] | near[2])) == {0: "24-35", 1: "36-47", 2: "0-3,8-11"}


def test_the_cores_that_are_near_no_device_are_shared_out_on_their_own_processors():
    near = {device: set(range(first, first + 24)) for device, first in enumerate([144, 0, 144, 0, 96, 48, 96, 48])}
    sets = cpu_sets(range(8), near, range(192))
    assert (sets[0], sets[3]) == ("144-155,168-179", "12-23,36-47")
    assert sorted(cpu for text in sets.values() for cpu in parse_cpus(text)) == list(range(192))
    assert all({cpu // 48 for cpu in parse_cpus(sets[device])} == {min(near[device]) // 48} for device in near)


def test_a_block_with_any_port_taken_is_passed_over():
    assert free_block({22, 20999, 21000}) == 22000
    assert free_block(set(BLOCKS)) is None


@pytest.mark.parametrize(
    ("older", "newer"),
    [("2.9", "2.31"), ("8.3.RC1", "8.3.rc2"), ("8.3.RC2", "8.3.0"), ("24.1.0.3", "25.2"), ("9.0", "12.0")],
)
def test_versions_compare_by_number(older, newer):
    assert is_older(older, newer)
    assert not is_older(newer, older)


@pytest.mark.parametrize(("found", "wanted"), [("25.2.rc1", "25.2"), ("525.60.13", "525"), ("2.2", "2.2.0")])
def test_versions_compare_only_as_far_as_the_wanted_one_goes(found, wanted):
    assert not is_older(found, wanted)
