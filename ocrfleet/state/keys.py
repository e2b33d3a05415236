"""The fleet's API keys. Hosts hold only their hashes."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import SerializerFunctionWrapHandler, model_serializer

from ocrfleet.errors import InputError
from ocrfleet.site.recipe import Model

Priority = Literal["interactive", "batch"]
TERMS = ("name", "priority", "max_in_flight", "expires")


def checked_key(text: str, source: str) -> str:
    """A key as a file or a variable holds it."""
    key = text.lstrip("\ufeff").strip()
    if not re.fullmatch(r"[!-~]+", key):
        raise InputError(f"{source} must hold one key: ASCII letters, digits and signs, with no space.")
    return key


def key_hash(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def key_id(sha256: str) -> str:
    return sha256[:8]


class Key(Model):
    sha256: str
    added: str
    # The host whose pipelines use it. Clients' keys have none.
    holder: str | None = None
    # A team's key has a name, and may have terms.
    name: str | None = None
    priority: Priority = "interactive"
    max_in_flight: int | None = None
    # Its last day, in UTC.
    expires: str | None = None

    @model_serializer(mode="wrap")
    def _terms_only_for_teams(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """So that the fleet's own keys are stored as they always were."""
        return {name: value for name, value in dump(self).items() if self.name or name not in TERMS}

    @property
    def id(self) -> str:
        return key_id(self.sha256)


class KeySet(Model):
    """Each change raises `serial`. A key that was retired is never accepted again."""

    serial: int = 0
    # Oldest first.
    keys: list[Key] = []
    # So that neither a host that missed a retirement nor an outdated key file brings that key back.
    retired: list[str] = []

    @property
    def of_clients(self) -> list[Key]:
        return [key for key in self.keys if not key.holder]

    @property
    def of_fleet(self) -> list[Key]:
        """The fleet's own, which are rotated."""
        return [key for key in self.of_clients if not key.name]

    @property
    def hashes(self) -> set[str]:
        return {key.sha256 for key in self.keys}

    def accepts(self, key: str) -> bool:
        return key_hash(key) in self.hashes

    def knows(self, key: str) -> bool:
        return self.accepts(key) or key_hash(key) in self.retired

    def adding(self, key: str, now: str, holder: str | None = None) -> "KeySet":
        if self.knows(key):
            return self
        return self.including(Key(sha256=key_hash(key), added=now, holder=holder))

    def including(self, key: Key) -> "KeySet":
        return KeySet(serial=self.serial + 1, keys=[*self.keys, key], retired=self.retired)

    def keeping(self, keys: list[Key]) -> "KeySet":
        gone = [key.sha256 for key in self.keys if key not in keys]
        return KeySet(serial=self.serial + 1, keys=keys, retired=[*self.retired, *gone]) if gone else self


@dataclass(frozen=True)
class Pending:
    """A `key add` that has begun, and has not reached every host."""

    sha256: str
    # A key that we made, until the key file has it.
    secret: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Keyring:
    """What a controller has: the key in its `file`, and the one in OCRFLEET_API_KEY."""

    file: str
    saved: str | None = field(default=None, repr=False)
    variable: str | None = field(default=None, repr=False)
    pending: Pending | None = None


def newest_keys(found: Iterable[KeySet | None]) -> KeySet:
    """Every key that some host accepts and none has retired. The hosts must all be of one site."""
    sets = sorted((each for each in found if each), key=lambda each: -each.serial)
    if not sets:
        return KeySet()
    retired = dict.fromkeys(sha256 for each in sets for sha256 in each.retired)
    keys: dict[str, Key] = {}
    for key in (key for each in sets for key in each.keys if key.sha256 not in retired):
        keys.setdefault(key.sha256, key)
    if (sets[0].hashes, set(sets[0].retired)) == (set(keys), set(retired)):
        return sets[0]
    merged = sorted(keys.values(), key=lambda key: key.added)
    return KeySet(serial=sets[0].serial + 1, keys=merged, retired=list(retired))
