"""What a PDF looks like as pages."""

import binascii
import hashlib
import io
import struct
import zlib

import pytest
from PIL import ImageOps

from ocrfleet.reading.drawing.documents import open_document
from ocrfleet.reading.pages import DocumentError, Rendering
from tests.unit.reading.making import (
    AS_IT_IS,
    HELVETICA,
    RED,
    SQUARE,
    WHITE,
    assert_quarters,
    pdf,
    shown,
    stream,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")


def test_a_pdf_is_drawn_at_the_dpi_within_the_longest_side(read):
    letter = pdf(box=b"612 792")
    assert read(letter, Rendering(200, None))[0].size == (1700, 2200)
    assert read(letter, Rendering(200, 1540))[0].size == (1190, 1540)
    assert read(pdf(box=b"14400 14400"), Rendering(200, 500))[0].size == (500, 500)
    assert_quarters(read(pdf(b"/Rotate 90"))[0], WHITE, RED)
    assert_quarters(read(b"X-Mailer: x\n\n" + pdf())[0], RED)
    assert_quarters(read(pdf() + bytes(2000))[0], RED)


def test_what_was_typed_into_a_form_is_drawn(read):
    field = b"<</Type/Annot/Subtype/Widget/FT/Tx/T(a)/V(MMM)/F 4/Rect[50 0 100 50]/DA(/Helv 18 Tf 0 g)>>"
    fonts = b"/DR<</Font<</Helv<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    (page,) = read(pdf(b"/Annots[5 0 R]", b"/AcroForm<</Fields[5 0 R]/NeedAppearances true%s>>" % fonts, [field]))
    assert shown(page).crop((50, 50, 100, 100)).convert("L").getextrema()[0] < 60


def rc4(key, data):
    box, j = list(range(256)), 0
    for i in range(256):
        j = (j + box[i] + key[i % len(key)]) % 256
        box[i], box[j] = box[j], box[i]
    out, j = bytearray(), 0
    for i, byte in enumerate(data, 1):
        j = (j + box[i]) % 256
        box[i], box[j] = box[j], box[i]
        out.append(byte ^ box[(box[i] + box[j]) % 256])
    return bytes(out)


def encrypted(password):
    """With the standard security handler of revision 2."""
    padding, owner = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a"), b"o" * 32
    key = hashlib.md5((password + padding)[:32] + owner + struct.pack("<i", -64) + b"id").digest()[:5]
    handler = b"<</Filter/Standard/V 1/R 2/P -64/O(%s)/U<%s>>>" % (owner, rc4(key, padding).hex().encode())
    content = rc4(hashlib.md5(key + b"\4\0\0\0\0").digest()[:10], SQUARE)
    return pdf(more=[handler], trailer=b"/Encrypt 5 0 R/ID[(id)(id)]").replace(SQUARE, content)


def test_only_a_password_for_opening_keeps_a_pdf_shut(read):
    assert_quarters(read(encrypted(b""))[0], RED)
    with pytest.raises(DocumentError, match=r"扫描\.JPG: the PDF is encrypted"):
        read(encrypted(b"secret"))


@pytest.mark.parametrize("header", [b"%PDF-1.2\0", b"\0\0\0%PDF-1.4\n", b"%PDF-1.4x"])
def test_whatever_pdfium_opens_is_a_pdf(read, header):
    assert_quarters(read(header + pdf()[9:])[0], RED)


def in_an_object_stream(page, packed):
    """The page's dictionary is object 3, which only a cross-reference stream can point to."""
    held = b"3 0 <</Type/Page/Parent 2 0 R/MediaBox[0 0 100 100]/Contents 4 0 R%s>>" % page
    name, pack = {"Flate": (b"FlateDecode", zlib.compress), "hex": (b"ASCIIHexDecode", binascii.hexlify)}[packed]
    objects = {
        1: b"<</Type/Catalog/Pages 2 0 R>>",
        2: b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
        4: stream(SQUARE),
        5: stream(pack(held + b" " * 99), b"/Type/ObjStm/N 1/First 4/Filter/" + name),
    }
    data, rows = b"%PDF-1.6\n", {0: (0, 0, 0), 3: (2, 5, 0)}
    for number, each in objects.items():
        rows[number] = 1, len(data), 0
        data += b"%d 0 obj\n%s\nendobj\n" % (number, each)
    table = b"".join(struct.pack(">BHB", *rows[number]) for number in range(6))
    table = stream(table, b"/Type/XRef/W[1 2 1]/Size 6/Root 1 0 R")
    return data + b"6 0 obj\n%s\nendobj\nstartxref\n%d\n%%%%EOF\n" % (table, len(data))


WITH_UNITS = {
    "plain": pdf(b"/UserUnit 2.5"),
    "indirect": pdf(b"/UserUnit 5 0 R", more=[b"2.5"]),
    **{packed: in_an_object_stream(b"/UserUnit 2.5", packed) for packed in ("Flate", "hex")},
}


@pytest.mark.parametrize("case", WITH_UNITS)
def test_a_user_unit_scales_the_page(read, case):
    (page,) = read(WITH_UNITS[case])
    assert page.size == (250, 250)
    assert_quarters(page, RED)
    assert read(WITH_UNITS[case], Rendering(72, 200))[0].size == (200, 200)


def test_a_user_unit_is_found_wherever_it_lies_in_the_blocks_that_pdfium_reads(read):
    for gap in range(380, 520, 3):
        assert read(pdf(b" " * gap + b"/UserUnit 2", more=[stream(bytes(5000))]))[0].size == (200, 200), gap


@pytest.mark.parametrize("entry", [b"/UserUnit 0", b"/UserUnit -3", b"/UserUnit(x)", b""])
def test_a_senseless_user_unit_is_ignored(read, entry):
    assert read(in_an_object_stream(entry, "hex"))[0].size == (100, 100)


def xfa(words, catalog=b"", page=b"", fields=b""):
    form = b"/AcroForm<</Fields[%s]/XFA 5 0 R>>" % fields
    more = [stream(b"<xdp:xdp/>"), b"<</Type/Annot/Subtype/Widget/FT/Tx/T(a)/Rect[0 0 9 9]>>"]
    return pdf(HELVETICA + page, catalog + form, more, content=SQUARE + b" BT/F 2 Tf(%s)Tj ET" % words)


@pytest.mark.parametrize(
    "data", [xfa(b"This form requires Adobe Reader 8"), xfa(b"Bitte warten", b"/NeedsRendering true")], ids=["en", "de"]
)
def test_an_xfa_form_that_shows_only_its_notice_is_refused(read, caplog, data):
    with pytest.raises(DocumentError, match=r"扫描\.JPG: it is an XFA form"):
        read(data)
    assert not caplog.records


def test_an_xfa_form_with_real_pages_is_read(read, caplog):
    assert_quarters(read(xfa(b"Tax return"))[0], RED)
    assert_quarters(read(xfa(b"Fill it in with Adobe Reader", page=b"/Annots[6 0 R]", fields=b"6 0 R"))[0], RED)
    assert not caplog.records


def test_a_portfolio_is_refused_and_a_page_with_an_attachment_is_read(read):
    names = b"/Names<</EmbeddedFiles<</Names[(a.pdf)<</Type/Filespec/F(a.pdf)/EF<</F 5 0 R>>>>]>>>>"
    with pytest.raises(DocumentError, match=r"portfolio.*attached files \(1\)"):
        read(pdf(catalog=names + b"/Collection<</View/D>>", more=[stream(b"x")]))
    assert_quarters(read(pdf(catalog=names, more=[stream(b"x")]))[0], RED)


def inked(page, right=100):
    """How many pixels of the bottom right quarter are dark. A list's button lies at its right."""
    return sum(shown(page).crop((50, 50, right, 100)).convert("L").histogram()[:128])


def text_string(text):
    return b"<%s>" % f"\ufeff{text}".encode("utf-16-be").hex().encode()


@pytest.mark.parametrize("flag", [b"", b"/NeedAppearances true"])
@pytest.mark.parametrize("value", ["MM", "张三", "한글", "かな", "Иван"])
@pytest.mark.parametrize("kind", [b"/Tx", b"/Ch/Ff 131072"])
def test_a_field_with_no_appearance_shows_its_value(read, flag, value, kind):
    field = b"<</Type/Annot/Subtype/Widget/FT%s/T(a)/V%s/F 4/Rect[50 0 100 50]/DA(/Helv 16 Tf 0 g)>>"
    fonts = b"/DR<</Font<</Helv<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    form = b"/AcroForm<</Fields[5 0 R]%s%s>>" % (flag, fonts)
    (page,) = read(pdf(b"/Annots[5 0 R]", form, [field % (kind, text_string(value))]))
    assert inked(page, right=85) > 40 and not page.lacks


NOTES = {
    "stamp": b"/Stamp/AP<</N 6 0 R>>",
    "square": b"/Square/C[0 0 0]",
    "ink": b"/Ink/C[0 0 0]/InkList[[55 5 95 45 55 45]]",
    "line": b"/Line/C[0 0 0]/L[52 25 99 26]",
    "polygon": b"/Polygon/C[0 0 0]/Vertices[55 5 95 45 55 45]",
    "typed": b"/FreeText/BS<</W 0>>/Border[0 0 0]/DA(/Helv 16 Tf 0 g)/Contents(Paid)",
    "typed in Chinese": b"/FreeText/BS<</W 0>>/Border[0 0 0]/DA(/Helv 16 Tf 0 g)/Contents" + text_string("已付"),
    "a field of no form": b"/Widget/FT/Tx/T(a)/V(Paid)/DA(/Helv 16 Tf 0 g)",
}


@pytest.mark.parametrize("kind", NOTES)
def test_annotations_are_drawn_unless_hidden(read, kind):
    look = stream(b"0 0 5 5 re f", b"/Subtype/Form/BBox[0 0 10 10]")
    for flags, seen in ((4, True), (2, False)):
        note = b"<</Type/Annot/Rect[50 0 100 50]/F %d/Subtype%s>>" % (flags, NOTES[kind])
        (page,) = read(pdf(b"/Annots[5 0 R]", more=[note, look]))
        assert (inked(page) > 40) == seen and not page.lacks


@pytest.mark.parametrize("form", [b"", b"/AcroForm<</Fields[]>>"])
def test_a_long_note_stays_in_its_box_each_time_that_its_page_is_drawn(form):
    note = b"<</Type/Annot/Subtype/FreeText/Rect[50 0 100 50]/DA(/Helv 30 Tf)/Contents%s>>" % text_string("已付" * 8)
    with open_document(io.BytesIO(pdf(b"/Annots[5 0 R]", form, [note], content=b"")), "a", AS_IT_IS) as document:
        first, again = document.page(0), document.page(0)
    left, top, _, bottom = ImageOps.invert(shown(first)).getbbox()
    assert left >= 50 and top >= 50 and 80 < bottom < 100 and again == first


def test_typed_text_that_no_font_has_is_named(read):
    field = b"<</Type/Annot/Subtype/Widget/FT/Tx/T(a)/V%s/Rect[50 0 100 50]/DA(/Helv 16 Tf)>>" % text_string("สวัสดี")
    assert "typed into a field" in read(pdf(b"/Annots[5 0 R]", b"/AcroForm<</Fields[5 0 R]>>", [field]))[0].lacks


@pytest.mark.parametrize("form", [b"", b"/AcroForm<</Fields[5 0 R]>>"])
def test_a_password_field_does_not_show_its_value(read, form):
    field = b"<</Type/Annot/Subtype/Widget/FT/Tx/Ff 8192/T(a)/V%s/Rect[50 0 100 50]/DA(/Helv 16 Tf)>>"
    one, other = (read(pdf(b"/Annots[5 0 R]", form, [field % text_string(value)])) for value in ("Иван", "Петр"))
    assert one == other
