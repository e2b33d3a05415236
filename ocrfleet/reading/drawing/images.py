"""Pages from image files: upright, opaque, with 8 bits a channel."""

import io
import math
import struct
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, cast

from PIL import BmpImagePlugin, ExifTags, Image, ImageOps, JpegImagePlugin, PngImagePlugin, WebPImagePlugin
from PIL.TiffImagePlugin import TiffImageFile

from ocrfleet.reading.drawing.grounds import on_a_ground
from ocrfleet.reading.drawing.ink import jpeg_has_ink, png_has_ink
from ocrfleet.reading.drawing.libtiff import complaints
from ocrfleet.reading.drawing.packing import packed, resized
from ocrfleet.reading.pages import Page, Rendering, Unreadable, check_size

# Pillow warns of damage without naming the file. What matters of it becomes an error here.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")

_TAG = ExifTags.Base
# Not Image.open, whose own pixel limit would speak before ours.
_OPENERS: dict[str, Callable[[IO[bytes]], Image.Image]] = {
    "PNG": PngImagePlugin.PngImageFile,
    "JPEG": JpegImagePlugin.JpegImageFile,
    "WebP": WebPImagePlugin.WebPImageFile,
    "BMP": BmpImagePlugin.BmpImageFile,
}
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = {_TURNS[orientation] for orientation in (5, 6, 7, 8)}
# Scanners put 8 to 16 bits in a 16-bit sample, and floats end at 1 or at one of those.
_WHITES = (1, 255, 1023, 4095, 16383, 65535)
_TORN = "some of its rows are missing or garbled, since the TIFF is damaged. Copy or export it again"


@contextmanager
def _decoding(kind: str) -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:  # Pillow's parsers raise a dozen kinds on damaged input.
        raise Unreadable(
            f"the {kind} is damaged, cut short or of a rare kind ({error}). Copy or export it again"
        ) from None


def _turn(image: Image.Image) -> Image.Transpose | None:
    try:
        # PNG's own getexif decodes every pixel first.
        return _TURNS.get(Image.Image.getexif(image).get(_TAG.Orientation, 1))
    except (SyntaxError, ValueError, struct.error):
        return None  # Viewers show a picture whose EXIF is damaged, too.


def _eight_bits(image: Image.Image) -> Image.Image:
    image = (image if image.mode == "F" else image.convert("I")).convert("F")
    low, high = cast(tuple[float, float], image.getextrema())
    if not math.isfinite(high - low):
        raise Unreadable("some of its samples are not finite numbers. Export it with 8 or 16 bits")
    black = min(low, 0)
    white = next((white for white in _WHITES if white / 4 < high <= white), high)
    scale = 255 / ((white - black) or 1)
    return image.point(lambda value: value * scale + (0.5 - black * scale)).convert("L")


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _flattened(image: Image.Image) -> Image.Image:
    if _is_deep(image):
        grey = _eight_bits(image)
        if isinstance(clear := image.info.get("transparency"), int):
            alpha = image.convert("I").point([255 * (value != clear) for value in range(65536)], "L")
            return on_a_ground(Image.merge("LA", (grey, alpha)))
        return grey
    if image.has_transparency_data:
        return on_a_ground(image)
    return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")


def _fitted(
    size: tuple[int, int], rendering: Rendering, aspect: float, may_slice: bool, sideways: bool = False
) -> tuple[tuple[int, int], bool]:
    """The size before any turn, and whether the page is to be sliced. `aspect` is a pixel's height over its width."""
    width, height = size[0] * max(1, 1 / aspect), size[1] * max(1, aspect)
    upright = (height, width) if sideways else (width, height)
    sliced = may_slice and rendering.is_long(*upright)
    scale = rendering.shrinkage(*upright, sliced)
    fitted = max(1, round(width * scale)), max(1, round(height * scale))
    check_size(*fitted)
    return fitted, sliced


def _aspect(across: object, down: object) -> float:
    try:
        aspect = float(cast(float, across)) / float(cast(float, down))
    except (TypeError, ValueError, ZeroDivisionError):
        return 1
    # A fine fax is 204 by 196, which is square enough. Past 5 the tags are wrong.
    return aspect if 1.1 < aspect < 5 or 1 / 5 < aspect < 1 / 1.1 else 1


class Picture:
    """A file with one page. Of an animation, that is the first frame."""

    def __init__(self, file: IO[bytes], kind: str, rendering: Rendering) -> None:
        self._file, self._kind, self._rendering = file, kind, rendering
        self._lock = threading.Lock()
        with _decoding(kind):
            check_size(*_OPENERS[kind](file).size)

    def __len__(self) -> int:
        return 1

    def images(self, index: int, may_slice: bool) -> tuple[Page, ...]:
        with self._lock:
            self._file.seek(0)
            data = self._file.read()
        with _decoding(self._kind):
            image = _OPENERS[self._kind](io.BytesIO(data))
            check_size(*image.size)
            # A PNG may keep its EXIF behind the pixels.
            if self._kind == "PNG" and b"eXIf" in data:
                image.load()
            turn, aspect = _turn(image), _aspect(*image.info.get("dpi", (1, 1)))
            size, sliced = _fitted(image.size, self._rendering, aspect, may_slice, turn in _SIDEWAYS)
            if size == image.size and not sliced and turn is None and self._is_plain(image, data):
                if self._kind == "PNG":
                    image.verify()
                ink = png_has_ink(data) if self._kind == "PNG" else jpeg_has_ink(image)
                return (Page(data, f"image/{self._kind.lower()}", size, has_ink=ink),)
            image.draft(None, size)
            image.load()
            flat = resized(_flattened(image), size)
            upright = flat if turn is None else flat.transpose(turn)
            return packed(upright, self._rendering, sliced, lossy=self._kind == "JPEG")

    def _is_plain(self, image: Image.Image, data: bytes) -> bool:
        if self._kind not in ("PNG", "JPEG") or image.mode not in ("L", "RGB") or image.has_transparency_data:
            return False
        return self._kind == "JPEG" or not (b"eXIf" in data or getattr(image, "is_animated", False))

    def close(self) -> None:
        pass


class Tiff:
    def __init__(self, file: IO[bytes], rendering: Rendering) -> None:
        self._rendering = rendering
        self._lock, self._torn = threading.Lock(), set[int]()
        with _decoding("TIFF"):
            self._tiff = TiffImageFile(file)
            frames = range(self._tiff.n_frames)
            self._frames = [frame for frame in frames if not self._is_thumbnail(frame)] or list(frames)
            # Pillow takes a page's directory that is cut short for the last one.
            if self._tiff.tag_v2.next:
                raise ValueError("its list of pages has no end")

    def _is_thumbnail(self, frame: int) -> bool:
        self._tiff.seek(frame)
        return bool(self._tiff.tag_v2.get(_TAG.NewSubfileType, 0) & 1)

    def __len__(self) -> int:
        return len(self._frames)

    def images(self, index: int, may_slice: bool) -> tuple[Page, ...]:
        with _decoding("TIFF"), complaints() as damage:
            with self._lock:
                self._tiff.seek(self._frames[index])
                check_size(*self._tiff.size)
                tags = self._tiff.tag_v2
                aspect = _aspect(tags.get(_TAG.XResolution), tags.get(_TAG.YResolution))
                # Pillow turns a TIFF upright as it loads, but leaves its resolutions.
                if tags.get(_TAG.Orientation) in (5, 6, 7, 8):
                    aspect = 1 / aspect
                # It applies "white is zero" up to 8 bits only.
                negative = _is_deep(self._tiff) and tags.get(_TAG.PhotometricInterpretation) == 0
                image = self._tiff.copy()
            image = ImageOps.invert(_flattened(image)) if negative else _flattened(image)
            size, sliced = _fitted(image.size, self._rendering, aspect, may_slice)
            lacks = _TORN if damage or index in self._torn else None
            if lacks:
                # Pillow keeps the last page, and libtiff would not complain of it again.
                self._torn.add(index)
            return packed(resized(image, size), self._rendering, sliced, lacks=lacks)

    def close(self) -> None:
        pass
