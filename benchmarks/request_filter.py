"""The request filter's time for a page, against the time that real vLLM takes to read that page.

As root, in a checkout: .venv/bin/python -m benchmarks.request_filter
"""

import asyncio
import io
import json
import os
import random
import statistics
import sys
import time
import types

from PIL import Image, ImageChops

from ocrfleet.bench.drawing import drawn_page
from ocrfleet.reading.pages import Rendering
from tests.lab.harness import Site, chat_body, running_lab, send

INSTANCE = "/var/lib/ocrfleet/services/cpu/0/current"
PROMPT, READINGS, ROUNDS, LIMIT = "Transcribe the text.", 2, 200, 0.02
# What uvicorn reads from a socket at most before it hands the bytes on.
BLOCK = 64 << 10


def pages() -> dict[str, bytes]:
    """A4 at 200 dpi: as drawn, and with a scanner's noise, which PNG cannot compress."""
    clean = drawn_page(Rendering(200, None)).image
    page, scan = Image.open(io.BytesIO(clean)).convert("L"), io.BytesIO()
    noise = Image.frombytes("L", page.size, random.Random(0).randbytes(page.width * page.height))
    ImageChops.subtract(page, noise.point(lambda value: value // 8)).save(scan, "PNG")
    return {"drawn": clean, "scanned": scan.getvalue()}


async def filter_seconds(app: object, key: str, body: bytes) -> float:
    blocks = [body[start : start + BLOCK] for start in range(0, len(body), BLOCK)]
    scope = {"type": "http", "method": "POST", "path": "/v1/chat/completions"}
    scope["headers"], waiting, times = [(b"x-ocrfleet-key", key.encode())], [], []

    async def receive() -> dict[str, object]:
        return {"type": "http.request", "body": waiting.pop(), "more_body": bool(waiting)}

    async def refused(message: dict[str, object]) -> None:
        raise AssertionError(message)

    for _ in range(ROUNDS):
        waiting[:] = reversed(blocks)
        began = time.perf_counter()
        await app(scope, receive, refused)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


async def no_engine(scope: object, receive: object, send: object) -> None:
    """So that all the time is the filter's."""


def measure(site: Site) -> float:
    """The highest ratio."""
    module, endpoint = types.ModuleType("ocrfleet_filter"), site.endpoint("cpu")
    exec(site.sh("cpu-1", f"cat {INSTANCE}/ocrfleet_filter.py"), vars(module))
    settings = json.loads(site.sh("cpu-1", f"cat {INSTANCE}/filter.json"))
    settings["weights"] = f"{site.lab.disk('cpu-1')}{settings['weights']}"
    key = os.environ[settings["key_variable"]] = "the benchmark's"
    app, ratios = module.Filter(no_engine, settings), []
    for name, image in pages().items():
        body, times = chat_body(endpoint["model"], PROMPT, image, temperature=0, max_tokens=32), []
        for _ in range(READINGS):
            began = time.perf_counter()
            code, reply = send(endpoint["url"], site.key, body)
            assert code == 200, reply
            times.append(time.perf_counter() - began)
        cost, page = asyncio.run(filter_seconds(app, key, body)), min(times)
        ratios.append(cost / page)
        print(f"{name}: {len(body) / 1e6:.1f} MB, filter {cost * 1e3:.2f} ms, page {page:.1f} s: {cost / page:.3%}")
    return max(ratios)


def main() -> None:
    with running_lab(cpu=1) as site:
        site.deploy()
        sys.exit(measure(site) >= LIMIT)


if __name__ == "__main__":
    main()
