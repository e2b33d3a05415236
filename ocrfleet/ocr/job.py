"""One document on its way through a batch."""

import json
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ocrfleet.ocr.choosing import ChosenFleet
from ocrfleet.ocr.folders import Folder
from ocrfleet.ocr.output import Output
from ocrfleet.ocr.recognising import recognise
from ocrfleet.ocr.results import DocumentResult
from ocrfleet.ocr.store import Json, Known, PageStore
from ocrfleet.reading.asking.judging import worth
from ocrfleet.reading.drawing.files import CHANGED, digest_of
from ocrfleet.reading.inputs.sources import Source
from ocrfleet.reading.page_reader import NOT_DRAWN, Read
from ocrfleet.reading.pages import DocumentError
from ocrfleet.reading.records import faults_of, markdown_of, unread_record


@dataclass(frozen=True)
class Destination:
    folder: Folder
    store: PageStore
    # Where in the folder this run keeps what it replaces.
    attic: str


class Job:
    """Making one looks at what earlier runs left, and may raise DocumentError. It does not open the document."""

    def __init__(self, source: Source, destination: Destination, choice: ChosenFleet) -> None:
        self.source, self._store, self._attic = source, destination.store, destination.attic
        self._output = Output(destination.folder, source.name)
        self._head = {"source": source.origin, "model": choice.model, "task": choice.task}
        ask = choice.ask.model_dump(exclude={"prompts", "whole_pages"}, exclude_defaults=True)
        self._settings = json.dumps([choice.model, choice.task, choice.prompt, ask], sort_keys=True)
        self.fingerprint, self._lock = source.fingerprint(), threading.Lock()
        self._errors: dict[int, str] = {}
        self._is_open = self._is_corrected = self.has_replaced = False
        # The pages that this run has still to settle. Unknown until a new document is opened.
        self.waiting: set[int] | None = None
        stored = self._store.document(source.name)
        known = recognise(source, self.fingerprint, stored, self._output)
        self._known = known if known and known.settings == self._settings else None
        if self._known:
            if self._known != stored:
                self._store.put_document(source.name, self._known)
            self._resume(self._known)

    @property
    def pages(self) -> int:
        return self._known.pages if self._known else 0

    def _resume(self, known: Known) -> None:
        is_written = known.flags is not None
        self.waiting = set()
        if is_written and not any((known.flags or {}).values()) and self._output.is_whole:
            return
        if not known.sha256 and not known.written:
            # Format 1 did not note what it wrote, but that follows from its pages.
            self._known = known = replace(known, written=digest_of(map(markdown_of, self._records())))
        # Someone's corrections are worth more than another attempt.
        self._is_corrected = is_written and self._output.is_whole and self._output.digest() != known.written
        if not self._is_corrected:
            self.waiting = {record["page"] for record in self._records() if faults_of(record)}

    def opened(self, pages: int, sha256: str) -> list[int]:
        """The pages that are still to be read. It may be told again, by another machine."""
        with self._lock:
            known = self._known or Known(self.source.place, self.fingerprint, self._settings, pages)
            if known.sha256 not in (None, sha256) or known.pages != pages:
                if not self._is_open:
                    # So that the next run does not trust the fingerprint.
                    self._known = replace(known, fingerprint="")
                    self._store.put_document(self.source.name, self._known)
                raise DocumentError(f"{self.source.origin}: {CHANGED}.")
            if not self._is_open:
                is_new, self._is_open = not self._known, True
                self._known = self._out_of_date(replace(known, sha256=sha256))
                self._store.put_document(self.source.name, self._known, keep_pages=not is_new)
                self.waiting = set(range(1, pages + 1)) if is_new else self.waiting
            return sorted(self.waiting or ())

    def _out_of_date(self, known: Known) -> Known:
        """Files that these pages would not give again are copied first, so that no text is ever lost."""
        digest = self._output.digest()
        if self._output.present and (not known.written or digest not in (None, known.written)):
            self._output.keep_in(self._attic)
            self.has_replaced = True
        return replace(known, flags=None, written=digest or known.written)

    def keep(self, number: int, read: Read) -> str | None:
        """What is wrong with the page. A worse reading does not replace an earlier run's."""
        text, faults = read.reading.text, read.reading.faults
        earlier = self._store.page(self.source.name, number) if faults else None
        if earlier and _worth(earlier["text"], faults_of(earlier)) > _worth(text, faults):
            return self._complaint(earlier)
        record = self._output.record(number, read)
        self._store.put_page(self.source.name, record)
        return self._complaint(record)

    def _complaint(self, record: Json) -> str | None:
        causes = [record[name].rstrip(".") for name in ("cause", "lacks") if name in record]
        if faults := [fault.replace("_", " ") for fault in faults_of(record) if fault != NOT_DRAWN]:
            causes.insert(0, f"not read well ({', '.join(faults)}), so it is marked, and a rerun asks again")
        return f"{self.source.origin}, page {record['page']}: {'; '.join(causes)}." if causes else None

    def abandon(self) -> None:
        """It cannot be opened, and nothing is known of it."""
        self.waiting = set()

    def settle(self, number: int, error: str | None) -> bool:
        """Whether it was the last page."""
        with self._lock:
            assert self.waiting
            if error:
                self._errors[number] = error
            self.waiting.remove(number)
            return not self.waiting

    def finish(self) -> DocumentResult:
        output, known = self._output, self._known
        assert known
        errors = tuple(dict.fromkeys(error for _, error in sorted(self._errors.items())))
        flags = known.flags
        if self._is_corrected:
            marked = output.marked_pages()
            flags = {fault: [page for page in pages if page in marked] for fault, pages in (flags or {}).items()}
            errors = self._left_to_correct(flags)
        elif len(self._errors) == known.pages and all("error" in record for record in self._records()):
            return DocumentResult(self.source.origin, pages=known.pages, errors=errors, faulty=(*sorted(self._errors),))
        # Finished files are left alone.
        elif flags is None or not output.is_whole:
            if flags is not None:
                known = self._out_of_date(known)
                self._store.put_document(self.source.name, known)
            head = self._head | ({"sha256": known.sha256} if known.sha256 else {})
            flags, written = output.write(head, self._records())
            self._store.put_document(self.source.name, replace(known, flags=flags, written=written))
        looping, cut_off = (tuple(flags.get(fault, ())) for fault in ("looping", "cut_off"))
        places = output.markdown, output.json
        return DocumentResult(self.source.origin, *places, known.pages, looping, cut_off, errors, _numbers(flags))

    def _left_to_correct(self, flags: dict[str, list[int]]) -> tuple[str, ...]:
        pages = ", ".join(map(str, _numbers(flags)))
        error = (
            f"{self.source.origin}, page {pages}: not asked again, since {self._output.markdown} has been edited. "
            "Correct the text there and delete its mark, or move the file away."
        )
        return (error,) if pages else ()

    def _records(self) -> Iterator[Json]:
        for number in range(1, self.pages + 1):
            unread = unread_record(number, self._errors.get(number))
            yield self._store.page(self.source.name, number) or unread


def _worth(text: str, faults: Sequence[str]) -> tuple[Any, ...]:
    """A page that was drawn whole comes first."""
    return NOT_DRAWN not in faults, worth(text, tuple(fault for fault in faults if fault != NOT_DRAWN))


def _numbers(flags: dict[str, list[int]]) -> tuple[int, ...]:
    return tuple(sorted({number for numbers in flags.values() for number in numbers}))
