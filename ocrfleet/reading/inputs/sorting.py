"""Which of a folder's files are documents."""

import enum
import os
import re
from collections.abc import Callable

from ocrfleet.reading.drawing.formats import format_of
from ocrfleet.reading.pages import Unreadable


def _extensions(words: str) -> frozenset[str]:
    return frozenset(f".{word}" for word in words.split())


# These count whatever they hold, so that a damaged scan, or one in a format that we lack, is named and not lost.
_SCANS = _extensions("pdf png jpg jpeg webp bmp tif tiff heic heif avif jp2")
_FOREIGN = _extensions(
    """
    ofd caj kdh nh ceb cebx sep djvu djv xps oxps ps eps epub mobi azw3 chm mdi xdw
    doc docx docm dot dotx rtf odt wps pages ppt pptx pps ppsx odp dps xls xlsx xlsm ods et vsd vsdx pub one
    eml msg mht mhtml zip rar 7z tar tgz gz bz2 xz cbz cbr
    gif jfif jpe jpx j2k jxl jb2 jbig2 pbm pgm ppm pnm pcx tga psd svg emf wmf dcm dng cr2 nef arw
    """
)
_TEXT = _extensions("txt md json jsonl csv tsv xml yml yaml toml ini log md5 sha1 sha256 url lnk")
# Where Windows, macOS and Synology keep settings, deleted files and thumbnails.
_LITTER = {"thumbs.db", "ehthumbs.db", "icon\r", "$recycle.bin", "system volume information", "__macosx", "@eadir"}
# pdfium has the last word. This only keeps out a note that mentions the header.
_MAY_BE_PDF = re.compile(rb"(?:\A|[^ -~]) *%PDF")


class Kind(enum.Enum):
    DOCUMENT = enum.auto()
    # A document by its name, in a format that we do not read.
    FOREIGN = enum.auto()
    UNKNOWN = enum.auto()
    TEXT = enum.auto()


def is_clutter(name: str) -> bool:
    """Of a file or a folder. Office marks an open document with a file such as ~$report.docx."""
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def is_text(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in _TEXT


def kind_of(name: str, head: Callable[[], bytes]) -> Kind:
    extension = os.path.splitext(name)[1].lower()
    if extension in _SCANS:
        return Kind.DOCUMENT
    try:
        start = head()
    except (OSError, Unreadable):
        start = b""
    if extension in _FOREIGN:
        return Kind.DOCUMENT if format_of(start) or start.startswith(b"%PDF") else Kind.FOREIGN
    if format_of(start) or _MAY_BE_PDF.search(start):
        return Kind.DOCUMENT
    return Kind.TEXT if extension in _TEXT else Kind.UNKNOWN
