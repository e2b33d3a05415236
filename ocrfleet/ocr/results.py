"""What a batch reports."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class DocumentResult:
    source: str
    # Neither is written for a document of which no page was read. In a remote folder they are URLs.
    markdown: Path | str | None = None
    json: Path | str | None = None
    pages: int = 0
    # Page numbers, from 1.
    looping: tuple[int, ...] = ()
    cut_off: tuple[int, ...] = ()
    errors: tuple[str, ...] = ()
    # Every page that was not read, or not read well.
    faulty: tuple[int, ...] = ()


@dataclass(frozen=True)
class Result:
    documents: tuple[DocumentResult, ...]
    # Pages that this run read well, and pages that earlier runs had.
    read: int
    reused: int
    seconds: float

    @property
    def ok(self) -> bool:
        return not any(document.errors for document in self.documents)

    @property
    def pages_per_second(self) -> float:
        return self.read / self.seconds if self.seconds else 0.0
