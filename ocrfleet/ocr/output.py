"""A document's Markdown, JSON and images."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from ocrfleet.ocr.folders import Folder
from ocrfleet.ocr.store import Json
from ocrfleet.reading.drawing.files import digest_of
from ocrfleet.reading.page_reader import Read
from ocrfleet.reading.records import FORMAT, dumped, faults_of, markdown_of, page_record

OUR_IMAGE = re.compile(r"page-\d+-(figure|layout)-\d+\.(jpg|png)")
PAGES = b', "pages": ['


class Output:
    def __init__(self, folder: Folder, name: str) -> None:
        self._folder = folder
        self._markdown, self._json, self._images = (f"{name}.{end}" for end in ("md", "json", "images"))
        self.markdown, self.json = folder.place(self._markdown), folder.place(self._json)

    @property
    def present(self) -> list[str]:
        return [name for name in (self._markdown, self._json) if self._folder.exists(name)]

    @property
    def is_whole(self) -> bool:
        return len(self.present) == 2

    def digest(self) -> str | None:
        """Of the Markdown as it is now."""
        if not self._folder.exists(self._markdown):
            return None
        with self._folder.reading(self._markdown) as stream:
            return digest_of(stream)

    def marked_pages(self) -> set[int]:
        with self._folder.reading(self._markdown) as stream:
            # An editor may have saved it as UTF-16.
            return set(map(int, re.findall(rb"<!-- page (\d{1,9}): ", stream.read().replace(b"\0", b""))))

    def head(self) -> Json:
        """What the JSON says of its document, if it is as we wrote it."""
        if not self._folder.exists(self._json):
            return {}
        with self._folder.reading(self._json) as stream:
            line = stream.readline(1 << 16).rstrip()
        try:
            return dict(json.loads(line + b"]}")) if line.endswith(PAGES) else {}
        except ValueError:
            return {}

    def keep_in(self, folder: str) -> None:
        for name in (*self.present, *(f"{self._images}/{name}" for name in self._our_images())):
            self._folder.copy(name, f"{folder}/{name}")

    def record(self, number: int, read: Read) -> Json:
        """The page's entry in the JSON. Its images are saved on the way, under names of our own."""
        return page_record(number, read, self._save)

    def write(self, head: Json, records: Iterable[Json]) -> tuple[dict[str, list[int]], str]:
        """A page at a time, however long the document is. It returns each fault's pages, and the Markdown's digest."""
        flagged: dict[str, list[int]] = defaultdict(list)
        images: set[str] = set()
        digest = hashlib.sha256()
        with self._folder.replacing(self._json) as data, self._folder.replacing(self._markdown) as text:
            data.write(dumped({"format": FORMAT, **head})[:-1] + PAGES)
            for record in records:
                data.write((b"\n" if record["page"] == 1 else b",\n") + dumped(record))
                text.write(piece := markdown_of(record))
                digest.update(piece)
                for fault in faults_of(record):
                    flagged[fault].append(record["page"])
                images.update(PurePosixPath(n).name for kind in ("figures", "annotated") for n in record.get(kind, ()))
            data.write(b"\n]}\n")
        # What an earlier version of the document had.
        for name in set(self._our_images()) - images:
            self._folder.remove(f"{self._images}/{name}")
        return dict(flagged), digest.hexdigest()

    def _our_images(self) -> list[str]:
        return [name for name in self._folder.names_in(self._images) if OUR_IMAGE.fullmatch(name)]

    def _save(self, name: str, image: bytes) -> str:
        with self._folder.replacing(f"{self._images}/{name}") as stream:
            stream.write(image)
        return f"{PurePosixPath(self._images).name}/{name}"
