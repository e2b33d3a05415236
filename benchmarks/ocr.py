"""The rate and the memory of `ocrfleet ocr`, against loopback servers that take a fixed time for a page.

On Linux, in a checkout: .venv/bin/python -m benchmarks.ocr
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pypdfium2
import yaml
from PIL import Image, ImageDraw, ImageFont

from tests.lab.memory import watch_peak

FRONTS, REPLICAS, SEATS = 2, 2, 4
SIZE = (583, 827)
# Seconds a page. The second is as fast as the client can go, which is when pages would pile up.
SLOW, FAST = 1.0, 0.05


class Front(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply({"data": [{"id": "PaddleOCR-VL-0.9B"}]})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        with self.server.seats:
            time.sleep(self.server.seconds)
        self.reply({"choices": [{"message": {"content": os.urandom(1500).hex(" ", 4)}, "finish_reason": "stop"}]})

    def reply(self, content):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *arguments):
        pass


def start_fleet(folder):
    ThreadingHTTPServer.request_queue_size = 256
    fronts = {f"front-{n}": ThreadingHTTPServer(("127.0.0.1", 0), Front) for n in range(FRONTS)}
    for front in fronts.values():
        front.seats = threading.Semaphore(REPLICAS * SEATS)
        threading.Thread(target=front.serve_forever, daemon=True).start()
    shared = {"recipe": "paddleocr-vl-cuda", "devices": list(range(REPLICAS)), "serve": {"max-num-seqs": SEATS}}
    services = {name: {**shared, "hosts": [name], "port": front.server_port} for name, front in fronts.items()}
    # There is no SSH, so the replicas are counted from the site file.
    (folder / "ssh").write_text("HostName 127.0.0.1\nProxyCommand false\n")
    (folder / "fleet.yml").write_text(yaml.safe_dump({"services": services, "ssh": {"config_file": "ssh"}}))
    return fronts.values()


def write_inputs(folder, count):
    image = Image.new("L", SIZE, "white")
    lines = "\n".join(f"Line {n} of a page of text, with the number {n * 7919} in it." for n in range(36))
    ImageDraw.Draw(image).text((30, 30), lines, font=ImageFont.load_default(17))
    (folder / f"{count} files").mkdir()
    image.save(png := io.BytesIO(), "PNG")
    image.save(scan := io.BytesIO(), "PDF", resolution=200)
    book = pypdfium2.PdfDocument.new()
    for number in range(count):
        (folder / f"{count} files/{number}.png").write_bytes(png.getvalue())
        # Opened anew, so that each page has an image of its own.
        book.import_pages(pypdfium2.PdfDocument(scan.getvalue()))
    book.save(folder / f"{count} pages.pdf")


def run(folder, name):
    """Pages a second, and peak MiB."""
    argv = [sys.executable, "-m", "ocrfleet", "ocr", name, "-o", tempfile.mkdtemp(dir=folder), "--json"]
    env = {**os.environ, "OCRFLEET_FILE": str(folder / "fleet.yml")}
    with tempfile.TemporaryFile() as out:
        process = subprocess.Popen(argv, cwd=folder, env=env, stdout=out, stderr=subprocess.DEVNULL)
        peak = watch_peak(process)
        assert process.wait() == 0
        out.seek(0)
        return json.load(out)["pages_per_second"], peak.result() / 2**20


with tempfile.TemporaryDirectory() as temporary:
    folder = Path(temporary)
    fronts = start_fleet(folder)
    for count in (200, 320, 2000):
        write_inputs(folder, count)
    for kind in ("pages.pdf", "files"):
        for front in fronts:
            front.seconds = SLOW
        rate, possible = run(folder, f"320 {kind}")[0], FRONTS * REPLICAS * SEATS / SLOW
        print(f"320 {kind}: {rate:.1f} of {possible:.0f} pages/s, or {rate / possible:.0%}", flush=True)
        for front in fronts:
            front.seconds = FAST
        (_, few), (rate, many) = run(folder, f"200 {kind}"), run(folder, f"2000 {kind}")
        print(f"200 and 2000 {kind}: {few:.0f} and {many:.0f} MiB, or {many / few:.2f} times ({rate:.0f} pages/s)")
