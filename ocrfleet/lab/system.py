"""The machine that the lab runs on: its folders, tools and processes."""

import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ocrfleet.errors import FleetError, InputError

# The lab's namespaces, links, cgroups and machines all carry this name, so that `down` needs no record of them.
NAME = "ocrfleet-lab"
CACHE = Path("/var/cache") / NAME
STATE = Path("/var/lib") / NAME

DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}

# Flags in /proc/PID/stat.
PF_EXITING = 0x4
PF_KTHREAD = 0x200000

# The Debian or Ubuntu package of each program or file that the lab needs.
TOOLS = {
    "gcc": "gcc",
    "/usr/include/string.h": "libc6-dev",
    "git": "git",
    "ip": "iproute2",
    "mmdebstrap": "mmdebstrap",
    "nsenter": "util-linux",
    "ssh-keygen": "openssh-client",
    "systemd-nspawn": "systemd-container",
    "/usr/share/keyrings/debian-archive-keyring.gpg": "debian-archive-keyring",
}


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(*argv: str | Path, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """Run a program and return its output, none of which reaches our own."""
    words = [str(word) for word in argv]
    try:
        done = subprocess.run(
            words, input=stdin, capture_output=True, text=True, errors="replace", env={**os.environ, **(env or {})}
        )
    except OSError as error:
        raise FleetError(f"The lab could not run {words[0]}: {error.strerror}.") from None
    if done.returncode:
        tail = "\n".join((done.stderr or done.stdout).strip().splitlines()[-15:])
        raise FleetError(f"The lab ran `{shlex.join(words)}`, which exited with {done.returncode}:\n{tail}")
    return done.stdout


def run_detached(argv: list[str], log: Path, env: Mapping[str, str] | None = None, keep: tuple[int, ...] = ()) -> None:
    """Start a program that outlives this command and holds none of its files, but for the descriptors in `keep`."""
    with log.open("w") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)  # Leaving it running is the point.
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        subprocess.Popen(argv, cwd="/", env=env, pass_fds=keep, start_new_session=True, **streams)


def require_root() -> None:
    if sys.platform != "linux":
        raise InputError("The lab needs Linux. Run it in a Debian or Ubuntu virtual machine.")
    if os.geteuid() != 0:
        raise InputError("The lab needs root, to make mounts and network namespaces. Run this again with sudo.")


def architecture() -> str:
    arch = platform.machine()
    if arch not in DEBIAN_ARCHITECTURES:
        raise InputError(f"The lab runs on x86_64 and aarch64, and this machine is {arch}.")
    return arch


def install_tools(tools: Mapping[str, str] = TOOLS) -> None:
    missing = [
        package for tool, package in tools.items() if not (os.path.exists(tool) if "/" in tool else shutil.which(tool))
    ]
    if not missing:
        return
    names = " ".join(missing)
    if not shutil.which("apt-get"):
        raise FleetError(f"The lab needs these Debian packages, and this machine has no apt-get: {names}.")
    say(f"Installing with apt what the lab needs on this machine: {names}")
    run("apt-get", "update")
    options = ["--yes", "--no-install-recommends", "-oDPkg::Lock::Timeout=600"]
    run("apt-get", "install", *options, *missing, env={"DEBIAN_FRONTEND": "noninteractive"})


def mounts() -> list[tuple[Path, str]]:
    """Each mount point with its file system, in the order of mounting."""
    rows = (line.split() for line in Path("/proc/self/mounts").read_text(errors="replace").splitlines())
    return [(Path(row[1]), row[2]) for row in rows]


def unmount_below(folder: Path) -> None:
    for point, _ in reversed(mounts()):
        if folder.resolve() in point.parents:
            # Lazily, since someone's shell may sit in there.
            run("umount", "--lazy", point)


def processes(match: Callable[[list[str]], bool]) -> list[int]:
    """The live processes whose command line matches. Unlike a saved pid, that cannot come to mean another."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            raw = _command_line(Path("/proc", pid))
            if raw and match(os.fsdecode(raw).rstrip("\0").split("\0")):
                found.append(int(pid))
    return found


def _command_line(process: Path) -> bytes:
    """Empty for kernel threads and dying processes. So it is in the middle of an exec, which we wait out."""
    for _ in range(200):
        if raw := (process / "cmdline").read_bytes():
            return raw
        if int((process / "stat").read_bytes().rpartition(b")")[2].split()[6]) & (PF_KTHREAD | PF_EXITING):
            break
        time.sleep(0.005)
    return b""


def kill(pids: list[int], how: signal.Signals = signal.SIGKILL) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, how)


def wait_until(condition: Callable[[], object], seconds: float, failure: str) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise FleetError(failure)
        time.sleep(0.05)
