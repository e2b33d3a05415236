"""A PDF and a folder of awkward scans, with a line of text on each page."""

import io
import json

from PIL import ExifTags, Image, ImageOps

from tests.lab.harness import picture

TEXTS = {
    "report.pdf": ["Invoice 4827 paid", "Order 5163 shipped"],
    "scans/扫描.JPG": ["Meeting room 583"],
    "scans/a/page.png": ["Total amount 365"],
    "scans/b/page.tif": ["Account 9362 closed"],
}


def write_documents(folder):
    pages = {name: [Image.open(io.BytesIO(picture(text))) for text in texts] for name, texts in TEXTS.items()}
    for name in TEXTS:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    first, *rest = pages["report.pdf"]
    first.save(folder / "report.pdf", save_all=True, append_images=rest, resolution=200, quality=95)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    pages["scans/扫描.JPG"][0].rotate(90).convert("CMYK").save(folder / "scans/扫描.JPG", exif=exif, quality=95)
    # Black all over, unless its transparency is heeded.
    clear = Image.new("RGBA", first.size)
    clear.putalpha(ImageOps.invert(pages["scans/a/page.png"][0].convert("L")))
    clear.save(folder / "scans/a/page.png")
    deep = pages["scans/b/page.tif"][0].convert("L").convert("I").point(lambda grey: grey * 257)
    deep.convert("I;16").save(folder / "scans/b/page.tif")


def assert_reads_documents(site, folder, *options):
    """It returns each document's JSON."""
    write_documents(folder / "in")
    report = site.report("ocr", folder / "in/report.pdf", folder / "in/scans", "-o", folder / "out", *options)
    assert (report["ok"], report["read"]) == (True, 5)
    print(f"ocr: {report['seconds']:.1f} s")
    written = {name: json.loads((folder / f"out/{name}.json").read_text()) for name in TEXTS}
    for name, texts in TEXTS.items():
        wanted = [text.lower() for text in texts]
        assert [page["text"].lower().rstrip(".") for page in written[name]["pages"]] == wanted
        paragraphs = (folder / f"out/{name}.md").read_text().lower().split("\n\n")
        assert [paragraph.strip(".\n") for paragraph in paragraphs] == wanted
    return written
