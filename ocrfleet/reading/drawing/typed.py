"""Text that was typed into a field or a note, and is stored without an appearance.

pdfium makes one up, but only in Western letters, or in CJK for a form's fields. We write the rest ourselves.
"""

import ctypes
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium
from PIL import Image, ImageDraw, ImageFont

from ocrfleet.reading.drawing.contents import annotations, shown_at, wide_text
from ocrfleet.reading.drawing.fonts import CJK, SIMPLIFIED_FACE, font_file

# A key of our own in pdfium's copy of an annotation, for when its page is loaded again.
_TAKEN = b"OcrfleetWrites"
_USUAL_POINTS, _LEAST_PIXELS, _LEADING = 12, 8, 1.25
_TYPED_FIELDS = (pdfium.FPDF_FORMFIELD_TEXTFIELD, pdfium.FPDF_FORMFIELD_COMBOBOX)


@dataclass(frozen=True)
class Typed:
    text: str
    # Left, bottom, right and top, in the page's units.
    box: tuple[float, float, float, float]
    points: float
    # If not, it is left to pdfium, which may find a font for it.
    is_writable: bool


def _is_western(text: str) -> bool:
    return len(text.encode("cp1252", "ignore")) == len(text)


def _can_write(text: str) -> bool:
    if (path := font_file()) is None:
        return False
    font = ImageFont.truetype(path, 16, SIMPLIFIED_FACE)
    unknown = bytes(font.getmask("\uffff"))
    return all(bytes(font.getmask(each)) != unknown for each in set(CJK.sub("", text)) if each.isalnum())


def _left_out(annotation: Any, kind: int, forms: Any) -> str:
    """The annotation's text, if pdfium would not draw all of it."""
    if kind == pdfium.FPDF_ANNOT_FREETEXT:
        text = wide_text(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents")
        return "" if _is_western(text) else text
    if not forms:
        # The field is on the page, but the document lists no form.
        is_text = wide_text(pdfium.FPDFAnnot_GetStringValue, annotation, b"FT") == "Tx"
        pdfium.FPDFAnnot_GetNumberValue(annotation, b"Ff", number := ctypes.c_float())
        flags, text = int(number.value), wide_text(pdfium.FPDFAnnot_GetStringValue, annotation, b"V")
    else:
        text = wide_text(pdfium.FPDFAnnot_GetFormFieldValue, forms, annotation)
        is_text = pdfium.FPDFAnnot_GetFormFieldType(forms, annotation) in _TYPED_FIELDS
        is_text = is_text and not _is_western(CJK.sub("", text))
        flags = pdfium.FPDFAnnot_GetFormFieldFlags(forms, annotation)
    return text if is_text and not flags & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD else ""


def take_typed(page: Any, forms: Any) -> Iterator[Typed]:
    """What we can write gets an empty appearance. Call this before pdfium draws the page or tells `forms` of it."""
    for annotation, kind in annotations(page):
        if kind not in (pdfium.FPDF_ANNOT_FREETEXT, pdfium.FPDF_ANNOT_WIDGET):
            continue
        if pdfium.FPDFAnnot_HasKey(annotation, b"AP") and not pdfium.FPDFAnnot_HasKey(annotation, _TAKEN):
            continue
        if text := _left_out(annotation, kind, forms).strip():
            nothing = (ctypes.c_ushort * 2)(ord(" "))
            pdfium.FPDFAnnot_SetStringValue(annotation, _TAKEN, nothing)
            if is_writable := _can_write(text):
                pdfium.FPDFAnnot_SetAP(annotation, pdfium.FPDF_ANNOT_APPEARANCEMODE_NORMAL, nothing)
            pdfium.FPDFAnnot_GetRect(annotation, box := pdfium.FS_RECTF())
            size = re.search(r"(\d*\.?\d+)\s+Tf", wide_text(pdfium.FPDFAnnot_GetStringValue, annotation, b"DA"))
            points = (float(size[1]) if size else 0) or _USUAL_POINTS
            yield Typed(text, (box.left, box.bottom, box.right, box.top), points, is_writable)


def _wrapped(text: str, font: ImageFont.FreeTypeFont, width: float) -> list[str]:
    lines = []
    for paragraph in text.splitlines():
        lines.append("")
        # CJK breaks anywhere, and other scripts between words.
        for word in re.findall(rf"{CJK.pattern}|(?:(?!{CJK.pattern})\S){{1,30}}\s*|\s+", paragraph):
            if lines[-1] and font.getlength(lines[-1] + word.rstrip()) > width:
                lines.append("")
            lines[-1] += word
    return lines


def write_typed(page: pypdfium2.PdfPage, typed: Typed, image: Image.Image) -> None:
    """Upright in its box, and smaller if it would not fit."""
    corners = shown_at(page, *typed.box[:2]), shown_at(page, *typed.box[2:])
    (left, right), (top, bottom) = (
        sorted(side * corner[axis] for corner in corners) for axis, side in enumerate(image.size)
    )
    if right - left < 1 or bottom - top < 1 or not typed.is_writable or (path := font_file()) is None:
        return
    pixels = min(typed.points * image.width / page.get_width(), bottom - top, image.height / 4)
    while True:
        font = ImageFont.truetype(path, max(1, pixels), SIMPLIFIED_FACE)
        lines = _wrapped(typed.text, font, right - left)
        if pixels <= _LEAST_PIXELS or len(lines) * _LEADING * pixels <= bottom - top:
            break
        pixels *= 0.85
    pen = ImageDraw.Draw(image)
    for number, line in enumerate(lines):
        pen.text((left, top + (number * _LEADING + 1) * pixels), line, "black", font, anchor="ls")
