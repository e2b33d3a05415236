"""`ocrfleet ocr` through fronts, while an engine dies."""

import io
import json
import re

import pytest
from PIL import Image

from tests.lab.harness import eventually, picture, running_lab, send

TEXTS = [f"Order {number} shipped" for number in range(2340, 2364)]


def requests_at_first_replica(site, url):
    _, metrics = send(url, site.key, path="/metrics/replica/0")
    return float(re.search(r"^vllm:num_requests_running\S* (\S+)", metrics, re.MULTILINE)[1])


@pytest.mark.long
def test_a_replica_that_is_killed_in_a_batch_loses_no_page(tmp_path):
    first, *rest = (Image.open(io.BytesIO(picture(text, (640, 128)))) for text in TEXTS)
    first.save(tmp_path / "orders.tif", save_all=True, append_images=rest, compression="tiff_lzw")
    with running_lab(cuda=1) as site:
        site.set_env("cuda", LAB_SLEEP="1")
        site.deploy()
        url = site.endpoint("cuda")["url"]
        batch = site.start("ocrfleet", "ocr", tmp_path / "orders.tif", "-o", tmp_path / "out", "--concurrency", 6)
        try:
            eventually(lambda: requests_at_first_replica(site, url))
            site.sh("cuda-1", "systemctl kill --signal KILL ocrfleet-cuda@0")
            _, said = batch.communicate(timeout=120)
        finally:
            batch.kill()
        assert batch.returncode == 0, said
        log = site.sh("cuda-1", "journalctl --sync; journalctl -u 'ocrfleet-cuda-front*'")
        assert "/v1/chat/completions 502 " in log, "the kill met no request"
    pages = json.loads((tmp_path / "out/orders.tif.json").read_text())["pages"]
    assert [page["text"] for page in pages] == TEXTS


@pytest.mark.long
def test_a_replica_that_answers_noise_costs_no_page(tmp_path):
    first, *rest = (Image.open(io.BytesIO(picture(text, (640, 128)))) for text in TEXTS)
    first.save(tmp_path / "orders.tif", save_all=True, append_images=rest, compression="tiff_lzw")
    with running_lab(cuda=1) as site:
        site.deploy()
        # Healing would take the replica out.
        site.sh("cuda-1", "systemctl stop ocrfleet-heal.timer ocrfleet-heal.service")
        site.lab.set_fault("cuda-1", 0, "garbage")
        # Noise comes at once, so least connections alone would send most retries back to it.
        site.cli("ocr", tmp_path / "orders.tif", "-o", tmp_path / "out", "--concurrency", 6)
        log = site.sh("cuda-1", "journalctl --sync; journalctl -u 'ocrfleet-cuda-front*'")
    noisy, sound = (log.count(f"/v1/chat/completions 200 replicas/replica{device} ") for device in (0, 1))
    assert 0 < noisy <= sound == len(TEXTS)
    pages = json.loads((tmp_path / "out/orders.tif.json").read_text())["pages"]
    assert [page["text"] for page in pages] == TEXTS
