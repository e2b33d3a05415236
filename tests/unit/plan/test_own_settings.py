"""One host's own flags, secrets, hooks, weights that hosts have, and what a plan says of a change."""

import json

import pytest

from ocrfleet.cli.releases import kept_releases
from ocrfleet.errors import InputError
from ocrfleet.plan.describe import as_json, as_text
from ocrfleet.sitefile import load_fleet, load_site
from tests.unit.fake_fleet import FakeFleet, calls, cuda, moves, service

SECRET = "correct horse"


@pytest.fixture
def fleet(tmp_path):
    fleet = FakeFleet(tmp_path, {name: cuda() for name in "abc"})
    change(fleet).deploy()
    return fleet


def change(fleet, hosts=None, recipe="cuda", serve=None, **overrides):
    serve = {"max-num-seqs": 256, **(serve or {})}
    return fleet.write({"ocr": service("abc", recipe, serve=serve, **overrides)}, hosts=hosts or {})


def file_of(fleet, host, name):
    return fleet.texts[f"{fleet.replicas(host)[0].instance}/{name}"]


def running(fleet):
    return {host: fleet.replicas(host)[0].release for host in fleet.hosts}


def test_a_hosts_own_settings_restart_that_host_alone_behind_a_canary(fleet):
    own = {"serve": {"max_num_seqs": 64, "trust-remote-code": None}, "env": {"OMP_NUM_THREADS": "2"}}
    plan = change(fleet, {"b": own}).deploy()
    assert set(moves(plan)) == {("b", 0), ("b", 1)} and "wave 1 (canary)" in as_text(plan)
    launch = " ".join(file_of(fleet, "b", "launch").replace("\\\n", "").split())
    assert "--max-num-seqs 64" in launch and "OMP_NUM_THREADS=2" in launch and "trust-remote-code" not in launch
    (front,) = calls(plan, "proxy.install")
    assert "maxconn 64" in front.arguments["config"]
    assert not fleet.plan().changes


def test_a_rollback_undoes_a_hosts_own_settings_and_their_removal(fleet):
    common = running(fleet)
    change(fleet, {"b": {"serve": {"max-num-seqs": 64}}}).deploy()
    with_own = running(fleet)
    change(fleet).deploy()
    assert running(fleet) == common != with_own
    assert {host for host, _ in moves(fleet.apply(fleet.rollback()))} == {"b"}
    assert running(fleet) == with_own


def test_a_rollback_of_new_own_settings_goes_back_one_change_only(fleet):
    change(fleet, env={"A": "1"}).deploy()
    before = running(fleet)
    change(fleet, {"b": {"env": {"A": "2"}}}, env={"A": "1"}).deploy()
    fleet.apply(fleet.rollback())
    assert running(fleet) == before
    assert [each.problem.check for each in fleet.plan().findings] == ["hold"]


def test_later_entries_win_flag_by_flag(fleet):
    hosts = {"n[1:2]": {"serve": {"seed": 1, "max-num-seqs": 8}}, "n2": {"serve": {"seed": 2}}}
    site = fleet.write({"ocr": service(["n[1:2]"], "cuda")}, hosts=hosts).site
    assert site.settings("n2").serve == {"seed": 2, "max-num-seqs": 8}


@pytest.mark.parametrize(
    ("own", "words"),
    [
        ({"serve": {"max-num-seq5": 1}}, "hosts.b.serve.max-num-seq5"),
        ({"serve": {"served-model-name": "x"}}, "same on all"),
        ({"serve": {"tensor-parallel-size": 2}}, "must be 1"),
        ({"serve": ["x"]}, "must be a map"),
        ({"env": {"CUDA_VISIBLE_DEVICES": "1"}}, "sets this variable itself"),
        ({"env": {"T": {"from_env": "hunter 2"}}}, "{from_env: NAME}"),
    ],
)
def test_bad_own_settings_are_named_and_stop_only_what_deploys(fleet, own, words):
    fleet.file.write_text(
        json.dumps({"services": {"ocr": service("ab", "cuda")}, "hosts": {"b": own | {"address": "x"}}})
    )
    with pytest.raises(InputError) as caught:
        load_site(fleet.file, check_flags=True)
    assert words in str(caught.value) and "hunter" not in str(caught.value)
    assert load_fleet(fleet.file).settings("b").address == "x"


def test_the_plan_gives_old_and_new_values(fleet):
    plan = change(fleet, serve={"max-num-seqs": 77}, packages={"vllm": "0.13.1"}, env={"T": SECRET}).plan()
    lines = ["--max-num-seqs 256 -> 77", "vllm 0.13.0 -> 0.13.1", "env T added"]
    assert [each["lines"] for each in as_json(plan)["differences"]] == [lines]
    assert "".join(f"\n  {line}" for line in lines) in as_text(plan) and SECRET not in as_text(plan)


def test_releases_are_listed_newest_first_with_what_they_hold(fleet):
    change(fleet, serve={"max-num-seqs": 77}, env={"T": SECRET}).deploy()
    rows = list(kept_releases("ocr", fleet.hosts))
    found = [(row["state"], row["replicas"], row["flags"]["--max-num-seqs"]) for row in rows]
    assert found == [("running", 6, "77"), ("kept", 0, "256")]
    assert rows[0]["packages"]["vllm"] == "0.13.0" and "T" in rows[0]["env"] and SECRET not in json.dumps(rows)


@pytest.mark.parametrize("recipe", ["cuda", "cuda-genai-container"])
def test_a_secret_is_in_one_file_and_a_new_value_is_a_rollout(tmp_path, monkeypatch, recipe):
    fleet = FakeFleet(tmp_path, {name: cuda() for name in "abc"})
    change(fleet, recipe=recipe, env={"TOKEN": {"from_env": "OCR_TOKEN"}}, waive=["container"])
    with pytest.raises(InputError, match="OCR_TOKEN, which is unset"):
        fleet.plan()
    monkeypatch.setenv("OCR_TOKEN", SECRET)
    plan = fleet.deploy()
    (holder,) = (path for path, text in fleet.texts.items() if SECRET in text)
    assert f"EnvironmentFile={holder}\n" in file_of(fleet, "a", "unit")
    assert ("--env=TOKEN" in file_of(fleet, "a", "launch")) == (recipe != "cuda")
    assert SECRET not in as_text(plan) + json.dumps(as_json(plan)) + repr(plan)
    assert not fleet.plan().changes
    monkeypatch.setenv("OCR_TOKEN", "another")
    assert "env TOKEN changed" in as_text(fleet.deploy())
    monkeypatch.delenv("OCR_TOKEN")
    fleet.apply(fleet.rollback())
    assert f"EnvironmentFile={holder}\n" in file_of(fleet, "a", "unit")


def test_a_hook_is_part_of_the_release_however_it_was_saved(fleet, tmp_path):
    (tmp_path / "warm.sh").write_bytes(b"\xef\xbb\xbf#!/bin/sh\r\necho warm\r\n")
    assert "hook before_start added" in as_text(change(fleet, hooks={"before_start": "warm.sh"}).deploy())
    assert file_of(fleet, "a", "before_start") == "#!/bin/sh\necho warm\n"
    (tmp_path / "warm.sh").unlink()
    with pytest.raises(InputError, match=r"hooks\.before_start: .*warm\.sh cannot be read"):
        fleet.plan()


def test_weights_on_hosts_are_verified_and_not_sent(fleet):
    plan = change(fleet, weights={"host_path": "/mnt/nfs/my model"}).deploy()
    assert [call.blobs for call in calls(plan, "weights.link")] == [()] * 3 and not calls(plan, "weights.place")
    assert 'RequiresMountsFor=/opt/ocrfleet "/mnt/nfs/my model"\n' in file_of(fleet, "a", "unit")
