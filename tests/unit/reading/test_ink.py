"""Whether a page has anything to read."""

import functools
import random

import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFont

from ocrfleet.reading.pages import Rendering
from tests.unit.reading.making import HELVETICA, image_pdf, pdf, saved

A4 = (1654, 2339)


@functools.cache
def _paper(kind):
    if kind in ("white", "black"):
        return Image.new("L", A4, kind)
    chance = random.Random(kind)
    image = Image.linear_gradient("L").resize(A4).point(lambda value: 215 + value // 16)
    image = ImageChops.add(image, Image.frombytes("L", A4, chance.randbytes(A4[0] * A4[1])).point(lambda v: v // 14))
    pen = ImageDraw.Draw(image)
    if kind == "dirty":
        for _ in range(80):
            x, y, side = chance.randrange(A4[0]), chance.randrange(A4[1]), chance.randrange(4)
            pen.ellipse((x, y, x + side, y + side), 30)
        pen.polygon([(0, 0), (45, 0), (12, A4[1]), (0, A4[1])], 15)
        pen.polygon([(0, A4[1]), (0, A4[1] - 9), (A4[0], A4[1] - 40), A4], 15)
        pen.line((0, 780, A4[0], 780), 170, 2)
        for y in (850, 1480):
            pen.ellipse((70, y, 117, y + 47), 10)
    return image


def paper(kind):
    return _paper(kind).copy()


def inked(read, image):
    """By each way to a page: as it is, scaled, and out of a PDF."""
    jpeg = saved(image, "JPEG")
    ways = [
        (jpeg, None),
        (jpeg, 1540),
        (saved(image, "PNG", compress_level=0), None),
        (image_pdf(image, dpi=200), None),
    ]
    return [read(data, Rendering(200, longest))[0].has_ink for data, longest in ways]


@pytest.mark.parametrize("kind", ["white", "black", "grainy", "dirty"])
def test_blank_paper(read, kind):
    assert inked(read, paper(kind)) == [False] * 4


@pytest.mark.parametrize(
    ("kind", "text", "shade", "size", "place"),
    [
        ("white", "No", 0, 24, (800, 2200)),
        ("white", "Total", 0, 24, (4, 4)),
        ("white", "A faint line in pencil", 225, 28, (300, 700)),
        ("white", "A", 0, 900, (400, 400)),
        ("black", "Paid", 230, 28, (1200, 300)),
        ("grainy", "A faded receipt", 175, 28, (300, 1900)),
        ("dirty", "Paid", 40, 28, (900, 1300)),
    ],
)
def test_one_word_is_ink(read, kind, text, shade, size, place):
    image = paper(kind)
    ImageDraw.Draw(image).text(place, text, shade, ImageFont.load_default(size))
    assert inked(read, image) == [True] * 4


def test_a_crop_that_its_word_fills(read):
    image = Image.new("L", (34, 14), "white")
    ImageDraw.Draw(image).text((0, -2), "Total", 0, ImageFont.load_default(15))
    assert read(saved(image, "PNG"))[0].has_ink
    assert not read(saved(Image.new("L", (1, 1)), "PNG"))[0].has_ink


@pytest.mark.parametrize(("content", "ink"), [(b"", False), (b"3 Tr(Unseen)Tj", False), (b"(End)Tj", True)])
def test_drawn_pages(read, content, ink):
    data = pdf(HELVETICA, box=b"595 842", content=b"BT/F 9 Tf 290 30 Td %s ET" % content)
    assert read(data, Rendering(200, None))[0].has_ink == ink
