"""One document on its way through a batch."""

import contextlib
import json
import os
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ocrfleet.ocr.choosing import Choice
from ocrfleet.ocr.output import Output
from ocrfleet.ocr.results import DocumentResult
from ocrfleet.ocr.store import Json, Known, Store
from ocrfleet.reading.client import Reading
from ocrfleet.reading.finding import Source, open_source
from ocrfleet.reading.pages import DocumentError, Page, Rendering


class Job:
    """Making one opens the document, if any of its pages is still to be read."""

    def __init__(self, source: Source, folder: Path, store: Store, choice: Choice) -> None:
        self.source, self._store, self._output = source, store, Output(folder, source.name, store)
        self._head = {"source": source.origin, "model": choice.model, "task": choice.task}
        self._lock, self._file = threading.Lock(), contextlib.ExitStack()
        self._errors: dict[int, str] = {}
        ask = choice.ask.model_dump(exclude={"prompts", "whole_pages"}, exclude_defaults=True)
        settings = json.dumps([choice.model, choice.task, choice.prompt, ask], sort_keys=True)
        path = os.path.realpath(source.location) if isinstance(source.location, Path) else None
        fingerprint, known = source.fingerprint(), store.document(source.name)
        if known and known.fingerprint != fingerprint and known.path not in (None, path) and os.path.exists(known.path):
            raise DocumentError(
                f"{source.origin}: {self._output.markdown} is the text of {known.path!r}. "
                "Name both in one run, or another output folder."
            )
        if known and (known.fingerprint, known.settings) != (fingerprint, settings):
            known = None
        have = store.numbers(source.name) if known else set()
        if not known or len(have) < known.pages:
            opening = open_source(source, Rendering.of(choice.ask))
            self._document = self._file.enter_context(opening)
            known = Known(path, fingerprint, settings, len(self._document))
            store.put_document(source.name, known, keep_pages=bool(have))
        self._known, self.pages = known, known.pages
        # The numbers of the pages that no thread has taken yet.
        self.waiting = deque(number for number in range(1, self.pages + 1) if number not in have)
        self._unrendered = self._unsettled = len(self.waiting)

    def render(self, number: int) -> Page:
        try:
            return self._document.page(number - 1)
        finally:
            with self._lock:
                self._unrendered -= 1
                if not self._unrendered:
                    self.close()

    def close(self) -> None:
        self._file.close()

    def keep(self, number: int, page: Page, reading: Reading) -> None:
        self._store.put_page(self.source.name, self._output.record(number, page, reading))

    def settle(self, number: int, error: str | None) -> bool:
        """Whether it was the last page."""
        with self._lock:
            if error:
                self._errors[number] = error
            self._unsettled -= 1
            return not self._unsettled

    def finish(self) -> DocumentResult:
        output, flags = self._output, self._known.flags
        errors = tuple(error for _, error in sorted(self._errors.items()))
        if len(errors) == self.pages:
            return DocumentResult(self.source.origin, pages=self.pages, errors=errors)
        # Finished files are left alone, since someone may have corrected them.
        if flags is None or not (output.markdown.exists() and output.json.exists()):
            flags = output.write(self._head, self._records())
            if not errors:
                self._store.put_document(self.source.name, replace(self._known, flags=flags), keep_pages=True)
        looping, cut_off = tuple(flags["looping"]), tuple(flags["cut_off"])
        return DocumentResult(self.source.origin, output.markdown, output.json, self.pages, looping, cut_off, errors)

    def _records(self) -> Iterator[Json]:
        for number in range(1, self.pages + 1):
            if number in self._errors:
                yield {"page": number, "text": "", "error": self._errors[number]}
            else:
                yield self._store.page(self.source.name, number)
