"""What clients of a gateway meet when a host misreads, goes silent, crashes or has missed a key."""

import base64
import contextlib
import io
import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from PIL import Image

from ocrfleet.lab.services import add_service
from tests.lab.harness import Load, chat_body, eventually, lossless, picture, running_lab, send

MODEL = "PaddleOCR-VL-0.9B"
QUICK = [chat_body(MODEL, "sleep 0.1")]
SILENCE = """table ip silence {
    chain input { type filter hook input priority 0; iifname != lo drop; }
    chain output { type filter hook output priority 0; oifname != lo drop; }
}
"""


@pytest.fixture(scope="module")
def site():
    with running_lab(atlas=2, gw=1, devices=1) as site:
        with site.edit() as content:
            content["heal"] = {"interval": 2}
            content["services"]["atlas"]["max_body_mb"] = 8
        site.deploy()
        site.url = site.endpoint("atlas")["url"]
        yield site


def states(site):
    return [each["state"] for each in site.replicas("atlas")]


def members(site):
    """Each host's row in the gateway's statistics."""
    ask = "import socket as s; c = s.socket(s.AF_UNIX); c.connect('/run/ocrfleet/gateway/admin.sock')"
    text = site.sh("gw-1", f"""python3 -c "{ask}; c.send(b'show stat\\n'); print(c.makefile().read())" """)
    names, *rows = (line.split(",") for line in text.splitlines())
    return {row[1].split(".")[1]: dict(zip(names, row, strict=False)) for row in rows if "." in row[1]}


def both_serve(site):
    eventually(lambda: [row["status"] for row in members(site).values()] == ["UP", "UP"])


@contextlib.contextmanager
def silent(site, host):
    site.sh(host, "nft --file -", stdin=SILENCE)
    try:
        yield
    finally:
        site.sh(host, "nft delete table ip silence")


@pytest.mark.ci
def test_a_hosts_last_replica_gets_no_page_while_it_misreads(site):
    site.lab.set_fault("atlas-1", 0, "garbage")
    eventually(lambda: states(site)[0] != "ready")
    eventually(lambda: members(site)["atlas-1"]["status"] != "UP")
    with lossless(site, "atlas", bodies=QUICK) as load:
        eventually(lambda: len(load.served) > 40 or load.lost)
    site.lab.set_fault("atlas-2", 0, "garbage")
    eventually(lambda: "ready" not in states(site))
    status, reply = send(site.url, site.key, QUICK[0])
    assert status == 503 and "misread" in reply
    for host in ("atlas-1", "atlas-2"):
        site.lab.set_fault(host, 0, None)
    both_serve(site)
    assert site.read("atlas", "Order 5163") == "Order 5163"


@pytest.mark.ci
def test_a_chunked_upload_is_read_up_to_the_limit(site):
    def post(image):
        body = chat_body(MODEL, "sleep 0", image)
        pieces = (body[start : start + 65536] for start in range(0, len(body), 65536))
        headers = {"Authorization": f"token {site.key}", "Content-Type": "application/json"}
        return httpx.post(f"{site.url}/chat/completions", content=pieces, headers=headers, trust_env=False, timeout=60)

    assert post(bytes(5 << 20)).status_code == 200
    refusal = post(bytes(7 << 20))
    assert refusal.status_code == 413 and "max_body_mb" in refusal.text


@pytest.mark.ci
def test_a_silent_host_holds_no_client_and_a_slow_page_gets_its_time(site):
    both_serve(site)
    with ThreadPoolExecutor() as threads:
        slow = [threads.submit(send, site.url, site.key, chat_body(MODEL, "sleep 45"), timeout=60) for _ in range(2)]
        eventually(lambda: [row["scur"] for row in members(site).values()] == ["1", "1"])
        # The process that holds them runs no more checks.
        site.sh("gw-1", "systemctl reload ocrfleet-gateway")
        with silent(site, "atlas-1"):
            with lossless(site, "atlas", clients=2, bodies=QUICK):
                pass
            assert sorted(each.result()[0] for each in slow) == [200, 502]


@pytest.mark.long
def test_a_host_that_goes_silent_under_load_loses_only_what_it_had(site):
    both_serve(site)
    with Load(site, "atlas") as load, silent(site, "atlas-2"):
        load.done.set()
        for thread in load.threads:
            thread.join(60)
        assert not any(thread.is_alive() for thread in load.threads)
    assert 0 < len(load.lost) <= len(load.threads)


@pytest.mark.long
def test_the_crash_of_a_hosts_last_replica_loses_at_most_two_requests_a_client(site):
    both_serve(site)
    with Load(site, "atlas", bodies=QUICK) as load:
        site.sh("atlas-1", "systemctl kill --kill-who=main --signal=KILL ocrfleet-atlas@0")
        eventually(lambda: members(site)["atlas-1"]["status"] != "UP")
        both_serve(site)
    assert len(load.lost) <= 2 * len(load.threads), load.lost


@pytest.mark.long
def test_a_host_that_missed_a_key_gets_no_request(site):
    both_serve(site)
    site.lab.stop("atlas-2")
    with lossless(site, "atlas", bodies=QUICK):
        site.cli("key", "add", "-y", code=1)
    with lossless(site, "atlas", bodies=QUICK) as load:
        site.lab.start("atlas-2")
        eventually(lambda: states(site) == ["ready", "ready"])
        eventually(lambda: members(site)["atlas-2"]["check_code"] == "409")
        assert not any(who.startswith("atlas-2") for who in load.served)
        site.deploy()
        eventually(lambda: load.served[-1].startswith("atlas-2"))
        site.cli("key", "retire", "-y")


@pytest.mark.long
def test_a_busy_pipeline_is_left_alone_and_recycled_only_when_it_is_done(site):
    add_service(site.lab, "layout", "paddleocr-vl-pipeline", ["atlas-1"], devices=[0], port=9000, vlm="atlas")
    with site.edit("layout") as service:
        service["gate"] = {"timeout": 8, "burst": 0}
    site.deploy()
    page, url = Image.open(io.BytesIO(picture("Order 5163 shipped"))), site.endpoint("layout")["url"]

    def parse(pages):
        page.save(pdf := io.BytesIO(), "PDF", save_all=True, append_images=[page] * (pages - 1))
        body = {"file": base64.b64encode(pdf.getvalue()).decode(), "fileType": 0, "visualize": False}
        status, reply = send(url, site.key, json.dumps(body).encode(), "/layout-parsing", 600)
        assert status == 200, reply
        assert len(json.loads(reply)["result"]["layoutParsingResults"]) == pages

    # Enough pages to outlast several rounds of healing on this machine.
    parse(1)
    began = time.monotonic()
    parse(50)
    pages = int(50 * 150 / (time.monotonic() - began))

    def live():
        return json.loads(site.sh("atlas-1", "cat /run/ocrfleet/layout/0.json"))

    start = live()["start"]
    with ThreadPoolExecutor() as threads:
        reading = threads.submit(parse, pages)
        eventually(lambda: live().get("stalled") or reading.done(), 120)
        assert not reading.done(), f"{reading.result()} after {pages} pages: {live()}"
        path = "/var/lib/ocrfleet/services/layout/0/current/replica.json"
        settings = {**json.loads(site.sh("atlas-1", f"cat {path}")), "memory_cap": 100 << 20}
        site.sh("atlas-1", f"cat > {path}", stdin=json.dumps(settings))
        eventually(lambda: live().get("recycling"))
        assert not reading.done()
        reading.result()
    eventually(lambda: live()["start"] != start and live()["stage"] == "in", 180)
    assert not live().get("strikes")
