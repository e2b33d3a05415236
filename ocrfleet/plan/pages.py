"""The gate's pages: short crops of plain words and numbers, which any sound OCR model reads."""

import base64
import io
import json
from functools import cache

from ocrfleet.onhost.layout import FORMAT

TEXTS = (
    "Invoice 4827 paid",
    "Total amount 365",
    "Order number 7294",
    "Page 26 of the report",
    "Meeting room 583",
    "Chapter 47 begins",
    "Account 9362 closed",
    "Winter season 2028",
    "Gate 35 is open",
    "Table 84 shows more",
)


def draw(text: str, size: tuple[int, int]) -> bytes:
    """Black on white, in Pillow's own font, so that no font need be installed."""
    from PIL import Image, ImageDraw, ImageFont

    width, height = size
    image = Image.new("RGB", size, "white")
    font = ImageFont.load_default(max(8, min(44, width // 11, height // 2)))
    ImageDraw.Draw(image).text((width / 2, height / 2), text, fill="black", font=font, anchor="mm")
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()


@cache
def pages_file(size: tuple[int, int]) -> str:
    pages = [{"text": text, "image": base64.b64encode(draw(text, size)).decode()} for text in TEXTS]
    return json.dumps({"format": FORMAT, "pages": pages})
