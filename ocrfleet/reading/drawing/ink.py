"""Whether a page has anything on it to read."""

import io
import struct
import zlib
from itertools import accumulate

from PIL import Image, ImageChops, ImageFilter
from PIL.PngImagePlugin import PngImageFile

# Pages are looked at with about this many pixels across, which is 100 dpi for A4.
_ACROSS = 800
# The least step in brightness, over the paper's grain, that is the edge of a stroke.
_FAINTEST = 8
# Edges are counted in squares of three cells a side, which hold a short word.
_CELL = 6
# A speck has fewer edge pixels each way. A fold or the sheet's border has them one way only.
_EDGES = 14
# The share of each side in which a scanner's shadows and punched holes lie.
_RIM = 0.1


def steps(grey: Image.Image, right: int, down: int) -> Image.Image:
    """How much each pixel differs from the one so far to its right and below it."""
    moved = grey.copy()
    moved.paste(grey, (-right, -down))
    return ImageChops.difference(grey, moved)


def grain(grey: Image.Image) -> int:
    """The median. Of steps, that is the paper's noise, since most of any page is paper."""
    half = grey.width * grey.height / 2
    return next(shade for shade, count in enumerate(accumulate(grey.histogram())) if count >= half)


def _where(grey: Image.Image, least: float) -> Image.Image:
    return grey.point(lambda value: 255 * (value >= least))


def _crowded(grey: Image.Image, right: int, down: int) -> Image.Image:
    """The cells around which many edges face one way."""
    differences = steps(grey, right, down)
    cells = _where(differences, _FAINTEST + 5 * grain(differences)).reduce(_CELL)
    return _where(cells.filter(ImageFilter.BoxBlur(1)), 255 * _EDGES / (3 * _CELL) ** 2)


def _shadows(grey: Image.Image) -> Image.Image:
    """The cells in and near what is solid and dark in the rim, and near a dark line along the very edge."""
    dark = ImageChops.invert(_where(grey, 0.6 * grain(grey))).reduce(_CELL)
    solid, (width, height) = _where(dark, 255), dark.size
    for side in ((0, 0, width, 1), (0, height - 1, width, height), (0, 0, 1, height), (width - 1, 0, width, height)):
        if grain(dark.crop(side)):
            solid.paste(255, side)
    near = solid.filter(ImageFilter.MaxFilter(7))
    near.paste(0, _middle(near))
    return near


def _strokes(grey: Image.Image) -> Image.Image:
    return ImageChops.darker(_crowded(grey, 1, 0), _crowded(grey, 0, 1))


def _middle(image: Image.Image) -> tuple[int, int, int, int]:
    across, down = int(_RIM * image.width), int(_RIM * image.height)
    return across, down, image.width - across, image.height - down


def has_ink(image: Image.Image) -> bool:
    """Blank paper has grain, specks, shadows and holes, but no strokes close together."""
    factor = max(1, min(image.size) // _ACROSS)
    # One narrow band settles it for most pages.
    left, top, right, bottom = _middle(image)
    for start in range(top, bottom, max(1, (bottom - top) // 3))[:3]:
        band = image.crop((left, start, right, min(bottom, start + 96 * factor)))
        if _strokes(band.convert("L").reduce(factor)).getbbox():
            return True
    grey = image.convert("L").reduce(factor)
    strokes = _strokes(grey)
    # In a small crop, the text itself reaches the rim.
    if strokes.getbbox() and min(grey.size) >= _ACROSS / 2:
        strokes = ImageChops.subtract(strokes, _shadows(grey))
    # Letters as high as a hand have their edges far apart, until they are seen from afar.
    return bool(strokes.getbbox() or _strokes(grey.reduce(4, _middle(grey))).getbbox())


def jpeg_has_ink(jpeg: Image.Image) -> bool:
    """It decodes all of the data, though quickly at a part of its size, and so raises OSError for a cut file."""
    jpeg.draft("L", (_ACROSS * 3 // 4,) * 2)
    jpeg.load()
    return has_ink(jpeg)


def png_has_ink(data: bytes) -> bool:
    """Of a sound file. With a smaller height in its header, only the top is decoded, which mostly is enough."""
    width, height, interlaced = struct.unpack(">II4x?", data[16:29])
    if height >= _ACROSS and not interlaced:
        header = data[12:20] + struct.pack(">I", height // 4) + data[24:29]
        top = PngImageFile(io.BytesIO(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]))
        band = top.crop((int(_RIM * width), int(_RIM * height), width - int(_RIM * width), top.height))
        if _strokes(band.convert("L").reduce(max(1, min(width, height) // _ACROSS))).getbbox():
            return True
    return has_ink(PngImageFile(io.BytesIO(data)))
