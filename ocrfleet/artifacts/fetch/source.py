"""A place that files come from, and the rules for believing what it gives."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ocrfleet.artifacts.lock.pins import SHA256, Pin
from ocrfleet.errors import FleetError, InputError
from ocrfleet.release.contents import Blob

REPIN = "If the change is meant, deploy with --repin (pyinfra: --data repin=true) or delete the entry from fleet.lock."
_STATED = "If the change is meant, correct that `sha256`."


def stated_hash(text: str) -> str:
    """A hash as people paste it."""
    sha256 = text.strip().lower().removeprefix("sha256:")
    if not re.fullmatch(SHA256, sha256):
        raise InputError(f"{text!r} is not a sha256, which has 64 hexadecimal digits.")
    return sha256


@dataclass(eq=False)
class Pinnable:
    # Its name in fleet.lock and in messages.
    key: str
    # Makes the files findable in the cache and says what they are. Given a pin, it aims for that pin's files.
    obtain: Callable[[Pin | None], Pin]
    # For a local source, what is there now, found cheaply; None if it is gone.
    look: Callable[[Pin], Pin | None] = lambda pin: None
    # What the site or recipe states: for the one file (the archive, if there is one), or for files by name.
    sha256: str | None = None
    hashes: dict[str, str] = field(default_factory=dict)
    # Raises if the files are not fit to be pinned.
    check: Callable[[Pin], None] = lambda pin: None
    # Where a GET gives that file of the pin, if anywhere.
    address: Callable[[Pin, Blob], str | None] = field(default=lambda pin, file: None, kw_only=True)
    pinned_in: str = "fleet.lock"
    way_out: str = REPIN

    def contradiction(self, pin: Pin) -> str | None:
        """How the files differ from the stated hashes."""
        found = pin.archive or pin.files[0].sha256
        if self.sha256 and self.sha256 != found:
            return f"{self.key} has sha256 {found}, but the site or recipe says {self.sha256}. {_STATED}"
        hashes = {file.name: file.sha256 for file in pin.files}
        for name, stated in self.hashes.items():
            if hashes.get(name) != stated:
                found = f"has sha256 {hashes[name]}" if name in hashes else "is missing or excluded"
                return f"{self.key}: {name} {found}, but the site or recipe says {stated}. {_STATED}"
        return None

    def refuse_changes(self, pinned: Pin, found: Pin, except_stated: bool = False) -> None:
        if except_stated and self.sha256:
            return
        old, new = ({file.name: file.sha256 for file in pin.files} for pin in (pinned, found))
        names = sorted((old.keys() | new.keys()) - (self.hashes.keys() if except_stated else set()))
        pairs = [("the archive", pinned.archive, found.archive), *((n, old.get(n), new.get(n)) for n in names)]
        changes = [
            f"{name} {f'has sha256 {now}' if now else 'is missing'}, but {was or 'no such file'} is pinned"
            for name, was, now in pairs
            if was != now
        ]
        if changes:
            more = f"; and {len(changes) - 3} more" if len(changes) > 3 else ""
            way_out = _STATED if self.sha256 else self.way_out
            raise FleetError(f'"{self.key}" differs from {self.pinned_in}: {"; ".join(changes[:3])}{more}. {way_out}')
