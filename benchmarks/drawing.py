"""The CPU time that one A4 page at 200 dpi takes, from its file to the image of a request.

In a checkout: .venv/bin/python -m benchmarks.drawing
"""

import io
import random
import tempfile
import time
from pathlib import Path

import pypdfium2
from PIL import Image, ImageChops

from ocrfleet.reading.drawing.documents import open_document
from ocrfleet.reading.pages import Rendering
from tests.unit.reading.making import HELVETICA, image_pdf, pdf, saved

PAGES, A4 = 12, b"595.2 841.68"


def text_pdf(heading_colour):
    chance, words = random.Random(0), b"the depot received 412 steel frames on Monday and shipped them north".split()
    lines = b"".join(b"(%s)'" % b" ".join(chance.choices(words, k=17)) for _ in range(56))
    content = b"BT/F 18 Tf %s rg 60 790 Td(Yearly report)Tj 0 g/F 10 Tf 13 TL %s ET" % (heading_colour, lines)
    return pdf(HELVETICA, box=A4, content=content)


def inputs():
    def scan(dpi):
        clean = pypdfium2.PdfDocument(text_pdf(b"0 0 0"))[0].render(dpi / 72, grayscale=True).to_pil()
        grey = ImageChops.add(clean.point(lambda shade: 20 + 0.85 * shade), Image.effect_noise(clean.size, 4), 1, -128)
        return grey, Image.merge("RGB", (grey, grey, grey.point(lambda shade: 0.95 * shade)))

    (grey, _), (fine_grey, colour) = scan(200), scan(300)
    return {
        "Text, black": text_pdf(b"0 0 0"),
        "Text with a red heading": text_pdf(b"1 0 0"),
        "Grey JPEG scan, 200 dpi": saved(grey, "PDF", resolution=200),
        "Colour JPEG scan, 300 dpi": saved(colour, "PDF", resolution=300),
        "The same, lying on its side": image_pdf(colour.rotate(90, expand=True), b"/Rotate 90", dpi=300),
        "Fax-coded scan, 300 dpi": saved(fine_grey.convert("1", dither=Image.Dither.NONE), "PDF", resolution=300),
        "Grey Flate scan, 200 dpi": image_pdf(grey, flate=True, dpi=200),
    }


def milliseconds(path, rendering):
    times = []
    with path.open("rb") as file, open_document(file, path.name, rendering) as document:
        for index in range(PAGES):
            start = time.process_time()
            document.page(index)
            times.append(time.process_time() - start)
    return 1000 * sorted(times)[PAGES // 2]


with tempfile.TemporaryDirectory() as folder:
    print(f"{'Median CPU milliseconds a page':32} No limit  1540 pixels")
    for name, data in inputs().items():
        book, path = pypdfium2.PdfDocument.new(), Path(folder, "book.pdf")
        for _ in range(PAGES):
            book.import_pages(pypdfium2.PdfDocument(io.BytesIO(data)))
        book.save(path)
        print(f"{name:32}", *(f"{milliseconds(path, Rendering(200, side)):8.0f}" for side in (None, 1540)), flush=True)
