"""A long page is cut between its lines."""

import functools
import random
from itertools import accumulate

import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFont

from ocrfleet.reading.drawing.fonts import font_file
from ocrfleet.reading.pages import Rendering
from tests.unit.reading.making import HELVETICA, image_pdf, pdf, saved, shown

WORDS = ["Total", "jiggly", "111", "lll", "i", "二", "三", "一", "发票号码", "合计", "12.50", "OK", "quay"]
STYLES = ["plain", "dark", "sidebar", "table", "photo", "faint"]


@functools.cache
def font(size):
    return ImageFont.truetype(font_file(), size)


def receipt(chance, style, size):
    """The image, and each line's first and last row."""
    paper, ink = {"dark": (24, 220), "faint": (240, 205), "photo": (200, 50)}.get(style, (255, 0))
    image, lines = Image.new("L", size, paper), []
    pen, left, top = ImageDraw.Draw(image), 130 if style == "sidebar" else 20, chance.randrange(40)
    if style == "sidebar":
        pen.rectangle((0, 0, 110, size[1]), 70)
    for x in (8, size[0] // 2, size[0] - 8) if style == "table" else ():
        pen.line((x, 0, x, size[1]), ink, 2)
    height, leading = chance.choice([14, 22, 36]), chance.choice([1.45, 1.6, 2.2])
    while top < size[1] - 2 * height:
        text = " ".join(chance.choices(WORDS, k=chance.choice([1, 1, 3, 7])))
        pen.text((left, top), text, ink, font(height))
        lines.append(pen.textbbox((left, top), text, font(height))[1::2])
        if style == "table":
            pen.line((8, top + 2, size[0] - 8, top + 2), ink)
        top += round(leading * height)
    if style == "photo":
        noise = Image.frombytes("L", size, chance.randbytes(size[0] * size[1])).point(lambda value: value // 8)
        light = Image.linear_gradient("L").rotate(60).crop((64, 64, 192, 192)).resize(size, Image.Resampling.BILINEAR)
        image = ImageChops.subtract(ImageChops.add(image, noise), light.point(lambda value: value // 6))
    return image, lines


def assert_they_tile(slices, longest):
    assert len({each.size[0] for each in slices}) == 1
    assert [each.top for each in slices] == [0, *accumulate(each.size[1] for each in slices[:-1])]
    assert all(longest / 16 <= each.size[1] <= longest for each in slices)


@pytest.mark.parametrize("seed", range(18))
def test_no_line_is_cut_lost_or_doubled(sliced, seed):
    chance, style = random.Random(seed), STYLES[seed % len(STYLES)]
    size = (640, 9600) if seed < 2 else (chance.choice([400, 640]), chance.randrange(2500, 4000))
    longest = chance.choice([None, 1540, 800])
    image, lines = receipt(chance, style, size)
    slices = sliced(saved(image, "JPEG" if style == "photo" else "BMP"), Rendering(200, longest))
    assert_they_tile(slices, min(1024, longest or 1024))
    assert (slices[0].size[0], slices[-1].top + slices[-1].size[1]) == size
    assert not [(each.top, line) for each in slices for line in lines if line[0] < each.top < line[1]]
    if style != "photo":
        assert b"".join(shown(each).convert("L").tobytes() for each in slices) == image.tobytes()


def test_a_long_pdf_page_is_drawn_at_its_dpi_and_cut_between_lines(read, sliced):
    data = pdf(HELVETICA, box=b"230 3456", content=b"BT/F 11 Tf 14 TL 9 3450 Td %s ET" % (b"(jiggly Total 12)'" * 244))
    slices = sliced(data, Rendering(200, 1540))
    assert_they_tile(slices, 1024)
    assert (slices[0].size[0], slices[-1].top + slices[-1].size[1]) == (639, 9600)
    for each in slices[1:]:
        assert shown(each).convert("L").crop((0, 0, 639, 1)).getextrema() == (255, 255) and each.has_ink
    assert read(data, Rendering(200, 1540))[0].size == (103, 1540)


def test_a_long_scan_is_cut_wherever_it_comes_from_and_however_it_lies(sliced):
    image, _ = receipt(random.Random(0), "plain", (300, 2500))
    exif = Image.Exif()
    exif[274] = 6
    lying = image.rotate(90, expand=True)
    for data in (
        *(saved(image, kind) for kind in ("PNG", "TIFF")),
        *(saved(lying, kind, exif=exif) for kind in ("PNG", "JPEG")),
        image_pdf(image),
        image_pdf(lying, b"/Rotate 90"),
    ):
        slices = sliced(data, Rendering(72, 1540))
        assert len(slices) >= 3 and slices[0].size[0] == 300


def test_a_long_page_wider_than_the_longest_side_is_scaled_to_that_width(sliced):
    slices = sliced(saved(Image.new("L", (640, 3200), "white"), "PNG"), Rendering(200, 320))
    assert_they_tile(slices, 320)
    assert (slices[0].size[0], slices[-1].top + slices[-1].size[1]) == (320, 1600)
    assert not any(each.has_ink for each in slices)


@pytest.mark.parametrize("size", [(1080, 2400), (200, 1200), (3000, 400)])
def test_an_ordinary_page_is_one_slice(read, sliced, size):
    data = saved(Image.new("L", size), "PNG")
    assert list(sliced(data, Rendering(200, 1540))) == read(data, Rendering(200, 1540))
