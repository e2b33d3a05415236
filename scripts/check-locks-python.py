"""A Python and a compiler for an architecture, for scripts/check-locks: this machine's, or Debian's under qemu-user."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from ocrfleet.errors import FleetError
from ocrfleet.lab.image import SUITE
from ocrfleet.lab.system import run, say

DEBIAN_ARCH = {"aarch64": "arm64", "x86_64": "amd64"}
ARM_CPU = """\
processor\t: {}
Features\t: fp asimd
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""


def install(packages: Collection[str]) -> None:
    if not shutil.which("apt-get"):
        raise FleetError("This check needs Debian or Ubuntu.")
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}"]
    missing = [p for p in packages if subprocess.run([*query, p], capture_output=True).stdout != b"installed"]
    if not missing:
        return
    if os.geteuid():
        raise FleetError(f"Run this as root, or first: sudo apt-get install {' '.join(missing)}")
    say(f"Installing with apt: {' '.join(missing)}")
    run("apt-get", "update")
    run("apt-get", "install", "--yes", "--no-install-recommends", *missing, env={"DEBIAN_FRONTEND": "noninteractive"})


def compiler_for(arch: str) -> str:
    install(["binutils", "gcc" if arch == platform.machine() else f"gcc-{arch.replace('_', '-')}-linux-gnu"])
    return f"{arch}-linux-gnu-gcc"


def python_for(arch: str, version: str, libraries: Collection[str], folder: Path) -> str:
    """`libraries` are the Debian packages that recipes ask of a host."""
    if arch == platform.machine():
        install(["git", *libraries])
        own = "{}.{}".format(*sys.version_info) == version
        if found := sys.executable if own else shutil.which(f"python{version}"):
            return found
        raise FleetError(f"The locks are for Python {version}, which this machine lacks.")
    root = folder / f"root-{arch}"
    launcher = root / f"usr/bin/python{version}-qemu"
    if not launcher.exists():
        install(["git", "mmdebstrap", "qemu-user", "debian-archive-keyring"])
        say(f"Unpacking a Debian root for {arch}")
        include = ",".join([f"python{version}", "libstdc++6", "libgomp1", *libraries])
        run("mmdebstrap", "--variant=extract", f"--arch={DEBIAN_ARCH[arch]}", f"--include={include}", SUITE, root)
        if arch == "aarch64":
            # qemu would show this machine's, on which importing onnxruntime crashes.
            (root / "proc").mkdir(exist_ok=True)
            (root / "proc/cpuinfo").write_text("".join(map(ARM_CPU.format, range(os.cpu_count() or 1))))
        # With the name that it was called by, Python finds its virtual environment, and starts its children here too.
        qemu, python = shlex.join([f"qemu-{arch}", "-L", str(root)]), shlex.quote(f"{root}/usr/bin/python{version}")
        launcher.write_text(f'#!/bin/sh\nexec {qemu} -0 "$0" {python} "$@"\n')
        launcher.chmod(0o755)
    return str(launcher)
