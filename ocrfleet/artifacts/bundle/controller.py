"""The bundle's install/ folder, which puts ocrfleet on a controller that has no network."""

import hashlib
import json
from importlib.metadata import distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from ocrfleet.artifacts.bundle.manifest import Controller
from ocrfleet.artifacts.bundle.own_wheel import dependencies, own_wheel, package_files
from ocrfleet.artifacts.lock.resolver import Resolver
from ocrfleet.artifacts.packages import locked
from ocrfleet.artifacts.sources import Sources
from ocrfleet.release.contents import Blob, Platform
from ocrfleet.site.inventories import INVENTORIES

# That of Kylin V10, openEuler 20.03 and RHEL 8.
GLIBC = "2.28"
_SCRIPTS = Path(__file__).with_name("installer")


def platform_of(controller: Controller) -> Platform:
    return Platform(arch=controller.arch, glibc=GLIBC, python=controller.python)


def _dependencies(sources: Sources, platform: Platform) -> list[Blob]:
    """At the versions that are installed here, wherever the controller can have them."""
    store = sources.store
    resolver = Resolver(store.cache, store.mirrors.pypi, platform)
    installed = {str(canonicalize_name(each.name)): each.version for each in distributions() if each.name}
    wheels = resolver.wheels(resolver.versions(dependencies(), (), installed=installed))
    return [locked(store, wheel, "the controller") for wheel in wheels.values()]


def installer_files(sources: Sources, controller: Controller, python: list[Blob]) -> dict[str, Blob | bytes]:
    """By their paths in the bundle. `python` is for a controller that lacks the one that the wheels are for."""
    name, wheel = own_wheel()
    files: dict[str, Blob | bytes] = {name: (_SCRIPTS / name).read_bytes() for name in ("install.sh", "install.py")}
    files["deploy.py"] = package_files()["deploy.py"].read_bytes()
    files |= {path: text.encode() for path, text in INVENTORIES.items()}
    files[f"wheels/{name}"] = wheel
    files |= {f"wheels/{blob.name}": blob for blob in _dependencies(sources, platform_of(controller))}
    files |= {f"python/{blob.name}": blob for blob in python}
    hashes = {
        path: each.sha256 if isinstance(each, Blob) else hashlib.sha256(each).hexdigest()
        for path, each in files.items()
    }
    contents = {**controller.model_dump(), "files": hashes, "python_packages": [blob.model_dump() for blob in python]}
    files["install.json"] = json.dumps(contents, indent=1).encode()
    return {f"install/{path}": content for path, content in files.items()}
