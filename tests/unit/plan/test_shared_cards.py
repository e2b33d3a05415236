"""replicas_per_device."""

import json

import pytest

from ocrfleet.bench.settings import variants_of
from ocrfleet.errors import FleetError, InputError
from ocrfleet.hardware.placement import parse_cpus, replica_cpu_sets
from ocrfleet.plan.experiments import choose_replica, stage_experiment
from tests.unit import fake_fleet
from tests.unit.fake_fleet import FakeFleet, atlas, cuda, moves, service


def shared(fleet, count, **more):
    return fleet.write({"ocr": service(["a"], "cuda", replicas_per_device=count, **more)})


def deployed(folder, cards, count):
    fleet = shared(FakeFleet(folder, {"a": cuda(cards)}), count)
    fleet.deploy()
    return fleet


def files(fleet, name):
    return {number: fleet.texts[f"{each.instance}/{name}"] for number, each in fleet.replicas("a").items()}


def waves(plan):
    return [[slot.device for slot in wave] for wave in plan.rollouts[0].waves]


def test_each_replica_has_its_share_of_the_memory_and_a_port_of_its_own(tmp_path):
    fleet = deployed(tmp_path, 2, 2)
    settings = {number: json.loads(text) for number, text in files(fleet, "replica.json").items()}
    assert {number: each["card"] for number, each in settings.items()} == {0: 0, 1: 1, 100: 0, 101: 1}
    assert len({each["port"] for each in settings.values()}) == 4
    assert all(
        "--gpu-memory-utilization 0.4 " in " ".join(text.replace("\\\n", "").split()) + " "
        for text in files(fleet, "launch").values()
    )
    assert not fleet.plan().changes


@pytest.mark.parametrize("devices", [1, 2, 8])
@pytest.mark.parametrize("count", [2, 3, 4])
def test_no_two_replicas_share_a_core(devices, count):
    sets = [parse_cpus(each) for each in replica_cpu_sets(range(devices), {}, range(192), count).values()]
    assert len(sets) == devices * count
    assert sum(map(len, sets)) == len(set().union(*sets)) == 192


def test_two_on_one_card_take_turns_with_no_downtime(tmp_path):
    plan = shared(deployed(tmp_path, 1, 2), 2, serve={"max-num-seqs": 7}).plan()
    assert (waves(plan), plan.downtime) == ([[0], [100]], [])


def test_more_replicas_start_once_the_others_have_shrunk(tmp_path):
    plan = shared(deployed(tmp_path, 2, 1), 2).plan()
    assert (waves(plan), plan.downtime) == ([[0], [1], [100, 101]], [])
    assert plan.rollouts[0].undo["a", 100] is None


def test_a_sole_replica_cannot_shrink_without_a_pause_and_the_plan_says_so(tmp_path):
    assert shared(deployed(tmp_path, 1, 1), 2).plan().downtime == [
        "ocr has one replica, so it is down while that restarts"
    ]


def test_fewer_replicas_go_before_the_others_grow_and_a_rollback_returns_them(tmp_path):
    fleet = shared(deployed(tmp_path, 2, 2), 1)
    assert {key[1]: move.displaces for key, move in moves(fleet.deploy()).items()} == {0: (100,), 1: (101,)}
    assert sorted(fleet.replicas("a")) == [0, 1]
    fleet.apply(fleet.rollback())
    assert sorted(fleet.replicas("a")) == [0, 1, 100, 101]


@pytest.mark.parametrize(
    ("host", "recipe", "check", "words"),
    [
        (atlas(), "atlas", "sharing", "vllm-ascend 0.18 or later"),
        (atlas(), "1.6-atlas-container", "sharing", "one container at a time"),
        (cuda(cards={0: {"total_mib": 8000}}), "1.6-cuda", "memory", "Set replicas_per_device to 1"),
    ],
)
def test_preflight_refuses_what_cannot_work(tmp_path, host, recipe, check, words):
    plan = FakeFleet(tmp_path, {"a": host}).write({"ocr": service(["a"], recipe, replicas_per_device=2)}).plan()
    assert plan.blocked
    assert [words in str(each) for each in plan.findings if each.problem.check == check] == [True]


def test_a_later_vllm_ascend_may_share_a_chip(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(cann="9.1.0", nnal="9.1.0")})
    plan = fleet.write({"ocr": service(["a"], "1.6-atlas", replicas_per_device=4)}).plan()
    assert [str(each) for each in plan.findings if each.problem.check in ("sharing", "memory")] == []


def test_an_old_glibc_is_pointed_to_the_container(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(cann="9.1.0", nnal="9.1.0", glibc="2.28")})
    (finding,) = fleet.write({"ocr": service(["a"], "1.6-atlas")}).plan().findings
    assert "paddleocr-vl-1.6-atlas-container" in str(finding)


def test_bench_takes_the_whole_card_to_try_another_number(tmp_path):
    fleet = deployed(tmp_path, 2, 2)
    survey, variants = fleet.survey(), variants_of(fleet.site, "ocr", ["replicas_per_device=1,2,3"])
    assert [each.settings for each in variants] == [{}, {"replicas_per_device": 1}, {"replicas_per_device": 3}]
    stages = [
        stage_experiment(fleet.site, survey, each.service, 1, fake_fleet.Artifacts(), (), True) for each in variants
    ]
    assert [list(each.instances) for each in stages] == [[1, 101], [1], [1, 101, 201]]
    with pytest.raises(InputError, match="from 1 to 4"):
        variants_of(fleet.site, "ocr", ["replicas_per_device=5"])
    fleet = deployed(tmp_path, 1, 2)
    assert choose_replica(fleet.site, fleet.survey(), "ocr", ["a"], (), ()) == ("a", 0)
    with pytest.raises(FleetError, match="would be down"):
        choose_replica(fleet.site, fleet.survey(), "ocr", ["a"], (), (), whole_card=True)
