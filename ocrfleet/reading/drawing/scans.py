"""The image of a PDF page that is nothing but a scan. Taking it is much cheaper than drawing the page."""

import ctypes
import io
import re
import struct
from dataclasses import dataclass
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium
from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile

from ocrfleet.reading.drawing.contents import Contents, annotations, is_optional, matrix_of, shown_at
from ocrfleet.reading.drawing.dictionaries import WatchedFile
from ocrfleet.reading.drawing.ink import jpeg_has_ink
from ocrfleet.reading.drawing.packing import packed, resized
from ocrfleet.reading.pages import MAX_PIXELS, Page, Rendering, Unreadable

# A scan keeps its own size if that is so many times the page's: 150 to 300 dpi where 200 are asked for.
_LEAST, _MOST = 0.74, 1.52
# By how much of a side the image may miss the page's edge.
_SLACK = 0.003
_HIDING = re.compile(rb"/(SMask|Mask|OC|SMaskInData)\b|/ImageMask(?!\s+false)|#")
_RECOLOURING = re.compile(rb"/Decode\b(?!\s*\[(\s*0(\.0*)?\s+1(\.0*)?)+\s*\])|/ColorTransform|/DecodeParms\s+\d")
_MODES = {
    pdfium.FPDF_COLORSPACE_DEVICEGRAY: {8: "L"},
    pdfium.FPDF_COLORSPACE_DEVICERGB: {24: "RGB"},
    pdfium.FPDF_COLORSPACE_ICCBASED: {8: "L", 24: "RGB"},
}
_LAYOUTS = {
    pdfium.FPDFBitmap_Gray: "L",
    pdfium.FPDFBitmap_BGR: "BGR",
    pdfium.FPDFBitmap_BGRx: "BGRX",
    pdfium.FPDFBitmap_BGRA: "BGRX",
}
# By where the image's top left and top right corners are shown.
_TURNS = {
    ((0, 0), (1, 0)): None,
    ((1, 0), (1, 1)): Image.Transpose.ROTATE_270,
    ((1, 1), (0, 1)): Image.Transpose.ROTATE_180,
    ((0, 1), (0, 0)): Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (Image.Transpose.ROTATE_90, Image.Transpose.ROTATE_270)


@dataclass
class Scan:
    """It holds nothing of pdfium's, so it is packed outside the lock."""

    image: Image.Image
    turn: Image.Transpose | None
    # The file, if the image is a JPEG, which is then not yet decoded.
    jpeg: bytes | None = None

    def images(self, size: tuple[int, int], rendering: Rendering, sliced: bool) -> tuple[Page, ...]:
        """`size` is what the page would be drawn at."""
        image = self.image
        size = size[::-1] if self.turn in _SIDEWAYS else size
        across, down = image.width / size[0], image.height / size[1]
        fits = not sliced and max(image.size) <= (rendering.longest_side or MAX_PIXELS)
        if fits and _LEAST <= across <= _MOST and abs(across / down - 1) < 0.02:
            size = image.size
        if self.jpeg:
            try:
                if size == image.size and not sliced and self.turn is None and not _has_orientation(image):
                    return (Page(self.jpeg, "image/jpeg", size, has_ink=jpeg_has_ink(image)),)
                image.draft(None, size)
                image.load()
            except OSError:
                raise Unreadable("its scan is damaged or cut short. Copy or export the PDF again") from None
        image = resized(image, size)
        return packed(image if self.turn is None else image.transpose(self.turn), rendering, sliced, bool(self.jpeg))


def _has_orientation(image: Image.Image) -> bool:
    """A PDF viewer ignores it, and a server would obey it."""
    try:
        return bool(image.getexif().get(ExifTags.Base.Orientation, 1) != 1)
    except (SyntaxError, ValueError, struct.error):
        return True


def _corners(page: pypdfium2.PdfPage, image: Any) -> tuple[Any, ...] | None:
    """The page's corners at which the image's top left and top right lie, if it fills the page."""
    matrix = matrix_of(image)
    shown = [shown_at(page, *matrix.on_point(*corner)) for corner in ((0, 1), (1, 1), (0, 0), (1, 0))]
    corners = tuple((round(x), round(y)) for x, y in shown)
    near = all(abs(value - round(value)) <= _SLACK for point in shown for value in point)
    return corners[:2] if near and set(corners) == {(0, 0), (0, 1), (1, 0), (1, 1)} else None


def _is_clipped(page: pypdfium2.PdfPage, image: Any) -> bool:
    """By anything but a rectangle around the whole page."""
    clip, x, y = pdfium.FPDFPageObj_GetClipPath(image), ctypes.c_float(), ctypes.c_float()
    for path in range(pdfium.FPDFClipPath_CountPaths(clip)):
        corners = set()
        for number in range(pdfium.FPDFClipPath_CountPathSegments(clip, path)):
            pdfium.FPDFPathSegment_GetPoint(pdfium.FPDFClipPath_GetPathSegment(clip, path, number), x, y)
            shown = shown_at(page, x.value, y.value)
            if any(_SLACK < value < 1 - _SLACK for value in shown):
                return True
            corners.add(tuple(value > 0.5 for value in shown))
        if len(corners) < 4:
            return True
    return False


def _jpeg(image: pypdfium2.PdfImage, data: bytes, entries: bytes) -> Image.Image | None:
    """The JPEG, if a decoder that knows nothing of the PDF shows the same."""
    if image.get_filters() != ["DCTDecode"] or _RECOLOURING.search(entries):
        return None
    try:
        jpeg = JpegImageFile(io.BytesIO(data))
    except (OSError, SyntaxError, ValueError):
        return None
    about = image.get_metadata()
    mode = _MODES.get(about.colorspace, {}).get(about.bits_per_pixel)
    return jpeg if (jpeg.mode, jpeg.size) == (mode, (about.width, about.height)) else None


def scan_of(page: pypdfium2.PdfPage, contents: Contents, file: WatchedFile) -> Scan | None:
    """None if the page must be drawn."""
    if contents.texts or contents.others or len(contents.images) != 1:
        return None
    ((handle, form),) = contents.images
    if form is not None or any(kind != pdfium.FPDF_ANNOT_LINK for _, kind in annotations(page)):
        return None
    if (corners := _corners(page, handle)) not in _TURNS or pdfium.FPDFPageObj_HasTransparency(handle):
        return None
    image = pypdfium2.PdfObject(handle, page=page)
    width, height = image.get_px_size()
    if width * height > MAX_PIXELS or _is_clipped(page, handle) or is_optional(handle):
        return None
    data = bytes(image.get_data())
    entries = file.dictionary_of(data)
    if entries is None or _HIDING.search(entries):
        return None
    turn = _TURNS[corners]
    if jpeg := _jpeg(image, data, entries):
        return Scan(jpeg, turn, data)
    # In drawing, pdfium decodes JPEG 2000 at only the size that it needs.
    if "JPXDecode" in image.get_filters():
        return None
    pixels = decoded(handle)
    return Scan(pixels, turn) if pixels else None


def decoded(image: Any) -> Image.Image | None:
    """An image object's pixels, without its mask. None if pdfium cannot decode them."""
    if not (bitmap := pdfium.FPDFImageObj_GetBitmap(image)):
        return None
    try:
        size = pdfium.FPDFBitmap_GetWidth(bitmap), pdfium.FPDFBitmap_GetHeight(bitmap)
        stride, layout = pdfium.FPDFBitmap_GetStride(bitmap), _LAYOUTS[pdfium.FPDFBitmap_GetFormat(bitmap)]
        data: Any = (ctypes.c_ubyte * (stride * size[1])).from_address(pdfium.FPDFBitmap_GetBuffer(bitmap))
        return Image.frombytes("L" if layout == "L" else "RGB", size, data, "raw", layout, stride)
    finally:
        pdfium.FPDFBitmap_Destroy(bitmap)
