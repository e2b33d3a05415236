"""Pages from PDFs, as a viewer shows them."""

import ctypes
import logging
import math
import os
import threading
from contextlib import closing
from dataclasses import replace
from typing import IO, Any

import pypdfium2
import pypdfium2.raw as pdfium
from PIL import Image

from ocrfleet.reading.drawing import covers, fonts
from ocrfleet.reading.drawing.contents import contents_of
from ocrfleet.reading.drawing.dictionaries import WatchedFile, user_unit
from ocrfleet.reading.drawing.formats import HEAD_BYTES, READABLE
from ocrfleet.reading.drawing.lines import give_lines_an_appearance
from ocrfleet.reading.drawing.losses import losses
from ocrfleet.reading.drawing.packing import packed
from ocrfleet.reading.drawing.scans import scan_of
from ocrfleet.reading.drawing.typed import Typed, take_typed, write_typed
from ocrfleet.reading.pages import MAX_PIXELS, Page, Rendering, Unreadable, check_size

# pdfium allows one call at a time in a process, even on different documents. Its objects are all closed under
# this lock too, since the garbage collector would close them on any thread.
_PDFIUM = threading.RLock()
# pdfium keeps every object that it has parsed, scans included, until the document is closed.
_PAGES_PER_OPENING = 16
_KEPT, _MOST_KEPT = threading.local(), 2**25
_DAMAGED = "the PDF is damaged or cut short. Copy or export it again"

# For each form with XFA, pypdfium2 advises another build of itself, and names no file.
logging.getLogger(pypdfium2.PdfDocument.__module__).addFilter(lambda record: "XFA" not in record.getMessage())


class Pdf:
    def __init__(self, file: IO[bytes], rendering: Rendering) -> None:
        self._file, self._rendering = WatchedFile(file), rendering
        self._pdf: pypdfium2.PdfDocument | None = None
        self._rendered = 0
        # This only chooses the words for a file that pdfium refuses.
        self._claims_to_be_one = b"%PDF" in file.read(HEAD_BYTES)
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1024))
        ended = b"%%EOF" in file.read()
        with _PDFIUM:
            fonts.install()
            covers.listen()
            pdf = self._opened()
            self._length = len(pdf)
            try:
                # pdfium mends what it can, and would show the lost part of a file as blank pages.
                if not ended and not pdfium.FPDF_DocumentHasValidCrossReferenceTable(pdf):
                    raise Unreadable(_DAMAGED)
                covers.refuse_a_cover(pdf)
            except (Unreadable, pypdfium2.PdfiumError) as error:
                self.close()
                raise error if isinstance(error, Unreadable) else Unreadable(_DAMAGED) from None

    def _opened(self) -> pypdfium2.PdfDocument:
        if self._pdf is None:
            try:
                self._pdf = pypdfium2.PdfDocument(self._file)
                # Without this, what was typed into a form is not drawn.
                self._pdf.init_forms()
            except pypdfium2.PdfiumError as error:
                self.close()
                if not self._claims_to_be_one:
                    raise Unreadable(f"it is not a {READABLE} file. Convert it to one of those") from None
                if "password" in str(error) or "security" in str(error):
                    raise Unreadable("the PDF is encrypted. Save a copy that opens without a password") from None
                raise Unreadable(_DAMAGED) from None
        return self._pdf

    def __len__(self) -> int:
        return self._length

    def images(self, index: int, may_slice: bool) -> tuple[Page, ...]:
        with _PDFIUM:
            if self._rendered >= _PAGES_PER_OPENING:
                self.close()
            self._rendered += 1
            try:
                pdf = self._opened()
                typed = _typed_into_forms(pdf, index) if pdf.formenv else []
                with closing(pdf[index]) as page:
                    size, sliced = self._size(page, index, may_slice)
                    contents, inches = contents_of(page), page.get_width() / 72
                    scan = scan_of(page, contents, self._file)
                    if scan is None:
                        give_lines_an_appearance(page)
                        typed = typed if pdf.formenv else list(take_typed(page, None))
                        image = _drawn(page, size).convert("RGB") if typed else _drawn(page, size)
                        for each in typed:
                            write_typed(page, each, image)
                        lacks = losses(page, contents, image, all(each.is_writable for each in typed))
            except pypdfium2.PdfiumError:
                raise Unreadable(_DAMAGED) from None
        slices = (
            scan.images(size, self._rendering, sliced) if scan else packed(image, self._rendering, sliced, lacks=lacks)
        )
        return tuple(replace(each, dpi=each.size[0] / inches) for each in slices)

    def _size(self, page: pypdfium2.PdfPage, index: int, may_slice: bool) -> tuple[tuple[int, int], bool]:
        """In pixels, and whether the page is to be sliced."""
        width, height = (side * self._rendering.dpi / 72 for side in page.get_size())
        if not 0 < width * height < math.inf:
            raise Unreadable(_DAMAGED)
        if self._file.may_have_units():
            # A plan that is metres wide is drawn as large as we can, and not refused.
            unit = min(user_unit(page.pdf, index), max(1, math.sqrt(0.99 * MAX_PIXELS / (width * height))))
            width, height = width * unit, height * unit
        sliced = may_slice and self._rendering.is_long(width, height)
        # Sizes are rounded up, so a rounding error would add a pixel.
        scale = self._rendering.shrinkage(width, height, sliced) * (1 - 1e-7)
        size = math.ceil(width * scale), math.ceil(height * scale)
        check_size(*size, "Render it at a lower dpi, or split it")
        return size, sliced

    def close(self) -> None:
        with _PDFIUM:
            if self._pdf is not None:
                self._pdf.close()
            self._file.forget()
            self._pdf, self._rendered = None, 0


def _typed_into_forms(pdf: pypdfium2.PdfDocument, index: int) -> list[Typed]:
    """pypdfium2 tells the forms of each page that it loads, and pdfium then makes up what appearances are missing."""
    if not (page := pdfium.FPDF_LoadPage(pdf, index)):
        return []
    try:
        return list(take_typed(page, pdf.formenv))
    finally:
        pdfium.FPDF_ClosePage(page)


def _paper(length: int) -> "ctypes.Array[ctypes.c_ubyte]":
    """White memory. A thread reuses it for pages of usual size, since fresh memory costs as much as drawing."""
    memory = getattr(_KEPT, "memory", b"")
    if len(memory) < length:
        memory = bytearray(length)
        if length <= _MOST_KEPT:
            _KEPT.memory = memory
    paper = (ctypes.c_ubyte * length).from_buffer(memory)
    ctypes.memset(paper, 255, length)
    return paper


def _drawn(page: pypdfium2.PdfPage, size: tuple[int, int]) -> Image.Image:
    """It lasts until this thread draws again. With four bytes a pixel, Pillow needs no copy."""
    buffer: Any = _paper(4 * size[0] * size[1])
    with closing(pypdfium2.PdfBitmap.new_native(*size, pdfium.FPDFBitmap_BGRx, buffer=buffer)) as bitmap:
        arguments = (bitmap, page, 0, 0, *size, 0, pdfium.FPDF_ANNOT | pdfium.FPDF_REVERSE_BYTE_ORDER)
        pdfium.FPDF_RenderPageBitmap(*arguments)
        if page.formenv:
            pdfium.FPDF_FFLDraw(page.formenv, *arguments)
    return Image.frombuffer("RGBX", size, buffer, "raw", "RGBX", 0, 1)
