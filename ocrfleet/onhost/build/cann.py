"""Running CANN's own installers into a tree of ours, out of reach of the system's CANN."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import stat
from pathlib import Path
from typing import Iterator, Sequence

from .. import files, system
from ..errors import HostError
from ..layout import CANN_SCRIPT, Json
from . import scratch, trees

UNIT = "ocrfleet-cann-install.service"
# What installers write outside their install path. Other people's scripts find CANN by the record in the first.
PRIVATE = (Path("/etc/Ascend"), Path("/var/log/ascend_seclog"), Path("/root"))
# The toolkit's folder from CANN 8.5, and before.
TOOLKIT_SCRIPTS = ("cann/set_env.sh", "ascend-toolkit/set_env.sh")
TOOLKIT_RECORDS = (
    "cann/*-linux/ascend_toolkit_install.info",
    "ascend-toolkit/latest/*-linux/ascend_toolkit_install.info",
)
ATB_SCRIPT = "nnal/atb/set_env.sh"


def stop_installer() -> None:
    """One may have outlived an interrupted run."""
    system.attempt(["systemctl", "stop", UNIT])
    system.attempt(["systemctl", "reset-failed", UNIT])


@contextlib.contextmanager
def confinement(tree: Path, folder: Path) -> Iterator[list[str]]:
    """The command that runs a script with /usr and /etc read-only, and empty folders in place of PRIVATE."""
    absent = [path for path in PRIVATE if not path.exists()]
    properties = ["ProtectSystem=full", "UMask=0022", f"WorkingDirectory={folder}", f"ReadWritePaths={tree} {folder}"]
    properties += ["ReadOnlyPaths=-/usr/local/Ascend", f"Environment=HOME=/root TMPDIR={folder}/tmp"]
    (folder / "tmp").mkdir()
    try:
        for path in PRIVATE:
            path.mkdir(exist_ok=True)
            (folder / path.name).mkdir()
            properties.append(f"BindPaths={folder / path.name}:{path}")
        options = [f"--property={each}" for each in properties]
        yield ["systemd-run", "--quiet", "--wait", "--pipe", f"--unit={UNIT}", *options, "/bin/bash"]
    finally:
        stop_installer()
        for path in absent:
            with contextlib.suppress(OSError):
                path.rmdir()


def sourcing(tree: Path, scripts: Sequence[str], arguments: str = "") -> str:
    """The line that sources the first of these that is there."""
    found = [tree / script for script in scripts if (tree / script).is_file()]
    if not found:
        raise HostError(f"the installers left no {' or '.join(scripts)}")
    return f". {shlex.quote(str(found[0]))}{arguments}\n"


def check_version(tree: Path, version: str) -> None:
    text = "".join(files.read_text(path) or "" for pattern in TOOLKIT_RECORDS for path in tree.glob(pattern))
    found = re.findall(r"^version=(\S+)", text, re.MULTILINE)
    if version.lower() not in map(str.lower, found):
        raise HostError(f"the toolkit's installer is named {version}, but installed {found[0] if found else 'nothing'}")


def open_to_all(tree: Path) -> None:
    """The engines' user must read all of it, whatever modes the installers chose."""
    for folder, _, names in os.walk(tree):
        for path in (folder, *(os.path.join(folder, name) for name in names)):
            mode = os.lstat(path).st_mode
            if not stat.S_ISLNK(mode):
                runs = stat.S_ISDIR(mode) or mode & stat.S_IXUSR
                os.chmod(path, stat.S_IMODE(mode) & 0o755 | (0o555 if runs else 0o444))


def install(root: str, path: str, version: str, blobs: list[Json]) -> None:
    """`blobs` begin with the toolkit, whose environment the others need."""
    tree = Path(path)
    stop_installer()
    with trees.building(tree, []), scratch.holding(root, "cann", blobs) as (folder, installers):
        for installer in installers:
            installer.chmod(0o555)
        with confinement(tree, folder) as confined:
            for installer in installers:
                argv = [str(installer), "--quiet", "--install", "--install-for-all", f"--install-path={tree}"]
                before = "" if installer == installers[0] else sourcing(tree, TOOLKIT_SCRIPTS)
                files.write(folder / "run", f"{before}exec {' '.join(map(shlex.quote, argv))}\n")
                status, output = system.attempt([*confined, folder / "run"], 7200)
                if status:
                    tail = "\n".join(output.strip().splitlines()[-12:])
                    raise HostError(f"{installer.name} failed: {tail or f'exit status {status}'}")
        check_version(tree, version)
        # Without the argument, ATB's script imports torch twice to learn the ABI.
        files.write(tree / CANN_SCRIPT, sourcing(tree, TOOLKIT_SCRIPTS) + sourcing(tree, [ATB_SCRIPT], " --cxx_abi=1"))
        open_to_all(tree)
