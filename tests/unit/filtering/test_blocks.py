"""Marks on a pipeline's blocks. tests/lab/test_pipeline_text.py has the real PaddleX."""

import base64
import io
from types import SimpleNamespace

import pytest
import yaml
from PIL import Image

from ocrfleet.filtering.blocks import ABORTED, CUT_OFF, EMPTY, LOOPING, mark_blocks, marked_reply, settle_repeats
from ocrfleet.reading.asking.judging import judge
from ocrfleet.release.engines import pipeline_config
from ocrfleet.release.model import Release
from tests.unit.fake_fleet import FakeFleet, cuda, service

FORM = "Name: ______\n" * 40


def request_with(ink_width):
    image, saved = Image.new("L", (200, 40), 230), io.BytesIO()
    image.paste(20, (0, 0, ink_width, 8))
    image.save(saved, "JPEG")
    url = f"data:image/jpeg;base64,{base64.b64encode(saved.getvalue()).decode()}"
    return [{"content": [{"image_url": {"url": url}}]}]


@pytest.mark.parametrize(
    ("text", "finish_reason", "ink_width", "marked"),
    [
        ("Total", "stop", 80, "Total"),
        ("Tot", "length", 80, f"Tot {CUT_OFF}"),
        ("", "abort", 80, ABORTED),
        (" \n", "stop", 80, EMPTY),
        ("", "stop", 2, ""),
    ],
)
def test_a_reply_says_how_it_ended(text, finish_reason, ink_width, marked):
    assert marked_reply(text, finish_reason, request_with(ink_width)) == marked


@pytest.mark.parametrize(
    ("reply", "cut", "settled"),
    [
        (f"Form 7\n{FORM}Signed", "Name: ______", (f"Form 7\n{FORM}Signed", "")),
        ("_" * 90, "_", ("_" * 90, "")),
        ("Dear Li\n" + "again\n" * 400 + "Yours", "again", ("Dear Li\nagain\nYours", LOOPING)),
        (f"Form 7\n{FORM} {CUT_OFF}", "Name: ______", ("Form 7\nName: ______", f"{CUT_OFF} {LOOPING}")),
        ("It is" + " and so on" * 400, "It is", ("It is and so on", LOOPING)),
    ],
    ids=["form", "rule", "lines", "to the limit", "phrase"],
)
def test_of_what_paddlex_would_cut_only_a_loops_copies_go(reply, cut, settled):
    assert settle_repeats(reply, lambda text: cut) == settled


def test_a_mark_goes_to_its_own_block_and_stays_when_that_is_rewritten():
    class Block:
        def __init__(self, label, content):
            self.label, self.content = label, content

    pipeline = SimpleNamespace(truncate_repetitive_content=lambda text, min_count: text, PaddleOCRVLBlock=Block)
    mark_blocks(pipeline)

    def block(label, reply):
        return pipeline.PaddleOCRVLBlock(label, pipeline.truncate_repetitive_content(reply, min_count=50).upper())

    table = block("table", f"<fcel>a {CUT_OFF}")
    assert pipeline.PaddleOCRVLBlock("text", "").content == ""
    assert table.content == f"<FCEL>A {CUT_OFF}"
    table.content = ""
    assert table.content == CUT_OFF
    assert (block("text", EMPTY).content, block("image", EMPTY).content) == (EMPTY, "")


def test_the_judge_knows_each_mark():
    faults = [judge(f"Text {mark}").faults for mark in (LOOPING, CUT_OFF, ABORTED, EMPTY)]
    assert faults == [("looping",), ("cut_off",), ("aborted",), ("empty",)]


def test_notes_stay_in_the_markdown_but_an_old_release_is_as_it_was(files_of, tmp_path):
    ignored = yaml.safe_load(files_of("pipeline")["pipeline.yml"])["markdown_ignore_labels"]
    assert ignored == ["number", "header", "header_image", "footer", "footer_image"]
    fleet = FakeFleet(tmp_path, {"a": cuda(1)})
    fleet.write({"vlm": service("a", "cuda"), "ocr": service("a", "pipeline", vlm="vlm")}).deploy()
    (text,) = (text for name, text in fleet.texts.items() if "/ocr/" in name and name.endswith("/release.json"))
    fields = {name: value for name, value in yaml.safe_load(text).items() if name not in ("format", "filter")}
    assert {"footnote", "aside_text"} < set(pipeline_config(Release(**fields), "model", None)["markdown_ignore_labels"])
