"""The API key that this controller has: OCRFLEET_API_KEY, or else a file beside the site file."""

import contextlib
import os
import secrets
from pathlib import Path

from ocrfleet.errors import FleetError, InputError
from ocrfleet.onhost import files
from ocrfleet.site.model import Fleet
from ocrfleet.state.keys import Keyring, Pending, checked_key, key_hash
from ocrfleet.text import encoding_of

VARIABLE = "OCRFLEET_API_KEY"
HASH_ONLY = "sha256:"


def key_path(fleet: Fleet) -> Path:
    return fleet.file.with_suffix(".key")


def key_source(fleet: Fleet) -> str:
    return VARIABLE if os.environ.get(VARIABLE) else str(key_path(fleet))


def pending_path(fleet: Fleet) -> Path:
    """Named as the key file is, so that what keeps that out of version control keeps this out too."""
    return fleet.file.parent / ".key-add" / key_path(fleet).name


def key_in(path: Path) -> str | None:
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Make it readable, or set {VARIABLE}.") from None
    # PowerShell's > writes UTF-16.
    return checked_key(data.decode(encoding_of(data), "replace"), str(path))


def read_key(fleet: Fleet) -> str | None:
    text = os.environ.get(VARIABLE)
    return checked_key(text, VARIABLE) if text else key_in(key_path(fleet))


def read_keyring(fleet: Fleet) -> Keyring:
    variable, saved = read_key(fleet) if os.environ.get(VARIABLE) else None, None
    try:
        saved = key_in(key_path(fleet))
    except InputError:
        if not variable:
            raise
    text = key_in(pending_path(fleet))
    pending = Pending(key_hash(text), text) if text else None
    if text and text.startswith(HASH_ONLY):
        pending = Pending(text.removeprefix(HASH_ONLY))
    return Keyring(str(key_path(fleet)), saved, variable, pending)


def new_key() -> str:
    return f"ocr-{secrets.token_urlsafe(32)}"


def write_secret(path: Path, text: str) -> None:
    try:
        files.write(path, f"{text}\n", 0o600)
    except OSError as error:
        raise FleetError(f"Could not write {path}: {error.strerror}. Set {VARIABLE} instead.") from None


def write_key(fleet: Fleet, key: str) -> None:
    write_secret(key_path(fleet), key)


def write_pending(fleet: Fleet, pending: Pending) -> None:
    if pending.secret:
        write_secret(pending_path(fleet), pending.secret)
        return
    # A key of the user's choice can be added from a folder that is read-only.
    with contextlib.suppress(FleetError):
        write_secret(pending_path(fleet), HASH_ONLY + pending.sha256)


def settle(fleet: Fleet, pending: Pending, everywhere: bool) -> None:
    """The hosts that answered accept the key. Only now does it go into the key file, which clients may read."""
    if pending.secret:
        write_key(fleet, pending.secret)
    if not everywhere:
        write_pending(fleet, Pending(pending.sha256))
        return
    with contextlib.suppress(OSError):
        pending_path(fleet).unlink()
        pending_path(fleet).parent.rmdir()
