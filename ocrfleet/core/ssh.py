"""How a site's hosts are logged in to."""

from pathlib import Path

from pydantic import Field

from ocrfleet.core import values
from ocrfleet.core.recipe import Model


class Ssh(Model):
    user: values.User | None = None
    port: int | None = Field(default=None, ge=1, le=65535)
    key: Path | None = None
    sudo: bool = False
    config_file: Path | None = None
    # Seconds of silence after which a host counts as unreachable.
    timeout: int = Field(default=30, ge=1)
