"""The documents service and teams' keys on two hosts behind a gateway."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import uv

from ocrfleet.lab.services import add_service
from tests.lab.documents import (
    Documents,
    add_documents,
    book,
    client,
    ended,
    job_pages,
    markdown_pages,
    page_texts,
    submit,
)
from tests.lab.harness import chat_body, eventually, running_lab, send

HOSTS = ["atlas-1", "atlas-2"]
CLIENTS = ["mistralai==3.14.0", "langchain-paddleocr==0.2.2", "paddleocr==3.7.0"]


@pytest.fixture(scope="module")
def site():
    with running_lab(atlas=2, gw=1) as site:
        with site.edit("atlas") as service:
            service |= {"serve": {"max-num-seqs": 1}, "env": {"LAB_SLEEP": "0.2"}, "gate": {"burst": 0}}
        add_documents(site, HOSTS)
        site.deploy()
        yield site


def used(site, name):
    return next(each for each in site.report("usage")["keys"] if each["name"] == name)


@pytest.mark.ci
def test_an_interactive_request_passes_a_batch_which_loses_nothing_and_is_counted(site):
    starts, own = site.starts(), site.key
    key = site.report("key", "add", "-y", "--name", "archive", "--priority", "batch")["key"]
    endpoint, answered = site.endpoint("atlas"), []

    def ask(key):
        code, _ = send(endpoint["url"], key, chat_body(endpoint["model"], "sleep 0.5"))
        answered.append(key)
        return code

    with ThreadPoolExecutor(80) as threads:
        batch = threads.map(ask, [key] * 80)
        eventually(lambda: len(answered) >= 4)
        before = len(answered)
        assert ask(own) == 200
        # By the batch's own progress and not the clock: four slots read 16 pages in the time of four.
        assert answered.index(own) - before <= 16
        site.sh("gw-1", "systemctl reload ocrfleet-gateway")
        assert list(batch) == [200] * 80
    figures = used(site, "archive")
    assert (figures["requests"], figures["pages"], figures["errors"]) == (80, 80, 0)
    assert figures["seconds"] >= 40
    assert markdown_pages(client(site, key=key), book(3)) == page_texts(3)
    assert used(site, "archive")["pages"] == 83
    assert 'ocrfleet_key_requests_total{key="archive"} 81' in send(endpoint["url"], own, path="/metrics/usage")[1]

    for command in ("add", "retire"):
        site.cli("key", command, "-y")
    assert (ask(key), ask(own), ask(site.key)) == (200, 401, 200)
    site.cli("key", "retire", "-y", "--name", "archive")
    assert ask(key) == 401
    assert site.starts() == starts


@pytest.mark.ci
def test_rollouts_of_the_service_and_of_its_model_lose_no_job_and_no_upload(site):
    http, old = client(site), {name: site.release(name) for name in ("api", "atlas")}
    with Documents(http, 3) as load:
        # With 0.2 s a page, it outlasts the replica that takes it.
        long = submit(http, (content := book(12)))
        site.set_env("api", ROUND="2")
        jobs = [long, *(submit(http, content) for _ in range(12))]
        site.deploy()
        assert site.release("atlas") == old["atlas"]
        old["api"], first = site.release("api"), old["api"]
        jobs += [submit(http, content) for _ in range(6)]
        site.set_env("atlas", LAB_SLEEP="0.21")
        site.deploy()
    assert (load.lost, len(set(load.served))) == ([], 3)
    assert [job_pages(http, job) for job in jobs] == [page_texts(12)] * len(jobs)
    assert site.release("api") == old["api"] != first
    assert site.release("atlas") != old["atlas"]


@pytest.mark.long
def test_it_is_verified_healed_rolled_back_and_logs_no_text(site):
    site.cli("plan", "--check")
    site.cli("verify", "--service", "api")
    site.cli("doctor")
    first = site.release("api")
    with site.restored():
        site.set_env("api", ROUND="3")
        site.deploy()
        assert "error" not in site.sh("atlas-1", "systemctl start ocrfleet-heal; journalctl -u ocrfleet-heal -o cat")
        site.cli("rollback", "-y", "--service", "api")
    assert site.release("api") == first
    site.deploy()
    assert markdown_pages(client(site), book(2)) == page_texts(2)
    for host in site.lab.hosts:
        assert site.sh(host, "journalctl | grep -e 'Sheet number' -e secret=", check=False) == ""


@pytest.mark.long
def test_real_clients_get_the_pages_in_order(site, tmp_path):
    python, install = tmp_path / "venv/bin/python", [uv.find_uv_bin(), "pip", "install", "-q"]
    subprocess.run([uv.find_uv_bin(), "venv", "-q", "--python", "3.11", tmp_path / "venv"], check=True)
    subprocess.run([*install, "--python", python, *CLIENTS], check=True)
    subprocess.run([*install, "--python", python, "--no-deps", "open-webui==0.12.4"], check=True)
    (tmp_path / "book.pdf").write_bytes(book(12))
    argv = [
        python,
        Path(__file__).with_name("real_clients.py"),
        str(client(site).base_url).rstrip("/"),
        tmp_path / "book.pdf",
    ]
    env = {"KEY": site.key, "HOME": str(tmp_path), "PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True"}
    done = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    read = json.loads(done.stdout.splitlines()[-1])
    assert len(read) == 7
    assert read == {name: page_texts(12) for name in read}


@pytest.mark.long
def test_ocr_keeps_to_a_keys_limit(site, tmp_path):
    key = site.cli("key", "add", "-y", "--name", "few", "--max-in-flight", "2").stdout.strip()
    (tmp_path / "book.pdf").write_bytes(book(12))
    site.env["OCRFLEET_API_KEY"] = key
    try:
        assert site.report("ocr", tmp_path / "book.pdf", "-o", tmp_path / "out", "--service", "api")["read"] == 12
    finally:
        del site.env["OCRFLEET_API_KEY"]
    figures = used(site, "few")
    assert figures["pages"] == 12
    assert figures["requests"] - 12 == figures["errors"] > 0


@pytest.mark.long
def test_a_job_whose_host_is_lost_fails_and_usage_outlasts_a_reboot(site):
    gateway, job = client(site), submit(client(site, "atlas-2"), book(12))
    before = used(site, "fleet")
    site.lab.stop("atlas-2", hard=True)
    # Until the gateway has noticed, it tries that host first.
    time.sleep(5)
    assert "gone" in ended(gateway, job)["errorMsg"]
    site.cli("usage", code=1)
    site.lab.start("atlas-2")
    eventually(site.all_ready, 120)
    assert job_pages(gateway, job) == page_texts(12)
    assert used(site, "fleet") == before


@pytest.mark.long
def test_through_a_pipeline_from_a_bundle_it_gives_boxes(site, tmp_path):
    add_service(site.lab, "layout", "paddleocr-vl-pipeline", ["atlas-1"], vlm="atlas")
    add_documents(site, HOSTS, vlm="layout")
    site.cli("bundle", "-o", tmp_path / "site.tar", "--arch", "x86_64")
    site.deploy("--bundle", tmp_path / "site.tar")
    site.cli("plan", "--check")
    before = used(site, "fleet")["pages"]
    pages = client(site).post("/v1/documents", content=book(2)).raise_for_status().json()["pages"]
    assert [page["text"] for page in pages] == page_texts(2)
    assert all(page["blocks"][0]["box"] for page in pages)
    (tmp_path / "book.pdf").write_bytes(book(3))
    site.cli("ocr", tmp_path / "book.pdf", "-o", tmp_path / "out")
    assert used(site, "fleet")["pages"] == before + 5
    site.cli("remove", "-y")
    for host in site.lab.hosts:
        assert site.sh(host, "ls -d /var/lib/ocrfleet /run/ocrfleet; pgrep -af current.py[z]", check=False) == ""
