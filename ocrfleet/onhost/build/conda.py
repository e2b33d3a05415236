"""A Python from conda-forge's packages, inside the runtime that needs it."""

from __future__ import annotations

import os
import stat
import tarfile
from pathlib import Path

from .. import files, system
from ..layout import Json
from ..transfer import store
from . import trees

FOLDER = "python"
INSTALLER = "micromamba-"
# Where Debian's and Red Hat's families keep the certificates that the host trusts.
TRUSTED = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")


def unpack_installer(archive: Path, program: Path) -> None:
    with tarfile.open(archive, "r:bz2") as members:
        stream = members.extractfile("bin/micromamba")
        assert stream
        files.write(program, stream.read(), 0o755)


def trust_as_the_host(prefix: Path) -> None:
    """This OpenSSL would otherwise miss a site's own CA, which the host's Python knows."""
    bundle, link = next(filter(os.path.exists, TRUSTED), None), prefix / "ssl/cert.pem"
    if bundle and link.parent.is_dir():
        files.remove(link)
        link.symlink_to(bundle)


def install(root: str, tree: Path, packages: list[Json], scratch: Path) -> Path:
    """The interpreter. It names its own folder in many files, so it is installed at its final path."""
    prefix, program, addresses = tree / FOLDER, scratch / "micromamba", []
    for package in packages:
        blob, link = store.blob_path(root, package["sha256"]), scratch / "channel" / package["name"]
        if link.name.startswith(INSTALLER):
            unpack_installer(blob, program)
        else:
            link.parent.mkdir(parents=True, exist_ok=True)
            os.link(blob, link)
            addresses.append(link.as_uri())
    files.write(scratch / "packages.txt", "\n".join(["@EXPLICIT", *addresses, ""]))
    # It keeps records in the home, whatever its options say.
    places = ("HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
    options = ["--no-rc", "--no-env", "--offline", "--yes", "--root-prefix", scratch / "mamba"]
    argv = [program, "create", *options, "--prefix", prefix, "--file", scratch / "packages.txt"]
    system.run(argv, 1800, env=dict.fromkeys(places, str(scratch)))
    trust_as_the_host(prefix)
    # Packages keep the modes that they were built with.
    for _, entry in trees.walk(str(prefix)):
        if not entry.is_symlink():
            os.chmod(entry.path, 0o755 if entry.stat().st_mode & stat.S_IXUSR else 0o644)
    return prefix / "bin/python3"
