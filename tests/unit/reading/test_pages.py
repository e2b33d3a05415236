"""What each kind of file looks like as a page."""

import contextlib
import hashlib
import io
import random
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image, ImageChops, ImageOps, TiffImagePlugin

from ocrfleet.reading.finding import find
from ocrfleet.reading.pages import DocumentError, Rendering
from ocrfleet.reading.sources import open_source

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")

AS_IT_IS = Rendering(72, None)
RED, WHITE, BLACK = (255, 0, 0), (255, 255, 255), (0, 0, 0)
SQUARE = b"1 0 0 rg 0 50 50 50 re f"


def sheet(size=(80, 40), colour="red"):
    """White, with a coloured top left quarter."""
    image = Image.new("RGB", size, "white")
    image.paste(colour, (0, 0, size[0] // 2, size[1] // 2))
    return image


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def stream(data, keys=b""):
    return b"<<%s/Length %d>>stream\n%s\nendstream" % (keys, len(data), data)


def pdf(page=b"", catalog=b"", more=(), trailer=b"", box=b"100 100"):
    objects = [
        b"<</Type/Catalog/Pages 2 0 R%s>>" % catalog,
        b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 %s]/Contents 4 0 R%s>>" % (box, page),
        stream(SQUARE),
        *more,
    ]
    data, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, each in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, each)
    end = b"trailer\n<</Root 1 0 R/Size %d%s>>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, trailer, len(data))
    return data + table + end


@pytest.fixture
def read(tmp_path):
    def read(data, rendering=AS_IT_IS):
        # The extension is wrong for most of them.
        (tmp_path / "扫描.JPG").write_bytes(data)
        with open_source(find([str(tmp_path)])[0], rendering) as document:
            return [document.page(index) for index in range(len(document))]

    return read


def shown(page):
    image = Image.open(io.BytesIO(page.image))
    assert (image.get_format_mimetype(), image.size) == (page.mime, page.size)
    assert image.mode in ("L", "RGB") and image.getexif().get(274, 1) == 1 and not image.has_transparency_data
    return image.convert("RGB")


def assert_quarters(page, *colours):
    image = shown(page)
    found = [image.getpixel((image.width * x // 4, image.height * y // 4)) for y in (1, 3) for x in (1, 3)]
    wanted = [*colours, *[WHITE] * (4 - len(colours))]
    assert found == [pytest.approx(colour, abs=8) for colour in wanted]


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


def test_a_pdf_is_drawn_at_the_dpi_within_the_longest_side(read):
    letter = pdf(box=b"612 792")
    assert read(letter, Rendering(200, None))[0].size == (1700, 2200)
    assert read(letter, Rendering(200, 1540))[0].size == (1190, 1540)
    assert read(pdf(box=b"14400 14400"), Rendering(200, 500))[0].size == (500, 500)
    assert_quarters(read(pdf(b"/Rotate 90"))[0], WHITE, RED)
    assert_quarters(read(b"X-Mailer: x\n\n" + pdf())[0], RED)
    assert_quarters(read(pdf() + bytes(2000))[0], RED)


def test_what_was_typed_into_a_form_is_drawn(read):
    field = b"<</Type/Annot/Subtype/Widget/FT/Tx/T(a)/V(MMM)/F 4/Rect[50 0 100 50]/DA(/Helv 18 Tf 0 g)>>"
    fonts = b"/DR<</Font<</Helv<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    (page,) = read(pdf(b"/Annots[5 0 R]", b"/AcroForm<</Fields[5 0 R]/NeedAppearances true%s>>" % fonts, [field]))
    assert shown(page).crop((50, 50, 100, 100)).convert("L").getextrema()[0] < 60


def rc4(key, data):
    box, j = list(range(256)), 0
    for i in range(256):
        j = (j + box[i] + key[i % len(key)]) % 256
        box[i], box[j] = box[j], box[i]
    out, j = bytearray(), 0
    for i, byte in enumerate(data, 1):
        j = (j + box[i]) % 256
        box[i], box[j] = box[j], box[i]
        out.append(byte ^ box[(box[i] + box[j]) % 256])
    return bytes(out)


def encrypted(password):
    """With the standard security handler of revision 2."""
    padding, owner = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a"), b"o" * 32
    key = hashlib.md5((password + padding)[:32] + owner + struct.pack("<i", -64) + b"id").digest()[:5]
    handler = b"<</Filter/Standard/V 1/R 2/P -64/O(%s)/U<%s>>>" % (owner, rc4(key, padding).hex().encode())
    content = rc4(hashlib.md5(key + b"\4\0\0\0\0").digest()[:10], SQUARE)
    return pdf(more=[handler], trailer=b"/Encrypt 5 0 R/ID[(id)(id)]").replace(SQUARE, content)


def test_only_a_password_for_opening_keeps_a_pdf_shut(read):
    assert_quarters(read(encrypted(b""))[0], RED)
    with pytest.raises(DocumentError, match=r"扫描\.JPG: the PDF is encrypted"):
        read(encrypted(b"secret"))


def test_the_pixel_limit_is_checked_before_any_pixel_is_made(read):
    png = bytearray(saved(sheet(), "PNG"))
    png[16:24] = struct.pack(">II", 50000, 50000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    tiff = saved(sheet((81, 41)), "TIFF")
    for tag, side in ((256, 81), (257, 41)):
        tiff = tiff.replace(struct.pack("<HHII", tag, 4, 1, side), struct.pack("<HHII", tag, 4, 1, 50000))
    for data in (png, tiff, pdf(box=b"50000 50000")):
        with pytest.raises(DocumentError, match=r"扫描.*50000 x 50000 pixels is past the limit of 80 million"):
            read(data)


@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (b"<html>", "not a PDF"), (b"BMW sales", "not a PDF")])
def test_foreign_files(read, data, cause):
    with pytest.raises(DocumentError, match=f"扫描.*{cause}"):
        read(data)


def samples():
    noise = Image.frombytes("RGB", (48, 48), random.Random(0).randbytes(48 * 48 * 3))
    several = {"save_all": True, "append_images": [noise] * 2}
    return {
        **{kind: saved(noise, kind) for kind in ("PNG", "JPEG", "WEBP", "BMP")},
        **{kind: saved(noise, kind, **several) for kind in ("TIFF", "PDF")},
        "progressive": saved(noise, "JPEG", progressive=True),
        "fax": saved(
            noise.convert("1"), "TIFF", compression="group4", **several | {"append_images": [noise.convert("1")] * 2}
        ),
    }


@pytest.mark.parametrize("kind", samples())
def test_a_file_that_is_cut_short_never_loses_pixels_silently(read, kind):
    data = samples()[kind]
    whole = read(data)
    for length in range(9, len(data), 23 if kind == "fax" else len(data) // 40):
        with contextlib.suppress(DocumentError):
            assert list(map(shown, read(data[:length]))) == list(map(shown, whole)), length


@pytest.mark.parametrize("kind", samples())
def test_a_damaged_file_gives_sound_pages_or_a_refusal(read, kind):
    chance, whole = random.Random(kind), samples()[kind]
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(3):
            data[chance.randrange(chance.choice([200, len(data)]))] = chance.randrange(256)
        try:
            assert all(shown(page) for page in read(data, Rendering(72, 200)))
        except DocumentError as error:
            assert "扫描.JPG" in str(error)


@pytest.mark.parametrize("kind", ["PDF", "TIFF"])
def test_threads_get_the_pages_that_they_ask_for(tmp_path, kind):
    first, *rest = (sheet(colour=(shade, shade, shade)) for shade in range(0, 240, 12))
    first.save(tmp_path / "a", kind, save_all=True, append_images=rest)
    (source,) = find([str(tmp_path)])
    with open_source(source, AS_IT_IS) as one, open_source(source, AS_IT_IS) as two, ThreadPoolExecutor(8) as pool:
        asked = random.Random(0).choices([(each, index) for each in (one, two) for index in range(20)], k=200)
        for (_, index), page in zip(asked, pool.map(lambda ask: ask[0].page(ask[1]), asked), strict=True):
            assert_quarters(page, (index * 12,) * 3)


PEAKS = """
import re, sys
from ocrfleet.reading.pages import Rendering
from ocrfleet.reading.finding import find
from ocrfleet.reading.sources import open_source
with open_source(find(sys.argv[1:])[0], Rendering(72, 50)) as document:
    for index in range(len(document)):
        document.page(index)
        print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("kind", ["PDF", "TIFF"])
def test_memory_does_not_grow_with_the_pages(tmp_path, kind):
    noise = Image.frombytes("L", (400, 400), random.Random(0).randbytes(400 * 400))
    options = {"quality": 100} if kind == "PDF" else {}
    noise.save(tmp_path / "a", kind, save_all=True, append_images=[noise] * 149, **options)
    peaks = list(map(int, subprocess.check_output([sys.executable, "-c", PEAKS, tmp_path]).split()))
    assert len(peaks) == 150 and peaks[-1] - peaks[40] < 4000
