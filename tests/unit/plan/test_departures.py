"""What leaves a service, and what a rollback or a revert goes back to, when part of the fleet is unfit."""

from ocrfleet.onhost.layout import release_of
from tests.unit.fake_fleet import FakeFleet, atlas, calls, host, moves, service

SICK = {"health": "Alarm"}


def version(fleet, number, hosts="a"):
    return fleet.write({"ocr": service(hosts, env={"N": str(number)})})


def targets(plan):
    return {release_of(move.target) for move in moves(plan).values()}


def test_a_device_stays_while_its_successor_is_sick(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(cards={1: SICK})})
    fleet.write({"ocr": service("a", devices=[0])}).deploy()
    assert calls(fleet.write({"ocr": service("a", devices=[1])}).plan(), "uninstall.replicas") == []
    fleet.refit("a", atlas())
    fleet.deploy()
    assert list(fleet.replicas("a")) == [1]


def test_a_host_stays_in_the_gateway_while_its_successor_is_unreachable(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas(), "g": host()})
    fleet.write({"ocr": service("a")}, gateways=["g"]).deploy()
    fleet.unreachable = {"b"}
    assert calls(fleet.write({"ocr": service("b")}, gateways=["g"]).plan(), "proxy.install") == []
    fleet.unreachable = set()
    fleet.deploy(waive=["removal"])
    assert list(fleet.hosts["g"].proxies["gateway"].routes["ocr"]["members"]) == ["b"]


def test_a_sick_card_on_an_ancient_release_does_not_mislead_a_rollback(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(8)})
    version(fleet, 0).deploy()
    fleet.refit("a", atlas(8, cards={7: SICK}))
    releases = [targets(version(fleet, number).deploy()) for number in (1, 2, 3)]
    assert targets(fleet.rollback()) == releases[1]


def test_a_rollback_undoes_an_interrupted_return_to_an_old_release(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas()})
    releases = [targets(version(fleet, number).deploy()) for number in range(3)]
    fleet.apply(version(fleet, 0).plan(), commit=False)
    assert targets(fleet.rollback()) == releases[2]


def test_a_damaged_earlier_generation_does_not_prevent_a_revert(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas()})
    old = targets(version(fleet, 0).deploy())
    fleet.hosts["a"].trees[fleet.replicas("a")[0].trees[0]] = "changed"
    fleet.deploy()
    plan = version(fleet, 1).plan()
    assert {release_of(move.fallback) for move in moves(plan).values()} == old
    assert {release_of(good) for good in plan.rollouts[0].undo.values()} == old


def test_a_limited_run_reverts_to_what_it_found(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas()})
    version(fleet, 0, "ab").deploy()
    found = targets(version(fleet, 1, "ab").deploy(limit="a"))
    plan = version(fleet, 2, "ab").plan(limit="a")
    assert {release_of(good) for good in plan.rollouts[0].undo.values()} == found


def test_a_rollback_takes_only_the_services_of_the_last_change(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas()})

    def deploy(first, second):
        fleet.write({"one": service("a", env={"N": first}), "two": service("b", env={"N": second})}).deploy()
        return [rollout.service for rollout in fleet.rollback().rollouts]

    assert deploy("0", "0") == []
    assert deploy("1", "1") == ["one", "two"]
    assert deploy("1", "2") == ["two"]


def test_excluding_a_card_leaves_a_pipeline_on_the_same_host_alone(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas()})
    services = {"ocr": service("a"), "pages": service("a", "pipeline", vlm="ocr")}
    fleet.write(services, hosts={"a": {"exclude_devices": [0]}}).deploy()
    assert (list(fleet.replicas("a")), list(fleet.replicas("a", "pages"))) == ([1], [0, 1, 2, 3])
