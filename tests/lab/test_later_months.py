"""Trials and rolling maintenance, under load, on two hosts of two cards behind a gateway. The tests run in order."""

from collections import Counter

import pytest

from tests.lab.harness import chat_body, eventually, lossless, running_lab

HOSTS = ["atlas-1", "atlas-2"]
MODEL = "PaddleOCR-VL-0.9B"
BODIES = [chat_body(MODEL, "sleep 0.2"), chat_body(MODEL, "sleep 1", stream=True)]


@pytest.fixture(scope="module")
def site():
    with running_lab(atlas=2, gw=1) as site:
        with site.edit("atlas") as service:
            service["gate"] = {"languages": ["en"], "burst": 0}
        site.deploy()
        yield site


def counts(site):
    assert site.all_ready()
    return sorted(Counter(each["release"] for each in site.replicas()).values())


def boots(site):
    return {host: each.boot for host, each in site.installations().items()}


def states(site, host):
    return {each["state"] for each in site.replicas() if each["host"] == host}


@pytest.mark.ci
def test_a_trial_holds_until_it_is_promoted_and_hosts_are_maintained_with_no_request_lost(site):
    old, before = site.release("atlas"), boots(site)
    with lossless(site, "atlas", bodies=BODIES, clients=6) as load:
        site.set_env("atlas", LAB_TAG="new")
        site.deploy("--trial", "25%")
        assert counts(site) == [1, 3]
        starts = site.starts()
        assert "a trial of atlas is open" in site.deploy().text
        assert site.starts() == starts
        eventually(lambda: sum(who.endswith(":new") for who in load.served) > 3)

        assert "Downtime" not in site.cli("reboot", "-y", "--limit", "atlas").text
        assert [host for host, boot in boots(site).items() if boot != before[host]] == HOSTS
        assert counts(site) == [1, 3]
        (trial,) = site.report("status")["trials"]
        assert (trial["running"]["releases"], trial["running"]["replicas"], trial["trial"]["replicas"]) == ([old], 3, 1)
        for side in (trial["running"], trial["trial"]):
            assert (side["requests"] > 3, side["errors"], side["cut_off"]) == (True, 0, 0)
            assert 0.19 < side["p50"] <= side["p95"]

        site.cli("promote", "-y")
        assert site.release("atlas") == trial["trial"]["releases"][0]
        site.cli("restart", "-y")
    assert site.report("status")["trials"] == []
    site.cli("plan", "--check")


@pytest.mark.ci
def test_a_bad_trial_shows_in_status_and_is_rolled_back_with_no_request_lost(site):
    good = site.release("atlas")
    with site.restored(), lossless(site, "atlas", bodies=BODIES[:1], clients=6):
        site.set_env("atlas", LAB_FAULT="slow")
        site.deploy("--trial", "1")

        def compared():
            (trial,) = site.report("status")["trials"]
            return trial["trial"]["requests"] > 5 and trial

        trial = eventually(compared)
        assert trial["trial"]["p50"] > 2 * trial["running"]["p50"]
        shown = site.cli("status").stdout
        assert "CUT OFF" in shown and max(map(len, shown.splitlines())) <= 80
        site.cli("rollback", "-y")
        assert "rolled back" in site.deploy(code=1).text
    assert site.release("atlas") == good
    assert "No trial is open" in site.cli("promote", "-y", code=1).text


@pytest.mark.ci
def test_a_rolling_command_stops_at_a_host_that_is_not_sound_and_a_rerun_goes_on(site):
    rolling = ("exec", "--rolling", "-y", "--limit", "atlas", "--", "! pgrep VLLM && echo ran >> /root/runs")
    with lossless(site, "atlas", bodies=BODIES, clients=4):
        site.lab.set_fault("atlas-2", 1, None)
        site.sh("atlas-2", "mkdir /root/runs")
        assert "the command exited with" in site.cli(*rolling, code=1).text
        site.sh("atlas-2", "rmdir /root/runs")
        site.lab.set_fault("atlas-2", 1, "garbage")
        failed = site.cli(*rolling, code=1).text
        assert "has done atlas-1" in failed and "atlas on device 1" in failed
        assert (states(site, "atlas-1"), states(site, "atlas-2")) == ({"ready"}, {"drained"})
        assert "down elsewhere" in site.cli("reboot", "-y", "--limit", "atlas-1", code=1).text
        site.lab.set_fault("atlas-2", 1, None)
        site.cli(*rolling)
    assert site.all_ready()
    assert [site.sh(host, "cat /root/runs") for host in HOSTS] == ["ran", "ran"]


@pytest.mark.long
def test_replies_that_are_cut_off_are_counted_for_their_release(site):
    with site.restored():
        site.set_env("atlas", LAB_TAG="third")
        site.deploy("--trial", "50%")
        with lossless(site, "atlas", bodies=[chat_body(MODEL, "sleep 0.1", max_tokens=2)], accept="sl".__eq__) as load:
            eventually(lambda: len(load.served) > 40)
        (trial,) = site.report("status")["trials"]
        on_trial = sum(who.endswith(":third") for who in load.served)
        assert [trial[side]["cut_off"] for side in ("trial", "running")] == [on_trial, len(load.served) - on_trial]
        assert [trial[side]["requests"] for side in ("trial", "running")] == [on_trial, len(load.served) - on_trial]
        site.cli("verify")
        site.cli("doctor")
        assert [each["state"] for each in site.report("releases")["releases"]][:2] == ["on trial", "running"]
        site.cli("rollback", "-y")


@pytest.mark.long
def test_a_host_that_fails_preflight_stays_out_and_the_only_gateway_is_asked_about(site):
    before = boots(site)
    refused = site.cli("reboot", code=2).text
    assert "atlas has nothing serving while the only gateway, gw-1, reboots" in refused
    assert boots(site) == before
    upgrade = ("exec", "--rolling", "--reboot", "-y", "--", "sed -i s/OK/Alarm/ /etc/lab/devices.json")
    assert "its health is Alarm" in site.cli(*upgrade, code=1).text
    assert [host for host, boot in boots(site).items() if boot != before[host]] == ["atlas-1"]
    assert "it is out for ocrfleet exec --rolling" in site.cli("status").stdout
    site.sh("atlas-1", "sed -i s/Alarm/OK/ /etc/lab/devices.json")
    site.cli("undrain", "-y", "atlas-1")
    assert "All is well" in site.cli("status").stdout
