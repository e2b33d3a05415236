"""Small documents, and what their pages show."""

import io
import zlib

import pytest
from PIL import Image

from ocrfleet.reading.pages import Rendering

AS_IT_IS = Rendering(72, None)
RED, WHITE, BLACK = (255, 0, 0), (255, 255, 255), (0, 0, 0)
SQUARE = b"1 0 0 rg 0 50 50 50 re f"
HELVETICA = b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"


def sheet(size=(80, 40), colour="red"):
    """White, with a coloured top left quarter."""
    image = Image.new("RGB", size, "white")
    image.paste(colour, (0, 0, size[0] // 2, size[1] // 2))
    return image


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def stream(data, keys=b""):
    return b"<<%s/Length %d>>stream\n%s\nendstream" % (keys, len(data), data)


def pdf(page=b"", catalog=b"", more=(), trailer=b"", box=b"100 100", content=SQUARE):
    """`more` are the objects from number 5 on."""
    objects = [
        b"<</Type/Catalog/Pages 2 0 R%s>>" % catalog,
        b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 %s]/Contents 4 0 R%s>>" % (box, page),
        stream(content),
        *more,
    ]
    data, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, each in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, each)
    end = b"trailer\n<</Root 1 0 R/Size %d%s>>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, trailer, len(data))
    return data + table + end


def image_pdf(image, page=b"", *, flate=False, dpi=72, keys=b"", data=None, before=b"", after=b"", **others):
    """One image that fills the page. `keys` win over the image's usual ones."""
    data = data or (zlib.compress(image.tobytes(), 1) if flate else saved(image, "JPEG"))
    usual = b"/Subtype/Image/Width %d/Height %d/BitsPerComponent 8/ColorSpace/Device%s/Filter/%sDecode" % (
        *image.size,
        b"Gray" if image.mode == "L" else b"RGB",
        b"Flate" if flate else b"DCT",
    )
    size = tuple(side * 72 / dpi for side in image.size)
    content = b"q %s %g 0 0 %g 0 0 cm/I Do Q %s" % (before, *size, after)
    resources = HELVETICA[:-2] + b"/XObject<</I 5 0 R>>/ExtGState<</Faint<</ca 0.2>>>>/Properties<</Off 6 0 R>>>>"
    more = [stream(data, usual + keys), *others.pop("more", ())]
    return pdf(resources + page, more=more, content=content, **{"box": b"%g %g" % size} | others)


def shown(page):
    image = Image.open(io.BytesIO(page.image))
    assert (image.get_format_mimetype(), image.size) == (page.mime, page.size)
    assert image.mode in ("L", "RGB") and image.getexif().get(274, 1) == 1 and not image.has_transparency_data
    return image.convert("RGB")


def assert_quarters(page, *colours):
    image = shown(page)
    found = [image.getpixel((image.width * x // 4, image.height * y // 4)) for y in (1, 3) for x in (1, 3)]
    wanted = [*colours, *[WHITE] * (4 - len(colours))]
    assert found == [pytest.approx(colour, abs=8) for colour in wanted]
