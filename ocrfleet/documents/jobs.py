"""Jobs: documents that are read with no client waiting. Whichever of a host's replicas holds one goes on with it."""

import threading
import time
from collections import Counter
from contextlib import suppress

from ocrfleet.documents.door import as_refusal, log_fault
from ocrfleet.documents.results import Results
from ocrfleet.documents.settings import Settings
from ocrfleet.documents.shelf import Card, Item, Shelf
from ocrfleet.documents.spreading import Spreader
from ocrfleet.errors import FleetError
from ocrfleet.filtering.checks import Refusal
from ocrfleet.reading.asking.errand import Errand

# For a fleet that reads nothing. PaddleOCR's clients wait as long.
WAIT_SECONDS = 600
LONGEST_DAYS = 7
ROUND_SECONDS, SWEEP_SECONDS = 0.5, 10
# How many of one key's jobs a replica runs at once. Short ones have a lane of their own.
SHORT_PAGES, SHORT_AT_ONCE, LONG_AT_ONCE = 8, 64, 8


class Jobs:
    def __init__(self, shelf: Shelf, spreader: Spreader, settings: Settings) -> None:
        self._shelf, self._spreader, self._settings = shelf, spreader, settings
        self._running: dict[str, Errand] = {}
        self._wake, self._is_admitted, self._is_stopped = threading.Event(), False, False
        self._accepting = threading.Lock()

    def admit(self) -> None:
        """Until then it takes up no job: a release that misreads must not write a result."""
        self._is_admitted = True

    def stop(self) -> None:
        self._is_stopped = True
        for errand in self._running.copy().values():
            errand.break_off()

    def check_room(self, owner: str, size: int) -> None:
        most = self._settings.max_jobs
        if sum(card.owner == owner for card in self._shelf.cards("jobs").values()) >= most:
            limit = "which is documents.max_jobs in the site file"
            raise Refusal(None, f"This key has {most} unfinished jobs, {limit}. Send it again later.", 429)
        self._shelf.check_room(size)

    def accept(self, item: Item, card: Card) -> None:
        with self._accepting:
            self.check_room(card.owner, card.size)
            self._shelf.keep(item, "jobs", card)
        self._wake.set()

    def run(self) -> None:
        swept = 0.0
        while not self._is_stopped:
            try:
                if time.monotonic() - swept > SWEEP_SECONDS:
                    self._shelf.sweep()
                    swept = time.monotonic()
                self._take_up()
            except Exception as error:
                log_fault(error)
            self._wake.wait(ROUND_SECONDS)
            self._wake.clear()

    def _take_up(self) -> None:
        def lane(card: Card) -> tuple[str, int]:
            return card.owner, SHORT_AT_ONCE if len(card.numbers) <= SHORT_PAGES else LONG_AT_ONCE

        cards = self._shelf.cards("jobs")
        lanes = Counter(lane(cards[identifier]) for identifier in self._running.copy() if identifier in cards)
        for identifier, card in sorted(cards.items(), key=lambda each: each[1].created):
            has_turn = self._is_admitted and lanes[lane(card)] < lane(card)[1]
            if identifier in self._running or not (has_turn or _is_overdue(card)):
                continue
            if (item := self._shelf.item("jobs", identifier)).hold():
                lanes[lane(card)] += 1
                self._running[identifier] = errand = Errand(delay=card.delay, options=card.options)
                threading.Thread(target=self._work, args=(item, errand), daemon=True).start()

    def _work(self, item: Item, errand: Errand) -> None:
        try:
            # Another replica may have ended it just before we held it, or have died while ending it.
            with suppress(FileNotFoundError):
                if not (card := item.card()).ended:
                    error = self._read(item, card, errand)
                    if self._is_stopped:
                        return
                    self._end(item, card, error)
                item.move("results")
            self._wake.set()
        except Exception as fault:
            log_fault(fault)
            time.sleep(SWEEP_SECONDS)
        finally:
            item.release()
            del self._running[item.id]

    def _read(self, item: Item, card: Card, errand: Errand) -> str | None:
        """Why it failed."""
        if _is_overdue(card):
            return f"The job did not get its turn in {LONGEST_DAYS} days. Send it again."
        results = Results(item, card.numbers, durable=True)
        try:
            if missing := results.missing():
                (item.folder / "started").touch()
                document = self._spreader.reader.open(card.name, item.upload)
                self._spreader.read(document, missing, errand, WAIT_SECONDS, results.keep)
            results.count()
        except FleetError as error:
            return str(error)
        except Exception as error:
            return None if self._is_stopped else str(as_refusal(error))
        return None

    def _end(self, item: Item, card: Card, error: str | None) -> None:
        # First, since it makes room on a full disk. With all pages read, a job needs it no more.
        item.drop_upload()
        size, now = sum(page.stat().st_size for page in item.folder.glob("*.page")), time.time()
        ending = {"ended": now, "expires": now + self._settings.keep_hours * 3600, "error": error, "size": size}
        item.note(card.model_copy(update=ending))


def _is_overdue(card: Card) -> bool:
    return time.time() - card.created > LONGEST_DAYS * 86400
