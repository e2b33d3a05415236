"""A container recipe under Docker. The tests share one lab, in order."""

import json

import pytest

from ocrfleet.lab import layers
from ocrfleet.lab.services import add_service
from tests.lab import journey
from tests.lab.harness import eventually, running_lab

pytestmark = pytest.mark.long

HOST, SERVICE = "atlas-1", "atlas"


@pytest.fixture(scope="module")
def site():
    with running_lab(atlas=1, docker=True) as site:
        add_service(site.lab, SERVICE, "paddleocr-vl-atlas-container-patched", [HOST])
        journey.assert_deploys_and_reads(site, SERVICE)
        yield site


def containers(site):
    return json.loads(site.sh(HOST, "docker inspect $(docker ps --quiet)"))


def test_docker_runs_each_replica_unprivileged_on_its_own_chip_from_the_patched_image(site):
    assert site.sh(HOST, "command -v podman || true") == ""
    chips = []
    for found in containers(site):
        assert not found["HostConfig"]["Privileged"]
        root = f"/proc/{found['State']['Pid']}/root"
        chips.append(site.sh(HOST, f"cd {root}/dev && echo davinci[0-9]*"))
        assert "lru_cache" in site.sh(
            HOST, f"grep -B1 '^def _get_device_index' {root}/{layers.SITE}/torch_npu/npu/utils.py"
        )
    assert sorted(chips) == ["davinci0", "davinci1"]


def test_it_rolls_out_and_back_with_no_request_lost(site):
    journey.assert_rolls_out_and_back(site, SERVICE)


def test_verify_passes(site):
    journey.assert_verifies(site)


def test_a_second_run_changes_nothing(site):
    journey.assert_a_second_run_changes_nothing(site)


@pytest.mark.parametrize("event", ["daemon restart", "power cut"])
def test_replicas_come_back_by_themselves(site, event):
    before = {found["Id"] for found in containers(site)}
    if event == "power cut":
        site.lab.reboot(HOST, hard=True)
    else:
        site.sh(HOST, "systemctl restart docker")
    eventually(lambda: len(set(site.sh(HOST, "docker ps --quiet --no-trunc").split()) - before) == 2, 180)
    eventually(site.all_ready, 180)
    assert site.read(SERVICE, journey.TEXT) == journey.TEXT


def test_remove_leaves_no_container_or_image(site):
    journey.assert_removal_leaves_nothing(site)
    assert site.sh(HOST, "docker ps --all --quiet; docker images --all --quiet") == ""
