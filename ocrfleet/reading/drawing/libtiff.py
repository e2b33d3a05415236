"""libtiff's complaints. Left alone, it prints them without the file's name, and hands over a page with rows missing."""

import ctypes
import functools
import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from PIL import Image

_HEARD = threading.local()
# The other complaints are about tags.
_OF_PIXELS = re.compile(rb"Decode|Fax|Strip|Tile|JPEGLib")

# Pillow logs a fault of one tag, and then raises it as well.
logging.getLogger("PIL.TiffImagePlugin").addHandler(logging.NullHandler())


@ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_void_p)  # type: ignore[untyped-decorator, unused-ignore]
def _hear(routine: bytes | None, message: bytes, arguments: int) -> None:
    if routine and _OF_PIXELS.search(routine):
        getattr(_HEARD, "routines", set[bytes]()).add(routine)


@functools.cache
def _listen() -> None:
    # On Windows, Pillow does not export it.
    with suppress(AttributeError, OSError):
        ctypes.CDLL(Image.core.__file__).TIFFSetErrorHandler(_hear)


@contextmanager
def complaints() -> Iterator[set[bytes]]:
    """The routines that met damaged pixels on this thread meanwhile."""
    _listen()
    _HEARD.routines = set()
    yield _HEARD.routines
