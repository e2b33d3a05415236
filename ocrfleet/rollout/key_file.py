"""The API key that this controller has: OCRFLEET_API_KEY, or else a file beside the site file."""

import os
import secrets
from pathlib import Path

from ocrfleet.core.errors import FleetError, InputError
from ocrfleet.core.keys import checked_key
from ocrfleet.core.site import Fleet
from ocrfleet.core.text import encoding_of
from ocrfleet.onhost import files

VARIABLE = "OCRFLEET_API_KEY"


def key_path(fleet: Fleet) -> Path:
    return fleet.file.with_suffix(".key")


def key_source(fleet: Fleet) -> str:
    return VARIABLE if os.environ.get(VARIABLE) else str(key_path(fleet))


def read_key(fleet: Fleet) -> str | None:
    try:
        if not (text := os.environ.get(VARIABLE)):
            # PowerShell's > writes UTF-16.
            data = key_path(fleet).read_bytes()
            text = data.decode(encoding_of(data), "replace")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"{key_path(fleet)}: {error.strerror}. Make it readable, or set {VARIABLE}.") from None
    return checked_key(text, key_source(fleet))


def new_key() -> str:
    return f"ocr-{secrets.token_urlsafe(32)}"


def write_key(fleet: Fleet, key: str) -> None:
    try:
        files.write(key_path(fleet), f"{key}\n", 0o600)
    except OSError as error:
        raise FleetError(f"Could not write {key_path(fleet)}: {error.strerror}. Set {VARIABLE} instead.") from None
