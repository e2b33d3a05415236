"""The gate's pages: short crops of plain words and numbers, which any sound OCR model reads."""

import base64
import io
from functools import cache
from pathlib import Path

from ocrfleet.onhost import records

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
CHINESE = (
    "今天下午开始工作会议",
    "请在合同后面签名确认",
    "公司年度财务报告说明",
    "欢迎使用文字识别服务",
    "学生可以在图书馆学习",
    "这个城市的交通很方便",
)
LANGUAGES = {"en": TEXTS, "zh": CHINESE}
LETTER_PIXELS = 44


def line_file(text: str) -> Path:
    """Drawn by scripts/draw-chinese."""
    return Path(__file__).with_name("chinese") / f"{CHINESE.index(text)}.png"


def draw(text: str, size: tuple[int, int]) -> bytes:
    """Black on white, with no font that need be installed."""
    from PIL import Image, ImageDraw, ImageFont

    width, height = size
    image, pixels = Image.new("RGB", size, "white"), max(8, min(LETTER_PIXELS, width // 11, height // 2))
    if text in CHINESE:
        with Image.open(line_file(text)) as drawn:
            line = drawn.resize((drawn.width * pixels // LETTER_PIXELS, drawn.height * pixels // LETTER_PIXELS))
        image.paste(line, ((width - line.width) // 2, (height - line.height) // 2))
    else:
        font = ImageFont.load_default(pixels)
        ImageDraw.Draw(image).text((width / 2, height / 2), text, fill="black", font=font, anchor="mm")
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()


@cache
def pages_file(size: tuple[int, int], languages: tuple[str, ...]) -> str:
    pages = [
        {"text": text, "language": language, "image": base64.b64encode(draw(text, size)).decode()}
        for language in languages
        for text in LANGUAGES[language]
    ]
    return records.as_text({"pages": pages})
