"""deploy --trial, promote, and the rollback that ends a trial."""

from collections import Counter

import pytest

from ocrfleet.errors import InputError
from ocrfleet.onhost.serve import comparison
from ocrfleet.plan.model import Phase
from ocrfleet.state.snapshot import Traffic
from ocrfleet.state.trials import comparisons
from tests.unit.fake_fleet import FakeFleet, atlas, calls, moves, service


def ask_for(fleet, tag, hosts="ab", **more):
    return fleet.write({"ocr": service(hosts, env={"TAG": tag}, **more)})


def tags(fleet):
    """How many replicas run each version."""
    installed = [each.service("ocr") for each in fleet.hosts.values()]
    return dict(
        Counter(host.releases[each.release].env["TAG"] for host in installed for each in host.replicas.values())
    )


def refusal(plan):
    assert plan.blocked
    return str(plan.findings[-1])


@pytest.fixture
def fleet(tmp_path):
    fleet = FakeFleet(tmp_path, {name: atlas(4) for name in "abc"})
    for tag in ("first", "old"):
        ask_for(fleet, tag).deploy()
    return ask_for(fleet, "new")


@pytest.mark.parametrize(("size", "count"), [("1%", 1), ("25%", 2), ("3", 3), ("99%", 7), ("50", 8)])
def test_a_share_moves_and_at_least_one(fleet, size, count):
    plan = fleet.deploy(trial=size)
    assert tags(fleet)["new"] == count
    assert len({host for host, _ in moves(plan)}) == min(count, 2)


@pytest.mark.parametrize("size", ["0", "0%", "101%", "-1", "0.5", "ten", ""])
def test_a_bad_size_is_refused(fleet, size):
    with pytest.raises(InputError, match="--trial"):
        fleet.plan(trial=size)


@pytest.mark.parametrize("tag", ["new", "old", "another"])
@pytest.mark.parametrize("limit", [None, ["b"]])
def test_a_plain_deploy_from_any_site_file_leaves_it_and_says_so(fleet, tag, limit):
    fleet.deploy(trial="1")
    plan = ask_for(fleet, tag, "abc", devices=[0, 1]).plan(limit=limit)
    assert not moves(plan) and not calls(plan, "uninstall.replicas") and not calls(plan, "proxy.install", "c")
    assert any("a trial of ocr is open" in note for note in plan.notes)


def test_a_plain_deploy_changes_nothing_but_starts_what_is_down_on_its_own_release(fleet):
    fleet.deploy(trial="1")
    assert not fleet.plan().changes
    for number in (0, 1):
        fleet.replicas("a")[number].state = "stopped"
    assert sorted(moves(fleet.deploy())) == [("a", 0), ("a", 1)]
    assert tags(fleet) == {"new": 1, "old": 7}


def test_it_is_recorded_before_a_replica_moves_and_is_over_once_they_have_all_gone_back(fleet):
    before = dict(fleet.replicas("a"))
    plan = fleet.deploy(trial="1")
    assert all(calls(plan, "comparison.begin", host)[0] in plan.calls[host, Phase.RELEASE] for host in "ab")
    fleet.replicas("a").update(before)
    assert len(moves(fleet.deploy())) == 8
    assert fleet.hosts["a"].service("ocr").ledger.trial is None


def test_it_widens_and_takes_another_release_but_never_shrinks(fleet):
    fleet.deploy(trial="1")
    since = fleet.hosts["b"].service("ocr").ledger.trial.since
    assert len(moves(fleet.deploy(trial="50%"))) == 3
    assert not fleet.plan(trial="1").changes
    assert fleet.hosts["b"].service("ocr").ledger.trial.since == since
    ask_for(fleet, "newer").deploy(trial="1")
    assert tags(fleet) == {"newer": 4, "old": 4}
    assert fleet.hosts["b"].service("ocr").ledger.trial.since != since


def test_promote_finishes_what_was_tried_and_nothing_else(fleet):
    fleet.deploy(trial="25%")
    assert "is the one on trial" in refusal(ask_for(fleet, "another").plan(promote=True))
    assert len(moves(ask_for(fleet, "new").deploy(promote=True))) == 6
    assert not fleet.plan().changes
    fleet.apply(fleet.rollback())
    assert tags(fleet) == {"old": 8}


@pytest.mark.parametrize("tag", ["new", "first"])
def test_rollback_ends_it_and_goes_no_further(fleet, tag):
    ask_for(fleet, tag).deploy(trial="25%", waive=["stale"])
    assert "all hosts at once" in refusal(fleet.rollback(limit=["a"]))
    assert len(moves(fleet.apply(fleet.rollback()))) == 2
    assert tags(fleet) == {"old": 8}
    assert "rolled back" in str(fleet.plan(trial="1").findings[0])


def test_the_fronts_keep_the_running_releases_limit_until_it_is_promoted(fleet):
    ask_for(fleet, "new", serve={"max-num-seqs": 2})
    assert not calls(fleet.deploy(trial="1"), "proxy.install")
    assert all("maxconn 2\n" in call.arguments["config"] for call in calls(fleet.plan(promote=True), "proxy.install"))
    assert len(calls(fleet.plan(promote=True), "proxy.install")) == 2


def test_a_trial_on_a_silent_host_is_still_open(fleet):
    fleet.deploy(trial="1")
    fleet.unreachable.add("a")
    assert not moves(fleet.plan())
    assert not moves(fleet.apply(fleet.rollback()))
    fleet.unreachable.clear()
    fleet.apply(fleet.rollback())
    assert tags(fleet) == {"old": 8}


def test_what_cannot_be_tried_is_refused(fleet, tmp_path):
    assert "without --limit" in refusal(fleet.plan(trial="1", limit=["a"]))
    assert "no new release" in refusal(ask_for(fleet, "old").plan(trial="1"))
    assert "no front" in refusal(ask_for(fleet, "new", expose="direct", api_key=True).plan(trial="1"))
    assert "no running release" in refusal(ask_for(FakeFleet(tmp_path, {"a": atlas()}), "new", "a").plan(trial="1"))


def logged(server, status=200, total=1500, end="--"):
    times = f"queued=500 total={total}"
    return f"10.0.0.9 POST /v1/chat/completions {status} replicas/{server} {times} bytes=9/9 end={end} key=- pages=1"


def test_a_request_counts_for_the_release_that_served_it():
    record, running = {"began": 10, "releases": {}}, {0: ("new", 20), 101: ("old", 1)}
    for line, when in [
        (logged("replica0"), 15),
        (logged("replica101"), 5),
        (logged("<NOSRV>", 503), 30),
        (logged("replica0", -1, end="CH"), 30),
        (logged("replica0"), 30),
        (logged("spare0", 500), 30),
        (logged("replica0", end="SD"), 30),
        (logged("replica101", total=700), 30),
    ]:
        comparison.add_request(record, line, when, running)
    assert record["releases"] == {
        "new": {"requests": 3, "errors": 2, "latency": {str(comparison.bucket_of(1000)): 1}},
        "old": {"requests": 1, "errors": 0, "latency": {str(comparison.bucket_of(200)): 1}},
    }


def test_the_hosts_figures_add_up(fleet):
    old = fleet.replicas("a")[0].release
    fleet.deploy(trial="2")
    new, fast, slow = fleet.replicas("a")[0].release, comparison.bucket_of(200), comparison.bucket_of(3000)
    fleet.hosts["a"].traffic = {
        "ocr": {old: Traffic(requests=90, latency={fast: 90}), new: Traffic(requests=4, errors=4, cut_off=1)}
    }
    fleet.hosts["b"].traffic = {"ocr": {old: Traffic(requests=10, latency={slow: 10}), new: Traffic(cut_off=2)}}
    (found,) = comparisons(fleet.site.members, fleet.hosts)
    assert found["trial"] == {
        "releases": [new],
        "replicas": 2,
        "requests": 4,
        "errors": 4,
        "p50": None,
        "p95": None,
        "cut_off": 3,
    }
    assert (found["running"]["requests"], found["running"]["cut_off"]) == (100, None)
    assert [found["running"][name] for name in ("p50", "p95")] == pytest.approx([0.2, 3], rel=0.03)
