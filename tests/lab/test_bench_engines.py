"""bench against real vLLM and the real pipeline server."""

import re

import pytest

from ocrfleet.lab.services import add_service
from tests.lab.harness import picture, running_lab, send

pytestmark = pytest.mark.long


def bench(site, folder, *arguments, code=0):
    (folder / "page.png").write_bytes(picture("Order 5163 shipped"))
    quick = "--seconds", "1", "--concurrency", "1"
    return site.report("bench", "-y", folder / "page.png", *quick, "-o", folder, *arguments, code=code)["services"][0]


def test_a_pipeline_is_measured_and_a_dead_front_loses_nothing(tmp_path):
    with running_lab(atlas=1, devices=1) as site:
        add_service(site.lab, "pipeline", "paddleocr-vl-pipeline", ["atlas-1"], devices=[0], port=9000, vlm="atlas")
        site.deploy()
        found = bench(site, tmp_path, "--service", "pipeline")
        for series in (*found["replicas"], found["fleet"]):
            assert "5163" in series["samples"][0]["text"] and series["pages_per_second"] > 0
        assert "1.4 s" in found["notes"][0]
        site.sh("atlas-1", "systemctl stop ocrfleet-atlas-front")
        found = bench(site, tmp_path, "--service", "atlas", code=1)
        assert found["fleet"]["error"] and found["replicas"][0]["pages_per_second"] > 0


def cache_counts(site):
    metrics = send(site.endpoint("cpu")["url"], site.key, path="/metrics/replica/0")[1]
    found = re.findall(r"vllm:((?:prefix|mm)_cache_\w+)_total{.*} (\S+)", metrics)
    return {name: float(count) for name, count in found}


def test_real_vllm_finds_no_page_in_its_caches(tmp_path):
    with running_lab(cpu=1) as site:
        with site.edit("cpu") as service:
            service["serve"] = {"enable-prefix-caching": True, "mm-processor-cache-gb": 0.2}
        with site.edit() as content:
            # Its gate would repeat pages.
            content["heal"] = {"interval": 0}
        site.deploy()
        before = cache_counts(site)
        (replica,) = bench(site, tmp_path, "--device", "0")["replicas"]
        assert "5163" in replica["samples"][0]["text"] and replica["pages_per_second"] > 0
        grown = {name for name, count in cache_counts(site).items() if count > before[name]}
        assert grown == {"prefix_cache_queries", "mm_cache_queries"}
