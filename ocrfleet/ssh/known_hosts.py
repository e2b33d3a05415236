"""Checking host keys. paramiko's reader gives up at a marker, knows no wildcards, and takes quadratic time."""

import base64
import contextlib
import hashlib
import hmac
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from paramiko import PKey

from ocrfleet.ssh.addresses import Login, host_key_policy
from ocrfleet.ssh.passwords import lock
from ocrfleet.ssh.program import HostError


def names_host(patterns: str, name: str) -> bool:
    """Whether the first field of a known_hosts line covers this name."""
    if patterns.startswith("|1|"):
        try:
            salt, digest = map(base64.b64decode, patterns[3:].split("|"))
        except ValueError:
            return False
        return hmac.digest(salt, name.encode(), "sha1") == digest

    def fits(pattern: str) -> bool:
        if "*" not in pattern and "?" not in pattern:
            return pattern == name
        return bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), name))

    fitting = [each for each in patterns.lower().split(",") if fits(each.removeprefix("!"))]
    return bool(fitting) and not any(each.startswith("!") for each in fitting)


@dataclass(frozen=True)
class Entry:
    file: Path
    revoked: bool
    kind: str
    key: str


class KnownHost:
    def __init__(self, login: Login) -> None:
        self.login, settings = login, login.settings
        address = login.address if login.port == 22 else f"[{login.address}]:{login.port}"
        self.name = str(settings.get("hostkeyalias", address)).lower()
        own = settings.get("userknownhostsfile", "~/.ssh/known_hosts")
        shared = settings.get("globalknownhostsfile", "/etc/ssh/ssh_known_hosts")
        self.files = [Path(os.path.expanduser(name)) for name in f"{own} {shared}".split()]
        self.entries = [entry for file in self.files for entry in self.read(file)]

    def read(self, file: Path) -> list[Entry]:
        entries = []
        with contextlib.suppress(OSError):
            for fields in map(str.split, file.read_text("utf-8", "replace").splitlines()):
                revoked = fields[:1] == ["@revoked"]
                fields = fields[revoked:]
                if len(fields) >= 3 and fields[0][0] not in "#@" and names_host(fields[0], self.name):
                    entries.append(Entry(file, revoked, fields[1], fields[2]))
        return entries

    def knows_kind(self, algorithm: str) -> bool:
        kind = "ssh-rsa" if algorithm.startswith("rsa-sha2-") else algorithm
        return any(entry.kind == kind and not entry.revoked for entry in self.entries)

    def check(self, key: PKey) -> None:
        digest = base64.b64encode(hashlib.sha256(key.asbytes()).digest()).decode().rstrip("=")
        subject = f"the host key of {self.login.name} ({key.get_name()} SHA256:{digest})"
        same = [entry for entry in self.entries if entry.key == key.get_base64()]
        if revoked := [entry for entry in same if entry.revoked]:
            raise HostError(f"{subject} is revoked in {revoked[0].file}. Give the host a new key")
        if same:
            return
        if others := [entry for entry in self.entries if not entry.revoked]:
            forget = shlex.join(["ssh-keygen", "-R", self.name, "-f", str(others[0].file)])
            raise HostError(f"{subject} has changed. Someone may be in between. If it was reinstalled, run: {forget}")
        line, policy = f"{self.name} {key.get_name()} {key.get_base64()}", host_key_policy(self.login.settings)
        if policy == "yes":
            raise HostError(
                f"{subject} is unknown, and StrictHostKeyChecking is on. "
                f"If that is its fingerprint, add this line to {self.files[0]}: {line}"
            )
        if policy == "accept-new":
            self.remember(line)

    def remember(self, line: str) -> None:
        # Like ssh, go on where the file cannot be written.
        with lock(self.files[0]), contextlib.suppress(OSError):
            self.files[0].parent.mkdir(mode=0o700, exist_ok=True)
            with self.files[0].open("a+b") as file:
                file.seek(0)
                file.write((b"" if file.read()[-1:] in b"\n" else b"\n") + f"{line}\n".encode())
