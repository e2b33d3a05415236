"""What a host keeps on its disk: uploads, jobs and results. Its replicas share it, also during a rollout.

Each is a folder, which is filled in `scratch` and then moved, so that none is ever seen half made.
"""

import fcntl
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from ocrfleet.filtering.checks import Refusal

Kind = Literal["scratch", "files", "jobs", "results"]
KEPT: tuple[Kind, ...] = ("files", "jobs", "results")
# What it is, the shelf that has it, and a part that nobody can guess.
IDENTIFIER = re.compile(r"(?:job|file)-(?P<shelf>[0-9a-f]{8})-[0-9a-f]{32}")
FULL = "The server's disk is full. Send the request again later."
# What is left to the rest of the host: this much, or a twentieth of a smaller disk.
SPARE_BYTES = 2 << 30
# A new folder is held within this time.
YOUNG_SECONDS = 60


class Card(BaseModel):
    """What is known of a kept folder. It is stored, so a new field needs a default."""

    format: int = 1
    owner: str
    name: str
    size: int
    created: float = Field(default_factory=time.time)
    # Set for a file, and for a job that has ended.
    expires: float | None = None
    # The rest is a job's.
    numbers: list[int] = []
    delay: int = 0
    options: dict[str, Any] = {}
    batch: str | None = None
    secret: str = Field(default_factory=lambda: secrets.token_hex(32))
    ended: float | None = None
    error: str | None = None


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write(path: Path, content: bytes, durable: bool = True) -> None:
    draft = path.with_name(f".{secrets.token_hex(8)}")
    draft.write_bytes(content)
    if durable:
        sync(draft)
    draft.replace(path)


class Item:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock: int | None = None

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def upload(self) -> Path:
        return self.folder / "upload"

    def card(self) -> Card:
        return Card.model_validate_json((self.folder / "card.json").read_bytes())

    def note(self, card: Card) -> None:
        write(self.folder / "card.json", card.model_dump_json().encode())

    def hold(self) -> bool:
        """Whether no other process or thread has it. A process that dies lets go."""
        try:
            self._lock = os.open(self.folder, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (FileNotFoundError, BlockingIOError):
            self.release()
        return self._lock is not None

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._lock = None

    def move(self, kind: Kind) -> None:
        sync(self.folder)
        self.folder = self.folder.rename(self.folder.parents[1] / kind / self.id)
        sync(self.folder.parent)

    def drop_upload(self) -> None:
        # A drawing process may still have it open, which would keep its bytes on the disk.
        with suppress(FileNotFoundError):
            os.truncate(self.upload, 0)
            self.upload.unlink()

    def remove(self) -> None:
        self.drop_upload()
        shutil.rmtree(self.folder, ignore_errors=True)
        self.release()


class Shelf:
    def __init__(self, folder: Path, most_bytes: float) -> None:
        self._folder, self._most_bytes = folder, most_bytes
        for kind in ("scratch", *KEPT):
            (folder / kind).mkdir(exist_ok=True)
        # A link, since of two replicas that make one at once, one wins.
        with suppress(FileExistsError):
            (folder / "name").symlink_to(secrets.token_hex(4))
        self.name = os.readlink(folder / "name")
        self._cards: dict[Kind, dict[str, Card]] = {kind: {} for kind in KEPT}

    def draft(self, what: Literal["job", "file"] = "job") -> Item:
        """A new folder, held."""
        item = Item(self._folder / "scratch" / f"{what}-{self.name}-{secrets.token_hex(16)}")
        item.folder.mkdir()
        item.hold()
        return item

    def keep(self, item: Item, kind: Kind, card: Card) -> None:
        sync(item.upload)
        item.note(card)
        item.move(kind)
        item.release()

    def item(self, kind: Kind, identifier: str) -> Item:
        return Item(self._folder / kind / identifier)

    def find(self, kind: Kind, identifier: str) -> tuple[Item, Card] | None:
        with suppress(FileNotFoundError):
            if IDENTIFIER.fullmatch(identifier) and not is_over(card := self.item(kind, identifier).card()):
                return self.item(kind, identifier), card
        return None

    def cards(self, kind: Kind) -> dict[str, Card]:
        """Each as it was when its folder came here."""
        known, found = self._cards[kind], {}
        for identifier in os.listdir(self._folder / kind):
            # A damaged card must not stop the other jobs.
            with suppress(FileNotFoundError, ValueError):
                found[identifier] = known.get(identifier) or self.item(kind, identifier).card()
        self._cards[kind] = found
        return found

    def check_disk(self, size: int) -> None:
        disk = shutil.disk_usage(self._folder)
        if disk.free - size < min(SPARE_BYTES, disk.total // 20):
            raise Refusal(None, FULL, 429)

    def check_room(self, size: int) -> None:
        """For what is to be kept."""
        limit = f"{self._most_bytes / 2**30:g} GB, which is documents.max_disk_gb in the site file"
        if size > self._most_bytes:
            raise Refusal(None, f"The file is over {limit}.", 413)
        if size + sum(card.size for kind in KEPT for card in self.cards(kind).values()) > self._most_bytes:
            raise Refusal(None, f"Files, jobs and results would fill over {limit}. Send it again later.", 429)

    def sweep(self) -> None:
        for item in self._spent():
            item.remove()

    def _spent(self) -> Iterator[Item]:
        """What has expired, and what a replica that died was working on."""
        for kind in KEPT:
            cards = self.cards(kind)
            for item in map(Item, (self._folder / kind).iterdir()):
                if is_over(cards[item.id]) and kind != "jobs" if item.id in cards else _is_left(item):
                    yield item
        yield from filter(_is_left, map(Item, (self._folder / "scratch").iterdir()))


def is_over(card: Card) -> bool:
    return card.expires is not None and card.expires <= time.time()


def _is_left(item: Item) -> bool:
    with suppress(FileNotFoundError):
        return time.time() - item.folder.stat().st_mtime > YOUNG_SECONDS and item.hold()
    return False
