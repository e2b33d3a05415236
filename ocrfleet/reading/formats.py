"""What a file is, by its first bytes."""

import re

HEAD_BYTES = 1024
READABLE = "PDF, PNG, JPEG, WebP, BMP or TIFF"
_SIGNATURES = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "WebP": rb"RIFF....WEBP",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    # Mail and web servers leave text before the header. An archive that holds a PDF has zero bytes there.
    "PDF": rb"[^\0]*%PDF-\d\.\d *[\r\n%]",
}


def format_of(head: bytes) -> str | None:
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, head, re.DOTALL)), None)
