"""What a plan does to a fleet that is serving."""

import pytest

from ocrfleet.onhost.layout import release_of
from ocrfleet.plan.describe import as_text
from ocrfleet.release.model import Release
from tests.unit.fake_fleet import FakeFleet, atlas, calls, cuda, host, moves, service, verb_of

NEW = {"serve": {"max-num-seqs": 8}}


@pytest.fixture
def fleet(tmp_path):
    """Two hosts with two replicas each, behind a gateway."""
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas(), "g": host()})
    change(fleet).deploy()
    return fleet


def change(fleet, hosts="ab", **overrides):
    return fleet.write({"ocr": service(hosts, **overrides)}, gateways=["g"])


def reasons(plan):
    return {(move.action, move.reason) for move in moves(plan).values()}


def running(fleet):
    return {each.release for name in "ab" for each in fleet.replicas(name).values()}


def members(fleet):
    return {name: list(route["members"]) for name, route in fleet.hosts["g"].proxies["gateway"].routes.items()}


def test_a_second_run_changes_nothing(fleet):
    assert not fleet.plan().changes
    assert as_text(fleet.plan()) == "No changes."


def test_hosts_with_the_same_steps_are_listed_once(fleet):
    def headings():
        lines = as_text(change(fleet, **NEW).plan()).splitlines()
        return [line for line in lines if line.endswith(":") and not line.startswith("ocr, ")]

    assert headings() == ["a, b:"]
    fleet.hosts["b"] = fleet.hosts["b"].model_copy(update={"heal": None})
    assert headings() == ["a:", "b:"]


@pytest.mark.parametrize(
    ("overrides", "reason", "built"),
    [
        (NEW, "changed flags (--max-num-seqs)", []),
        ({"env": {"TOKEN": "hunter2"}}, "changed env (TOKEN)", []),
        ({"gate": {"max_error": 0.5}}, "changed gate", []),
        ({"packages": {"vllm": "0.13.1"}}, "changed packages (vllm)", ["runtime.create"]),
        ({"weights": {"revision": "v2"}}, "changed weights", ["weights.place"]),
    ],
)
def test_a_change_restarts_all_with_its_reason_and_builds_only_what_differs(fleet, overrides, reason, built):
    plan = change(fleet, **overrides).plan()
    assert reasons(plan) == {("restart", reason)}
    assert [verb for verb in ("runtime.create", "weights.place") if calls(plan, verb)] == built
    assert [[(s.host, s.device) for s in wave] for wave in plan.rollouts[0].waves] == [
        [(h, n)] for n in (0, 1) for h in "ab"
    ]
    assert all(move.fallback == fleet.replicas(name)[n].instance for (name, n), move in moves(plan).items())
    assert not plan.downtime
    assert "hunter2" not in as_text(plan) + repr(plan)


@pytest.mark.parametrize(
    ("field", "value", "wanted"),
    [
        ("state", "stopped", ("start", "it is stopped")),
        ("drift", "its unit is disabled", ("repair", "its unit is disabled")),
        ("drift", "its unit was edited", ("restart", "its unit was edited")),
    ],
)
def test_only_the_replica_that_drifted_is_touched(fleet, field, value, wanted):
    setattr(fleet.replicas("b")[1], field, value)
    plan = fleet.plan()
    assert (list(moves(plan)), reasons(plan)) == ([("b", 1)], {wanted})


def test_an_edited_launcher_is_written_again(fleet):
    path = f"{fleet.replicas('a')[0].instance}/launch"
    fleet.hosts["a"].services["ocr"].files[path] = "edited"
    assert reasons(fleet.deploy()) == {("restart", f"{path} was edited or deleted")}
    assert not fleet.plan().changes


@pytest.mark.parametrize(("index", "verb"), [(0, "runtime.create"), (1, "weights.place")])
def test_a_damaged_tree_gets_a_new_generation_and_is_never_gone_back_to(fleet, index, verb):
    tree = fleet.replicas("a")[0].trees[index]
    fleet.hosts["a"].trees[tree] = "a file was changed"
    plan = fleet.deploy()
    assert [call.arguments["path"] for call in calls(plan, verb)] == [f"{tree}.2"]
    assert (list(moves(plan)), reasons(plan)) == ([("a", 0), ("a", 1)], {("restart", "a file was changed")})
    assert all(move.fallback == move.target for move in moves(plan).values())
    assert not [key for key in plan.rollouts[0].undo if key[0] == "a"]
    assert not fleet.plan().changes


def test_adding_and_removing_a_device_restarts_no_other(fleet):
    plan = change(fleet, devices=[1]).deploy()
    assert not moves(plan)
    assert [call.arguments["devices"] for call in calls(plan, "uninstall.replicas")] == [[0], [0]]
    assert reasons(change(fleet).deploy()) == {("start", "new")}


def test_each_kind_of_hardware_has_a_canary_of_its_own(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas(), "c": atlas(arch="x86_64")}).write({"ocr": service("abc")})
    assert [(slot.host, slot.device) for slot in fleet.plan().rollouts[0].waves[0]] == [("a", 0), ("c", 0)]


def test_an_unreachable_host_counts_against_the_floor_and_catches_up(fleet):
    fleet.unreachable = {"b"}
    plan = change(fleet, **NEW).plan()
    assert plan.blocked
    assert "2 of 4 replicas are down and 1 may be" in as_text(plan)
    assert [finding.host for finding in fleet.deploy(waive=["floor"]).left_out] == ["b"]
    assert members(fleet) == {"ocr": ["a", "b"]}
    fleet.unreachable = set()
    assert list(moves(fleet.deploy())) == [("b", 0), ("b", 1)]


def test_a_host_with_a_sick_card_is_not_pruned(fleet):
    fleet.refit("b", atlas(cards={1: {"health": "Alarm"}}))
    plan = change(fleet, **NEW).plan()
    assert ("b", 1) not in moves(plan)
    assert [bool(calls(plan, "prune.collect", name)) for name in "ab"] == [True, False]


@pytest.mark.parametrize(
    ("hosts", "overrides", "gateways", "words"),
    [
        ("a", {"devices": [0]}, ["g"], ["ocr has one replica"]),
        ("ab", {"devices": [0]}, [], ["a has one replica and no gateway", "b has one replica and no gateway"]),
        ("ab", {"devices": [0]}, ["g"], []),
        ("a", {}, [], []),
        ("a", {"expose": "direct"}, [], ["ocr: with expose: direct"]),
    ],
)
def test_downtime_is_announced_where_it_cannot_be_avoided(tmp_path, hosts, overrides, gateways, words):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas(), "g": host()})
    assert not fleet.write({"ocr": service(hosts, **overrides)}, gateways=gateways).deploy().downtime
    plan = fleet.write({"ocr": service(hosts, **overrides, **NEW)}, gateways=gateways).plan()
    assert [note.split(",")[0] for note in plan.downtime] == words


def test_a_limit_keeps_the_other_hosts_on_the_gateway_and_completes_no_release(fleet):
    history = fleet.hosts["a"].services["ocr"].ledger.history
    plan = change(fleet, **NEW).deploy(limit="ag")
    assert {name for name, _ in moves(plan)} == {"a"}
    assert members(fleet) == {"ocr": ["a", "b"]}
    assert fleet.hosts["a"].services["ocr"].ledger.history == history


def test_vendors_share_a_pool_and_one_vendors_run_leaves_the_other_alone(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "n": cuda(), "m": cuda(), "g": host()})
    nvidia = {"recipe": "cuda", "gateway_port": 18888}
    plan = fleet.write({"ocr": service("a"), "nv": service("nm", **nvidia)}, gateways=["g"]).deploy()
    config = calls(plan, "proxy.install", "g")[0].arguments["config"]
    # After the pool comes a backend for each member, which only tracks it.
    pool, *tracking = config[config.index("\nbackend pool-") :].split("\nbackend ready-")
    assert (pool.count("\nbackend "), config.count("\nfrontend "), pool.count("    server ")) == (1, 1, 3)
    assert [(each.count("    server "), each.count(" track ")) for each in tracking] == [(1, 1)] * 3
    fleet.write({"ocr": service("a"), "nv": service("n", **nvidia)}, gateways=["g"])
    assert not fleet.plan(services=["ocr"]).changes
    assert "m has left nv" in as_text(fleet.deploy(services=["nv"]))
    assert members(fleet) == {"ocr": ["a"], "nv": ["n"]}


def test_rollback_builds_nothing_and_holds_the_release_that_it_left(fleet):
    first = running(fleet)
    change(fleet, packages={"vllm": "0.13.0.post1"}).deploy()
    second = running(fleet)
    plan = fleet.apply(fleet.rollback())
    assert running(fleet) == first
    assert not [call for each in plan.calls.values() for call in each if call.blobs]
    assert [(each.problem.check, each.scope) for each in fleet.plan().findings] == [("hold", "run")]
    fleet.deploy(waive=["hold"])
    assert running(fleet) == second
    assert not fleet.plan().findings


def test_rollback_after_an_interrupted_run_returns_to_the_last_complete_release(fleet):
    change(fleet, **NEW).deploy()
    complete = running(fleet)
    fleet.apply(change(fleet, env={"A": "1"}).plan(), commit=False)
    assert {release_of(move.target) for move in moves(fleet.rollback()).values()} == complete


def test_a_rollback_that_a_host_missed_is_finished_before_the_next_goes_further(fleet):
    first = running(fleet)
    change(fleet, **NEW).deploy()
    second = running(fleet)
    change(fleet, env={"A": "1"}).deploy()
    untouched = fleet.hosts["b"].model_copy(deep=True)
    fleet.apply(fleet.rollback())
    fleet.hosts["b"] = untouched
    assert "which b missed" in as_text(fleet.apply(fleet.rollback()))
    assert running(fleet) == second
    fleet.apply(fleet.rollback())
    assert running(fleet) == first


def test_rollback_never_starts_a_release_whose_record_was_altered(fleet):
    (name,) = running(fleet)
    change(fleet, **NEW).deploy()
    releases = fleet.hosts["b"].services["ocr"].releases
    releases[name] = Release(**releases[name].model_dump() | {"flags": ["--altered"]})
    assert {host for host, _ in moves(fleet.rollback())} == {"a"}


def test_rollback_needs_an_earlier_release(fleet):
    assert fleet.rollback().blocked
    assert "no earlier release" in as_text(fleet.rollback())


def test_rollback_leaves_out_a_host_whose_earlier_release_is_damaged(fleet):
    tree = fleet.replicas("b")[0].trees[0]
    change(fleet, packages={"vllm": "0.13.1"}).deploy()
    fleet.hosts["b"].trees[tree] = "a file was changed"
    plan = fleet.rollback()
    assert {name for name, _ in moves(plan)} == {"a"}
    assert "is damaged" in str(plan.left_out[0])


def test_removing_a_host_takes_it_off_the_gateway_and_touches_no_other(fleet):
    plan = fleet.removal(["b"])
    assert {name for name, _ in plan.calls} == {"b", "g"}
    assert list(calls(plan, "proxy.install", "g")[0].arguments["details"]["routes"]["ocr"]["members"]) == ["a"]
    verbs = [verb_of(call) for (name, _), each in plan.calls.items() if name == "b" for call in each]
    assert verbs == ["uninstall.replicas", "uninstall.service", "uninstall.host"]


def test_removing_everything_removes_the_gateway(fleet):
    plan = fleet.removal(["a", "b", "g"])
    assert (len(calls(plan, "proxy.uninstall", "g")), len(calls(plan, "uninstall.host"))) == (1, 3)


def test_removing_one_service_keeps_the_hosts_other(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas()})
    fleet.write({"ocr": service("a", devices=[0]), "two": service("a", devices=[1], port=9000)}).deploy()
    plan = fleet.removal(["a"], ["two"])
    assert [call.arguments for call in calls(plan, "uninstall.service")] == [{"name": "two"}]
    assert not calls(plan, "uninstall.host")
