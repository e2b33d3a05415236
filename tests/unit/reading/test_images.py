"""What each kind of image file looks like as a page."""

import io
import random
import sys

import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageOps, TiffImagePlugin

from ocrfleet.reading.pages import Rendering
from tests.unit.reading.making import BLACK, RED, WHITE, assert_quarters, saved, sheet, shown

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")


@pytest.mark.parametrize(
    "case", ["PNG P", "PNG RGBA", "JPEG CMYK", "WEBP RGB", "BMP RGB", "BMP P", "TIFF CMYK", "TIFF P", "PDF RGB"]
)
def test_formats_and_modes(read, case):
    kind, mode = case.split()
    (page,) = read(saved(sheet().convert(mode), kind))
    assert page.size == (80, 40)
    assert_quarters(page, RED)


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_plain_image_goes_as_it_is_unless_it_is_too_large(read, kind, mode):
    data = saved(sheet((800, 400), "black").convert(mode), kind)
    assert read(data, Rendering(200, 800))[0].image == data
    (small,) = read(data, Rendering(200, 100))
    assert small.size == (100, 50)
    assert_quarters(small, BLACK)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_a_page_upright(read, kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    (page,) = read(saved(sheet(), kind, exif=exif))
    assert page.size == ((80, 40) if orientation < 5 else (40, 80))
    assert_quarters(page, *[WHITE] * [0, 1, 3, 2][(orientation - 1) % 4], RED)


def test_clean_pages_lose_nothing_and_noisy_ones_are_packed_as_jpeg(read):
    noise = Image.frombytes("L", (80, 40), random.Random(0).randbytes(3200))
    clean = sheet()
    clean.paste(noise.crop((0, 0, 30, 20)))
    assert shown(read(saved(clean, "BMP"))[0]).tobytes() == clean.tobytes()
    (page,) = read(saved(noise, "BMP"))
    assert page.mime == "image/jpeg"
    assert ImageChops.difference(shown(page).convert("L"), noise).getextrema()[1] < 12


def test_what_is_transparent_is_white(read):
    clear = Image.new("RGBA", (80, 40))
    clear.paste("black", (0, 0, 40, 20))
    keyed = ImageOps.invert(sheet(colour="black").convert("L")).point(lambda value: 0 if value else 9)
    for data in (
        *(saved(clear, kind) for kind in ("PNG", "WEBP", "TIFF")),
        saved(clear.convert("LA"), "PNG"),
        *(saved(keyed.convert(mode), "PNG", transparency=9) for mode in ("L", "P", "I;16")),
    ):
        assert_quarters(read(data)[0], BLACK)


@pytest.mark.parametrize(
    "case", ["PNG I;16 65535", "TIFF I;16 4095", "TIFF I;16B 65535", "TIFF I 1000000", "TIFF F 1", "TIFF F 255"]
)
def test_deep_scans_are_scaled(read, case):
    kind, mode, white = case.split()
    image = Image.new("F", (80, 40), int(white))
    image.paste(int(white) / 4, (0, 0, 40, 20))
    image = image if mode == "F" else image.convert("I").convert(mode)
    assert_quarters(read(saved(image, kind))[0], (64, 64, 64))


def test_a_deep_scan_in_which_zero_is_white(read):
    image = Image.new("I;16", (80, 40))
    image.paste(Image.new("I;16", (40, 20), 65535))
    assert_quarters(read(saved(image, "TIFF", tiffinfo={262: 0}))[0], BLACK)


def test_a_tiff_of_unlike_pages(read):
    file = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(file) as tiff:
        for image, options in [
            (sheet().convert("P"), {}),
            (sheet((8, 4)), {"tiffinfo": {254: 1}}),
            (sheet(colour="black").convert("1"), {"compression": "group4", "dpi": (204, 98)}),
            (sheet(), {"tiffinfo": {274: 6}, "compression": "tiff_lzw"}),
            (sheet(), {}),
        ]:
            tiff.write(saved(image, "TIFF", **options))
            tiff.newFrame()
        data = file.getvalue()
    pages = read(data)
    assert [page.size for page in pages] == [(80, 40), (80, 83), (40, 80), (80, 40)]
    for page, colours in zip(pages, [[RED], [BLACK], [WHITE, RED], [RED]], strict=True):
        assert_quarters(page, *colours)


def lettered(*colours):
    """A word in each colour, side by side on nothing."""
    image = Image.new("RGBA", (100 * len(colours), 40))
    for place, colour in enumerate(colours):
        ImageDraw.Draw(image).text((100 * place + 5, 5), "Total", colour, ImageFont.load_default(26))
    return image


@pytest.mark.parametrize("case", ["PNG RGBA", "PNG LA", "PNG P", "WEBP RGBA", "TIFF RGBA", "TIFF LA"])
@pytest.mark.parametrize("colours", ["white", "yellow", "black", "white black", "#eee #888 #111"])
def test_text_of_any_shade_stands_out_from_a_transparent_ground(read, case, colours):
    (kind, mode), colours = case.split(), colours.split()
    (page,) = read(saved(lettered(*colours).convert(mode), kind))
    for place in range(len(colours)):
        darkest, lightest = shown(page).convert("L").crop((100 * place, 0, 100 * place + 100, 40)).getextrema()
        assert lightest - darkest >= (200 if len(colours) == 1 else 45)
    assert page.has_ink


@pytest.mark.parametrize("mode", ["L", "RGB", "I;16"])
def test_white_text_on_a_colour_that_is_keyed_out(read, mode):
    image = lettered("white").getchannel("A").point(lambda alpha: 255 if alpha > 127 else 250).convert(mode)
    (page,) = read(saved(image, "PNG", transparency=(250,) * 3 if mode == "RGB" else 250))
    assert shown(page).convert("L").getextrema() == (0, 255)


def test_a_picture_with_one_coloured_pixel_keeps_it(read):
    image = sheet((700, 700), "black")
    image.putpixel((698, 699), RED)
    assert shown(read(saved(image, "BMP"))[0]).tobytes() == image.tobytes()


@pytest.mark.skipif(sys.platform == "win32", reason="Pillow hides libtiff there")
def test_a_fax_with_damaged_rows_says_so_and_prints_nothing(read, capfd):
    noise = Image.frombytes("1", (200, 200), random.Random(0).randbytes(5000))
    data = saved(noise, "TIFF", compression="group4")
    assert read(data)[0].lacks is None
    assert "rows are missing" in read(data[:2000] + b"\x02\x00" * 20 + data[2040:])[0].lacks
    assert capfd.readouterr() == ("", "")
