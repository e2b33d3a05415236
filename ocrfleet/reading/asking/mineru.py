"""A page through MinerU, which first lists its blocks and then reads each.

mineru-vl-utils cuts the page up and tidies the text. The requests are ours, so that they are spread, judged and tried
again as all others are.
"""

import io
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from typing import Any

from loguru import logger
from mineru_vl_utils import mineru_client, structs
from PIL import Image

from ocrfleet.reading.asking.judging import PARTLY_READ, in_order
from ocrfleet.reading.asking.replies import Block, PageRefused, Reading
from ocrfleet.reading.pages import Page, Question
from ocrfleet.site.asking import Asking

BLOCKS_AT_ONCE = 8
NOT_READ = "<!-- block: not read -->"
# As with a pipeline, these are only among the blocks.
LEFT_OUT = ("header", "footer", "page_number")
HEADINGS = {"doc_title": "# ", "title": "## ", "paragraph_title": "## "}
PICTURES = ("image", "chart")
LISTED = re.compile(r"<\|ref_start\|>(\w+)<\|ref_end\|>")


@cache
def _helper() -> Any:
    # It would log the text of pages.
    logger.disable("mineru_vl_utils")
    # With the defaults of its own client.
    return mineru_client.MinerUClientHelper(
        backend="http-client",
        prompts=mineru_client.DEFAULT_PROMPTS,
        sampling_params=mineru_client.DEFAULT_SAMPLING_PARAMS,
        layout_image_size=(1036, 1036),
        min_image_edge=28,
        max_image_edge_ratio=50,
        simple_post_process=False,
        handle_equation_block=True,
        abandon_list=False,
        abandon_paratext=False,
        image_analysis=False,
        debug=False,
    )


def _part(png: bytes, prompt: str, sampling: Any, ask: Asking, is_text: bool = True) -> Page:
    fields = ("temperature", "top_p", "top_k", "presence_penalty", "frequency_penalty", "repetition_penalty")
    own = {name: getattr(sampling, name) for name in fields}
    own |= {"skip_special_tokens": False, "vllm_xargs": {"no_repeat_ngram_size": sampling.no_repeat_ngram_size}}
    with Image.open(io.BytesIO(png)) as image:
        return Page(png, "image/png", image.size, question=Question(prompt, ask.model_copy(update=own), is_text))


def read_in_blocks(page: Page, ask: Asking, read: Callable[[Page], Reading]) -> Reading:
    """`read` gives the best reply to one question."""

    def read_block(part: Page) -> Reading:
        try:
            return read(part)
        except PageRefused as error:
            return Reading("", (PARTLY_READ,), error=str(error))

    helper, image = _helper(), Image.open(io.BytesIO(page.image)).convert("RGB")
    question = helper.prompts["[layout]"], helper.sampling_params["[layout]"]
    layout = read(_part(helper.prepare_for_layout(image), *question, ask, is_text=False))
    if not (blocks := helper.parse_layout_output(layout.text)):
        # Ink in which it finds no block must not pass for a blank page.
        return read(page) if page.has_ink else replace(layout, text="")
    pngs, prompts, samplings, places = helper.prepare_for_extract(image, blocks)
    with ThreadPoolExecutor(BLOCKS_AT_ONCE) as threads:
        parts = (_part(*each, ask) for each in zip(pngs, prompts, samplings, strict=True))
        readings = list(threads.map(read_block, parts))
    for place, reading in zip(places, readings, strict=True):
        blocks[place].content = NOT_READ if reading.error else reading.raw or reading.text
        blocks[place].type = "text" if reading.error else blocks[place].type
    if readings and all(reading.error for reading in readings):
        raise PageRefused(readings[0].error)
    # The helper passes over a kind of block that it does not know.
    is_whole = set(LISTED.findall(layout.text.lower())) <= {*structs.BLOCK_TYPES, "unknown", "inline_formula"}
    faults = {fault for each in (layout, *readings) for fault in each.faults} | (set() if is_whole else {PARTLY_READ})
    return replace(
        _assembled(image, helper.post_process(blocks)),
        faults=in_order(faults),
        seconds=layout.seconds + max((each.seconds for each in readings), default=0),
        tokens=sum(each.tokens for each in (layout, *readings)),
        error=next((each.error for each in readings if each.error), None),
    )


def _assembled(image: Image.Image, found: list[Any]) -> Reading:
    blocks, pieces = [], []
    figures: dict[str, bytes] = {}
    for each in found:
        left, top, right, bottom = (round(share * side) for share, side in zip(each.bbox, image.size * 2, strict=True))
        blocks.append(block := Block(each.type, (left, top, right, bottom), (each.content or "").strip()))
        if block.label in PICTURES and right > left and bottom > top:
            image.crop(block.box).save(picture := io.BytesIO(), "JPEG", quality=90)
            figures[name := f"figure-{len(figures)}.jpg"] = picture.getvalue()
            pieces.append(f"![]({name})")
        if block.text and block.label not in LEFT_OUT:
            pieces.append(HEADINGS.get(block.label, "") + block.text)
    return Reading("\n\n".join(pieces), blocks=tuple(blocks), figures=figures)
