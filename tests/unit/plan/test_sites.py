"""Sites kept apart, machines under other names, and operators who share a site."""

import pytest

from ocrfleet.errors import InputError
from ocrfleet.plan.describe import as_text
from ocrfleet.plan.model import Checkout
from ocrfleet.plan.preflight import ownership
from ocrfleet.plan.restart import plan_restart
from ocrfleet.sitefile import load_fleet
from ocrfleet.sitefile.starter import write_starter
from ocrfleet.state.keys import KeySet
from ocrfleet.state.ledger import Ledger
from tests.unit.fake_fleet import FakeFleet, atlas, calls, host, service


def checks(plan):
    return [(each.host, each.problem.check) for each in plan.findings if each.scope == "run"]


@pytest.fixture
def prod(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas(), "s": atlas(), "g": host()})
    fleet.write({"ocr": service("ab")}, gateways=["g"], name="prod").deploy()
    return fleet


def other_site(fleet, folder, key="another key"):
    """A second site file for the same machines."""
    (folder / "other").mkdir()
    other = FakeFleet(folder / "other", fleet.hosts)
    other.texts, other.key = fleet.texts, key
    return other


def as_released(fleet):
    """The first release recorded no owner."""
    for each in fleet.hosts.values():
        each.owner = None
        for installed in each.services.values():
            installed.ledger = installed.ledger.model_copy(update={"machines": {}, "gateways": [], "authors": {}})


def test_every_command_refuses_another_sites_gateway_with_both_names(prod, tmp_path):
    staging = other_site(prod, tmp_path).write({"ocr": service("s")}, gateways=["g"], name="staging")
    restart = plan_restart(staging.site, staging.survey(), (), ())
    for plan in (staging.plan(), staging.plan(waive=["removal"]), staging.removal("s"), staging.rollback(), restart):
        assert ("g", "site") in checks(plan)
        assert 'the site "prod", and this site is "staging"' in as_text(plan)


def test_a_file_with_no_name_is_told_the_name_to_add(prod):
    plan = prod.write({"ocr": service("ab")}, gateways=["g"]).plan()
    assert 'add the line name: "prod"' in as_text(plan) and plan.blocked


def test_a_name_may_be_in_any_script_and_is_one_visible_line(prod):
    assert prod.write({"ocr": service("a")}, name="生产 e\u0301").site.name == "生产 é"
    for name in ("a\nb", "\x1b[2J", " ", "x" * 65):
        with pytest.raises(InputError, match="name"):
            prod.write({"ocr": service("a")}, name=name)


def test_init_gives_two_folders_of_one_name_different_sites(tmp_path, monkeypatch):
    names = set()
    for team in "abc":
        (folder := tmp_path / team / "OCR fleet").mkdir(parents=True)
        monkeypatch.setenv("OCRFLEET_FILE", str(folder / "fleet.yml"))
        names.add(load_fleet(write_starter("paddleocr-vl-atlas", ["a"])).name)
    assert len(names) == 3 and all(name.startswith("ocr-fleet-") for name in names)


def test_a_site_gains_its_name_with_no_restart(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas()})
    fleet.write({"ocr": service("a")}).deploy()
    as_released(fleet)
    plan = fleet.write({"ocr": service("a")}, name="prod").deploy()
    assert fleet.hosts["a"].owner.site == "prod" and not plan.rollouts[0].moves
    assert not fleet.plan().changes


@pytest.mark.parametrize("limit", [None, "s"])
@pytest.mark.parametrize("names", [{}, {"name": "prod"}])
def test_hosts_with_no_recorded_name_are_told_apart_by_their_keys(prod, tmp_path, limit, names):
    other_site(prod, tmp_path).write({"ocr": service("s")}).deploy()
    as_released(prod)
    assert checks(prod.write({"ocr": service("abs")}, gateways=["g"], **names).plan(limit)) == [("s", "site")]


def test_with_no_key_and_no_name_neither_of_two_sites_wins(prod, tmp_path):
    other_site(prod, tmp_path).write({"ocr": service("s")}).deploy()
    as_released(prod)
    prod.key = "neither's key"
    plan = prod.write({"ocr": service("abs")}, gateways=["g"]).plan(waive=["site"])
    assert plan.blocked and "(a, b, g) and (s) have no API key in common" in as_text(plan)


def test_a_host_that_missed_a_whole_rotation_is_still_ours(prod):
    old = prod.hosts["a"].keys
    rotated = old.adding("next", "2026-02-01")
    for name in "bg":
        prod.hosts[name].keys = rotated.keeping(rotated.keys[1:])
    prod.key = "next"
    assert checks(prod.plan()) == []


def test_a_host_that_is_taken_over_brings_neither_keys_nor_history(prod, tmp_path):
    other_site(prod, tmp_path).write(
        {"ocr": service("s", devices=[0]), "old": service("s", devices=[1], port=9)}, name="old"
    ).deploy()
    theirs = prod.hosts["s"]
    theirs.keys = KeySet(serial=99, keys=theirs.keys.keys)
    theirs.service("ocr").ledger = Ledger(serial=99, held=["theirs"])
    prod.write({"ocr": service("abs", devices=[0])}, gateways=["g"], name="prod")
    survey = ownership.taking_over(prod.survey())
    assert (survey.snapshots["s"].keys, survey.snapshots["s"].service("ocr").ledger) == (None, Ledger())
    plan = prod.deploy(waive=["site"])
    assert calls(plan, "identity.claim", "s")[0].arguments["taken_over"]
    assert (theirs.owner.site, theirs.keys, list(theirs.services)) == ("prod", prod.hosts["a"].keys, ["ocr"])
    assert prod.hosts["a"].service("ocr").ledger.held == []


def test_a_pipeline_that_is_taken_over_restarts_with_our_key(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas()})
    services = {"ocr": service("a"), "pages": service("a", "pipeline", vlm="ocr")}
    fleet.write(services, name="old").deploy()
    model, pages = fleet.write(services, name="new").plan(waive=["site"]).rollouts
    assert not model.moves and [move.force for move in pages.moves.values()] == [True] * 4


@pytest.mark.parametrize(
    ("services", "gateways", "where"),
    [
        ({"staging": service("s")}, ["g"], "g"),
        ({"ocr": service("s")}, ["g"], "g"),
        ({"staging": service("a", "pipeline", vlm="v"), "v": service("s")}, [], "ocr"),
        ({"ocr": service("ab", expose="direct", api_key=False)}, ["g"], "g"),
    ],
)
def test_a_copy_with_the_same_name_removes_nothing_unasked(prod, services, gateways, where):
    prod.write(services, gateways=gateways, name="prod")
    assert checks(prod.plan()) == [(where, "removal")]
    assert "--waive removal" in as_text(prod.plan())
    assert checks(prod.plan(waive=["removal"])) == []


def test_a_site_file_cannot_waive_what_guards_against_its_copies(prod):
    for check in ("site", "removal", "stale"):
        with pytest.raises(InputError, match="is not a check"):
            prod.write({"ocr": service("ab", waive=[check])})


@pytest.mark.parametrize("released", [False, True])
def test_a_host_under_a_new_name_is_the_same_machine(prod, released):
    if released:
        as_released(prod)
    prod.hosts |= {"a2": prod.hosts["a"], "b2": prod.hosts["b"]}
    addresses = {"a2": {"address": "a"}, "b2": {"address": "b"}} if released else {}
    plan = prod.write({"ocr": service(["a2", "b2"])}, gateways=["g"], name="prod", hosts=addresses).deploy()
    assert "remove" not in as_text(plan)
    assert checks(prod.removal(["a"])) == [("a", "machine")]
    prod.unreachable = {"a2"}
    assert checks(prod.removal(["a"])) == [("a", "machine")]


def test_two_names_of_one_machine_stop_a_deploy(prod):
    prod.hosts["a2"] = prod.hosts["a"]
    assert ("a2", "machine") in checks(prod.write({"ocr": service(["a", "a2"])}, name="prod").plan())


def test_a_clone_of_a_deployed_disk_gets_an_id_of_its_own(prod):
    prod.hosts["c"] = prod.hosts["a"].model_copy(deep=True, update={"boot": "another boot"})
    prod.write({"ocr": service("abc")}, gateways=["g"], name="prod").deploy()
    assert len({prod.hosts[name].owner.machine for name in "abc"}) == 3
    assert not prod.plan().changes


def test_an_older_ocrfleet_refuses_a_newer_ones_hosts(prod):
    prod.hosts["b"].owner.version = "999.0"
    assert checks(prod.plan()) == checks(prod.removal("b")) == [("b", "version")]


class TestTwoOperators:
    """The fake clock is at 000001 when the other operator deploys."""

    @pytest.fixture
    def fleet(self, tmp_path):
        fleet = FakeFleet(tmp_path, {"a": atlas()})
        fleet.checkout = Checkout("theirs")
        fleet.write({"ocr": service("a", env={"A": "1"})}).deploy()
        fleet.write({"ocr": service("a", env={"A": "2"})}).deploy()
        return fleet

    @pytest.mark.parametrize(
        ("checkout", "env", "stale"),
        [
            (Checkout("mine", "000000", "000000"), {"A": "1"}, True),
            (Checkout("mine", "000000", "000000"), {"A": "0"}, True),
            (Checkout("mine", "000000", "000009"), {"A": "1", "B": "1"}, True),
            (Checkout("mine", "000000", "000009"), {"A": "2", "B": "1"}, False),
            (Checkout("mine", "000000", "000009"), {"A": "3"}, False),
            (Checkout("mine", "000000", "000000"), {"A": "2"}, False),
            (Checkout("a fresh clone", "000009", "000009"), {"A": "1"}, False),
            (Checkout("theirs", "000000", "000009"), {"A": "1"}, False),
        ],
    )
    def test_only_a_checkout_that_missed_the_change_is_stale(self, fleet, checkout, env, stale):
        fleet.checkout = checkout
        fleet.write({"ocr": service("a", env=env)})
        assert checks(fleet.plan()) == ([("ocr", "stale")] if stale else [])
        assert not stale or "(env.A), which was deployed from theirs" in as_text(fleet.plan())
        assert checks(fleet.plan(waive=["stale"])) == []
