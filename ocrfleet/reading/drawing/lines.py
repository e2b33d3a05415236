"""Lines and polygons that a reader drew on a page. pdfium shows them only if they have an appearance."""

import ctypes
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from ocrfleet.reading.drawing.contents import annotations

_KINDS = (pdfium.FPDF_ANNOT_LINE, pdfium.FPDF_ANNOT_POLYLINE, pdfium.FPDF_ANNOT_POLYGON)


def _points(annotation: Any) -> Any:
    ends = (pdfium.FS_POINTF * 2)()
    if pdfium.FPDFAnnot_GetLine(annotation, ends[0], ends[1]):
        return ends
    vertices = (pdfium.FS_POINTF * pdfium.FPDFAnnot_GetVertices(annotation, None, 0))()
    pdfium.FPDFAnnot_GetVertices(annotation, vertices, len(vertices))
    return vertices


def give_lines_an_appearance(page: pypdfium2.PdfPage) -> None:
    """A plain stroke of the annotation's colour, without arrowheads or filling."""
    for annotation, kind in annotations(page):
        if kind not in _KINDS or pdfium.FPDFAnnot_HasKey(annotation, b"AP") or len(points := _points(annotation)) < 2:
            continue
        channels = [ctypes.c_uint() for _ in range(4)]
        pdfium.FPDFAnnot_GetColor(annotation, pdfium.FPDFANNOT_COLORTYPE_Color, *channels)
        colour = " ".join(f"{channel.value / 255:f}" for channel in channels[:3])
        path = " ".join(f"{point.x:f} {point.y:f} {'l' if place else 'm'}" for place, point in enumerate(points))
        content = f"{colour} RG {path} {'s' if kind == pdfium.FPDF_ANNOT_POLYGON else 'S'}\0"
        wide = (ctypes.c_ushort * len(content))(*map(ord, content))
        pdfium.FPDFAnnot_SetAP(annotation, pdfium.FPDF_ANNOT_APPEARANCEMODE_NORMAL, wide)
