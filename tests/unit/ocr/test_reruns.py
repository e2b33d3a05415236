"""What a run does with the text that earlier runs left."""

import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from ocrfleet.ocr import read_documents
from tests.unit.ocr.stand_in import chat, refusal, texts, write

STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture
def run(server):
    def run(*inputs, **options):
        server.requests.clear()
        return read_documents(inputs, url=server.url, **options)

    return run


def answering(server, bad):
    server.answer = lambda number, body: bad.get(number) or chat(f"page {number}")


def replaced():
    return sorted(file.read_text() for file in Path("output/.ocrfleet/replaced").rglob("*.md"))


def test_bad_pages_are_marked_and_a_rerun_asks_for_just_those(server, run):
    bad = {2: chat("again and " * 200), 3: chat("half a sen", "length"), 4: chat("!" * 30), 5: chat("Dear", "abort")}
    answering(server, {1: chat("fine \ud800"), **bad})
    result = run(write(Path("a.tif"), *range(1, 7)))
    (document,) = result.documents
    assert (result.ok, result.read, document.faulty, len(document.errors)) == (False, 2, (2, 3, 4, 5), 4)
    assert (document.looping, document.cut_off) == ((2,), (3,))
    assert "<!-- page 3: cut off -->\nhalf a sen" in document.markdown.read_text()
    faults = [page["faults"] for page in json.loads(document.json.read_text())["pages"]]
    assert faults == [[], ["looping"], ["cut_off"], ["noise"], ["aborted"], []]
    answering(server, {})
    result = run("a.tif")
    assert (result.ok, result.reused, server.numbers) == (True, 2, [2, 3, 4, 5])
    assert "<!--" not in document.markdown.read_text() and not replaced()


@pytest.mark.parametrize("worse", [chat("!" * 30), refusal(400, "no")])
def test_a_worse_rerun_leaves_the_earlier_text(server, run, worse):
    for answer in (chat("Most of the page was read, and th", "length"), worse):
        answering(server, {1: answer})
        assert not run(write(Path("a.png"), 1)).ok
        assert texts("a.png") == ["Most of the page was read, and th"]


def test_an_edited_file_is_left_alone_and_is_done_when_its_marks_are_gone(server, run):
    answering(server, {2: chat("half a sen", "length")})
    markdown = run(write(Path("a.tif"), 1, 2)).documents[0].markdown
    markdown.write_text(edited := markdown.read_text().replace("page 1", "page one"))
    (document,) = run("a.tif").documents
    assert (server.numbers, markdown.read_text(), document.faulty) == ([], edited, (2,))
    assert "has been edited" in document.errors[0]
    markdown.write_text("page one\n\nhalf a sentence\n")
    assert run("a.tif").ok and not server.numbers


@pytest.mark.parametrize("fate", ["stays", "moved", "deleted", "deleted with the store"])
def test_another_documents_text_is_not_replaced(server, run, fate):
    run(write(Path("jan/scan.png"), 1))
    if fate == "moved":
        os.rename("jan", "archive")
    elif fate != "stays":
        shutil.rmtree("jan")
    if fate == "deleted with the store":
        shutil.rmtree("output/.ocrfleet")
    result = run(write(Path("feb/scan.png"), 2))
    assert "jan/scan.png" in result.documents[0].errors[0]
    assert (result.ok, server.numbers, texts("scan.png")) == (False, [], ["page 1"])
    for ending in ("md", "json"):
        os.rename(f"output/scan.png.{ending}", f"january.{ending}")
    assert run("feb/scan.png").ok and texts("scan.png") == ["page 2"]


def test_namesakes_of_one_size_and_time_that_differ_in_one_pixel_are_told_apart(run):
    for shade, month in enumerate(("jan", "feb")):
        image = Image.new("L", (900, 900), "white")
        image.putpixel((5, 5), shade)
        os.mkdir(month)
        image.save(f"{month}/scan.bmp")
        os.utime(f"{month}/scan.bmp", (0, 0))
    assert (run("jan").ok, run("feb").ok) == (True, False)


def test_a_document_that_was_moved_or_copied_is_not_read_again_and_may_then_change(server, run):
    run(write(Path("a/x.tif"), 1, 2))
    shutil.copytree("a", "b", copy_function=shutil.copyfile)
    assert run("b").reused == 2 and not server.numbers
    assert run(write(Path("b/x.tif"), 3)).ok and texts("x.tif") == ["page 3"]


@pytest.mark.parametrize("change", ["document", "task", "store", "json"])
def test_text_that_a_run_replaces_is_kept(run, change):
    run(write(Path("a.png"), 1))
    Path("output/a.png.md").write_text("corrected")
    if change == "document":
        write(Path("a.png"), 2)
    if change in ("store", "json"):
        shutil.rmtree("output/.ocrfleet") if change == "store" else os.remove("output/a.png.json")
    said = []
    assert run("a.png", task="table" if change == "task" else None, say=said.append).ok
    assert replaced() == ["corrected"] and "output/.ocrfleet/replaced/" in said[-1]
    assert Path("output/a.png.md").read_text().startswith("page ")


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_stored_folder_is_written_again_as_it_was_with_no_page_read(server, run, monkeypatch, version):
    monkeypatch.chdir(shutil.copytree(STORED / version / "ocr", "copy"))
    written = {file: file.read_bytes() for file in Path("output").glob("note.*")}
    for file in written:
        file.unlink()
    assert run("note.png").ok and not server.numbers
    assert {file: file.read_bytes() for file in Path("output").glob("note.*")} == written


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_stored_folder_has_its_bad_pages_asked_again(server, run, monkeypatch, version):
    """Page 2 looped, page 3 was cut off, and page 4 of the second was refused."""
    monkeypatch.chdir(shutil.copytree(STORED / version / "ocr-faults", "copy"))
    assert run("flagged.tif", "unfinished.tif").ok
    assert server.numbers == [2, 3, 14] and not replaced()
    assert texts("flagged.tif") == ["page 1", "page 2", "page 3"]
    assert texts("unfinished.tif") == [f"page {number}" for number in range(11, 15)]


def test_a_folder_of_format_1_refuses_a_namesake(run, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "v1/ocr", "copy"))
    before = texts("note.png")
    assert not run(write(Path("feb/note.png"), 2)).ok
    assert texts("note.png") == before
