"""What a PDF page is made of."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

_UNSEEN = (pdfium.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium.FPDF_TEXTRENDERMODE_CLIP)
# pdfium gives places on a page in whole pixels.
_FINE = 100_000
_NOT_DRAWN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW


@dataclass
class Contents:
    """The handles are pdfium's, and last while the page is open."""

    # Without the text that paints nothing, as a scan's OCR layer.
    texts: list[Any] = field(default_factory=list)
    # Each with the matrix of the forms that it lies in, or None if it lies on the page itself.
    images: list[tuple[Any, pypdfium2.PdfMatrix | None]] = field(default_factory=list)
    # Paths and shadings.
    others: int = 0


def matrix_of(thing: Any) -> pypdfium2.PdfMatrix:
    pdfium.FPDFPageObj_GetMatrix(thing, matrix := pdfium.FS_MATRIX())
    return pypdfium2.PdfMatrix.from_raw(matrix)


def shown_at(page: pypdfium2.PdfPage, x: float, y: float) -> tuple[float, float]:
    """Where a point of the page is shown, from (0, 0) at the top left to (1, 1)."""
    across, down = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDF_PageToDevice(page, 0, 0, _FINE, _FINE, 0, x, y, across, down)
    return across.value / _FINE, down.value / _FINE


def is_optional(thing: Any) -> bool:
    """Whether it is in a layer, which may be switched off."""
    name, length = (pdfium.FPDF_WCHAR * 3)(), ctypes.c_ulong()
    for number in range(pdfium.FPDFPageObj_CountMarks(thing)):
        pdfium.FPDFPageObjMark_GetName(pdfium.FPDFPageObj_GetMark(thing, number), name, 6, length)
        if bytes(name) == "OC\0".encode("utf-16-le"):
            return True
    return False


def address(handle: Any) -> int:
    return ctypes.addressof(handle.contents) if handle else 0


def _gather(contents: Contents, things: Iterator[Any], outer: pypdfium2.PdfMatrix | None) -> None:
    for thing in things:
        kind = pdfium.FPDFPageObj_GetType(thing)
        if kind == pdfium.FPDF_PAGEOBJ_TEXT:
            if pdfium.FPDFTextObj_GetTextRenderMode(thing) not in _UNSEEN:
                contents.texts.append(thing)
        elif kind == pdfium.FPDF_PAGEOBJ_IMAGE:
            contents.images.append((thing, outer))
        elif kind == pdfium.FPDF_PAGEOBJ_FORM:
            inner = (pdfium.FPDFFormObj_GetObject(thing, n) for n in range(pdfium.FPDFFormObj_CountObjects(thing)))
            _gather(contents, inner, matrix_of(thing).multiply(outer or pypdfium2.PdfMatrix()))
        else:
            contents.others += 1


def contents_of(page: pypdfium2.PdfPage) -> Contents:
    contents, raw = Contents(), page.raw
    _gather(contents, (pdfium.FPDFPage_GetObject(raw, n) for n in range(pdfium.FPDFPage_CountObjects(raw))), None)
    return contents


def annotations(page: Any) -> Iterator[tuple[Any, int]]:
    """Those that a viewer shows, each with its subtype. One is open until the next is asked for."""
    for number in range(pdfium.FPDFPage_GetAnnotCount(page)):
        if annotation := pdfium.FPDFPage_GetAnnot(page, number):
            try:
                if not pdfium.FPDFAnnot_GetFlags(annotation) & _NOT_DRAWN:
                    yield annotation, pdfium.FPDFAnnot_GetSubtype(annotation)
            finally:
                pdfium.FPDFPage_CloseAnnot(annotation)


def wide_text(call: Callable[..., int], *arguments: Any) -> str:
    """From one of pdfium's calls that fill a buffer with UTF-16."""
    size = call(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2 + 1))()
    call(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
