"""The fleet's API keys. Hosts hold only their hashes."""

import hashlib
import re
from collections.abc import Iterable

from ocrfleet.core.errors import InputError
from ocrfleet.core.recipe import Model


def checked_key(text: str, source: str) -> str:
    """A key as a file or a variable holds it."""
    key = text.lstrip("\ufeff").strip()
    if not re.fullmatch(r"[!-~]+", key):
        raise InputError(f"{source} must hold one key: ASCII letters, digits and signs, with no space.")
    return key


def key_hash(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


class Key(Model):
    sha256: str
    added: str
    # The host whose pipelines use it. Clients' keys have none.
    holder: str | None = None

    @property
    def id(self) -> str:
        return self.sha256[:8]


class KeySet(Model):
    """Each change raises `serial`, so that a host which missed a retirement cannot bring the key back."""

    serial: int = 0
    keys: list[Key] = []
    # So that `key add` on a controller with an outdated key file does not bring that key back.
    retired: list[str] = []

    def accepts(self, key: str) -> bool:
        return any(each.sha256 == key_hash(key) for each in self.keys)

    def knows(self, key: str) -> bool:
        return self.accepts(key) or key_hash(key) in self.retired

    def adding(self, key: str, now: str, holder: str | None = None) -> "KeySet":
        if self.accepts(key):
            return self
        keys = [*self.keys, Key(sha256=key_hash(key), added=now, holder=holder)]
        return KeySet(serial=self.serial + 1, keys=keys, retired=self.retired)

    def keeping(self, keys: list[Key]) -> "KeySet":
        gone = [key.sha256 for key in self.keys if key not in keys]
        return KeySet(serial=self.serial + 1, keys=keys, retired=[*self.retired, *gone]) if gone else self


def newest_keys(found: Iterable[KeySet | None]) -> KeySet:
    sets = [each for each in found if each]
    serial = max((each.serial for each in sets), default=0)
    # Hosts that were changed apart from each other can tie. No client may lose its key over that.
    keys = {key.sha256: key for each in sets if each.serial == serial for key in each.keys}
    retired = dict.fromkeys(sha256 for each in sets if each.serial == serial for sha256 in each.retired)
    return KeySet(serial=serial, keys=list(keys.values()), retired=list(retired))
