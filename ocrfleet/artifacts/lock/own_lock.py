"""The wheel locks that `ocrfleet lock` writes beside a site file, and what each was made from."""

import json
from pathlib import Path

from pydantic import ValidationError, field_validator

from ocrfleet.artifacts.atomic import replacing
from ocrfleet.artifacts.lock.requirements import typed_override
from ocrfleet.errors import InputError
from ocrfleet.release.contents import Blob
from ocrfleet.release.wheels import parse_lock, render_lock
from ocrfleet.site.recipe import Model

KEY = "made_from"


class Origin(Model):
    """While this stays the same, the lock is not resolved again."""

    # The shipped lock, if there is one, and a digest of its wheels.
    base: str | None
    base_digest: str | None
    python: str
    glibc: str
    # By name: a version, or the sha256 of the user's wheel.
    packages: dict[str, str]
    # The user's own.
    overrides: list[str]

    @field_validator("overrides")
    @classmethod
    def _sound(cls, overrides: list[str]) -> list[str]:
        return [typed_override(override) for override in overrides]


class OwnLock(Model):
    origin: Origin
    wheels: dict[str, Blob]

    def render(self) -> str:
        origin = f'"{KEY}": {json.dumps(self.origin.model_dump())},\n'
        return render_lock(self.wheels.values()).replace('"packages": [', origin + '"packages": [', 1)


def read_own(file: Path) -> OwnLock | None:
    """None if there is no such file, or if it was made in another way."""
    try:
        text = file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    wheels = parse_lock(text, str(file))
    try:
        return OwnLock(origin=origin, wheels=wheels) if (origin := json.loads(text).get(KEY)) else None
    except (ValidationError, InputError):
        raise InputError(f'{file} has a damaged "{KEY}". Restore it from version control.') from None


def write_own(file: Path, lock: OwnLock) -> None:
    with replacing(file) as stream:
        stream.write(lock.render().encode())
