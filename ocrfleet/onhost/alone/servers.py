"""A systemd unit of the user's own, and its launcher."""

from __future__ import annotations

from pathlib import Path

from .. import files, system
from ..errors import HostError
from ..layout import UNITS
from ..serve import units

MARK = "# Written by ocrfleet's vllm.service operation"


def is_running(name: str, unit: str, launcher: str, script: str) -> bool:
    shown = units.show([name])[name]
    is_written = files.read_text(UNITS / name) == unit and files.read_text(Path(launcher)) == script
    return is_written and shown["UnitFileState"] == "enabled" and units.is_running(shown)


def start(name: str, unit: str, launcher: str, script: str, user: str) -> None:
    fragment = system.run(["systemctl", "show", "--property=FragmentPath", "--value", "--", name]).strip()
    if fragment and not (files.read_text(Path(fragment)) or "").startswith(MARK):
        raise HostError(f"{fragment} is another unit of that name. Choose another name, or remove it")
    # Not for all to read: `env` may hold a secret.
    files.write(Path(launcher), script, 0o640, system.run(["id", "-gn", "--", user]).strip())
    files.write(UNITS / name, unit)
    for action in (["daemon-reload"], ["enable", "--", name], ["restart", "--", name]):
        system.run(["systemctl", *action])
