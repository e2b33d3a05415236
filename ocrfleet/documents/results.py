"""The pages of a document that have been read, each in a file, so that memory does not grow with their number."""

import base64
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ocrfleet.documents.shelf import Item, write
from ocrfleet.reading.page_reader import Read
from ocrfleet.reading.pages import DocumentError
from ocrfleet.reading.records import Json, dumped, faults_of, mark_of, page_record, unread_record


@dataclass(frozen=True)
class ReadPage:
    # As in the JSON of `ocr`.
    record: Json
    # In base64, by the names that the text links to.
    images: dict[str, str]
    dpi: float | None

    @property
    def markdown(self) -> str:
        return str(mark_of(self.record) + self.record["text"]).rstrip("\n")


@dataclass(frozen=True)
class Results:
    item: Item
    numbers: list[int]
    # Whether each page must outlast a loss of power.
    durable: bool = False

    def keep(self, number: int, outcome: Read | DocumentError) -> None:
        images: dict[str, str] = {}

        def save(name: str, image: bytes) -> str:
            images[name] = base64.b64encode(image).decode()
            return name

        if isinstance(outcome, Read):
            page = ReadPage(page_record(number, outcome, save), images, outcome.dpi)
        else:
            page = ReadPage(unread_record(number, str(outcome)), images, None)
        write(self.item.folder / f"{number}.page", dumped(vars(page)), self.durable)

    def missing(self) -> list[int]:
        present = set(os.listdir(self.item.folder))
        return [number for number in self.numbers if f"{number}.page" not in present]

    def page(self, number: int) -> ReadPage:
        return ReadPage(**json.loads((self.item.folder / f"{number}.page").read_bytes()))

    def __iter__(self) -> Iterator[ReadPage]:
        return map(self.page, self.numbers)

    def count(self) -> tuple[int, int]:
        """How many pages were read, and how many are marked. DocumentError if none was read."""
        errors, marked = [], 0
        for page in self:
            marked += bool(faults_of(page.record))
            errors += [page.record["error"]] if "error" in page.record else []
        if len(errors) == len(self.numbers):
            raise DocumentError(f"No page could be read. {errors[0]}")
        return len(self.numbers) - len(errors), marked


def as_list(entries: Iterable[Json]) -> Iterator[bytes]:
    """A JSON list, an entry at a time."""
    yield b"["
    for index, entry in enumerate(entries):
        yield (b",\n" if index else b"\n") + dumped(entry)
    yield b"\n]"
