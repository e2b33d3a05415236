"""Text whose font a PDF does not embed is drawn, or the page says what it lacks."""

import subprocess
import sys

import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageOps, ImageStat

from ocrfleet.reading.drawing.fonts import font_file
from tests.unit.reading.making import pdf, shown, stream

LANGUAGES = {
    "这们发票": (b"STSong-Light", b"GBK-EUC-H", b"GB1", "gbk", 2),
    "這們發臺": (b"MSung-Light", b"ETen-B5-H", b"CNS1", "big5", 3),
    "請求かナ": (b"HeiseiMin-W3", b"90ms-RKSJ-H", b"Japan1", "shift_jis", 0),
    "영수증값": (b"HYSMyeongJo-Medium", b"KSCms-UHC-H", b"Korea1", "cp949", 1),
}


def written(font, codes, mode=b"", more=()):
    content = b"BT/F 48 Tf %s 4 16 Td<%s>Tj ET" % (mode, codes.hex().encode())
    return pdf(b"/Resources<</Font<</F 5 0 R>>>>", more=[font, *more], box=b"200 64", content=content)


def composite(name, encoding, ordering, keys=b""):
    inner = b"<</Type/Font/Subtype/CIDFontType2/BaseFont/%s/FontDescriptor<</FontName/%s/Flags 4>>" % (name, name)
    inner += b"/CIDSystemInfo<</Registry(Adobe)/Ordering(%s)/Supplement 0>>>>" % ordering
    return b"<</Type/Font/Subtype/Type0/BaseFont/%s/Encoding/%s/DescendantFonts[%s]%s>>" % (name, encoding, inner, keys)


def by_number(name, text, mode=b""):
    """As word processors write: the codes are numbers of glyphs, with a table of what they mean."""
    pairs = "".join(f"<{900 + n:04x}><{ord(each):04x}>" for n, each in enumerate(text))
    table = f"1 begincodespacerange<0000><ffff>endcodespacerange {len(text)} beginbfchar{pairs}endbfchar"
    codes = b"".join((900 + n).to_bytes(2, "big") for n in range(len(text)))
    return written(
        composite(name, b"Identity-H", b"Identity", b"/ToUnicode 6 0 R"), codes, mode, [stream(table.encode())]
    )


def assert_shows(page, text, face):
    wanted = Image.new("L", page.size, "white")
    font = ImageFont.truetype(font_file(), 48, index=face)
    for place, character in enumerate(text):
        ImageDraw.Draw(wanted).text((4 + 48 * place, 48), character, "black", font, anchor="ls")
    ink = ImageStat.Stat(ImageOps.invert(wanted)).sum[0]
    # pdfium may centre a glyph that is narrower than its place. Other characters differ by more than all the ink.
    shifted = (ImageChops.offset(wanted, right, 0) for right in range(3))
    assert (
        min(ImageStat.Stat(ImageChops.difference(shown(page).convert("L"), each)).sum[0] for each in shifted)
        < 0.4 * ink
    )
    assert page.has_ink and page.lacks is None


@pytest.mark.parametrize("text", LANGUAGES)
@pytest.mark.parametrize("installed_latin_name", [None, b"DejaVuSans"])
def test_a_named_cjk_font_is_drawn(read, text, installed_latin_name):
    name, encoding, ordering, codec, face = LANGUAGES[text]
    font = composite(installed_latin_name or name, encoding, ordering)
    assert_shows(read(written(font, text.encode(codec)))[0], text, face)


@pytest.mark.parametrize("name", [b"SimSun", b"MicrosoftYaHei-Regular", b"#CB#CE#CC#E5"])
def test_a_cjk_font_that_declares_no_language_is_known_by_its_name(read, name):
    assert_shows(read(by_number(name, "这们发票"))[0], "这们发票", 2)


@pytest.mark.parametrize("text", ["สวัสดี", "مرحبا", "发票", "Total: ሰላም"])
def test_letters_that_no_font_has_are_named(read, text):
    (page,) = read(by_number(b"Rarity", text))
    assert "font Rarity is missing" in page.lacks and "fonts embedded" in page.lacks


@pytest.mark.parametrize("name", [b"Rarity", b"SimSun"])
def test_numbers_of_glyphs_in_an_absent_font_are_named(read, name):
    (page,) = read(written(composite(name, b"Identity-H", b"Identity"), b"\0\x37\0\x52\0\x57"))
    assert name.decode() in page.lacks


SOUND = {
    "an OCR layer": by_number(b"Rarity", "สวัสดี", b"3 Tr"),
    "spaces": by_number(b"Rarity", "a\u3000\u200b\xa0\u2003b"),
    "white on white": by_number(b"Rarity", "Total", b"1 g"),
    "off the page": by_number(b"Rarity", "Total", b"900 0 Td"),
    "icons": by_number(b"Rarity", "\uf0b7\uf0fc"),
    "an icon font": written(composite(b"Wingdings", b"Identity-H", b"Identity"), b"\0\x37"),
    "accents": written(
        b"<</Type/Font/Subtype/TrueType/BaseFont/Rarity/Encoding/WinAnsiEncoding>>", b"\xe9\xdf\x80\x95"
    ),
    "Type 3": written(
        b"<</Type/Font/Subtype/Type3/FontBBox[0 0 1 1]/FontMatrix[1 0 0 1 0 0]/FirstChar 1/LastChar 1/Widths[1]"
        b"/Encoding<</Differences[1/g1]>>/CharProcs<</g1 6 0 R>>>>",
        b"\1",
        more=[stream(b"1 0 d0 0 0 1 1 re f")],
    ),
}


@pytest.mark.parametrize("case", SOUND)
def test_no_alarm_for_a_sound_page(read, case):
    assert read(SOUND[case])[0].lacks is None


def test_without_the_font_package_the_remedy_names_it():
    code = """
import io, sys
sys.modules["noto_cjk_sans_otc"] = None
from ocrfleet.reading.drawing.documents import Rendering, open_document
with open_document(io.BytesIO(sys.stdin.buffer.read()), "a", Rendering(72, None)) as document:
    print(document.page(0).lacks)
"""
    said = subprocess.check_output([sys.executable, "-c", code], input=by_number(b"SimSunLike", "发票"))
    assert b"SimSunLike" in said and b"noto-cjk-sans-otc" in said


def test_a_page_whose_own_font_draws_nothing_is_named(read):
    font = (
        b"<</Type/Font/Subtype/Type3/FontBBox[0 0 1 1]/FontMatrix[1 0 0 1 0 0]/FirstChar 65/LastChar 65/Widths[1]"
        b"/Encoding<</Differences[65/A]>>/CharProcs<</A 6 0 R>>>>"
    )
    (page,) = read(written(font, b"AA", more=[stream(b"1 0 0 0 1 1 d1 /Lost Do")]))
    assert "its text is not drawn" in page.lacks
