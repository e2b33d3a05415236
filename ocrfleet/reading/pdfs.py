"""Pages from PDFs, as a viewer shows them."""

import math
import os
import threading
from contextlib import closing
from typing import IO

import pypdfium2
import pypdfium2.raw
from PIL import Image

from ocrfleet.reading.pages import Page, Rendering, Unreadable, check_size, encoded

# pdfium allows one call at a time in a process, even on different documents. Its objects are all closed under
# this lock too, since the garbage collector would close them on any thread.
_PDFIUM = threading.RLock()
# pdfium keeps every object that it has parsed, scans included, until the document is closed.
_PAGES_PER_OPENING = 16
_DAMAGED = "the PDF is damaged or cut short. Copy or export it again"


class Pdf:
    def __init__(self, file: IO[bytes], rendering: Rendering) -> None:
        self._file, self._rendering = file, rendering
        self._pdf: pypdfium2.PdfDocument | None = None
        self._rendered = 0
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1024))
        ended = b"%%EOF" in file.read()
        with _PDFIUM:
            pdf = self._opened()
            self._length = len(pdf)
            # pdfium mends what it can, and would show the lost part of a file as blank pages.
            if not ended and not pypdfium2.raw.FPDF_DocumentHasValidCrossReferenceTable(pdf):
                self.close()
                raise Unreadable(_DAMAGED)

    def _opened(self) -> pypdfium2.PdfDocument:
        if self._pdf is None:
            try:
                self._pdf = pypdfium2.PdfDocument(self._file)
                # Without this, what was typed into a form is not drawn.
                self._pdf.init_forms()
            except pypdfium2.PdfiumError as error:
                self.close()
                if "password" in str(error) or "security" in str(error):
                    raise Unreadable("the PDF is encrypted. Save a copy that opens without a password") from None
                raise Unreadable(_DAMAGED) from None
        return self._pdf

    def __len__(self) -> int:
        return self._length

    def page(self, index: int) -> Page:
        with _PDFIUM:
            if self._rendered >= _PAGES_PER_OPENING:
                self.close()
            self._rendered += 1
            try:
                image = self._drawn(self._opened(), index)
            except pypdfium2.PdfiumError:
                raise Unreadable(_DAMAGED) from None
        return encoded(image)

    def _drawn(self, pdf: pypdfium2.PdfDocument, index: int) -> Image.Image:
        width, height = pdf.get_page_size(index)
        if not 0 < width * height < math.inf:
            raise Unreadable(_DAMAGED)
        scale = self._rendering.dpi / 72
        # Sizes are rounded up, so a rounding error would add a pixel.
        scale *= self._rendering.shrinkage(width * scale, height * scale) * (1 - 1e-7)
        check_size(math.ceil(width * scale), math.ceil(height * scale), "Render it at a lower dpi, or split it")
        with closing(pdf[index]) as page, closing(page.render(scale=scale, rev_byteorder=True)) as bitmap:
            image: Image.Image = bitmap.to_pil()
            # Pillow has copied three-byte pixels, and shares any others with the bitmap.
            return image if image.mode == "RGB" else image.convert("RGB")

    def close(self) -> None:
        with _PDFIUM:
            if self._pdf is not None:
                self._pdf.close()
            self._pdf, self._rendered = None, 0
