"""Plans judged by what serves afterwards, and the order in which ports, routes and names come and go."""

import pytest

from ocrfleet.plan import upkeep
from ocrfleet.plan.describe import as_text, steps
from ocrfleet.plan.model import Phase, Plan
from ocrfleet.plan.traffic.proxies import Certificate
from ocrfleet.state.keys import KeySet
from tests.unit.certificates import certificate
from tests.unit.fake_fleet import KEYS, FakeFleet, atlas, calls, host, service, verb_of

MODEL = "PaddleOCR-VL-0.9B"


@pytest.fixture
def fleet(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas(), "p": host(), "g": host()})
    return change(fleet).deploy() and fleet


def change(fleet, site=None, pipeline=False, **settings):
    pages = {"pages": service("p", "pipeline", vlm="ocr")} if pipeline else {}
    return fleet.write({"ocr": service("ab", **settings), **pages}, **{"gateways": ["g"], **(site or {})})


def checks(plan):
    return [(each.host, each.problem.check) for each in plan.findings if each.scope == "run"]


def ports(fleet):
    members = fleet.hosts["g"].proxies["gateway"].routes["ocr"]["members"]
    return [fleet.hosts[name].proxies["ocr"].ports for name in "ab"], [each["port"] for each in members.values()]


def proxy_steps(plan, name):
    return [
        (phase, call.arguments["details"]["ports"] if verb_of(call) == "proxy.install" else None)
        for phase in Phase
        for call in plan.calls.get((name, phase), [])
        if verb_of(call) in ("proxy.install", "proxy.uninstall")
    ]


def test_a_wrong_address_stops_the_run_and_a_right_one_does_not(fleet):
    change(fleet, {"hosts": {"a": {"address": "192.0.2.9"}}})
    assert checks(fleet.plan()) == [("a", "address")]
    assert "g cannot reach its front at 192.0.2.9:18888" in as_text(fleet.plan())
    fleet.addresses = {"a": ["192.0.2.9", "b"]}
    assert checks(fleet.plan()) == []
    assert checks(change(fleet, {"hosts": {"a": {"address": "b"}}}).plan()) == [("b", "address")]


def test_a_front_opens_its_new_port_before_the_gateway_moves_and_closes_the_old_one_after(fleet):
    plan = change(fleet, port=9000, gateway_port=18888).deploy()
    assert proxy_steps(plan, "a") == [(Phase.FRONT_UPDATE, [9000, 18888]), (Phase.CLOSE, [9000])]
    assert proxy_steps(plan, "g") == [(Phase.GATEWAY, [18888])]
    assert plan.downtime == [] and not fleet.plan().changes


def test_a_gateway_follows_a_port_that_an_earlier_limited_run_opened(fleet):
    change(fleet, port=9000, gateway_port=18888)
    assert not fleet.plan(limit="g").changes
    fleet.deploy(limit="a")
    fleet.deploy(limit="g")
    assert ports(fleet) == ([[9000, 18888], [18888]], [9000, 18888])
    fleet.deploy()
    assert ports(fleet) == ([[9000], [9000]], [9000, 9000])


def test_no_front_leaves_the_port_of_a_gateway_that_cannot_be_reached(fleet):
    fleet.unreachable = {"g"}
    assert "a keeps port 18888 open for ocr" in as_text(change(fleet, port=9000).deploy())
    assert ports(fleet) == ([[9000, 18888]] * 2, [18888] * 2)


def test_a_host_that_is_left_out_keeps_its_place_on_the_gateway(fleet):
    fleet.refit("b", atlas(cards={0: {"health": "Alarm"}, 1: {"health": "Alarm"}}))
    change(fleet, port=9000).deploy()
    assert ports(fleet) == ([[9000], [18888]], [9000, 18888])


def test_removing_the_last_ready_host_is_stopped_and_removing_the_service_is_not(fleet):
    assert checks(fleet.removal("a")) == []
    fleet.unreachable = {"b"}
    assert checks(fleet.removal("a")) == [("ocr", "floor")]
    assert fleet.removal("a", waive=["floor"]).downtime == ["ocr will have no ready replica"]
    assert checks(fleet.removal("ab")) == checks(fleet.removal("abg")) == []


@pytest.mark.parametrize("limit", [None, "a"])
def test_keeping_only_drained_devices_is_stopped(fleet, limit):
    for name in "ab":
        fleet.replicas(name)[0].state = "drained"
    assert checks(change(fleet, devices=[0]).plan(limit)) == ([] if limit else [("ocr", "floor")])
    fleet.replicas("b")[1].state = "failed"
    assert ("ocr", "floor") in checks(fleet.plan(limit))


def test_a_limited_run_does_not_take_the_last_front_from_a_gateway(fleet):
    change(fleet, expose="direct").deploy(limit="a")
    assert "no ready replica behind g" in as_text(fleet.plan(limit="b"))


def test_a_url_that_ends_is_named_first_with_its_successor(fleet):
    plan = change(fleet, gateway_port=9000).plan()
    assert as_text(plan).startswith("Downtime: ocr: clients lose http://g:18888/v1 (use http://g:9000/v1).")
    secured = change(fleet).plan(tls=Certificate(True, certificate()[0]))
    assert secured.downtime == ["ocr: clients lose http://g:18888/v1 (use https://g:18888/v1)"]


def test_without_a_gateway_each_fronts_url_counts(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas()})
    fleet.write({"ocr": service("ab")}).deploy()
    assert fleet.removal("a").downtime == ["ocr: clients lose http://a:18888/v1"]
    plan = fleet.write({"ocr": service("ab", port=9000)}).plan()
    assert "http://a:18888/v1 (use http://a:9000/v1)" in plan.downtime[0]


def test_asking_for_a_key_again_is_named(fleet):
    change(fleet, api_key=False).deploy()
    assert change(fleet).plan().downtime == ["ocr: http://g:18888/v1 will refuse clients that send no API key"]


def test_direct_replicas_that_are_open_gain_a_key_only_by_choice(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas()})
    fleet.write({"ocr": service("a", expose="direct", api_key=False)}).deploy()
    assert checks(fleet.write({"ocr": service("a", expose="direct")}).plan()) == [("ocr", "api-key")]
    fleet.write({"ocr": service("a", expose="direct", api_key=True)}).deploy()
    assert not fleet.write({"ocr": service("a", expose="direct")}).plan().changes


def test_two_pipelines_share_one_hosts_memory(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(memory_bytes=64 << 30)})
    ports = {"one": 1111, "two": 2222}
    pipelines = {name: service("a", "pipeline", vlm="ocr", port=port, devices=[0]) for name, port in ports.items()}
    fleet.write({"ocr": service("a"), **pipelines}).deploy()
    assert f"MemoryMax={16 << 30}\n" in fleet.texts[f"{fleet.replicas('a', 'one')[0].instance}/unit"]


def test_a_certificate_that_loses_the_gateways_name_is_refused(fleet):
    fleet.deploy(tls=Certificate(True, certificate(["g", "ocr.example"])[0]))
    other = Certificate(True, certificate(["*.example"])[0])
    assert checks(fleet.plan(tls=other)) == [("g", "certificate")]
    assert fleet.plan(tls=other, waive=["certificate"]).downtime == ["g: the new TLS certificate no longer names g"]


def test_an_old_model_name_works_as_long_as_its_release_is_kept(fleet):
    renamed = {"serve": {"served-model-name": "new"}}
    plan = change(fleet, **renamed).deploy()
    assert plan.calls["a", Phase.FRONT][0].arguments["details"]["names"] == [MODEL, "new"]
    assert f'answers to both "{MODEL}" and "new"' in as_text(plan) and plan.downtime == []
    assert not fleet.plan().changes
    assert change(fleet, **renamed, env={"N": "1"}).deploy().downtime == []
    plan = change(fleet, **renamed, env={"N": "2"}).deploy()
    assert plan.downtime == [f'ocr: the model name "{MODEL}" ends with this run. Clients must ask for "new"']
    assert not fleet.plan().changes


def test_the_name_of_a_release_that_never_completed_ends_with_the_run_that_replaces_it(fleet):
    change(fleet, serve={"served-model-name": "tried"}).deploy(limit="a")
    assert 'the model name "tried" ends with this run' in as_text(change(fleet).deploy())
    assert not fleet.plan().changes


def test_a_retired_key_is_named_and_gateways_change_keys_after_fronts(fleet):
    survey, plan = fleet.survey(), Plan()
    both = KEYS.adding("next", "2026-02-01")
    for name, snapshot in survey.snapshots.items():
        upkeep.plan_keys(plan, name, snapshot, both.keeping(both.keys[1:]))
    assert fleet.judged(plan, survey).downtime == [f"clients that send the API key {KEYS.keys[0].id} will be refused"]
    assert [name for name, _ in steps(plan)] == ["a", "b", "g"] and ("g", Phase.GATEWAY_KEYS) in plan.calls


@pytest.mark.parametrize(("away", "stopped"), [("a", False), ("ab", True)])
def test_a_gateway_gets_no_key_that_all_its_members_would_refuse(fleet, away, stopped):
    fleet.hosts["g"].proxies["gateway"].members = {"ocr.a": None, "ocr.b": None}
    fleet.unreachable = set(away)
    survey, plan = fleet.survey(), Plan()
    for name, snapshot in survey.snapshots.items():
        upkeep.plan_keys(plan, name, snapshot, KEYS.adding("next", "2026-02-01"))
    assert checks(fleet.judged(plan, survey)) == ([("ocr", "floor")] if stopped else [])


def test_a_plan_does_not_name_the_key_that_its_run_makes(fleet):
    keys = KeySet().adding("made now", "2026-02-01")
    plan = Plan(made_keys={keys.keys[0].sha256})
    upkeep.plan_keys(plan, "p", fleet.hosts["p"], keys)
    assert as_text(plan) == "p:\n  accept a new API key"


def test_a_gateway_that_leaves_the_site_file_gets_a_note(fleet):
    assert "ocrfleet remove --limit g" in as_text(change(fleet, {"gateways": []}).deploy())


def test_a_new_pipeline_finds_its_route_before_its_gate(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas(), "p": host(), "g": host()})
    plan = change(fleet, pipeline=True).deploy()
    assert proxy_steps(plan, "g") == [(Phase.ROUTE, [18888]), (Phase.GATEWAY, [18888, 8080])]
    assert not calls(fleet.plan(), "proxy.install")


def test_a_gateway_has_both_ports_while_pipelines_move(fleet):
    change(fleet, pipeline=True).deploy()
    plan = change(fleet, pipeline=True, port=9000).plan()
    both = [9000, 18888, 8080]
    assert proxy_steps(plan, "g") == [(Phase.ROUTE, both), (Phase.GATEWAY, both), (Phase.CLOSE, [9000, 8080])]
    fleet.deploy(services=["ocr"])
    assert fleet.hosts["g"].proxies["gateway"].ports == both
    assert not calls(fleet.plan(services=["ocr"]), "proxy.install")
    fleet.deploy()
    assert (fleet.hosts["g"].proxies["gateway"].ports, ports(fleet)) == ([9000, 8080], ([[9000]] * 2, [9000] * 2))


def test_without_a_gateway_the_front_has_both_ports_while_pipelines_move(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas(), "p": host()})
    change(fleet, {"gateways": []}, pipeline=True).deploy()
    plan = change(fleet, {"gateways": []}, pipeline=True, port=9000).deploy()
    assert proxy_steps(plan, "a") == [(Phase.FRONT, [9000, 18888]), (Phase.FRONT_UPDATE, [9000])]
    assert checks(fleet.removal("a")) == [("pages", "floor")]
    assert checks(fleet.removal("b")) == []


def test_pipelines_leave_before_the_route_and_the_model_that_they_call(fleet):
    change(fleet, pipeline=True).deploy()
    assert checks(fleet.removal("abp", ["ocr"])) == [("pages", "floor")]
    plan = fleet.removal("abpg")
    assert proxy_steps(plan, "g") == [(Phase.GATEWAY, [18888]), (Phase.CLOSE, None)]
    assert calls(plan, "uninstall.replicas", "p") == plan.calls["p", Phase.RETIRE_PIPELINES]
    assert calls(plan, "uninstall.replicas", "a")[0] in plan.calls["a", Phase.RETIRE]
