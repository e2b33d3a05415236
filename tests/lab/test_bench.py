"""bench against stand-ins that take a fixed time for a page. The tests share one lab."""

import json
import signal

import pytest
import yaml

from tests.lab.harness import eventually, lossless, running_lab

pytestmark = pytest.mark.long

QUICK = ("bench", "-y", "--seconds", "1")
SEATS, SLEEP = 2, 0.15


@pytest.fixture(scope="module")
def site():
    with running_lab(atlas=1, gw=1) as site:
        with site.edit() as content:
            # Its gate would take a seat from the measurement.
            content["heal"] = {"interval": 0}
            content["ssh"]["timeout"] = 10
            content["services"]["atlas"] |= {
                "serve": {"max-num-seqs": SEATS},
                "env": {"LAB_SLEEP": str(SLEEP)},
                "gate": {"languages": ["en"], "burst": 0},
            }
        site.deploy()
        yield site


def traces(site):
    state = "/var/lib/ocrfleet/services/atlas"
    listing = f"find /opt/ocrfleet -maxdepth 3 | sort; ls {state} | grep -v switch; readlink {state}/*/current"
    return site.sh("atlas-1", f"{listing} {state}/*/good; cat {state}/service.json"), site.release("atlas")


def in_experiment(site):
    command = 'grep -l \'"stage": "aside".*"trial": true\' /run/ocrfleet/atlas/*.json || true'
    return site.sh("atlas-1", command)


def test_a_slow_card_is_named(site, tmp_path):
    site.lab.set_fault("atlas-1", 1, "slow")
    try:
        done = site.cli(*QUICK, "--concurrency", "2", "-o", tmp_path)
    finally:
        site.lab.set_fault("atlas-1", 1, None)
    (found,) = json.loads((tmp_path / "bench.json").read_text())["services"]
    assert [(each["name"], each["slow"]) for each in found["replicas"]] == [("atlas-1:0", False), ("atlas-1:1", True)]
    assert found["replicas"][0]["pages_per_second"] <= SEATS / SLEEP
    assert found["fleet"]["pages_per_second"] > 0
    assert found["fleet"]["urls"] == [site.endpoint("atlas", "gw-1")["url"]]
    assert "Slow: atlas-1 device 1" in done.stdout
    assert "Slow: atlas-1 device 1" in (tmp_path / "bench.html").read_text()


def test_an_experiment_picks_the_fastest_setting_and_leaves_no_trace(site):
    before = traces(site)
    with lossless(site, "atlas", clients=2):
        done = site.cli(*QUICK, "--concurrency", "4", "--try", "max-num-seqs=1,4")
    lines = done.stdout.partition("# Merge")[2].partition("\n")[2]
    assert yaml.safe_load(lines) == {"services": {"atlas": {"serve": {"max-num-seqs": 4}}}}, done.text
    assert traces(site) == before
    site.cli("plan", "--check")


def test_a_setting_that_misreads_is_never_picked(site):
    before = traces(site)
    tries = ("--try", "env.LAB_FAULT=garbage", "--try", "max_num_seqs=8")
    experiments = site.report(*QUICK, "--concurrency", "4", *tries)["services"][0]["trials"]
    assert "misread" in experiments["settings"][1]["rejected"]
    assert (experiments["site_file"], experiments["restored"]) == (None, True)
    assert traces(site) == before


def test_a_patch_is_tried_in_a_runtime_that_goes_again(site):
    before = traces(site)
    found = site.report(*QUICK, "--concurrency", "2", "--try", "patches.fia-4in1=on,off")["services"][0]
    assert [(each["settings"], each["rejected"]) for each in found["trials"]["settings"]] == [
        ({}, None),
        ({"patches": {"fia-4in1": None}}, None),
    ]
    assert traces(site) == before
    site.cli("plan", "--check")


@pytest.mark.parametrize("ending", ["interrupt", "kill", "cut", "reboot"])
def test_an_experiment_that_is_cut_short_is_undone(site, ending):
    if ending == "reboot":
        with site.edit() as content:
            content["heal"] = {"interval": 5}
        site.deploy()
    before = traces(site)
    process = site.start("ocrfleet", "bench", "-y", "--seconds", 300, "--try", "max-num-seqs=4")
    try:
        eventually(lambda: in_experiment(site))
        if ending == "reboot":
            site.lab.reboot("atlas-1", hard=True)
            process.kill()
            eventually(lambda: site.all_ready("atlas"), 90)
        elif ending == "cut":
            site.lab.cut("atlas-1")
            try:
                assert "restores the replica by itself" in process.communicate(timeout=240)[1]
                eventually(lambda: not site.sh("atlas-1", "ls /opt/ocrfleet/releases/atlas | grep experiment || true"))
            finally:
                site.lab.mend("atlas-1")
        else:
            assert "bench --try" in site.cli("undrain", "-y", "atlas-1:0", code=1).text
            with lossless(site, "atlas", clients=2):
                process.send_signal(signal.SIGINT if ending == "interrupt" else signal.SIGKILL)
                out, err = process.communicate(timeout=60)
                if ending == "interrupt":
                    assert (process.returncode, site.all_ready("atlas")) == (1, True), err
                    assert "is as it was before" in out
                eventually(lambda: site.all_ready("atlas"))
    finally:
        process.kill()
    eventually(lambda: traces(site) == before, 10)
    site.cli("plan", "--check")
