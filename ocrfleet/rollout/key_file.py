"""The API key that this controller has: OCRFLEET_API_KEY, or else a file beside the site file."""

import os
import re
import secrets
from pathlib import Path

from ocrfleet.core.errors import FleetError, InputError
from ocrfleet.core.site import Fleet
from ocrfleet.onhost import files

VARIABLE = "OCRFLEET_API_KEY"


def key_path(fleet: Fleet) -> Path:
    return fleet.file.with_suffix(".key")


def key_source(fleet: Fleet) -> str:
    return VARIABLE if os.environ.get(VARIABLE) else str(key_path(fleet))


def read_key(fleet: Fleet) -> str | None:
    try:
        text = os.environ.get(VARIABLE) or files.read_text(key_path(fleet))
    except OSError as error:
        raise InputError(f"{key_path(fleet)}: {error.strerror}. Make it readable, or set {VARIABLE}.") from None
    if text is None:
        return None
    key = text.lstrip("\ufeff").strip()
    if not re.fullmatch(r"[!-~]+", key):
        raise InputError(f"{key_source(fleet)} must hold one key: ASCII letters, digits and signs, with no space.")
    return key


def new_key() -> str:
    return f"ocr-{secrets.token_urlsafe(32)}"


def write_key(fleet: Fleet, key: str) -> None:
    try:
        files.write(key_path(fleet), f"{key}\n", 0o600)
    except OSError as error:
        raise FleetError(f"Could not write {key_path(fleet)}: {error.strerror}. Set {VARIABLE} instead.") from None
