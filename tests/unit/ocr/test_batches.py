import os
import re
import sqlite3
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

from ocrfleet.errors import FleetError, InputError
from ocrfleet.ocr import read_documents
from ocrfleet.reading.asking import pool
from tests.unit.ocr.stand_in import chat, refusal, texts, write


def test_documents_come_out_in_order_and_a_bad_file_is_named(server):
    write(Path("in/a/same.tif"), *range(20))
    write(Path("in/b/same.tif"), 50)
    Path("in/bad.png").write_text("not an image")
    said = []
    result = read_documents("in", url=server.url, say=said.append)
    assert (result.ok, result.read, [bool(each.errors) for each in result.documents]) == (False, 21, [0, 0, 1])
    assert Path("output/a/same.tif.md").read_text() == "\n\n".join(f"page {n}" for n in range(20)) + "\n"
    assert texts("b/same.tif") == ["page 50"]
    assert sum("in/bad.png" in line for line in said) == 1
    assert not Path("output/bad.png.md").exists()


@pytest.mark.parametrize("failure", [None, refusal(500, "dead"), refusal(503, "none ready"), (200, {"odd": 1})])
def test_a_failed_attempt_is_made_again(server, failure):
    server.answer = lambda number, body: failure if server.numbers.count(number) < 3 else chat(f"page {number}")
    assert read_documents(write(Path("a.tif"), 1, 2), url=server.url).ok
    assert texts("a.tif") == ["page 1", "page 2"]


def test_waiting_for_a_replica_uses_up_no_attempts(server):
    server.answer = lambda *_: refusal(503, "none ready") if len(server.requests) < 3 * pool.ATTEMPTS else chat("late")
    assert read_documents(write(Path("a.png"), 1), url=server.url).ok


def test_a_fleet_that_stays_down_stops_the_batch(server):
    server.answer = lambda *_: refusal(503, "none ready")
    with pytest.raises(FleetError, match=r"No page could be read for 0\.1 s.*none ready"):
        read_documents(write(Path("a.png"), 1), url=server.url, wait=0.1)


@pytest.mark.parametrize(("status", "attempts"), [(400, 1), (413, 1), (500, pool.ATTEMPTS)])
def test_a_page_that_fails_leaves_the_rest_and_is_read_by_the_next_run(server, status, attempts):
    sound = server.answer
    server.answer = lambda number, body: refusal(status, "\x1b[2Jno") if number == 2 else sound(number, body)
    (document,) = read_documents(write(Path("a.tif"), 1, 2, 3), url=server.url).documents
    assert server.numbers.count(2) == attempts
    assert document.errors[0].startswith("a.tif, page 2: ") and document.errors[0].isprintable()
    assert "<!-- page 2: not read -->" in document.markdown.read_text()
    server.answer, server.requests = sound, []
    assert read_documents("a.tif", url=server.url).ok
    assert (server.numbers, texts("a.tif")) == ([2], ["page 1", "page 2", "page 3"])


def test_one_page_that_times_out_does_not_stop_the_batch(server):
    release = threading.Event()
    server.answer = lambda *_: release.wait(60) and None
    (document,) = read_documents(write(Path("a.png"), 1), url=server.url, timeout=0.05, wait=0.01).documents
    release.set()
    assert "no answer in 0.05 s" in document.errors[0]


def test_progress_is_told_while_pages_are_out(server, monkeypatch):
    monkeypatch.setattr("ocrfleet.ocr.batch.PROGRESS_SECONDS", 0)
    told = threading.Event()
    server.answer = lambda number, body: chat("read") if number == 1 or told.wait(30) else None

    def say(line):
        if re.fullmatch(r"1/2 pages, 0/1 documents, [\d.]+ pages/s", line):
            told.set()

    assert read_documents(write(Path("a.tif"), 1, 2), url=server.url, say=say).ok
    assert told.is_set()


def test_a_rerun_reads_only_what_changed(server):
    def rerun(**options):
        server.requests.clear()
        assert read_documents("in", url=server.url, **options).ok
        return server.numbers

    write(Path("in/a.tif"), 1, 2, 3)
    write(Path("in/b.png"), 4)
    assert rerun() == [1, 2, 3, 4]
    Path("output/b.png.md").write_text("corrected")
    os.remove("output/a.tif.md")
    assert rerun(concurrency=1) == []
    assert (Path("output/b.png.md").read_text(), Path("output/a.tif.md").exists()) == ("corrected", True)
    write(Path("in/a.tif"), 7, 8)
    assert (rerun(), texts("a.tif")) == ([7, 8], ["page 7", "page 8"])
    assert rerun(task="table") == [4, 7, 8]


def test_a_second_run_on_one_folder_is_refused(server):
    read_documents(write(Path("earlier.png"), 0), url=server.url)
    refused = []

    def answer(number, body):
        with pytest.raises(FleetError) as error:
            read_documents("a.png", url=server.url)
        refused.append(str(error.value))
        return chat("first")

    server.answer = answer
    assert read_documents(write(Path("a.png"), 1), url=server.url).ok
    assert refused[0].startswith("Another run is writing into output")


def test_a_newer_or_damaged_store_is_refused(server):
    read_documents(write(Path("a.png"), 1), url=server.url)
    store = sqlite3.connect("output/.ocrfleet/pages.db")
    store.execute("PRAGMA user_version = 3")
    store.close()
    with pytest.raises(InputError, match="newer ocrfleet"):
        read_documents("a.png", url=server.url)
    Path("output/.ocrfleet/pages.db").write_text("something else" * 100)
    with pytest.raises(FleetError, match="delete it"):
        read_documents("a.png", url=server.url)


def test_unreadable_kinds_in_a_folder_are_named_and_clutter_is_not(server):
    write(Path("in/a.png"), 1)
    for name in ("b.ofd", "c.DOCX"):
        with zipfile.ZipFile(f"in/{name}", "w") as archive:
            archive.writestr("text.xml", "<text/>")
    for name in (".DS_Store", "~$c.DOCX", "desktop.ini", "Thumbs.db", "film.mp4"):
        Path("in", name).write_bytes(b"\0\1")
    Path("in/notes.txt").write_text("Each of these starts with %PDF-1.7 or the like.\n")
    said = []
    result = read_documents("in", url=server.url, task="ocr", say=said.append)
    assert {each.source: bool(each.errors) for each in result.documents} == {
        "in/a.png": 0,
        "in/b.ofd": 1,
        "in/c.DOCX": 1,
    }
    assert sorted(re.search(r"in/[^:]+(?=[:.])", line)[0] for line in said) == ["in/b.ofd", "in/c.DOCX", "in/film.mp4"]


def test_a_program_needs_no_guard_around_its_call_and_no_extra(server):
    write(Path("a.tif"), 1, 2)
    # The drawing processes must not import it.
    Path("pickle.py").write_text("raise SystemExit")
    Path("bin").mkdir()
    Path("bin/program.py").write_text(
        "import sys; sys.modules.update(ray=None, s3fs=None)\n"
        "from ocrfleet.ocr import InputError, read_documents\n"
        f"print(read_documents('a.tif', url='{server.url}').read)\n"
        "for options in ({'ray': 'auto'}, {'output': 's3://bucket/out'}):\n"
        f"    try: read_documents('a.tif', url='{server.url}', **options)\n"
        "    except InputError as error: print(error)\n"
    )
    read, ray, s3 = subprocess.check_output([sys.executable, "bin/program.py"], text=True, timeout=120).splitlines()
    assert (read, "'.[ray]'" in ray, "'.[s3]'" in s3) == ("2", True, True)


def test_a_large_fleet_gets_more_pages_than_the_usual_limit_on_open_files(server):
    together = threading.Barrier(300, timeout=60)
    server.answer = lambda *_: (together.wait(), chat("read"))[1]
    write(Path("a.tif"), *range(300))
    command = f"ulimit -Sn 128; exec {sys.executable} -m ocrfleet ocr a.tif --url {server.url} --concurrency 300"
    assert subprocess.run(["sh", "-c", command], timeout=120).returncode == 0
    assert len(server.requests) == 300
