"""A document's Markdown, JSON and images."""

import contextlib
import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from ocrfleet.core.errors import FleetError
from ocrfleet.ocr.drawing import annotated
from ocrfleet.ocr.store import Json, Store
from ocrfleet.reading.client import Reading
from ocrfleet.reading.pages import Page

FORMAT = 1
FLAGS = ("looping", "cut_off")
OUR_IMAGE = re.compile(r"page-\d+-(figure|layout)-\d+\.(jpg|png)")


class Output:
    def __init__(self, folder: Path, name: str, store: Store) -> None:
        self.markdown, self.json, self._images = (folder / f"{name}.{end}" for end in ("md", "json", "images"))
        self._store = store

    def record(self, number: int, page: Page, reading: Reading) -> Json:
        """The page's entry in the JSON. Its images are saved on the way, under names of our own."""
        record = {"page": number, "size": page.size}
        record |= {name: getattr(reading, name) for name in ("text", *FLAGS, "tokens")}
        record["seconds"] = round(reading.seconds, 3)
        if not (reading.blocks or reading.figures or reading.drawings):
            return record
        figures = dict(zip(reading.figures, self._save(number, "figure", reading.figures.values()), strict=True))
        drawings = self._save(number, "layout", reading.drawings.values() or [annotated(page, reading.blocks)])
        blocks = [asdict(block) for block in reading.blocks]
        text = _relinked(reading.text, figures)
        return {**record, "text": text, "blocks": blocks, "figures": list(figures.values()), "annotated": drawings}

    def write(self, head: Json, records: Iterable[Json]) -> dict[str, list[int]]:
        """A page at a time, however long the document is. It returns the numbers of the pages with each flag."""
        flagged: dict[str, list[int]] = {flag: [] for flag in FLAGS}
        images: set[str] = set()
        with self._replacing(self.json) as data, self._replacing(self.markdown) as text:
            data.write(_dumped({"format": FORMAT, **head})[:-1] + b', "pages": [')
            for record in records:
                number, is_first = record["page"], record["page"] == 1
                data.write((b"\n" if is_first else b",\n") + _dumped(record))
                flags = [flag for flag in FLAGS if record.get(flag)]
                for flag in flags:
                    flagged[flag].append(number)
                remarks = ["not read"] if "error" in record else [flag.replace("_", " ") for flag in flags]
                remark = f"<!-- page {number}: {', '.join(remarks)} -->\n" if remarks else ""
                text.write((("" if is_first else "\n") + remark + record["text"] + "\n").encode())
                images.update(Path(link).name for kind in ("figures", "annotated") for link in record.get(kind, ()))
            data.write(b"\n]}\n")
        # What an earlier version of the document had.
        with contextlib.suppress(OSError):
            for file in self._images.iterdir():
                if OUR_IMAGE.fullmatch(file.name) and file.name not in images:
                    file.unlink()
            self._images.rmdir()
        return flagged

    def _save(self, number: int, kind: str, images: Iterable[bytes]) -> list[str]:
        links = []
        for count, image in enumerate(images, 1):
            name = f"page-{number:04}-{kind}-{count}.{'png' if image[1:4] == b'PNG' else 'jpg'}"
            with self._replacing(self._images / name) as stream:
                stream.write(image)
            links.append(f"{self._images.name}/{name}")
        return links

    @contextlib.contextmanager
    def _replacing(self, file: Path) -> Iterator[BinaryIO]:
        draft = self._store.drafts / uuid.uuid4().hex
        try:
            with draft.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            self._store.publish(draft, file)
        except OSError as error:
            raise FleetError(f"Cannot write {file}: {error.strerror}. Mend that, and run it again to go on.") from None


def _dumped(value: Json) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")


def _relinked(text: str, links: Mapping[str, str]) -> str:
    """PaddleX writes <img src="NAME">, or ![](NAME)."""
    return re.sub(r'(src="|\]\()([^"()]+)', lambda m: m[1] + quote(links[m[2]]) if m[2] in links else m[0], text)
