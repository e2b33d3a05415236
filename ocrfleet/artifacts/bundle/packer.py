"""All that a site's services are built from, in one file, with no host."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from ocrfleet.artifacts.bundle.controller import installer_files, platform_of
from ocrfleet.artifacts.bundle.manifest import Controller, Manifest, Packed
from ocrfleet.artifacts.bundle.writer import described, write_bundle
from ocrfleet.artifacts.fetch.origins.supplied import supplied_paths
from ocrfleet.artifacts.sources import Sources
from ocrfleet.artifacts.targets import platforms_of, with_chips
from ocrfleet.errors import InputError, about
from ocrfleet.release.contents import Blob, Platform
from ocrfleet.release.os_needs import os_needs
from ocrfleet.site.model import Service, Site


class Packer:
    """Nothing but the cache is written before `write` has every file."""

    def __init__(self, site: Site, report: Callable[[str], None], repin: bool) -> None:
        # Hosts that need a bundle reach no registry.
        transfer = site.transfer.model_copy(update={"images": "controller"})
        self._site, self._sources = site, Sources(site.model_copy(update={"transfer": transfer}), report, repin)
        self._store = self._sources.store
        self._services: dict[str, dict[str, str]] = {}
        self._controller: Controller | None = None
        # By sha256: what is to be fetched, and what is made here.
        self._blobs: dict[str, Packed] = {}
        self._made: dict[str, tuple[Packed, bytes]] = {}

    def _add(self, blobs: Iterable[Blob], owner: str) -> None:
        for blob in blobs:
            member = Packed(path=f"files/{blob.sha256}", **blob.model_dump() | {"name": f"{blob.name} ({owner})"})
            self._blobs.setdefault(blob.sha256, member)

    def add_service(self, service: Service, asked: Sequence[str], glibc: str | None) -> list[str]:
        """The architectures that it is packed for."""
        with about(service.name):
            platforms = platforms_of(service, asked, glibc)
        for platform in platforms:
            try:
                for part, blobs in self._parts(service.on(platform.arch), platform):
                    self._add(blobs, part)
            except InputError as error:
                if f"glibc {platform.glibc}" not in str(error):
                    raise
                raise InputError(f"{error} If the hosts are not such, say so with --arch or --glibc.") from None
            self._services.setdefault(service.name, {})[platform.arch] = platform.glibc
        return [platform.arch for platform in platforms]

    def _parts(self, service: Service, platform: Platform) -> Iterator[tuple[str, list[Blob]]]:
        sources = self._sources
        for each in with_chips(service, platform):
            runtime = sources.runtime(service, each)
            yield f"runtime of {service.name}", runtime.blobs
            if runtime.image:
                yield f"image of {service.name}", sources.image(runtime.image, each)
        if service.weights and not service.weights.host_path:
            yield f"weights of {service.name}", sources.weights(service).files
        yield "installer", [sources.installer(platform)]
        if not service.image:
            yield f"Python {platform.python} for {platform.arch}", self._python(platform)

    def _python(self, platform: Platform) -> list[Blob]:
        try:
            return self._sources.python(platform)
        except InputError as error:
            # Machines that have that Python need none.
            self._store.cache.progress.say(str(error))
            return []

    def add_controller(self, controller: Controller) -> None:
        self._controller = controller
        with about("ocrfleet for the controller"):
            files = installer_files(self._sources, controller, self._python(platform_of(controller)))
        for path, content in files.items():
            if isinstance(content, bytes):
                member = described(path, content)
                self._made[member.sha256] = (member, content)
            else:
                # In place of a copy for hosts, which is found by its hash wherever it lies.
                self._blobs[content.sha256] = Packed(path=path, **content.model_dump())

    def _refuse_secrets(self, private: Iterable[Path]) -> None:
        for path in private:
            with self._store.cache.explained(str(path)):
                found = path.read_bytes() if path.is_file() else b""
            if member := self._blobs.get(hashlib.sha256(found).hexdigest()) if found else None:
                raise InputError(
                    f"{path} may hold a secret, and would be packed as {member.name}. Move it out of that folder."
                )

    def write(self, file: Path, private: Iterable[Path]) -> Manifest:
        """`private` are files that must not get in by lying in a folder that is packed."""
        store = self._store
        for path in supplied_paths(self._site):
            self._add(self._sources.supplied(path), "supplied")
        self._refuse_secrets(private)
        blobs = [Blob(**member.model_dump(exclude={"path"})) for member in self._blobs.values()]
        contents: dict[str, Path | bytes] = {**self._sources.fetch(blobs)}
        contents |= {sha256: data for sha256, (_, data) in self._made.items()}
        members = [*(member for member, _ in self._made.values()), *self._blobs.values()]
        manifest = Manifest(
            ocrfleet=version("ocrfleet"),
            services=self._services,
            controller=self._controller,
            os_packages=os_needs(self._site, self._services),
            pins=dict(sorted(store.pins.used.items())),
            locks=store.locks,
            paths=store.pins.spellings,
            # The installer comes first, so that tar finds it at once.
            files=sorted(members, key=lambda member: (member.path.startswith("files/"), member.path)),
        )
        self._sources.save_pins()
        write_bundle(file, manifest, contents, store.cache.progress)
        return manifest
