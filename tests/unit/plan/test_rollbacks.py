"""Rollbacks that meet part of a fleet, are run again, or take a pipeline along."""

import pytest

from ocrfleet.plan.describe import as_text
from ocrfleet.plan.rollback.planner import plan_rollback
from tests.unit.fake_fleet import FakeFleet, atlas, calls, host, moves, service

SICK = atlas(cards={1: {"health": "Alarm"}})


@pytest.fixture
def fleet(tmp_path):
    return FakeFleet(tmp_path, {"a": atlas(), "b": atlas(), "c": atlas(), "g": host()})


def write(fleet, services):
    return fleet.write(services, gateways=["g"], rollout={"max_unavailable": "75%", "keep": 4})


def version(fleet, number, hosts="ab", **more):
    return write(fleet, {"ocr": service(hosts, env={"N": str(number)}, **more)})


def versions(fleet, name="ocr"):
    """What each host's replicas run."""
    found = {host: each.service(name) for host, each in fleet.hosts.items() if each.service(name).replicas}
    return {
        host: "".join(each.releases[replica.release].env["N"] for _, replica in sorted(each.replicas.items()))
        for host, each in found.items()
    }


def roll_back(fleet, limit=None):
    fleet.apply(fleet.rollback(limit))
    return versions(fleet)


@pytest.fixture
def third(fleet):
    for number in (1, 2, 3):
        version(fleet, number).deploy()
    return fleet


def test_a_card_that_had_an_alarm_is_brought_along_alone(third):
    third.refit("b", SICK)
    assert roll_back(third) == roll_back(third) == {"a": "22", "b": "23"}
    third.refit("b", atlas())
    assert list(moves(third.rollback())) == [("b", 1)]
    assert roll_back(third) == {"a": "22", "b": "22"}
    assert roll_back(third) == {"a": "11", "b": "11"}


def test_the_earlier_site_file_has_nothing_to_change_after_a_rollback(third):
    roll_back(third)
    assert not version(third, 2).plan().changes


def test_a_card_that_also_missed_the_deploys_is_brought_along(fleet):
    version(fleet, 1).deploy()
    fleet.refit("b", SICK)
    version(fleet, 2).deploy()
    version(fleet, 3).deploy()
    assert roll_back(fleet) == {"a": "22", "b": "21"}
    fleet.refit("b", atlas())
    assert roll_back(fleet) == {"a": "22", "b": "22"}


def test_nothing_goes_further_while_a_host_that_missed_it_is_away(third):
    third.unreachable = {"b"}
    assert roll_back(third) == roll_back(third) == {"a": "22", "b": "33"}
    assert "use --limit" in as_text(third.rollback())
    assert len(moves(third.rollback("a"))) == 2
    third.unreachable = set()
    assert roll_back(third) == {"a": "22", "b": "22"}


@pytest.mark.parametrize("limits", ["a", "aa", "ab"])
def test_a_rollback_with_a_limit_is_finished_by_one_without(third, limits):
    for limit in limits:
        roll_back(third, limit)
    assert roll_back(third) == {"a": "22", "b": "22"}
    assert roll_back(third) == {"a": "11", "b": "11"}


def test_a_card_that_was_brought_along_with_a_limit_never_reverts_to_the_bad_release(third):
    third.refit("b", SICK)
    roll_back(third)
    third.refit("b", atlas())
    assert roll_back(third, "b") == roll_back(third) == {"a": "22", "b": "22"}
    assert third.replicas("b")[1].good == third.replicas("b")[1].instance


@pytest.mark.parametrize("earlier", [0, 1])
def test_an_interrupted_rollback_is_finished(third, earlier):
    for _ in range(earlier):
        roll_back(third)
    untouched = third.hosts["b"].model_copy(deep=True)
    third.apply(third.rollback(), commit=False)
    third.hosts["b"] = untouched
    assert set(roll_back(third).values()) == {"11" if earlier else "22"}


def two_services(fleet):
    for number in "123":
        write(
            fleet,
            {
                "ocr": service("a", env={"N": number}),
                "two": service("b", env={"N": number}, port=9000, serve={"served-model-name": "two"}),
            },
        ).deploy()


@pytest.mark.parametrize("earlier", [0, 1])
def test_a_rollback_that_ended_between_two_services_takes_only_the_second_back(fleet, earlier):
    two_services(fleet)
    for _ in range(earlier):
        roll_back(fleet)
    untouched = fleet.hosts["b"].model_copy(deep=True)
    roll_back(fleet)
    fleet.hosts["b"] = untouched
    wanted = "11" if earlier else "22"
    assert (roll_back(fleet), versions(fleet, "two")) == ({"a": wanted}, {"b": wanted})


def test_a_card_left_behind_in_one_service_takes_no_other_further(fleet):
    two_services(fleet)
    fleet.refit("b", SICK)
    roll_back(fleet)
    fleet.refit("b", atlas())
    assert (roll_back(fleet), versions(fleet, "two")) == ({"a": "22"}, {"b": "22"})
    assert (roll_back(fleet), versions(fleet, "two")) == ({"a": "11"}, {"b": "11"})


def test_a_host_that_came_with_the_bad_release_is_taken_out_until_the_next_deploy(third):
    version(third, 4, "abc").deploy()
    plan = third.apply(third.rollback())
    assert (versions(third), plan.left_out) == ({"a": "33", "b": "33"}, [])
    assert "The next deploy brings it back" in as_text(plan)
    assert "hold" in [each.problem.check for each in third.plan(limit="c").findings]
    third.unreachable = {"c"}
    assert roll_back(third) == {"a": "22", "b": "22"}
    third.unreachable = set()
    version(third, 2, "abc").deploy()
    assert versions(third) == {"a": "22", "b": "22", "c": "22"}


def test_a_new_host_that_missed_the_rollback_is_taken_out_by_the_next(third):
    version(third, 4, "abc").deploy()
    third.unreachable = {"c"}
    roll_back(third)
    third.unreachable = set()
    assert roll_back(third) == {"a": "33", "b": "33"}
    assert roll_back(third) == {"a": "22", "b": "22"}


def test_a_release_that_only_a_new_host_got_takes_no_other_host_back(third):
    version(third, 4, "abc").deploy(limit="c")
    assert roll_back(third) == {"a": "33", "b": "33"}


def test_a_device_that_came_with_the_bad_release_goes_back_with_its_host(fleet):
    version(fleet, 1, devices=[0]).deploy()
    version(fleet, 2).deploy()
    assert roll_back(fleet) == {"a": "11", "b": "11"}


def test_new_hosts_stay_where_no_other_can_serve(third):
    version(third, 4, "abc").deploy()
    plan = version(third, 4, "c").rollback()
    assert (calls(plan, "uninstall.replicas"), [each.host for each in plan.left_out]) == ([], ["c"])


def with_pipeline(fleet, number, **vlm):
    env = {"N": str(number)}
    pages = service("b", "pipeline", vlm="ocr", env=env)
    write(fleet, {"ocr": service("a", env=env, **vlm), "pages": pages}).deploy()
    return fleet.replicas("b", "pages")[0].vlm


def test_a_pipeline_goes_back_first_and_calls_its_vlm_where_that_is_now(fleet):
    old, new = with_pipeline(fleet, 1), with_pipeline(fleet, 2, gateway_port=9000)
    assert old.origin != new.origin
    plan = fleet.apply(fleet.rollback())
    assert [rollout.service for rollout in plan.rollouts] == ["pages", "ocr"]
    assert set(versions(fleet, "pages")["b"]) == {"1"}
    assert {each.vlm for each in fleet.replicas("b", "pages").values()} == {new}


@pytest.mark.parametrize(
    ("first", "second"),
    [({}, {"serve": {"served-model-name": "renamed"}}), ({"expose": "direct"}, {"expose": "direct", "port": 9000})],
)
def test_a_pipeline_follows_a_vlm_whose_name_or_port_goes_back(fleet, first, second):
    old = with_pipeline(fleet, 1, **first)
    assert with_pipeline(fleet, 2, **second) != old
    plan = fleet.apply(fleet.rollback())
    assert [rollout.service for rollout in plan.rollouts] == ["ocr", "pages"]
    assert fleet.replicas("b", "pages")[0].vlm == old


def test_a_pipeline_that_goes_back_alone_keeps_its_vlms_present_name(fleet):
    with_pipeline(fleet, 1)
    new = with_pipeline(fleet, 2, serve={"served-model-name": "renamed"})
    fleet.apply(plan_rollback(fleet.site, fleet.survey(services=["pages"]), (), named=True))
    assert fleet.replicas("b", "pages")[0].vlm == new
