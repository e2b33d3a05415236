"""One host with one card and no gateway, on which replicas share the card."""

import pytest
import yaml

from ocrfleet.lab.services import add_service
from tests.lab.harness import chat_body, lossless, running_lab

HOST = "cuda-1"


@pytest.fixture(scope="module")
def site():
    with running_lab(cuda=1, devices=1) as site:
        with site.edit("cuda") as service:
            service |= {"replicas_per_device": 2, "gate": {"languages": ["en"], "burst": 0}}
        site.deploy()
        yield site


def ready(site):
    return [each["replica"] for each in site.replicas("cuda") if each["state"] == "ready"]


def engine_memory(site):
    return site.sh(HOST, "nvidia-smi --query-compute-apps=used_memory --format=csv,noheader,nounits").split()


def set_count(site, count):
    with site.edit("cuda") as service:
        service["replicas_per_device"] = count


@pytest.mark.ci
def test_one_card_moves_to_the_next_model_and_loses_no_request_for_the_old_name(site):
    first, old_name = site.release("cuda"), site.endpoint("cuda")["model"]
    add_service(site.lab, "cuda", "paddleocr-vl-1.6-cuda", [HOST], replicas_per_device=2, gate={"burst": 0})
    with lossless(site, "cuda", bodies=[chat_body(old_name, f"sleep {seconds}") for seconds in (0.2, 1.5)]):
        assert "is down while" not in site.deploy().text
    assert site.release("cuda") != first
    assert (old_name, site.endpoint("cuda")["model"]) == ("PaddleOCR-VL-0.9B", "PaddleOCR-VL-1.6-0.9B")
    assert ready(site) == [0, 100]
    assert len(set(engine_memory(site))) == 1


@pytest.mark.long
def test_the_number_changes_and_rolls_back_with_no_request_lost(site):
    with lossless(site, "cuda"):
        set_count(site, 3)
        site.deploy()
        assert ready(site) == [0, 100, 200]
        site.cli("verify")
        site.cli("rollback", "-y")
        assert ready(site) == [0, 100]
        site.deploy("--waive", "hold")
        set_count(site, 2)
        site.deploy()
    assert ready(site) == [0, 100]
    site.cli("plan", "--check")
    site.cli("verify")


@pytest.mark.long
def test_a_bad_release_with_another_number_is_reverted(site):
    release, memory = site.release("cuda"), engine_memory(site)
    for count in (1, 3):
        with site.restored():
            set_count(site, count)
            site.set_env("cuda", LAB_FAULT="garbage")
            site.deploy(code=1)
        assert (site.release("cuda"), ready(site), engine_memory(site)) == (release, [0, 100], memory)


@pytest.mark.long
def test_bench_tunes_the_number_and_puts_the_card_back(site):
    with site.edit("cuda") as service:
        service |= {"serve": {"max-num-seqs": 1}, "env": {"LAB_SLEEP": "0.3"}}
    site.deploy()
    release, memory = site.release("cuda"), engine_memory(site)
    tries = ("bench", "-y", "--seconds", "2", "--concurrency", "12", "--try", "replicas_per_device=3,1")
    assert "--waive floor" in site.cli(*tries, code=1).text
    (found,) = site.report(*tries, "--waive", "floor")["services"]
    assert yaml.safe_load(found["trials"]["site_file"]) == {"services": {"cuda": {"replicas_per_device": 3}}}
    assert (site.release("cuda"), ready(site), engine_memory(site)) == (release, [0, 100], memory)
    assert len(site.replicas("cuda")) == 2
    site.cli("plan", "--check")
