"""The processes that draw pages."""

import io
import os
import queue
import resource
import threading
from contextlib import closing
from pathlib import Path

import pytest

from ocrfleet.ocr import read_documents
from ocrfleet.ocr.worker import Briefing
from ocrfleet.reading import page_reader, reader
from ocrfleet.reading.asking.endpoint import Endpoint
from ocrfleet.reading.drawing import processes
from ocrfleet.reading.pages import Rendering
from ocrfleet.site.recipe import Ask
from tests.unit.ocr import mishaps
from tests.unit.ocr.stand_in import chat, pages, texts, write


def children():
    return {pid for file in Path("/proc/self/task").glob("*/children") for pid in file.read_text().split()}


def test_a_file_that_crashes_or_hangs_costs_that_file_alone(server, monkeypatch):
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    monkeypatch.setattr(page_reader, "draw", mishaps.draw)
    monkeypatch.setattr(processes, "CPU_SECONDS", 0.7)
    for name, count in {"crashes": 40, "hangs": 1, "once": 2, "sound": 20, "third": 4}.items():
        write(Path(f"in/{name}.tif"), *range(1, count + 1))
    before = children()
    crashes, hangs, once, sound, third = read_documents("in", url=server.url, processes=2).documents
    assert (crashes.markdown, len(crashes.faulty)) == (None, 40)
    assert "Segmentation fault" in crashes.errors[0] and "was not tried" in crashes.errors[-1]
    assert hangs.errors[0].startswith("in/hangs.tif, page 1: drawing it took more than 0.7 s")
    assert (once.errors, sound.errors, texts("third.tif")) == ((), (), ["page 1", "page 2", "", "page 4"])
    assert third.faulty == (3,) and children() <= before


def test_a_file_that_changes_in_mid_run_is_not_mixed_with_its_old_pages(server):
    def answer(number, body):
        if number == 0:
            os.replace(write(Path("new.tif"), *range(100, 130)), "a.tif")
        return chat(f"page {number}")

    server.answer = answer
    (document,) = read_documents(write(Path("a.tif"), *range(30)), url=server.url, concurrency=1, processes=1).documents
    assert max(server.numbers) < 100 and "changed while it was being read" in document.errors[0]
    assert read_documents("a.tif", url=server.url).ok
    assert texts("a.tif") == [f"page {number}" for number in range(100, 130)]


@pytest.mark.parametrize(("most_bytes", "most_ahead"), [(reader.MOST_BYTES, 4 + 2), (1, 2)])
def test_bytes_become_text_and_drawing_stays_just_ahead(server, monkeypatch, most_bytes, most_ahead):
    monkeypatch.setattr(reader, "MOST_BYTES", most_bytes)
    first, *rest = pages(*range(60))
    first.save(upload := io.BytesIO(), "TIFF", save_all=True, append_images=rest)
    pool = Briefing({Endpoint(server.url, "any"): 1}, Ask(), "", 60, 60).pool(threading.Event())
    done, ahead = queue.Queue(), []

    def numbers():
        for number in range(1, 61):
            ahead.append(number - 1 - done.qsize())
            yield number

    with closing(reader.Reader(pool, Rendering(72, None), concurrency=4, processes=1)) as way:
        document = way.open("upload", [upload.getvalue()])
        way.read(document, numbers(), lambda number, read: done.put((number, read.reading.text)))
        assert sorted(done.get(timeout=60) for _ in range(60)) == [(n + 1, f"page {n}") for n in range(60)]
    assert max(ahead) <= most_ahead and not os.path.exists(document.file.path)
