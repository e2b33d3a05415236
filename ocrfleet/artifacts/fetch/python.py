"""conda-forge's CPython, for hosts that lack a recipe's: its packages, and the micromamba that installs them."""

import json
from collections.abc import Iterable
from pathlib import Path

from ocrfleet.artifacts.fetch.source import Pinnable
from ocrfleet.artifacts.lock.pins import Pin
from ocrfleet.artifacts.packages import LOCKS
from ocrfleet.artifacts.store import Store
from ocrfleet.errors import InputError
from ocrfleet.release.contents import Blob, Platform

FORMAT = 1
CHANNEL = "conda-forge"
# The locks are solved for this one, which is older than any wheel's.
GLIBC = "2.17"
PYTHON_LOCKS = LOCKS / "python"


def lock_path(version: str, arch: str) -> Path:
    return PYTHON_LOCKS / f"{version}.{arch}.json"


def render_python_lock(packages: Iterable[Blob]) -> str:
    """A package's name is its path in the channel. The order is that of installation."""
    lines = ",\n".join(json.dumps(package.model_dump()) for package in packages)
    return f'{{"format": {FORMAT}, "packages": [\n{lines}\n]}}\n'


def package_url(path: str, mirror: str | None) -> str:
    if mirror:
        return f"{mirror.rstrip('/')}/{path}"
    from packageurl import PackageURL
    from packageurl.contrib.purl2url import get_download_url

    subdir, file = path.split("/")
    name, version, ending = file.rsplit("-", 2)
    build, kind = ending.split(".", 1)
    qualifiers = {"channel": CHANNEL, "subdir": subdir, "build": build, "type": kind}
    return str(get_download_url(str(PackageURL("conda", None, name, version, qualifiers))))


def _source(store: Store, package: Blob) -> Pinnable:
    def address(*_: object) -> str:
        return package_url(package.name, store.mirrors.conda)

    def obtain(pin: Pin | None) -> Pin:
        from ocrfleet.artifacts.fetch.download import download

        return Pin(files=[download(store.cache, address(), package.name, package.sha256)])

    way_out = f"The channel serves other bytes than were locked: name another copy of {CHANNEL} in `mirrors.conda`."
    return Pinnable(package.name, obtain, address=address, pinned_in="the lock of that Python", way_out=way_out)


def python_files(store: Store, platform: Platform) -> list[Blob]:
    path = lock_path(platform.python, platform.arch)
    if not path.exists():
        versions = sorted(each.name.rsplit(".", 2)[0] for each in PYTHON_LOCKS.glob(f"*.{platform.arch}.json"))
        raise InputError(
            f"ocrfleet brings no Python {platform.python} for {platform.arch}, only {', '.join(versions) or 'others'}. "
            "Set the service's `python` to one of those, or install it on the hosts that lack it."
        )
    lock = json.loads(path.read_bytes())
    if lock["format"] > FORMAT:
        raise InputError(f"{path} has format {lock['format']}, from a newer ocrfleet. Upgrade this one.")
    packages = [Blob.model_validate(entry) for entry in lock["packages"]]
    for package in packages:
        store.remember(_source(store, package), Pin(files=[package]))
    return packages
