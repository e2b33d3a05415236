"""Pins and files that come from a bundle. What it lacks is named, and never looked for."""

from collections.abc import Iterable
from pathlib import Path

from packaging.version import Version

from ocrfleet.artifacts.bundle.reader import Bundle
from ocrfleet.artifacts.fetch.cache import Cache
from ocrfleet.artifacts.fetch.source import Pinnable
from ocrfleet.artifacts.lock.pins import Pin, Pins
from ocrfleet.artifacts.packages import version_key
from ocrfleet.artifacts.store import Store
from ocrfleet.errors import FleetError, InputError
from ocrfleet.release.contents import Blob, Platform
from ocrfleet.release.wheels import best_wheel, major_minor
from ocrfleet.site.model import Service, Site


def _remake(bundle: Bundle, options: str = "") -> str:
    return f"Make it anew where there is a network, from this site file: ocrfleet bundle -o {bundle.file.name}{options}"


def _local(source: Pinnable, pin: Pin) -> Pin | None:
    try:
        return source.look(pin)
    except PermissionError:
        # On this machine the path may be another user's.
        return None


class BundlePins(Pins):
    def __init__(self, site_file: Path, repin: bool, bundle: Bundle) -> None:
        super().__init__(site_file, repin)
        self._bundle = bundle

    def get(self, key: str) -> Pin:
        bundle = self._bundle
        pin, saved = bundle.manifest.pins.get(key), super().get(key)
        if pin is None:
            raise InputError(f'The bundle {bundle.file} lacks "{key}". {_remake(bundle)}')
        if saved and saved.files != pin.files:
            name = min(file.name for file in set(saved.files) ^ set(pin.files))
            raise InputError(
                f'{self.file} and the bundle {bundle.file} pin "{key}" differently, in {name}. Use the fleet.lock '
                "that the bundle was made with, or delete this one, so that the bundle's pins apply."
            )
        # The files are the same, so a commit that only fleet.lock knows is still theirs.
        self.set(key, pin.model_copy(update={"commit": saved.commit}) if saved and not pin.commit else pin)
        return pin

    def offer(self, key: str, pin: Pin) -> None:
        """Keep a pin for runs that have no bundle, unless they have one."""
        if not super().get(key):
            self.set(key, pin)

    def portable(self, path: Path) -> str:
        """As it was spelled where the bundle was made: the site's folder and the home folder may be others here."""
        known = self._bundle.manifest.paths
        return next((known[form] for form in self.forms(path) if form in known), None) or super().portable(path)


class BundleStore(Store):
    pins: BundlePins

    def __init__(self, site: Site, cache: Cache, repin: bool, file: Path) -> None:
        self.bundle = Bundle(file, cache.progress)
        super().__init__(BundlePins(site.file, repin, self.bundle), cache, site.mirrors)
        self.locks = dict(self.bundle.manifest.locks)

    def pin(self, source: Pinnable) -> Pin:
        pin, file = self.pins.get(source.key), self.bundle.file
        if fault := source.contradiction(pin):
            raise InputError(f"In the bundle {file}, {fault} {_remake(self.bundle)}")
        with self.cache.explained(source.key):
            if _local(source, pin) not in (None, pin):
                raise InputError(
                    f'"{source.key}" on this machine differs from its copy in the bundle {file}. '
                    f"Move it away to use that copy. Or: {_remake(self.bundle, ' --repin')}"
                )
            source.check(pin)
        self.require(pin.files)
        return pin

    def require(self, blobs: Iterable[Blob]) -> None:
        if missing := sorted({blob.name for blob in blobs if blob.sha256 not in self.bundle.members}):
            more = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
            raise InputError(
                f"The bundle {self.bundle.file} lacks {', '.join(missing[:3])}{more}. {_remake(self.bundle)}"
            )

    def fetch(self, blobs: Iterable[Blob]) -> dict[str, Path]:
        """Copies in the cache, for what cannot be read in place."""
        blobs, paths = list(blobs), {}
        self.require(blobs)
        self.bundle.extents(blob.sha256 for blob in blobs)
        for blob in blobs:
            with self.cache.explained(blob.name), self.cache.workspace(blob.sha256, blob.name) as folder:
                if not self.cache.find(blob.sha256, blob.name):
                    with (folder / "part").open("wb") as part:
                        part.writelines(self.bundle.chunks(self.bundle.members[blob.sha256]))
                    self.cache.adopt(folder / "part", self.cache.hash(folder / "part", blob.name))
                if not (path := self.cache.find(blob.sha256, blob.name)):
                    raise FleetError(f"{blob.name} changed while it was copied out of the bundle. Run again.")
            paths[blob.sha256] = path
        return paths

    def packed_for(self, platform: Platform, service: str) -> Platform:
        """The platform with the glibc that the bundle's files were chosen for."""
        services, arch = self.bundle.manifest.services, platform.arch
        # A service that is new to the bundle may well be built from another's files.
        entries = [services[service]] if service in services else list(services.values())
        if glibcs := [archs[arch] for archs in entries if arch in archs]:
            return platform.model_copy(update={"glibc": min(glibcs, key=major_minor)})
        packed = sorted({each for archs in entries for each in archs})
        options = "".join(f" --arch {each}" for each in (*packed, arch))
        raise InputError(
            f"The bundle {self.bundle.file} is for {', '.join(packed)}, but a host is {arch}. "
            + _remake(self.bundle, options)
        )

    def adopt(self, service: Service, wheels: list[Blob], packed: Platform, platform: Platform) -> None:
        """Take the bundle's wheels for a host, and pin them for its glibc, so that runs with no bundle agree."""
        self.require(wheels)
        self._check_fit(service, wheels, packed, platform)
        for name, package in service.packages.items():
            version = Version(package.version) if package.version else None
            if version and (pin := self.bundle.manifest.pins.get(version_key(name, version, packed))):
                self.pins.offer(version_key(name, version, platform), pin)

    def _check_fit(self, service: Service, wheels: list[Blob], packed: Platform, platform: Platform) -> None:
        """A host with an older glibc than was packed for can often use the same wheels."""
        if major_minor(platform.glibc) >= major_minor(packed.glibc):
            return
        prebuilt = any(package.prebuilt for package in service.packages.values())
        for wheel in wheels:
            # Such a wheel does not state its glibc, and was picked for the packed one.
            silent = prebuilt and wheel.name.startswith("flash_attn") and "manylinux" not in wheel.name
            if silent or not best_wheel([wheel.name], platform):
                raise InputError(
                    f"The bundle {self.bundle.file} is for glibc {packed.glibc}, and its {wheel.name} does not fit a "
                    f"host with {platform.glibc}. {_remake(self.bundle, f' --glibc {platform.glibc}')}"
                )
