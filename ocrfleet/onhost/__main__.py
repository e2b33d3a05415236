"""The commands that our units run: `current.pyz MODULE.FUNCTION ARGUMENT...`."""

from __future__ import annotations

import importlib
import os
import sys

from .errors import HostError

# Units on hosts name a module without its folder, and their text is part of a release.
FOLDERS = {
    **dict.fromkeys(("floating", "hooks", "maintenance", "proxy", "switch", "usage", "watch"), "serve."),
    **dict.fromkeys(("heal", "experiment"), "quality."),
    **dict.fromkeys(("images", "source"), "build."),
    "sharing": "transfer.",
}


def main() -> None:
    # Units give us the engine's home, where root must leave no file of its own.
    os.chdir("/")
    os.environ["HOME"] = os.path.expanduser("~root")
    os.umask(0o022)
    module, function = sys.argv[1].split(".")
    try:
        getattr(importlib.import_module(f"{__package__}.{FOLDERS.get(module, '')}{module}"), function)(*sys.argv[2:])
    except HostError as error:
        sys.exit(str(error))
