"""A scanned PDF page goes as its own image only where a viewer shows just that."""

import io

import pypdfium2
import pytest
from PIL import Image, ImageChops, ImageStat

from ocrfleet.reading.pages import DocumentError, Rendering
from tests.unit.reading.making import RED, assert_quarters, image_pdf, saved, sheet, shown, stream

SCAN = sheet((240, 300))
JPEG = saved(SCAN, "JPEG")
A4_LIKE = Rendering(200, None)


@pytest.mark.parametrize("dpi", [150, 200, 300])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_usual_scan_is_sent_as_it_is(read, dpi, mode):
    scan = SCAN.convert(mode)
    (page,) = read(image_pdf(scan, dpi=dpi), A4_LIKE)
    assert (page.image, page.mime, page.size) == (saved(scan, "JPEG"), "image/jpeg", scan.size)


@pytest.mark.parametrize(
    "extra",
    [
        {"after": b"BT/F 20 Tf 3 Tr(An OCR layer)Tj ET"},
        {"keys": b"/Decode[0 1 0 1 0 1]"},
        {"before": b"0 0 240 300 re W n"},
        {"page": b"/Annots[<</Subtype/Link/Rect[0 0 9 9]/Border[0 0 0]>>]"},
    ],
)
def test_what_changes_nothing_does_not_stop_that(read, extra):
    assert read(image_pdf(SCAN, **extra))[0].image == JPEG


def test_each_page_gets_its_own_scan_past_a_reopening(read):
    scans = [sheet(colour=(shade, 0, 0)) for shade in range(0, 240, 6)]
    pages = read(saved(scans[0], "PDF", save_all=True, append_images=scans[1:]))
    assert [page.image for page in pages] == [saved(scan, "JPEG") for scan in scans]


def test_a_scan_too_coarse_or_too_fine_is_scaled(read):
    for dpi, rendering, size in (
        (100, A4_LIKE, (480, 600)),
        (600, A4_LIKE, (80, 100)),
        (200, Rendering(200, 250), (200, 250)),
    ):
        (page,) = read(image_pdf(SCAN, dpi=dpi), rendering)
        assert page.size == size
        assert_quarters(page, RED)


def turned_by_exif():
    exif = Image.Exif()
    exif[274] = 3
    return saved(SCAN, "JPEG", exif=exif)


MASK = stream(b"\x40", b"/Subtype/Image/Width 1/Height 1/BitsPerComponent 8/ColorSpace/DeviceGray")
CHANGES = {
    **{f"turned by {angle}": {"page": b"/Rotate %d" % angle} for angle in (90, 180, 270)},
    "mirrored": {"before": b"-1 0 0 1 240 0 cm"},
    "upside down": {"before": b"-1 0 0 -1 240 300 cm"},
    "cropped": {"page": b"/CropBox[60 0 240 300]"},
    "on a larger page": {"box": b"300 400"},
    "clipped": {"before": b"0 0 240 200 re W n"},
    "clipped to a triangle": {"before": b"0 0 m 240 0 l 240 300 l h W n"},
    "faint": {"before": b"/Faint gs"},
    "negative": {"keys": b"/Decode[1 0 1 0 1 0]"},
    "masked": {"keys": b"/SMask 6 0 R", "more": [MASK]},
    "masked under an escaped name": {"keys": b"/SM#61sk 6 0 R", "more": [MASK]},
    "keyed": {"keys": b"/Mask[200 255 0 50 0 50]"},
    "Lab": {"keys": b"/ColorSpace[/Lab<</WhitePoint[1 1 1]>>]"},
    "redacted": {"after": b"0 200 99 99 re f"},
    "written on": {"after": b"BT/F 150 Tf(MM)Tj ET"},
    "annotated": {"page": b"/Annots[<</Subtype/Square/Rect[0 0 99 99]/IC[0 0 0]>>]"},
    "in a hidden layer": {
        "before": b"/OC/Off BDC",
        "after": b"EMC",
        "more": [b"<</Type/OCG/Name(a)>>"],
        "catalog": b"/OCProperties<</OCGs[6 0 R]/D<</OFF[6 0 R]>>>>",
    },
}


def assert_as_a_viewer_shows(page, data):
    with pypdfium2.PdfDocument(io.BytesIO(data)) as document:
        wanted = document[0].render().to_pil()
    assert page.size == wanted.size and page.lacks is None
    assert max(ImageStat.Stat(ImageChops.difference(shown(page), wanted)).mean) < 2


@pytest.mark.parametrize("case", CHANGES)
@pytest.mark.parametrize("flate", [False, True])
def test_a_scan_that_the_pdf_changes_is_shown_as_changed(read, case, flate):
    data = image_pdf(SCAN, flate=flate, **CHANGES[case])
    assert_as_a_viewer_shows(read(data)[0], data)


def test_exif_inside_a_pdf_turns_nothing(read):
    data = image_pdf(SCAN, data=turned_by_exif())
    assert_as_a_viewer_shows(read(data)[0], data)


def test_a_fax_coded_scan_keeps_every_pixel(read):
    scan = Image.effect_noise((240, 300), 50).convert("1")
    assert shown(read(saved(scan, "PDF", resolution=300), A4_LIKE)[0]).tobytes() == scan.convert("RGB").tobytes()


@pytest.mark.parametrize("page", [b"", b"/Rotate 90"])
def test_a_scan_that_is_cut_short_is_an_error(read, page):
    with pytest.raises(DocumentError, match="its scan is damaged or cut short"):
        read(image_pdf(SCAN, page, data=JPEG[: len(JPEG) * 2 // 3]))


@pytest.mark.parametrize("keys", [b"", b"/Filter/JPXDecode", b"/Filter/JBIG2Decode", b"/Filter/Unheard"])
@pytest.mark.parametrize("after", [b"", b"BT/F 9 Tf(Page 1)Tj ET"])
def test_an_image_that_pdfium_cannot_decode_is_named(read, keys, after):
    (page,) = read(image_pdf(SCAN.convert("L"), data=b"not an image" * 9, keys=keys, after=after))
    assert "an image is not drawn" in page.lacks


def test_a_blank_image_is_no_loss(read):
    blank = Image.new("L", (240, 300), "white")
    (page,) = read(image_pdf(blank, data=saved(blank, "JPEG2000"), keys=b"/Filter/JPXDecode"))
    assert page.lacks is None and not page.has_ink
