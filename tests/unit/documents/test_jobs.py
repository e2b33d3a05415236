"""Jobs across restarts, replicas and hosts."""

import threading
import time

import httpx
import pytest

from ocrfleet.onhost.layout import GATEWAY
from ocrfleet.onhost.serve import pool
from ocrfleet.onhost.serve.replica import ASIDE, IN
from ocrfleet.state.keys import Key, key_hash
from tests.unit.documents.conftest import JOBS, ended, job_texts, pdf, status, submit
from tests.unit.ocr.stand_in import chat
from tests.unit.onhost.rig import KEYS, eventually


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_a_job_goes_on_where_its_server_stopped(start, model, end):
    go_on = threading.Event()
    model.answer = lambda number, body: (number < 4 or go_on.wait(30)) and chat(f"page {number}")
    first = start().admit()
    job = submit(first.http, pdf(*range(8)))
    eventually(lambda: status(first.http, job)["extractProgress"]["extractedPages"] == 4)
    getattr(first.process, end)()
    first.process.wait()
    go_on.set()
    second, model.requests = start(), []
    # One that has not passed its gate answers polls, and reads nothing.
    time.sleep(0.7)
    assert (status(second.http, job)["state"], model.requests) == ("running", [])
    assert job_texts(second.admit().http, job) == [f"page {number}" for number in range(8)]
    assert model.numbers == [4, 5, 6, 7]
    assert not list(second.home.rglob("upload"))


def test_two_replicas_read_each_job_once(start, model):
    servers = [start().admit(), start().admit()]
    jobs = [submit(servers[number % 2].http, pdf(number)) for number in range(12)]
    assert [job_texts(servers[0].http, job) for job in jobs] == [[f"page {number}"] for number in range(12)]
    assert model.numbers == list(range(12))


def test_limits_on_jobs_and_disk(start):
    server, content = start(max_jobs=2, max_disk_gb=4.5 * len(pdf(1)) / 2**30), pdf(1)

    def post(route, owner, content=content):
        reply = server.http.post(route, files={"file": content}, headers={"x-ocrfleet-owner": owner})
        assert (reply.status_code == 429) == ("retry-after" in reply.headers)
        return reply.status_code

    assert [post(JOBS, owner) for owner in "aaab"] == [200, 200, 429, 200]
    assert [post("/v1/files", "c"), post("/v1/files", "c"), post(JOBS, "c")] == [200, 429, 429]
    assert post("/v1/files", "c", content * 5) == 413
    # What is not kept needs no room there.
    assert post("/v1/documents", "c") == 200


def test_files_and_results_expire_and_are_deleted(start):
    server = start(keep_hours=1.5 / 3600).admit()
    file = server.http.post("/v1/files", files={"file": pdf(1)}).json()["id"]
    link = ended(server.http, job := submit(server.http, pdf(1)))["resultUrl"]["jsonUrl"]
    eventually(lambda: server.http.get(link).status_code == 404)
    assert {server.http.get(route).status_code for route in (f"/v1/files/{file}", f"{JOBS}/{job}")} == {404}
    # A server sweeps as it starts.
    start()
    eventually(lambda: server.on_disk("files") == server.on_disk("results") == [])


def test_any_host_behind_a_gateway_finds_what_another_has(rig, start):
    keys = KEYS.adding("of-a-host", "", holder="a").including(Key(sha256=key_hash("other"), added="", name="other"))
    rig.set_keys(keys)
    replicas = {}
    for name in "ab":
        replicas[name] = rig.replica(name)[0]
        pool.move(replicas[name], IN, port=start(name).port)
        rig.front(replicas[name], engine="documents")
    rig.gateway("a", "b", engine="documents")

    def client(name, key="right"):
        headers = {"authorization": f"Bearer {key}"} if key else {}
        url = f"http://127.0.0.1:{rig.ports[name]}"
        return rig.stack.enter_context(httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60))

    gateway = client(GATEWAY)
    jobs = [submit(client(name), pdf(number), batchId="x") for number, name in enumerate("ab")]
    file = client("a").post("/v1/files", files={"file": pdf(7)}).json()["id"]
    ended(client("a"), jobs[0])
    # Drained, so all goes by way of the other.
    pool.move(replicas["a"], ASIDE)
    eventually(lambda: rig.member("a")["status"].startswith("DRAIN") and rig.member("b")["weight"] == "1")
    assert [job_texts(gateway, job) for job in jobs] == [["page 0"], ["page 1"]]
    link = status(gateway, jobs[0])["resultUrl"]["jsonUrl"]
    assert link.startswith(str(gateway.base_url))
    assert client(GATEWAY, None).get(link).status_code == 200
    assert client(GATEWAY, None).get(f"{JOBS}/{jobs[0]}").json()["msg"].startswith("Send the API key")
    assert {each["jobId"] for each in gateway.get(f"{JOBS}/batch/x").json()["data"]["extractResult"]} == set(jobs)
    url = gateway.get(f"/v1/files/{file}/url").json()["url"]
    assert gateway.post("/v1/ocr", json={"document": {"document_url": url}}).json()["pages"][0]["markdown"] == "page 7"

    forged = {"x-ocrfleet-owner": f"key-{key_hash('right')[:24]}"}
    for name, prefix in ((GATEWAY, ""), ("b", ""), ("a", "/.ocrfleet/kept")):
        for job in jobs:
            assert client(name, "other").get(f"{prefix}{JOBS}/{job}", headers=forged).status_code == 404
    assert gateway.delete(f"/v1/files/{file}").json()["deleted"]

    rig.gateway("b", engine="documents")
    eventually(lambda: status(gateway, jobs[0])["state"] == "failed")
    assert "secret" not in rig.log(GATEWAY).read_text()
