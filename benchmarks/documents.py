"""A documents service on a lab host, before stand-in engines that sleep.

As root, in a checkout: .venv/bin/python -m benchmarks.documents
"""

import base64
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.ocr import scanned_page, text_page, write_book
from tests.lab.documents import add_documents, client
from tests.lab.harness import chat_body, running_lab, send

PAGE_SECONDS = 1


def timed(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began


def post(site, file):
    pages = (
        client(site).post("/v1/documents", content=file.read_bytes(), timeout=900).raise_for_status().json()["pages"]
    )
    assert {page["text"] for page in pages} == {"slept"}


def engines(site, count, seconds):
    with site.edit("atlas") as service:
        service |= {"devices": list(range(count)), "env": {"LAB_SLEEP": str(seconds)}}
    site.deploy("--waive", "floor")


def speed(site, folder):
    book = write_book(folder / "speed.pdf", text_page, 200)
    engines(site, 1, PAGE_SECONDS)
    one = 200 / timed(lambda: post(site, book))
    engines(site, 8, PAGE_SECONDS)
    eight = 200 / timed(lambda: post(site, book))
    ocr = site.report("ocr", book, "-o", folder / "out")["pages_per_second"]
    print(f"{one:.2f} pages/s on 1 replica and {eight:.2f} on 8, {eight / one:.2f} times")
    print(f"ocr: {ocr:.2f} pages/s, of which the service has {eight / ocr:.0%}")


def priority(site):
    engines(site, 4, PAGE_SECONDS)
    key = site.report("key", "add", "-y", "--name", "archive", "--priority", "batch")["key"]
    endpoint = site.endpoint("atlas")
    body = chat_body(endpoint["model"], f"sleep {PAGE_SECONDS}")
    for name, crowd in (("the same priority", site.key), ("batch", key)):
        with ThreadPoolExecutor(80) as threads:
            queued = [threads.submit(send, endpoint["url"], crowd, body) for _ in range(80)]
            time.sleep(PAGE_SECONDS / 2)
            waited = timed(lambda: send(endpoint["url"], site.key, body)) / PAGE_SECONDS
        assert {each.result()[0] for each in queued} == {200}
        print(f"behind 80 requests of {name} on 4 slots: {waited:.1f} times a page's time")


def peak(site, work):
    """MiB: each process's own peak, added up over a fresh replica and its drawing processes."""
    site.cli("restart", "-y", "--service", "api", "--waive", "floor")
    work()
    script = "for pid in $(pgrep -f 'ocrfleet.(documents|reading)'); do grep VmHWM /proc/$pid/status; done"
    return sum(int(line.split()[1]) for line in site.sh("atlas-1", script, check=False).splitlines()) / 1024


def memory(site, folder):
    def in_json(file):
        body = {"file": base64.b64encode(file.read_bytes()).decode()}
        client(site).post("/layout-parsing", json=body, timeout=900).raise_for_status()

    engines(site, 8, 0.05)
    for kind, make_page, work in (
        ("text", text_page, lambda file: post(site, file)),
        ("scans in JSON", scanned_page, in_json),
    ):
        files = [write_book(folder / f"{count}.pdf", make_page, count) for count in (100, 1000)]
        few, many = (peak(site, lambda work=work, file=file: work(file)) for file in files)
        size = files[1].stat().st_size >> 20
        print(f"{kind}: {few:.0f} MiB for 100 pages and {many:.0f} for 1,000 ({size} MB), {many / few:.2f} times")


if __name__ == "__main__":
    with running_lab(atlas=1, devices=8) as site, tempfile.TemporaryDirectory() as temporary:
        with site.edit() as content:
            content |= {"heal": {"interval": 0}, "rollout": {"max_unavailable": "100%"}}
            content["services"]["atlas"] |= {"serve": {"max-num-seqs": 1}, "gate": {"burst": 0}}
        add_documents(site, ["atlas-1"], devices=[0], max_body_mb=1024)
        speed(site, Path(temporary))
        memory(site, Path(temporary))
        priority(site)
