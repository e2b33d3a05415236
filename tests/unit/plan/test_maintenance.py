"""The order and the limits of rolling maintenance, and the address that floats between gateways."""

import pytest

from ocrfleet.errors import InputError
from ocrfleet.plan import maintenance
from ocrfleet.plan.model import Phase
from ocrfleet.state.paths import of_floating_address
from ocrfleet.state.snapshot import Job, Maintenance, Subnet
from tests.unit.fake_fleet import FakeFleet, atlas, calls, host, service

NOW, ADDRESS = "2030-05-02T12:00:00Z", "10.0.0.100"
FREE = Subnet(interface="eth0", is_own=False, is_answered=False)


def fleet_of(folder, hosts="ab", more=None, **rest):
    machines = {name: atlas() for name in "ab"} | {name: host(subnet=FREE) for name in "ghp"}
    fleet = FakeFleet(folder, machines).write({"ocr": service(hosts), **(more or {})}, **rest)
    fleet.deploy()
    return fleet


def losses(fleet, name, reboots=True):
    return list(maintenance.downtime(fleet.site, fleet.survey(), name, reboots))


def turns(fleet, now=NOW):
    return maintenance.in_turn(fleet.site.all_hosts, fleet.hosts, "job", now)


def test_gateways_go_last_and_the_holder_of_the_address_very_last(tmp_path):
    assert turns(fleet_of(tmp_path, gateways=["g", "h"], gateway_address=ADDRESS)) == (["a", "b", "h", "g"], [])


def test_a_rerun_goes_on_but_an_old_job_begins_anew(tmp_path):
    fleet = fleet_of(tmp_path, gateways=["g"])
    fleet.hosts["a"].maintenance = Maintenance(done={"job": "2030-05-02T09:00:00Z", "other": NOW})
    assert turns(fleet) == (["b", "g"], ["a"])
    assert turns(fleet, "2030-06-01T00:00:00Z") == (["a", "b", "g"], [])
    fleet.hosts["g"].maintenance = Maintenance(open=Job(id="job", title="reboot"))
    assert turns(fleet, "2030-06-01T00:00:00Z") == (["g", "b"], ["a"])


def test_a_whole_host_may_go_only_while_the_limit_has_room(tmp_path):
    def stays(name):
        return [each.found for each in maintenance.check_floor(fleet.site, fleet.hosts, name)]

    fleet = fleet_of(tmp_path, gateways=["g", "h"])
    assert stays("a") == stays("g") == []
    fleet.replicas("b")[0].state = "failed"
    assert (stays("a"), stays("b")) == (["1 of 4 replicas of ocr are down elsewhere and 1 may be, so it stays in"], [])
    fleet.hosts["h"].maintenance = Maintenance(open=Job(id="job", title="reboot"))
    assert (len(stays("g")), stays("h")) == (1, [])


def test_what_clients_lose_is_said_first(tmp_path):
    assert losses(fleet_of(tmp_path, "a"), "a") == ["ocr has nothing serving while a is out"]
    assert "its address is down" in losses(fleet_of(tmp_path), "a")[0]
    pages = {"pages": service("p", "pipeline", vlm="ocr", devices=[0])}
    fleet = fleet_of(tmp_path, more=pages, gateways=["g"])
    assert losses(fleet, "a") == losses(fleet, "g", reboots=False) == []
    assert [line.partition(" while")[0] for line in losses(fleet, "g")] == [
        "ocr, pages has nothing serving",
        "pages has nothing serving",
    ]
    assert losses(fleet_of(tmp_path, more=pages, gateways=["g", "h"], gateway_address=ADDRESS), "h") == []


def test_a_pipeline_calls_the_address_which_opens_before_it_and_closes_after_it(tmp_path):
    def addresses(plan, phase):
        return [call.arguments["addresses"] for call in plan.calls["g", phase] if "addresses" in call.arguments]

    pages = {"pages": service("p", "pipeline", vlm="ocr", devices=[0])}
    fleet = fleet_of(tmp_path, more=pages, gateways=["g", "h"], gateway_address=ADDRESS)
    assert fleet.replicas("p", "pages")[0].vlm.origin == f"http://{ADDRESS}:18888"
    assert not calls(fleet.plan(), "floating.install")
    services = {"ocr": service("ab"), **pages}
    plan = fleet.write(services, gateways=["g", "h"], gateway_address="10.0.0.101").deploy()
    assert (addresses(plan, Phase.ROUTE), addresses(plan, Phase.CLOSE)) == ([["10.0.0.101", ADDRESS]], [["10.0.0.101"]])
    assert f"clients lose the address {ADDRESS}" in plan.downtime
    assert len(calls(fleet.write(services, gateways=["g", "h"]).plan(), "floating.uninstall")) == 2


@pytest.mark.parametrize(
    ("seen", "words"),
    [
        ({"is_answered": True}, "another machine has"),
        ({"is_own": True}, "this machine has"),
        ({"interface": None}, "none of its"),
    ],
)
def test_an_address_that_cannot_be_ours_stops_the_run(tmp_path, seen, words):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "g": host(subnet=FREE.model_copy(update=seen)), "h": host(subnet=FREE)})
    plan = fleet.write({"ocr": service("a")}, gateways=["g", "h"], gateway_address=ADDRESS).plan()
    assert plan.blocked and words in str(plan.findings[0])


def test_a_gateway_that_joins_may_find_the_address_on_another_of_ours(tmp_path):
    fleet = fleet_of(tmp_path, gateways=["g", "h"], gateway_address=ADDRESS)
    fleet.hosts["p"] = host(subnet=FREE.model_copy(update={"is_answered": True}))
    assert not fleet.write({"ocr": service("ab")}, gateways=["g", "h", "p"], gateway_address=ADDRESS).plan().blocked


@pytest.mark.parametrize(
    "address", ["10.0.0.100/24", "10.0.0.100:80", "gw", "::1", "127.0.0.1", "224.0.0.18", "10.0.0.256"]
)
def test_what_is_no_address_is_refused(tmp_path, address):
    with pytest.raises(InputError, match=r"gateway_address: .* is no IPv4 address"):
        fleet_of(tmp_path, gateways=["g", "h"], gateway_address=address)


def test_two_holders_or_none_are_a_fault(tmp_path):
    with pytest.raises(InputError, match="two or more gateways"):
        fleet_of(tmp_path, gateways=["g"], gateway_address=ADDRESS)
    fleet = fleet_of(tmp_path, gateways=["g", "h"], gateway_address=ADDRESS)
    assert not list(of_floating_address(fleet.hosts))
    for holds, words in ((True, "2 gateways have"), (False, "no gateway has")):
        fleet.hosts["g"].floating.holds = fleet.hosts["h"].floating.holds = holds
        assert [words in each.cause for each in of_floating_address(fleet.hosts)] == [True, True]
