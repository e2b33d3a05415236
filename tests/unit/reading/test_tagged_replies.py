"""Models that say where their blocks lie: DeepSeek-OCR in its text, and MinerU in a reply of its own."""

import io
import random

import pytest
from PIL import Image

from ocrfleet.filtering.openai_requests import OpenAIRules
from ocrfleet.filtering.placeholders import Vocabulary
from ocrfleet.reading.asking.bodies import chat_body
from ocrfleet.reading.asking.grounding import ungrounded
from ocrfleet.reading.asking.mineru import NOT_READ, read_in_blocks
from ocrfleet.reading.asking.replies import PageRefused, Reading
from ocrfleet.reading.pages import Page
from ocrfleet.sitefile import load_recipe, shipped_recipes

ASK = load_recipe("mineru-cuda").ask
WORDS = ["Tea", "4 < 5", "表格", "<table><tr><td>a</td></tr></table>", "[[1, 2]]", "|", "# Head", "a\n\nb"]


def tag(label, box="0, 0, 999, 999"):
    return f"<|ref|>{label}<|/ref|><|det|>[[{box}]]<|/det|>\n"


def test_tags_become_blocks_in_pixels():
    text = f"{tag('title', '0, 0, 999, 111')}# Menu\n\n{tag('image', '0, 111, 333, 999')}\n"
    text += tag("Tea 4", "333, 111, 999, 222")
    assert ungrounded(text, (900, 450)) == (
        "# Menu\n\nTea 4",
        [
            ("title", (0, 0, 900, 50), "# Menu"),
            ("image", (0, 50, 300, 450), ""),
            ("text", (300, 50, 900, 100), "Tea 4"),
        ],
    )


@pytest.mark.parametrize("seed", range(50))
def test_every_blocks_text_is_kept_in_order_and_no_tag_is(seed):
    choices = random.Random(seed)
    bodies = [" ".join(choices.choices(WORDS, k=choices.randint(1, 4))) for _ in range(choices.randint(1, 6))]
    text = "".join(f"{tag(choices.choice(['text', 'table', 'image_caption']))}{body}\n\n" for body in bodies)
    markdown, blocks = ungrounded(text, (100, 100))
    assert (markdown, [block[2] for block in blocks]) == ("\n\n".join(bodies), bodies)
    cut_short = text + "<|ref|>text<|/ref|><|det|>[[1, 2, 3, 4]]"[: choices.choice([7, 11, 19, 26, 31, 40])]
    assert ungrounded(cut_short, (100, 100))[0] == markdown


def listed(*kinds):
    return "\n".join(
        f"<|box_start|>0 {200 * n} 1000 {200 * n + 150}<|box_end|><|ref_start|>{kind}<|ref_end|><|rotate_up|>"
        for n, kind in enumerate(kinds)
    )


def through_mineru(layout, answer, has_ink=True):
    Image.new("RGB", (400, 1000), "white").save(png := io.BytesIO(), "PNG")

    def read(page):
        prompt = page.question.prompt if page.question else "the whole page"
        return Reading(layout if "Layout" in prompt else answer(prompt))

    return read_in_blocks(Page(png.getvalue(), "image/png", (400, 1000), has_ink=has_ink), ASK, read)


def refuse_tables(prompt):
    if "Table" in prompt:
        raise PageRefused("too large")
    return "Words"


def test_mineru_gives_markdown_blocks_and_figures():
    answers = {"\nText Recognition:": "Words", "\nTable Recognition:": "<fcel>Tea<fcel>4<nl>"}
    reading = through_mineru(listed("header", "title", "table", "image"), answers.get)
    assert reading.text == "## Words\n\n<table><tr><td>Tea</td><td>4</td></tr></table>\n\n![](figure-0.jpg)"
    assert [(block.label, block.box) for block in reading.blocks][:2] == [
        ("header", (0, 0, 400, 150)),
        ("title", (0, 200, 400, 350)),
    ]
    assert (list(reading.figures), reading.faults) == (["figure-0.jpg"], ())


def test_a_block_that_is_not_read_is_named():
    reading = through_mineru(listed("text", "table"), refuse_tables)
    assert (reading.text, reading.faults) == (f"Words\n\n{NOT_READ}", ("partly_read",))
    assert through_mineru(listed("text", "novelty"), refuse_tables).faults == ("partly_read",)
    with pytest.raises(PageRefused):
        through_mineru(listed("table"), refuse_tables)


def test_ink_with_no_block_is_read_as_a_whole():
    assert through_mineru("", str).text == "the whole page"
    assert through_mineru("", str, has_ink=False).text == ""


@pytest.mark.parametrize("name", shipped_recipes())
def test_the_filter_takes_what_each_recipe_asks(name):
    ask = load_recipe(name).ask
    for prompt in ask.prompts.values():
        body = chat_body("m", ask, prompt, "image/png", "AAAA")
        assert OpenAIRules(Vocabulary(frozenset(), 150_000), ()).chat(body) == []
