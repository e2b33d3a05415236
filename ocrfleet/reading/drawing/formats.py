"""What a file is, by its first bytes. Whether it is a PDF is for pdfium to say."""

import re

HEAD_BYTES = 1024
READABLE = "PDF, PNG, JPEG, WebP, BMP or TIFF"
_IMAGES = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "WebP": rb"RIFF....WEBP",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
}
_EXPORT, _UNPACK = "Export it as a PDF", "Unpack it, and name what it holds"
_ZIP = rb"PK(\x03\x04|\x05\x06|\x07\x08)"
# The first that matches counts. A zip file's first entries tell what wrote it.
_FOREIGN = {
    _ZIP + rb".*(OFD\.xml|Doc_\d+/)": f"an OFD document. {_EXPORT}",
    _ZIP + rb".*(\[Content_Types\]\.xml|_rels/|docProps/|(word|xl|ppt)/\w+\.xml)": f"an Office document. {_EXPORT}",
    _ZIP + rb".*mimetypeapplication/vnd\.oasis": f"an OpenDocument file. {_EXPORT}",
    _ZIP + rb".*mimetypeapplication/epub": f"an EPUB book. {_EXPORT}",
    _ZIP: f"a zip archive. {_UNPACK}",
    rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1|\{\\rtf": f"an Office document. {_EXPORT}",
    rb".{257}ustar(\0| {2}\0)|.{100}([0-7 ]{6}[0-7 \0][ \0]){3}": f"a tar archive. {_UNPACK}",
    rb"Rar!\x1a\x07|7z\xbc\xaf\x27\x1c|!<arch>\n|07070[127]|MSCF\0": f"an archive. {_UNPACK}",
    rb"\x1f\x8b\x08|BZh\d1AY|\xfd7zXZ\0|\x28\xb5\x2f\xfd": f"a compressed file. {_UNPACK}",
}


def format_of(head: bytes) -> str | None:
    """The format of an image that we read."""
    return next((name for name, signature in _IMAGES.items() if re.match(signature, head, re.DOTALL)), None)


def foreign(head: bytes) -> str | None:
    """What an archive or an office file is, and what to do. pdfium would take one for a PDF that it holds."""
    if head.startswith(b"%PDF-"):
        return None
    return next((what for signature, what in _FOREIGN.items() if re.match(signature, head, re.DOTALL)), None)
