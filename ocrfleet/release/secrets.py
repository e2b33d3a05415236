"""The values of `from_env`. A release holds only their hashes, and hosts a file that systemd reads."""

import hashlib
import re
from collections.abc import Mapping
from functools import cache

FILE = "secrets.env"


@cache
def _hash(salt: str, value: str) -> str:
    # Slow, since a release's id is shown to all, and must not help to guess a short password.
    return hashlib.pbkdf2_hmac("sha256", value.encode(), salt.encode(), 100_000).hex()


def hashes(service: str, values: Mapping[str, str]) -> dict[str, str]:
    return {name: _hash(f"ocrfleet {service} {name}", value) for name, value in values.items()}


def environment_file(service: str, values: Mapping[str, str]) -> str:
    """Its comment makes the file's own hash as slow to guess from."""
    quoted = {name: re.sub(r'["\\$`]', r"\\\g<0>", value) for name, value in values.items()}
    comment = " ".join(_hash(f"file {service} {name}", value) for name, value in values.items())
    return "".join([f"# {comment}\n", *(f'{name}="{value}"\n' for name, value in quoted.items())])
