"""Limits, foreign and damaged files, threads and memory."""

import contextlib
import gzip
import io
import random
import struct
import subprocess
import sys
import tarfile
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from ocrfleet.reading.inputs.finding import find
from ocrfleet.reading.inputs.sources import open_source
from ocrfleet.reading.pages import DocumentError, Rendering
from tests.unit.reading.making import AS_IT_IS, assert_quarters, pdf, saved, sheet, shown

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")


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
from ocrfleet.reading.inputs.finding import find
from ocrfleet.reading.inputs.sources import open_source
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


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, pdf() if name.endswith(".pdf") else "<x/>")
    return file.getvalue()


def tarred(style):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w", format=style) as archive:
        entry = tarfile.TarInfo("a.pdf")
        entry.size = len(pdf())
        archive.addfile(entry, io.BytesIO(pdf()))
    return file.getvalue()


FOREIGN = {
    "an OFD document": zipped("OFD.xml", "Doc_0/a.pdf"),
    "an Office document. Export": zipped("[Content_Types].xml", "word/a.pdf"),
    "an Office document": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504) + pdf(),
    "a zip archive": zipped("a.pdf", "b.pdf"),
    "a tar archive": tarred(tarfile.USTAR_FORMAT),
    "a tar archive. Unpack": tarred(tarfile.GNU_FORMAT),
    "a compressed file": gzip.compress(pdf(), 0),
}


@pytest.mark.parametrize("what", FOREIGN)
def test_a_file_that_holds_a_pdf_is_named_for_what_it_is(read, what):
    with pytest.raises(DocumentError, match=f"扫描.JPG: it is {what}"):
        read(FOREIGN[what])


def test_drawing_needs_no_heavy_import():
    code = "import sys, ocrfleet.reading.drawing.documents; print(*{'pydantic', 'httpx', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
