"""What the user has told pip, since that is where most have set up their mirror and CA."""

import configparser
import os
from contextlib import suppress
from pathlib import Path


def pip_setting(name: str) -> str | None:
    """From pip's variable, or else its files."""
    if value := os.environ.get(f"PIP_{name.upper().replace('-', '_')}"):
        return value
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    named = os.environ.get("PIP_CONFIG_FILE", "")
    parser = configparser.RawConfigParser(strict=False)
    # Those files are pip's to complain about.
    with suppress(configparser.Error, UnicodeError):
        if named != os.devnull:
            parser.read(["/etc/pip.conf", Path.home() / ".pip/pip.conf", home / "pip/pip.conf", named])
    return parser.get("install", name, fallback=None) or parser.get("global", name, fallback=None)
