"""A file that crashes or hangs the drawing costs that document alone."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from ocrfleet.documents.settings import Settings
from ocrfleet.documents.spreading import Spreader
from ocrfleet.errors import FleetError
from ocrfleet.reading import page_reader
from ocrfleet.reading.asking.errand import Errand
from ocrfleet.release.model import DocumentsServer
from tests.unit.ocr import mishaps
from tests.unit.ocr.stand_in import chat, refusal, write
from tests.unit.onhost.rig import eventually


@pytest.fixture
def read(model, tmp_path, monkeypatch):
    monkeypatch.setattr(page_reader, "draw", mishaps.draw)
    spreader = Spreader(Settings(urls=[model.url], model="m", **DocumentsServer().model_dump()), "key")

    def run(name, count, errand=None, wait=5):
        document, found = spreader.reader.open(name, write(tmp_path / f"{name}.tif", *range(count))), {}
        spreader.read(document, range(1, count + 1), errand or Errand(), wait, found.__setitem__)
        return [str(each) if isinstance(each, Exception) else each.reading.text for _, each in sorted(found.items())]

    with ThreadPoolExecutor() as run.threads, closing(spreader.reader):
        run.spreader = spreader
        yield run


def test_others_are_read_while_one_hangs_and_one_crashes(read):
    hanging = read.threads.submit(read, "hangs", 30, errand := Errand())
    eventually(lambda: any(task.drawing for task in read.spreader._tasks))
    assert ["crashed" in page for page in read("third", 4)] == [False, False, True, False]
    assert read("sound", 3) == ["page 0", "page 1", "page 2"]
    assert not hanging.done()
    errand.break_off()


@pytest.mark.parametrize("status", [401, 503])
def test_a_fleet_that_fails_one_document_is_tried_afresh_for_the_next(read, model, status):
    sound, model.answer = model.answer, lambda number, body: refusal(status, "no")
    with pytest.raises(FleetError, match=str(status)):
        read("first", 2, wait=0.1)
    model.answer = sound
    assert read("second", 1) == ["page 0"]


def test_it_has_as_many_pages_in_flight_as_the_proxy_asks_for(read, model):
    model.answer = lambda number, body: (*chat("page"), [("x-ocrfleet-seats", "30")])
    read("first", 1)
    together = threading.Barrier(30)
    model.answer = lambda number, body: together.wait(20) >= 0 and chat("page")
    assert read("second", 30) == ["page"] * 30
