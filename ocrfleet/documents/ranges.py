"""Page ranges, as in "2,4-6"."""

import re
import unicodedata
from collections.abc import Sequence

from ocrfleet.filtering.checks import Refusal

# An end with a minus counts from the last page, as in PaddleOCR's "2--2". With no end, it runs to the last page.
SPAN = re.compile(r" *([0-9]{1,9}) *(?:(-) *(-?[0-9]{1,9})? *)?")


class Ranges:
    """`first` is the number that the protocol gives the first page."""

    def __init__(self, given: str | Sequence[int] | None, field: str, first: int = 1) -> None:
        self._field, self._spans = field, []
        text = given if isinstance(given, str) else ",".join(map(str, given or ()))
        for part in unicodedata.normalize("NFKC", text).strip().split(",") if text.strip() else [f"{first}-"]:
            found = SPAN.fullmatch(part)
            start, end = (int(found[1]), int(found[3] or (-1 if found[2] else found[1]))) if found else (-1, 0)
            if start < first or 0 <= end < start:
                example = f"{first},{first + 2}-{first + 4}"
                raise Refusal(field, f'must name pages as in "{example}", where the first page is {first}.')
            self._spans.append((start + 1 - first, end if end < 0 else end + 1 - first))

    def numbers(self, pages: int, most: int) -> list[int]:
        """Those that the document has, in order, counted from 1."""
        chosen: list[int] = []
        for start, end in sorted((a, pages + 1 + b if b < 0 else min(b, pages)) for a, b in self._spans):
            more = range(max(start, chosen[-1] + 1 if chosen else 1), end + 1)
            if len(chosen) + len(more) > most:
                limit = f"{most} pages, which is documents.max_pages in the site file"
                raise Refusal(None, f"That is over {limit}. Split the file, or ask for a range of pages.", 413)
            chosen += more
        if not chosen:
            raise Refusal(self._field, f"names no page of this document, which has {pages}.")
        return chosen
