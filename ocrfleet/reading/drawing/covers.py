"""PDFs whose pages are only a notice, in front of a content that pdfium does not show."""

import functools
import re
from contextlib import closing
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from ocrfleet.reading.drawing.contents import annotations
from ocrfleet.reading.pages import Unreadable

_XFA = (pdfium.FORMTYPE_XFA_FULL, pdfium.FORMTYPE_XFA_FOREGROUND)
# The notice comes in many languages, which all keep the product's name.
_NOTICE = re.compile(r"Adobe\W+(Acrobat|Reader)|Acrobat\W+Reader|adobe\.com/|Please wait\.\.\.", re.IGNORECASE)
_LONGEST_NOTICE = 2000
_unsupported: set[int] = set()


@functools.cache
def _listener() -> Any:
    info = pdfium.UNSUPPORT_INFO(version=1)
    info.FSDK_UnSupport_Handler = type(info.FSDK_UnSupport_Handler)(lambda _, feature: _unsupported.add(feature))
    return info


def listen() -> None:
    """pdfium tells of a portfolio only as it opens one. Call this just before, under the same lock."""
    _unsupported.clear()
    pdfium.FSDK_SetUnSpObjProcessHandler(_listener())


def _is_xfa_notice(pdf: pypdfium2.PdfDocument) -> bool:
    if pdf.get_formtype() not in _XFA or len(pdf) != 1:
        return False
    with closing(pdf[0]) as page, closing(page.get_textpage()) as text:
        if any(kind == pdfium.FPDF_ANNOT_WIDGET for _, kind in annotations(page)):
            return False
        words = text.get_text_range()
    # A dynamic form says that its pages are to be made from the XFA, so whatever stands on this one is not the form.
    is_dynamic = pdf.get_formtype() == pdfium.FORMTYPE_XFA_FULL
    return len(words) < _LONGEST_NOTICE and (is_dynamic or bool(_NOTICE.search(words)))


def refuse_a_cover(pdf: pypdfium2.PdfDocument) -> None:
    if pdfium.FPDF_UNSP_DOC_PORTABLECOLLECTION in _unsupported and (count := pdf.count_attachments()):
        raise Unreadable(
            f"it is a PDF portfolio, whose pages are only a cover for attached files ({count}). "
            "Save those from a PDF viewer, and name them"
        )
    if _is_xfa_notice(pdf):
        raise Unreadable(
            "it is an XFA form, whose only page is a notice that asks for Adobe Reader. Print it to a PDF from there"
        )
