"""What pdfium leaves out of a page without a word: letters that it has no font for, and images that it can't decode."""

import ctypes
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium
from PIL import Image

from ocrfleet.console.printable import escaped
from ocrfleet.reading.drawing import fonts
from ocrfleet.reading.drawing.contents import Contents, address, is_optional, matrix_of, shown_at
from ocrfleet.reading.drawing.scans import decoded

_ICONS = re.compile(r"dings|dingbat|symbol|icon|awesome|marlett|emoji", re.IGNORECASE)
# PDF's own fonts, in which nobody writes CJK.
_WESTERN = re.compile(r"(Helvetica|Times-|Courier\b)")
# Any font has printable ASCII, so only this many such characters a page are looked at, for a broken encoding.
_SPOT_CHECKS = 100
# An image that takes less of the page is an ornament.
_LEAST_AREA = 0.002


def _name(call: Callable[..., int], font: Any) -> str:
    buffer = ctypes.create_string_buffer(call(font, None, 0) + 1)
    call(font, buffer, len(buffer))
    try:
        return buffer.value.decode()
    except UnicodeDecodeError:
        return buffer.value.decode("gb18030", "replace")


def _letters(name: str) -> str:
    return re.sub(r"\W", "", name).casefold()


class _Substitute:
    """A font that is not embedded, and what pdfium draws in its place."""

    def __init__(self, font: Any) -> None:
        self._font, self._lacking = font, dict[str, bool]()
        self.name = _name(pdfium.FPDFFont_GetBaseFontName, font)
        family = _name(pdfium.FPDFFont_GetFamilyName, font)
        self.is_ours = family.startswith(fonts.FAMILY)
        # Codes with no meaning are numbers of glyphs, which are right in the named font alone.
        self.is_genuine = bool(family) and _letters(self.name).startswith(_letters(family))

    def lacks(self, character: str) -> bool:
        # Asking pdfium about each CJK character would cost more than drawing the page.
        if character.isascii() or (self.is_ours and fonts.CJK.match(character)):
            return False
        if character not in self._lacking:
            is_text = unicodedata.category(character) in ("Lu", "Ll", "Lo", "Nd")
            self._lacking[character] = is_text and not pdfium.FPDFFont_GetGlyphPath(self._font, ord(character), 1)
        return self._lacking[character]


def _substitute(font: Any) -> _Substitute | None:
    if pdfium.FPDFFont_GetIsEmbedded(font):
        return None
    # A Type 3 font has no file, and draws its glyphs itself.
    pdfium.FPDFFont_GetFontData(font, None, 0, size := ctypes.c_size_t())
    substitute = _Substitute(font)
    return substitute if size.value and not _ICONS.search(substitute.name) else None


def _is_clear(text: Any) -> bool:
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    filled = pdfium.FPDFTextObj_GetTextRenderMode(text) == pdfium.FPDF_TEXTRENDERMODE_FILL
    return bool(filled and pdfium.FPDFPageObj_GetFillColor(text, red, green, blue, alpha) and not alpha.value)


def _suspects(text: pypdfium2.PdfTextPage, trust_cjk: bool = False) -> Iterator[tuple[int, str]]:
    count, whole = text.count_chars(), text.get_text_range()
    if len(whole) != count:
        whole = "".join(chr(min(pdfium.FPDFText_GetUnicode(text.raw, at), 0x10FFFF)) for at in range(count))
    unusual = fonts.CJK.sub(" ", whole) if trust_cjk else whole
    places = {
        *range(0, count, 1 + count // _SPOT_CHECKS),
        *(match.start() for match in re.finditer(r"[^ -~\r\n]", unusual)),
    }
    return ((at, whole[at]) for at in sorted(places) if not whole[at].isspace())


def _missing_fonts(page: pypdfium2.PdfPage, contents: Contents) -> list[str]:
    substitutes: dict[int, _Substitute | None] = {}
    by_text = {}
    for thing in contents.texts:
        font = pdfium.FPDFTextObj_GetFont(thing)
        if (key := address(font)) not in substitutes:
            substitutes[key] = _substitute(font)
        if substitute := substitutes[key]:
            by_text[address(thing)] = substitute
    if not by_text:
        return []
    missing: list[str] = []
    trust_cjk = all(each.is_ours or _WESTERN.match(each.name) for each in substitutes.values() if each)
    with closing(page.get_textpage()) as text:
        for at, character in _suspects(text, trust_cjk):
            thing = pdfium.FPDFText_GetTextObject(text.raw, at)
            if (substitute := by_text.get(address(thing))) is None or substitute.name in missing:
                continue
            if pdfium.FPDFText_HasUnicodeMapError(text.raw, at) == 1:
                lost = not substitute.is_genuine and character != "\0"
            else:
                lost = substitute.lacks(character)
            if lost and not _is_clear(thing):
                missing.append(substitute.name)
    return missing


def _is_lost(page: pypdfium2.PdfPage, handle: Any, form: pypdfium2.PdfMatrix | None, drawn: Image.Image) -> bool:
    left, bottom, right, top = matrix_of(handle).multiply(form or pypdfium2.PdfMatrix()).on_rect(0, 0, 1, 1)
    corners = shown_at(page, left, top), shown_at(page, right, bottom)
    (left, right), (top, bottom) = (sorted(min(1, max(0, at)) for at in axis) for axis in zip(*corners, strict=True))
    if (right - left) * (bottom - top) < _LEAST_AREA:
        return False
    image = pypdfium2.PdfObject(handle, page=page)
    # Most faults show in the header, but pdfium decodes these two as a whole. So they are tried if they left no mark.
    if not {"JPXDecode", "JBIG2Decode"} & set(image.get_filters()):
        return not image.get_metadata().bits_per_pixel
    box = left * drawn.width, top * drawn.height, right * drawn.width, bottom * drawn.height
    shades = drawn.resize((64, 64), Image.Resampling.NEAREST, box).convert("L").histogram()
    return max(shades) >= 0.9 * 64 * 64 and decoded(handle) is None


def _lost_all_text(page: pypdfium2.PdfPage, contents: Contents, drawn: Image.Image) -> bool:
    """The page has dark letters, and came out white. An embedded font that pdfium can't use shows only so."""
    glance = drawn.resize((64, 64), Image.Resampling.NEAREST).convert("L")
    if not contents.texts or glance.getextrema() != (255, 255) or drawn.convert("L").getextrema() != (255, 255):
        return False
    painted, (red, green, blue, alpha) = set(map(address, contents.texts)), (ctypes.c_uint() for _ in range(4))
    with closing(page.get_textpage()) as text:
        for at, character in _suspects(text):
            thing = pdfium.FPDFText_GetTextObject(text.raw, at)
            if character.isalnum() and address(thing) in painted and not is_optional(thing):
                pdfium.FPDFPageObj_GetFillColor(thing, red, green, blue, alpha)
                is_on_page = all(0 < share < 1 for share in shown_at(page, *text.get_charbox(at)[:2]))
                if is_on_page and alpha.value and max(red.value, green.value, blue.value) < 128:
                    return True
    return False


def losses(page: pypdfium2.PdfPage, contents: Contents, drawn: Image.Image, wrote_all: bool) -> str | None:
    """What a viewer may show and `drawn` lacks, and the remedy."""
    found = []
    if names := _missing_fonts(page, contents):
        listed = ", ".join(escaped(name[:60]) or "(no name)" for name in names[:3])
        what = "that font" if fonts.font_file() else f"that font or, for CJK, the Python package {fonts.PACKAGE}"
        found.append(
            f"text in the font {listed} is missing or garbled, since the PDF lacks it and it is not installed. "
            f"Install {what}, or export the PDF with its fonts embedded"
        )
    elif _lost_all_text(page, contents, drawn):
        found.append("its text is not drawn, since its font is damaged or of a rare kind. Print the file to a new PDF")
    if not wrote_all:
        found.append(
            "what was typed into a field or a note may be missing, for want of a font. Print the file to a new PDF"
        )
    if any(_is_lost(page, handle, form, drawn) for handle, form in contents.images):
        found.append("an image is not drawn, since it is damaged or of a rare kind. Copy or export the PDF again")
    return "; ".join(found) or None
