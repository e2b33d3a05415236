"""The rate and the memory of `ocrfleet ocr` against loopback servers, beside the first release's.

On Linux, in a checkout: .venv/bin/python -m benchmarks.ocr [speed] [memory] [seats]
"""

import io
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pypdfium2
from PIL import Image, ImageChops, ImageFilter

from tests.lab.clusters import family
from tests.lab.released import released_checkout

CHECKOUT = Path(__file__).parents[1]
WORDS = "the depot received steel frames paper rolls water pumps on time and returned glass panels to its supplier"
RUNS, PAGES, KINDS_OF_PAGE = 3, 400, 8


class Server(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply({"data": [{"id": "PaddleOCR-VL-0.9B"}]})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.seconds:
            with self.server.seats:
                time.sleep(self.server.seconds)
        self.reply({"choices": [{"message": {"content": random.choice(self.server.texts)}, "finish_reason": "stop"}]})

    def reply(self, content):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *arguments):
        pass


def lines_of(seed):
    chance = random.Random(seed)
    return [" ".join(chance.choices(WORDS.split(), k=14)) + f" {chance.randrange(9999)}." for _ in range(50)]


def text_page(seed):
    """A4 with 50 lines of 10 points. Every other one has a coloured rule. pdfium mends the missing table."""
    rule = "0 0.3 0.7 rg 60 800 475 3 re f 0 g " if seed % 2 else ""
    content = f"{rule}BT /F 10 Tf 14.5 TL 60 790 Td " + " ".join(f"({line}) '" for line in lines_of(seed)) + " ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Count 1/Kids[3 0 R]>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>",
        f"<</Length {len(content)}>>stream\n{content}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Times-Roman>>",
    ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF\n".encode()


def scanned_page(seed):
    """That page through a scanner: colour JPEG on noisy paper, every other one at 300 dpi and the rest at 200."""
    dpi = 300 if seed % 2 else 200
    page = pypdfium2.PdfDocument(text_page(seed))[0].render(scale=dpi / 72).to_pil().filter(ImageFilter.SMOOTH)
    paper = Image.merge("RGB", [Image.effect_noise(page.size, 4).point(lambda value: value + 112) for _ in "RGB"])
    ImageChops.multiply(page, paper).save(file := io.BytesIO(), "PDF", resolution=dpi)
    return file.getvalue()


def write_book(file, make_page, count):
    book, pages = pypdfium2.PdfDocument.new(), [make_page(seed) for seed in range(KINDS_OF_PAGE)]
    for number in range(count):
        # Opened anew, so that each page has an image of its own.
        book.import_pages(pypdfium2.PdfDocument(pages[number % KINDS_OF_PAGE]))
    book.save(file)
    return file


def write_scans(folder, count):
    """In books of 500 pages, since pdfium writes a broken table into a file of over 2 GB."""
    books = Path(tempfile.mkdtemp(dir=folder))
    first = write_book(books / "0.pdf", scanned_page, 500)
    for number in range(1, count // 500):
        os.link(first, books / f"{number}.pdf")
    return books


def memory_of(pid):
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM:"))


def run(source, *options, code=CHECKOUT):
    """Pages a second by its own count, seconds with its start, and MiB at the peak of all its processes."""
    with tempfile.TemporaryDirectory() as output, tempfile.TemporaryFile() as out:
        argv = [sys.executable, "-m", "ocrfleet", "ocr", source, "-o", output, "--url", url, "--json", *options]
        began, peaks = time.monotonic(), {}
        process = subprocess.Popen(argv, cwd=code, stdout=out, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peaks |= {pid: max(peaks.get(pid, 0), memory_of(pid)) for pid in family(process.pid)}
            time.sleep(0.1)
        assert process.returncode == 0
        out.seek(0)
        return json.load(out)["pages_per_second"], time.monotonic() - began, sum(peaks.values()) / 1024


def speed(folder):
    released = released_checkout(folder / "released")
    for kind, make_page in (("text", text_page), ("scans", scanned_page)):
        book = write_book(folder / f"{kind}.pdf", make_page, PAGES)
        for recipe in ("paddleocr-vl-cuda", "lightonocr-cuda"):
            pairs = [[run(book, "--recipe", recipe, code=code) for code in (released, CHECKOUT)] for _ in range(RUNS)]
            old, new = (statistics.median(pair[side][0] for pair in pairs) for side in (0, 1))
            whole = statistics.median(old[1] / new[1] for old, new in pairs)
            print(f"{kind}, {recipe}: {old:.0f} and {new:.0f} pages/s, {new / old:.2f} times, {whole:.2f} in all")


def memory(folder):
    def images(count):
        (files := folder / f"{count} images").mkdir()
        pypdfium2.PdfDocument(text_page(0))[0].render().to_pil().save(png := io.BytesIO(), "PNG")
        for number in range(count):
            (files / f"{number}.png").write_bytes(png.getvalue())
        return files

    inputs = {
        "one text PDF": lambda count: write_book(folder / "long.pdf", text_page, count),
        "scanned PDFs": lambda count: write_scans(folder, count),
        "PNG files": images,
    }
    for kind, make in inputs.items():
        few, many = (run(make(count))[2] for count in (500, 5000))
        print(f"{kind}: {few:.0f} MiB for 500 pages and {many:.0f} for 5,000, {many / few:.2f} times")


def seats(folder):
    server.seats, server.seconds = threading.Semaphore(1000), 20
    rate, _, peak = run(write_scans(folder, 10_000), "--concurrency", "1250")
    print(f"1,000 seats of 20 s a page: {rate:.1f} of 50 pages/s, {peak:.0f} MiB")
    server.seconds = 0


if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    ThreadingHTTPServer.request_queue_size = 1024
    server = ThreadingHTTPServer(("127.0.0.1", 0), Server)
    server.seconds, server.texts = 0, ["\n".join(lines_of(seed)) for seed in range(KINDS_OF_PAGE)]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"
    with tempfile.TemporaryDirectory() as temporary:
        for part in (speed, memory, seats):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(temporary))
