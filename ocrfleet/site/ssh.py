"""How a site's hosts are logged in to."""

import re
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, field_validator

from ocrfleet.site import values
from ocrfleet.site.recipe import Model
from ocrfleet.text import lookalike

_HOP = re.compile(r"(?:ssh://)?(?:([^\s:]+)@)?(?:(\w[\w.-]*)|\[([\w:.%-]+)\])(?::([0-9]{1,5}))?")


class Hop(NamedTuple):
    user: str | None
    host: str
    port: int | None


def parse_jump(text: str) -> list[Hop]:
    """The jump hosts in a value of ProxyJump, nearest first."""
    hops = []
    for part in [] if text.lower() == "none" else text.split(","):
        match = _HOP.fullmatch(part.strip())
        if not match or not 0 < int(match[4] or 22) < 65536:
            # The value is not shown, since someone may have put a password in it.
            odd = f". It holds the full-width or typographic {lookalike(part)}" if lookalike(part) else ""
            raise ValueError(f"must be [USER@]HOST[:PORT], or several of them with commas between{odd}")
        hops.append(Hop(match[1], match[2] or match[3], int(match[4]) if match[4] else None))
    return hops


class Ssh(Model):
    user: values.User | None = None
    port: int | None = Field(default=None, ge=1, le=65535)
    key: Path | None = None
    sudo: bool = False
    config_file: Path | None = None
    # As for ProxyJump, which it overrides.
    jump: str | None = None
    # Seconds of silence after which a host counts as unreachable.
    timeout: int = Field(default=30, ge=1, le=10**9)

    @field_validator("jump")
    @classmethod
    def _names_hosts(cls, jump: str | None) -> str | None:
        if jump is not None and not parse_jump(jump):
            raise ValueError("must name a jump host. Leave it out to have none")
        return jump
