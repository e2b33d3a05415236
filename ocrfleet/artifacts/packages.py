"""A runtime's wheels: a lock, with the recipe's packages laid over it."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from packaging.version import InvalidVersion, Version

from ocrfleet.artifacts.fetch import flash_attn
from ocrfleet.artifacts.fetch.origins.archive import check_contents, member_source
from ocrfleet.artifacts.fetch.origins.files import path_source, url_source
from ocrfleet.artifacts.fetch.source import Pinnable, stated_hash
from ocrfleet.artifacts.lock.pins import Pin, is_inner_path
from ocrfleet.artifacts.store import Store
from ocrfleet.errors import InputError, about
from ocrfleet.network.urls import mirrored, public
from ocrfleet.release.contents import Blob, Platform
from ocrfleet.release.wheels import best_wheel, check_wheel, identify, parse_lock, python_digits
from ocrfleet.site.model import Service
from ocrfleet.site.recipe import Package

LOCKS = Path(__file__).parent.parent / "recipes" / "locks"


def for_arch(pattern: Path | str, arch: str) -> Path:
    return Path(str(pattern).replace("{arch}", arch))


def read_lock(lock: str, arch: str) -> dict[str, Blob]:
    own = Path(lock).is_absolute()
    path = for_arch(lock, arch) if own else LOCKS / f"{lock}.{arch}.json"
    try:
        return parse_lock(path.read_bytes(), str(path))
    except OSError as error:
        if own:
            raise InputError(f"Cannot read the wheel lock for {arch}, {path}: {error.strerror}.") from None
        shipped = ", ".join("{} ({})".format(*path.stem.rsplit(".", 1)) for path in sorted(LOCKS.glob("*.json")))
        raise InputError(
            f"There is no wheel lock {lock} for {arch}. Name a file of your own in `lock`, or one of: {shipped}."
        ) from None


def noted_lock(store: Store, lock: str, arch: str) -> dict[str, Blob]:
    """A bundle's copy serves for a shipped lock, which later versions change, and for an own one that is absent."""
    own, file = Path(lock).is_absolute(), for_arch(lock, arch)
    key = f"path {store.pins.portable(file)}" if own else f"shipped {lock} for {arch}"
    if key not in store.locks or (own and os.path.exists(file)):
        store.locks[key] = list(read_lock(lock, arch).values())
    return {identify(wheel.name)[0]: wheel for wheel in store.locks[key]}


def _on_index(store: Store, pin: Pin, wheel: Blob, index: str | None = None) -> str:
    from ocrfleet.artifacts.fetch.index import locate

    return locate(wheel.name, index or store.mirrors.pypi)


def _from_index(store: Store, pin: Pin, index: str | None = None) -> Pin:
    from ocrfleet.artifacts.fetch.download import download

    wheel = pin.files[0]
    return Pin(files=[download(store.cache, _on_index(store, pin, wheel, index), wheel.name, wheel.sha256)])


def locked(store: Store, wheel: Blob, lock: str) -> Blob:
    """A lock's wheel, made fetchable."""
    pin = Pin(files=[wheel])
    way_out = "The index serves other bytes than were locked: name another in `mirrors.pypi`."
    source = Pinnable(
        wheel.name, lambda _: _from_index(store, pin), pinned_in=f"the wheel lock {lock}", way_out=way_out
    )
    store.remember(replace(source, address=partial(_on_index, store)), pin)
    return wheel


def exact_version(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise InputError(f'"{text}" is not an exact version, such as "2.8.0".') from None


def version_key(name: str, version: Version, platform: Platform) -> str:
    return f"index {name}=={version} for cp{python_digits(platform)} {platform.arch} glibc {platform.glibc}"


def _version_source(store: Store, name: str, package: Package, sha256: str | None, platform: Platform) -> Pinnable:
    version, index = exact_version(package.version or ""), package.index and mirrored(package.index, store.mirrors.urls)

    def obtain(pin: Pin | None) -> Pin:
        from ocrfleet.artifacts.fetch.index import chosen_wheel

        if pin:
            return _from_index(store, pin, index)
        return Pin(files=[chosen_wheel(store.cache, name, version, platform, index or store.mirrors.pypi)])

    address = partial(_on_index, store, index=index)
    return Pinnable(version_key(name, version, platform), obtain, sha256=sha256, address=address)


def file_source(
    store: Store, name: str | None, package: Package, platform: Platform, others: dict[str, Version]
) -> Pinnable:
    """With no `name`, the wheel may be of any package."""

    def fill(text: str) -> str:
        return text.replace("{arch}", platform.arch).replace("{python}", python_digits(platform))

    def check_name(file: str) -> None:
        check_wheel(file, name or identify(file)[0], platform)
        if identify(file)[0] == "flash-attn":
            flash_attn.check_label(file, others)

    if package.path:
        path = Path(fill(str(package.path)))
        file = path.name
        plain = path_source(store, path, file if is_inner_path(file) else "archive", package.sha256)
    else:
        url = flash_attn.prebuilt_url(package.prebuilt, others, platform) if package.prebuilt else package.url or ""
        file = unquote(public(fill(url)).partition("#")[0].partition("?")[0].rpartition("/")[2])
        plain = url_source(store, fill(url), file if is_inner_path(file) else "archive", package.sha256)
    if not package.member:
        if not file.endswith(".whl"):
            raise InputError(f"{plain.key} is not a wheel. If it is an archive that holds one, name that in `member`.")
        # Before a download that may take an hour.
        check_name(file)
    source = member_source(store.cache, plain, fill(package.member)) if package.member else plain

    def check(pin: Pin) -> None:
        wheel = pin.files[0]
        check_name(wheel.name)
        if pin != store.pins.get(source.key) and (found := store.cache.find(wheel.sha256, wheel.name)):
            check_contents(found, wheel.name, source.key)

    return replace(source, check=check)


def _overlay(store: Store, name: str, package: Package, platform: Platform, wheels: dict[str, Blob]) -> Blob | None:
    """The package's wheel; None if it is the one that the lock has."""
    if package.prebuilt and name != "flash-attn":
        raise InputError("Only flash-attn has `prebuilt` wheels. Use `version`, `url` or `path`.")
    versions = {other: identify(wheel.name)[1] for other, wheel in wheels.items()}
    if package.version is None:
        return store.pin(file_source(store, name, package, platform, versions)).files[0]
    version = exact_version(package.version)
    sha256 = stated_hash(package.sha256) if package.sha256 else None
    same = wheels[name] if versions.get(name) == version else None
    if same and sha256 in (None, same.sha256) and best_wheel([same.name], platform):
        return None
    source = _version_source(store, name, package, sha256, platform)
    return store.pin(replace(source, check=lambda pin: check_wheel(pin.files[0].name, name, platform))).files[0]


def installer(store: Store, platform: Platform) -> Blob:
    """The wheel of a static uv, to be unzipped rather than installed."""
    try:
        wheel = locked(store, noted_lock(store, "uv", platform.arch)["uv"], "uv")
    except InputError:
        raise InputError(f"Hosts must be aarch64 or x86_64; there is no installer for {platform.arch}.") from None
    store.require([wheel])
    return wheel


def lock_wheels(store: Store, lock: str | None, platform: Platform) -> list[Blob]:
    wheels = noted_lock(store, lock, platform.arch) if lock else {}
    with about(f"lock {lock}"):
        for name, wheel in wheels.items():
            check_wheel(wheel.name, name, platform)
    return [locked(store, wheel, str(lock)) for wheel in wheels.values()]


def runtime_wheels(store: Store, service: Service, platform: Platform) -> list[Blob]:
    lock = noted_lock(store, service.lock, platform.arch) if service.lock else {}
    with about(f"lock {service.lock}"):
        for name in sorted(lock.keys() - service.packages.keys()):
            check_wheel(lock[name].name, name, platform)
    wheels = dict(lock)
    # flash-attn comes last, since it has to match the torch that the others leave.
    for name in sorted(service.packages, key=lambda name: (name == "flash-attn", name)):
        with about(f"package {name}"):
            if wheel := _overlay(store, name, service.packages[name], platform, wheels):
                wheels[name] = wheel
    for name, wheel in lock.items():
        if wheels[name] is wheel:
            locked(store, wheel, str(service.lock))
    return sorted(wheels.values(), key=lambda wheel: wheel.name)
