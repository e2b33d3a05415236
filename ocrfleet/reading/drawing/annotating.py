"""A page with its blocks marked. PaddleX would download a font to draw this, so a fleet's pipelines do not."""

import io
import math
import zlib
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from ocrfleet.reading.asking.replies import Block
from ocrfleet.reading.pages import Page

COLOURS = ("#c1121f", "#0b6e4f", "#1d4ed8", "#b45309", "#7e22ce", "#0e7490", "#be185d")
LONGEST_SIDE, JPEG_SIDE = 2000, 65000


def annotated(slices: Sequence[Page], blocks: Sequence[Block]) -> bytes:
    """Each slice is scaled on its own, so that a long page stays legible."""
    width, height = slices[0].size[0], slices[-1].top + slices[-1].size[1]
    scale = min(1, LONGEST_SIDE / max(max(each.size) for each in slices), JPEG_SIDE / height)
    image = Image.new("RGB", (max(1, round(width * scale)), max(1, round(height * scale))), "white")
    for each in slices:
        with Image.open(io.BytesIO(each.image)) as opened:
            opened.thumbnail((image.width, max(1, math.ceil(each.size[1] * scale))))
            image.paste(opened.convert("RGB"), (0, round(each.top * scale)))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(max(12, image.width // 70))
    for number, block in enumerate(blocks, 1):
        colour = COLOURS[zlib.crc32(block.label.encode()) % len(COLOURS)]
        left, right = sorted(min(max(x * scale, 0), image.width - 1) for x in block.box[::2])
        top, bottom = sorted(min(max(y * scale, 0), image.height - 1) for y in block.box[1::2])
        pen.rectangle((left, top, right, bottom), outline=colour, width=max(2, image.width // 500))
        label = " ".join([str(number), *block.label[:40].split()])
        corner = (left, max(0, top - font.getbbox(label)[3]))
        pen.rectangle(pen.textbbox(corner, label, font), fill=colour)
        pen.text(corner, label, "white", font)
    packed = io.BytesIO()
    image.save(packed, "JPEG", quality=85)
    return packed.getvalue()
