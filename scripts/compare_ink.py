"""Draws each PDF and image under a folder with ocrfleet and with a second renderer, and names where ours has less ink.

In a checkout: .venv/bin/python scripts/compare_ink.py FOLDER [--keep PAIRS]
It needs poppler's `pdftoppm` and GraphicsMagick's `gm`. FONTCONFIG_FILE gives poppler fonts that pdfium does not see.
"""

import argparse
import io
import subprocess
from collections import Counter
from pathlib import Path

from PIL import Image, ImageChops, ImageFilter

from ocrfleet.reading.drawing.documents import open_document
from ocrfleet.reading.drawing.formats import HEAD_BYTES, format_of
from ocrfleet.reading.pages import DocumentError, Rendering

RENDERING, PAGES = Rendering(200, 800), 2
# A page has clearly less ink if this share of the other's marks, and this many pixels, have none of ours nearby.
SHARE, PIXELS, NEARBY = 0.1, 40, 6


def theirs(path: Path, index: int, size: tuple[int, int]) -> Image.Image | None:
    with path.open("rb") as file:
        is_image = format_of(file.read(HEAD_BYTES))
    page, name = str(index + 1), str(path.absolute())
    argv = ["pdftoppm", "-cropbox", "-f", page, "-l", page, "-scale-to", str(max(size)), name]
    if is_image:
        argv = ["gm", "convert", f"{name}[{index}]", "-auto-orient", "-background", "white", "-extent", "0x0", "ppm:-"]
    try:
        done = subprocess.run(argv, capture_output=True, timeout=20)
        return Image.open(io.BytesIO(done.stdout)).convert("RGB").resize(size)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None


def marks(image: Image.Image, contrast: int) -> Image.Image:
    """The pixels that stand out from those around them, be they dark on light or light on dark."""
    grey = image.convert("L")
    return ImageChops.difference(grey, grey.filter(ImageFilter.BoxBlur(2))).point(lambda by: 255 * (by >= contrast))


def has_less_ink(ours: Image.Image, other: Image.Image) -> bool:
    wanted = marks(other, 32)
    near_ours = marks(ours, 12).filter(ImageFilter.BoxBlur(NEARBY)).point(lambda share: 255 * (share > 0))
    lost = ImageChops.subtract(wanted, near_ours).histogram()[255]
    return lost >= max(PIXELS, SHARE * wanted.histogram()[255])


def compare(path: Path, keep: Path | None) -> list[tuple[str, str]]:
    """Each finding's kind and detail."""
    found = []
    try:
        with path.open("rb") as file, open_document(file, path.name, RENDERING) as document:
            for index in range(min(PAGES, len(document))):
                page, where = document.page(index), f"{path.name}, page {index + 1}"
                ours, other = Image.open(io.BytesIO(page.image)), theirs(path, index, page.size)
                less = other is not None and has_less_ink(ours, other)
                found.append(("pages compared" if other else "pages that only we draw", ""))
                if page.lacks:
                    found.append(("named as lacking", f"{where}: {page.lacks}"))
                elif less:
                    found.append(("less ink", where))
                if keep and other and (less or page.lacks):
                    pair = Image.new("RGB", (2 * ours.width + 8, ours.height), "blue")
                    pair.paste(ours)
                    pair.paste(other, (ours.width + 8, 0))
                    pair.save(keep / f"{'lacks' if page.lacks else 'less'}-{path.name}-{index + 1}.png")
    except DocumentError as error:
        found.append(
            ("refused, but the other draws it" if theirs(path, 0, (99, 99)) else "refused by both", str(error))
        )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for both pictures of each such page, ours on the left")
    arguments, counts = parser.parse_args(), Counter[str]()
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
    for path in sorted(filter(Path.is_file, arguments.folder.rglob("*"))):
        counts["files"] += 1
        for kind, detail in compare(path, arguments.keep):
            counts[kind] += 1
            if detail:
                print(f"{kind}: {detail}", flush=True)
    print(", ".join(f"{kind}: {count}" for kind, count in counts.items()))


if __name__ == "__main__":
    main()
