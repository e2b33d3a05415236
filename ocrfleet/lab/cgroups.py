"""A cgroup for each host: its systemd takes over whichever one it starts in."""

import os
from contextlib import suppress
from pathlib import Path

from ocrfleet.lab.system import NAME, STATE, wait_until

ROOT = Path("/sys/fs/cgroup")
# `down` may run in another cgroup than `up` did.
RECORD = STATE / "cgroups"
# Arguments: cgroup.procs files, --, the command.
JOIN = 'while [ "$1" != -- ]; do echo $$ >"$1" || exit; shift; done; shift; exec "$@"'


def enter(host: str) -> list[str]:
    """Make the host's cgroup, and return the words that run a command in it."""
    if Path("/run/systemd/system").is_dir():
        return ["systemd-run", "--scope", "--quiet", "--collect", "--property=Delegate=yes", f"--description={NAME}"]
    if not RECORD.exists():
        RECORD.write_text("".join(f"{own / NAME}\n" for own in _own()))
    groups = [parent / host for parent in _parents()]
    for group in groups:
        # A cgroup with children can't take a process, and a host that was killed leaves some.
        _remove(group)
        group.mkdir(parents=True)
    return ["sh", "-c", JOIN, "sh", *(str(group / "cgroup.procs") for group in groups), "--"]


def destroy() -> None:
    for parent in _parents():
        _remove(parent)


def _parents() -> list[Path]:
    return [Path(line) for line in RECORD.read_text().splitlines()] if RECORD.exists() else []


def _own() -> list[Path]:
    """This process's cgroups in the hierarchies that systemd uses to track processes."""
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    paths = {controllers: path.lstrip("/") for _, controllers, path in rows}
    hierarchies = [(ROOT, ""), (ROOT / "unified", ""), (ROOT / "systemd", "name=systemd")]
    return [mount / paths[key] for mount, key in hierarchies if (mount / "cgroup.procs").exists()]


def _remove(group: Path) -> None:
    def gone() -> bool:
        for folder, _, _ in os.walk(group, topdown=False):
            with suppress(OSError):
                os.rmdir(folder)
        return not group.exists()

    wait_until(gone, 30, f"The cgroup {group} still has processes. End them, and run `ocrfleet lab down`.")
