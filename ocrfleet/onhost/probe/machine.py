"""The machine as we find it: system, tools, Pythons, disks and accelerators."""

from __future__ import annotations

import glob
import grp
import json
import os
import re
import shutil
import stat
import sys
import sysconfig
from pathlib import Path
from typing import Sequence

from .. import files, processes, system
from ..build import os_packages
from ..layout import STATE, Json
from ..serve import firewall, floating
from . import distribution

# Fixed places come before PATH, so that two operators' logins find the same interpreter.
PYTHON_PLACES = ("/usr/bin", "/usr/local/bin", "/usr/local/python*/bin", "/opt/python*/bin", "/opt/*conda*/bin")
ASK_PYTHON = (
    "import json, sys, sysconfig;"
    "print(json.dumps([list(sys.version_info), sysconfig.get_paths()['include'] + '/Python.h']))"
)
# What `semanage permissive -a haproxy_t` leaves, in the old place of the policy's store and the new.
PERMISSIVE_HAPROXY = [f"/{top}/selinux/*/active/modules/*/permissive_haproxy_t" for top in ("etc", "var/lib")]


def closed_folder(path: Path) -> str | None:
    """The first folder on the way to `path` that the engines' user may not enter."""
    folders = [folder for folder in (*reversed(path.parents), path) if folder.is_dir()]
    return next((str(folder) for folder in folders if not folder.stat().st_mode & stat.S_IXOTH), None)


def foreign_folder(path: Path) -> str | None:
    """The first folder on the way to `path` that root does not own."""
    return next((str(each) for each in (*reversed(path.parents), path) if each.is_dir() and each.stat().st_uid), None)


def ask_python(candidate: str) -> tuple[Sequence[object], str]:
    """Its sys.version_info, and where its Python.h would be."""
    if is_same(candidate, sys.executable):
        return sys.version_info, sysconfig.get_paths()["include"] + "/Python.h"
    status, output = system.attempt([candidate, "-I", "-S", "-B", "-c", ASK_PYTHON], 20)
    version, header = json.loads(output.splitlines()[-1]) if status == 0 and output else ([], "")
    return version, header


def find_python(version: str, named: str | None) -> Json | None:
    name = f"python{version}"
    places = [path for place in PYTHON_PLACES for path in sorted(glob.glob(f"{place}/{name}"))]
    for candidate in [named] if named else [*places, system.which(name)]:
        if not candidate or closed_folder(Path(candidate).resolve()):
            continue
        found, header = ask_python(candidate)
        # Ubuntu 22.04's python3.11 is a release candidate, which breaks torch. One that the site names is its choice.
        if ".".join(map(str, found[:2])) == version and (named or "final" in found):
            headers = os.path.exists(header)
            package = None if headers else os_packages.headers_package(os.path.realpath(candidate))
            return {"path": candidate, "headers": headers, "headers_package": package}
    return None


def free_bytes(path: Path) -> int:
    return shutil.disk_usage(next(folder for folder in (path, *path.parents) if os.path.isdir(folder))).free


def root_fault(root: Path) -> str | None:
    """Why nothing could be installed or run there."""
    nearest = next(path for path in (root, *root.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        return f"{nearest} is a link that leads to no folder" if nearest.is_symlink() else f"{nearest} is not a folder"
    flags = os.statvfs(nearest).f_flag
    options = [name for name, flag in (("read-only", os.ST_RDONLY), ("noexec", os.ST_NOEXEC)) if flags & flag]
    return f"the disk of {root} is mounted {' and '.join(options)}" if options else None


def first_file(patterns: list[str]) -> Json | None:
    for pattern in patterns:
        for path in sorted(glob.glob(pattern)):
            if os.path.isfile(path):
                with open(path, encoding="utf-8", errors="replace") as stream:
                    return {"path": path, "text": stream.read(4096)}
    return None


def node_groups(patterns: list[str]) -> list[str]:
    """The groups that a user must be in to open these device nodes."""
    nodes = [os.stat(path) for pattern in patterns for path in glob.glob(pattern)]
    ids = {node.st_gid for node in nodes if not node.st_mode & stat.S_IWOTH} - {0}
    names = {group.gr_gid: group.gr_name for group in grp.getgrall()}
    return sorted(names.get(number, str(number)) for number in ids)


def glibc() -> str:
    try:
        return (os.confstr("CS_GNU_LIBC_VERSION") or "glibc 0").split()[1]
    except (ValueError, OSError):
        return "0"


def version_of(argv: list[str], pattern: str) -> str | None:
    match = re.search(pattern, system.attempt(argv)[1])
    return match.group(1) if match else None


def docker_runs() -> bool:
    """From the kernel's list of sockets, since asking Docker could start its daemon."""
    return "/run/docker.sock\n" in (files.read_text(Path("/proc/net/unix")) or "")


def selinux_confines_haproxy() -> bool:
    return files.read_text(Path("/sys/fs/selinux/enforce")) == "1" and not any(map(glob.glob, PERMISSIVE_HAPROXY))


def output_of(argv: list[str]) -> Json:
    try:
        status, output = system.attempt(argv, 25)
    except OSError as error:
        status, output = 126, f"{argv[0]}: {error.strerror}"
    return {"status": status, "output": output}


def describe(root: str, wants: Json) -> Json:
    """`wants` names the commands, files, nodes, packages and Pythons that the host's recipes care about."""
    before = processes.owners()
    commands, manager = system.at_once(output_of, wants["commands"]), os_packages.manager()
    return {
        "arch": os.uname().machine,
        "glibc": glibc(),
        "system": distribution.describe(),
        "systemd": Path("/run/systemd/system").is_dir(),
        "systemd_version": version_of(["systemctl", "--version"], r"systemd (\d+)"),
        "cpus": sorted(os.sched_getaffinity(1)),
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "system_python": "/usr/bin/python3" if is_same("/usr/bin/python3", sys.executable) else sys.executable,
        "pythons": {version: find_python(version, wants["python"]) for version in wants["pythons"]},
        "package_manager": manager,
        "packages": os_packages.installed(wants["packages"].get(manager, [])),
        "tools": {
            **{
                name: system.which(name)
                for name in ("haproxy", "keepalived", "git", "g++", "clang++", "docker", "podman")
            },
            # For CANN's installers, whose unit does not have the login's PATH.
            "pip3": shutil.which("pip3", path=system.SYSTEM_PATH),
        },
        "haproxy": version_of(["haproxy", "-v"], r"version (\d+\.\d+)"),
        "docker_runs": wants["containers"] and docker_runs(),
        "podman": version_of(["podman", "--version"], r"version (\d[\d.]*)") if wants["containers"] else None,
        "free_bytes": free_bytes(Path(root)),
        "state_free_bytes": free_bytes(STATE),
        "closed_folder": closed_folder(Path(root)) or closed_folder(Path(os.path.realpath(root))),
        "foreign_folder": foreign_folder(Path(root)) or foreign_folder(Path(os.path.realpath(root))),
        "root_fault": root_fault(Path(root)),
        "real_root": os.path.realpath(root),
        "selinux": selinux_confines_haproxy(),
        "firewall": firewall.describe(wants.get("address")),
        "subnet": floating.subnet(wants["floating"]) if wants.get("floating") else None,
        "listeners": processes.listeners(),
        # An engine that the tool listed may have started or stopped meanwhile.
        "owners": {**before, **processes.owners()},
        "commands": commands,
        "files": {name: first_file(patterns) for name, patterns in wants["files"].items()},
        "node_groups": node_groups(wants["nodes"]),
        "blobs": [path.name for path in files.children(Path(root) / "store")],
    }


def is_same(first: str, second: str) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)
