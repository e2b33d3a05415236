"""The real pipeline server on a lab host, before 8 stand-in engines that sleep.

As root, in a checkout: .venv/bin/python -m benchmarks.layout
"""

import os
import tempfile
import time
from pathlib import Path

from benchmarks.ocr import text_page, write_book
from ocrfleet.lab.services import add_service
from tests.lab.harness import running_lab

PAGE_SECONDS, PAGES = 1, 80
SIZINGS = {"one process, one page at a time": {"devices": [0], "pipeline": {"pages_at_once": 1}}, "the default": {}}


def busy_seconds():
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def measure(site, book, sizing):
    add_service(site.lab, "pipeline", "paddleocr-vl-1.6-pipeline", ["atlas-1"], vlm="atlas")
    with site.edit("pipeline") as service:
        service |= sizing | {"pipeline": service["pipeline"] | sizing.get("pipeline", {})}
    site.deploy("--waive", "floor")
    began, busy = time.monotonic(), busy_seconds()
    with tempfile.TemporaryDirectory() as output:
        rate = site.report("ocr", book, "-o", output, "--service", "pipeline")["pages_per_second"]
    return rate, (busy_seconds() - busy) / (time.monotonic() - began) / os.cpu_count()


if __name__ == "__main__":
    with running_lab(atlas=1, devices=8) as site, tempfile.TemporaryDirectory() as temporary:
        with site.edit() as content:
            content |= {"heal": {"interval": 0}, "rollout": {"max_unavailable": "100%"}}
            engine = {"serve": {"max-num-seqs": 1}, "gate": {"burst": 0}, "env": {"LAB_SLEEP": str(PAGE_SECONDS)}}
            content["services"]["atlas"] |= engine
        book, rates = write_book(Path(temporary) / "book.pdf", text_page, PAGES), []
        for name, sizing in SIZINGS.items():
            rate, busy = measure(site, book, sizing)
            rates.append(rate)
            processes = len(site.replicas("pipeline"))
            print(
                f"{name}: {rate:.2f} pages/s, {rate / rates[0]:.1f} times; {processes} processes; cores {busy:.0%} busy"
            )
            print(*site.report("doctor", code=None)["notes"], sep="\n")
