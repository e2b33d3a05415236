"""Input and output behind fsspec's URLs. tests/lab/test_clusters.py has a real S3 server."""

import json
import threading
import zipfile
from pathlib import Path

import fsspec
import pytest

from ocrfleet.ocr import FleetError, InputError, mirror, read_documents
from ocrfleet.reading.inputs.finding import find
from ocrfleet.reading.inputs.remote import shown
from tests.unit.ocr.stand_in import chat, refusal, texts, write

OUT = "memory://bucket/text"


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setattr(mirror, "BEAT_SECONDS", 0.02)
    memory = fsspec.filesystem("memory")
    for name, numbers in {"p10.png": [10], "p2 [a].png": [2], "卷/b.tif": [3, 4], ".hidden.png": [9]}.items():
        memory.pipe_file(f"/bucket/in/{name}", write(Path("in", name), *numbers).read_bytes())
    yield memory
    memory.rm("/bucket", recursive=True)


def test_a_store_gives_what_a_folder_gives_and_a_rerun_reads_nothing(server, store):
    here = read_documents("in", url=server.url)
    there = read_documents("memory://bucket/in/", OUT, url=server.url)
    names = ["p2 [a].png", "p10.png", "卷/b.tif"]
    assert [each.markdown for each in there.documents] == [f"{OUT}/{name}.md" for name in names]
    assert [each.source for each in there.documents] == [f"memory://bucket/in/{name}" for name in names]
    assert [store.cat_file(d.markdown) for d in there.documents] == [d.markdown.read_bytes() for d in here.documents]
    assert store.find(f"{OUT}/.ocrfleet") == ["/bucket/text/.ocrfleet/pages.db"]
    server.requests.clear()
    assert read_documents("memory://bucket/in", OUT, url=server.url).reused == 4
    # The same documents, in another place.
    assert read_documents("memory://bucket/in", url=server.url).reused == 4
    assert not server.requests


def test_files_patterns_chains_and_file_urls(server, store, tmp_path):
    def names(*inputs, **options):
        return [source.name for source in find(inputs, **options)]

    assert names("memory://bucket/in/p2 [a].png") == ["p2 [a].png"]
    assert names("memory://bucket/in/*.png") == ["p2 [a].png", "p10.png"]
    assert names("memory://bucket/in/卷", "in/p10.png") == ["卷/b.tif", "p10.png"]
    assert names("memory://bucket/in", leave_out="memory://bucket/in/卷/") == ["p2 [a].png", "p10.png"]
    with zipfile.ZipFile("scans.zip", "w") as archive:
        archive.write("in/卷/b.tif", "x/b.tif")
    (document,) = read_documents("zip://::scans.zip", f"file://{tmp_path}/output", url=server.url).documents
    assert (document.source, texts("x/b.tif")) == ("zip://x/b.tif::scans.zip", ["page 3", "page 4"])
    for given, words in (("memory://bucket/none", "does not exist"), ("memory://bucket/in", "output folder too")):
        with pytest.raises(InputError, match=words):
            names(given, leave_out="memory://bucket/in/")


@pytest.mark.parametrize(
    ("url", "wanted"),
    [
        ("sftp://me:sec/ret@host:22/a", "sftp://***@host:22/a"),
        ("zip://a::ftp://me:secret@host/a.zip?sig=secret", "zip://a::ftp://***@host/a.zip?***"),
        ("sftp://host:22/a@2x.png", "sftp://host:22/a@2x.png"),
    ],
)
def test_no_login_is_shown(url, wanted):
    assert shown(url) == wanted


def test_a_run_that_stops_leaves_a_journal_that_the_next_goes_on_from(server, store):
    sound = server.answer
    server.answer = lambda number, body: sound(number, body) if len(server.requests) < 3 else refusal(401, "no more")
    with pytest.raises(FleetError, match="no more"):
        read_documents("in", OUT, url=server.url, concurrency=1)
    assert store.find(f"{OUT}/.ocrfleet/journal") and not store.exists(f"{OUT}/.ocrfleet/pages.db")
    # As a kill leaves it.
    store.pipe_file(f"{OUT}/.ocrfleet/lease", b"dead 1\n")
    server.answer = sound
    result = read_documents("in", OUT, url=server.url)
    assert (result.ok, result.reused, result.read) == (True, 2, 2)
    store.pipe_file(f"{OUT}/.ocrfleet/journal/1.json", json.dumps({"format": 3}).encode())
    with pytest.raises(InputError, match="newer ocrfleet"):
        read_documents("in", OUT, url=server.url)


def test_a_second_run_on_a_remote_folder_is_refused(server, store, monkeypatch):
    monkeypatch.setattr(mirror, "SILENT_BEATS", 1000)
    refused = []

    def answer(number, body):
        with pytest.raises(FleetError) as error:
            read_documents("in", OUT, url=server.url)
        refused.append(str(error.value))
        return chat("first")

    server.answer = answer
    assert read_documents("in/p10.png", OUT, url=server.url).ok
    assert refused[0].startswith(f"Another run is writing into {OUT}")


def test_a_run_whose_lease_was_taken_stops_and_leaves_the_others_state(server, store, monkeypatch):
    taken = threading.Event()
    monkeypatch.setattr(mirror.Mirror, "_is_ours", lambda _: not taken.is_set())
    server.answer = lambda *_: (taken.set(), chat("late"))[1]
    with pytest.raises(FleetError, match="Another run"):
        read_documents("in", OUT, url=server.url)
    assert store.exists(f"{OUT}/.ocrfleet/lease") and not store.exists(f"{OUT}/.ocrfleet/pages.db")


def test_a_remote_namesake_is_refused_and_replaced_text_is_kept(server, store):
    assert read_documents("memory://bucket/in/p10.png", OUT, url=server.url).ok
    assert not read_documents(write(Path("feb/p10.png"), 7), OUT, url=server.url).ok
    store.pipe_file("/bucket/in/p10.png", Path("feb/p10.png").read_bytes())
    assert read_documents("memory://bucket/in/p10.png", OUT, url=server.url).ok
    assert sorted(store.cat(f"{OUT}/**/p10.png.md").values()) == [b"page 10\n", b"page 7\n"]
