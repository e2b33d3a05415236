"""Who is calling: this host's front or hooks, a client of an exposed replica, or a stranger."""

from __future__ import annotations

import hashlib
import hmac
import os
import time
from pathlib import Path

from .checks import Json, Refusal


def hash_of(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


class Access:
    def __init__(self, settings: Json) -> None:
        self.settings, self.own_key = settings, os.environ.get(settings["key_variable"], "").encode()
        if not self.own_key:
            raise RuntimeError(f"{settings['key_variable']} is not set. Start the engine through its unit")

    def is_own(self, headers: dict[str, bytes]) -> bool:
        return hmac.compare_digest(headers.get(self.settings["key_header"], b""), self.own_key)

    def check_client(self, headers: dict[str, bytes]) -> None:
        if not self.settings["direct"]:
            raise Refusal(None, "A replica answers only its front. Use a URL that ocrfleet status lists.", 401)
        if not self.settings["keys_file"]:
            return
        scheme, _, key = headers.get("authorization", b"").partition(b" ")
        if scheme.lower() not in (b"bearer", b"token") or hash_of(key.strip()) not in self.fleet_keys():
            advice = "To serve without a key, set api_key: false on the service in the site file."
            raise Refusal(None, f"Send the API key of the fleet as Authorization: Bearer KEY. {advice}", 401)

    def fleet_keys(self) -> list[str]:
        """Read each time, so that a change of keys needs no restart."""
        try:
            lines = Path(self.settings["keys_file"]).read_text("ascii", "replace").splitlines()
        except OSError:
            return []
        # A key that expires has its end after its hash.
        rows = (line.partition(" ") for line in lines)
        return [sha256 for sha256, _, end in rows if not end or time.time() < int(end)]

    def size_limit(self, headers: dict[str, bytes]) -> int:
        """In bytes, or 0 for the hooks' own pages. A front cannot count a chunked body, so it says what it allows."""
        if not self.is_own(headers):
            return int(self.settings["max_body_mb"]) << 20
        stated = headers.get(self.settings["limit_header"], b"")
        return int(stated) if stated.isdigit() else 0

    def is_other_name(self, model: object, headers: dict[str, bytes]) -> bool:
        """Whether the front says that the service answers to this name, which is not the engine's."""
        if not isinstance(model, str) or model == self.settings["model"] or not self.is_own(headers):
            return False
        names = headers.get(self.settings["names_header"], b"").decode("latin-1").replace(",", " ").split()
        return hash_of(model.encode(errors="replace")) in names
