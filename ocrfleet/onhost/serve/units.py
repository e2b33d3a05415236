"""systemd units: reading, installing and taking them away."""

from __future__ import annotations

import shutil
import time
from pathlib import Path
from typing import Dict, Sequence

from .. import audit, files, records, system
from ..layout import HOST_FILE, SET_ASIDE, UNITS, agent_link

Unit = Dict[str, str]
PROPERTIES = "Id,LoadState,ActiveState,SubState,Job,DropInPaths,NeedDaemonReload,MainPID,InvocationID,NRestarts"


def show(names: Sequence[str]) -> dict[str, Unit]:
    if not names:
        return {}
    blocks = system.run(["systemctl", "show", f"--property={PROPERTIES}", "--", *names]).strip().split("\n\n")
    return {
        name: {
            **dict(line.split("=", 1) for line in block.splitlines() if "=" in line),
            "UnitFileState": file_state(name),
        }
        for name, block in zip(names, blocks)
    }


def file_state(name: str) -> str:
    """From the disk: systemd keeps its own answer until a reload, which we avoid."""
    return "enabled" if any(UNITS.glob(f"*.wants/{name}")) else "disabled"


def is_running(unit: Unit) -> bool:
    return unit["ActiveState"] not in ("inactive", "failed")


def stray_drop_ins(name: str) -> list[Path]:
    """Drop-ins aimed at this unit, loaded or not. Those for all services are the host owner's business."""
    names = {name, name.split("@")[0] + "@.service"} if "@" in name else {name}
    folders = (UNITS, Path("/etc/systemd/system.control"), Path("/run/systemd/system"))
    return sorted(path for folder in folders for each in names for path in (folder / f"{each}.d").glob("*.conf"))


def drift(name: str, text: str, unit: Unit) -> str | None:
    """How the installed unit differs from `text`."""
    if files.read_text(UNITS / name) != text:
        return f"{UNITS / name} was edited or deleted"
    stray = stray_drop_ins(name)
    if stray:
        return f"{stray[0]} changes its unit"
    if f"/{name}.d/" in unit["DropInPaths"]:
        return "its unit was loaded with a drop-in"
    return None


def is_loaded(name: str, text: str, unit: Unit) -> bool:
    return unit["LoadState"] == "loaded" and unit["NeedDaemonReload"] != "yes" and not drift(name, text, unit)


def install(name: str, text: str, seen: Unit | None = None) -> None:
    """`seen` is what `show` has just said, which mostly saves asking again."""
    if seen and is_loaded(name, text, seen) and seen["UnitFileState"] == "enabled":
        return
    # Reload only on a change: a reload cuts running GPU containers off from their cards.
    with files.locked("units"):
        unit = show([name])[name]
        if not is_loaded(name, text, unit):
            set_aside(stray_drop_ins(name))
            files.write(UNITS / name, text)
            # systemd reads a new unit when asked for it, unless an older version has it down as missing.
            if unit["LoadState"] != "not-found" or not is_loaded(name, text, show([name])[name]):
                system.run(["systemctl", "daemon-reload"])
        if unit["UnitFileState"] != "enabled":
            system.run(["systemctl", "enable", "--no-reload", name])


def start_resident(name: str, function: str, *more: str) -> None:
    """A function of ours in a unit that has no file. While it runs, systemd refuses a second one."""
    host = records.read(HOST_FILE)
    job = [host["python"], "-I", "-S", agent_link(host["root"]), function]
    settings = ["Restart=always", "RestartSec=1", f"SyslogIdentifier={name.rpartition('.')[0]}", *more]
    options = [word for setting in settings for word in ("-p", setting)]
    system.attempt(["systemd-run", "--quiet", "--collect", "--no-block", f"--unit={name}", *options, *job])


def set_aside(paths: Sequence[Path]) -> None:
    """Someone wrote these by hand, so they are kept."""
    for path in paths:
        folder = SET_ASIDE / time.strftime("%Y%m%d-%H%M%S") / path.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.move(str(path), str(folder / path.name))
        audit.record("set aside", file=str(path), to=str(folder))


def uninstall(name: str) -> None:
    with files.locked("units"):
        system.attempt(["systemctl", "disable", "--no-reload", name])
        system.attempt(["systemctl", "reset-failed", name])
        if (UNITS / name).exists():
            files.remove(UNITS / name)
            system.run(["systemctl", "daemon-reload"])
