"""All that a site's services are built from, resolved and pinned with no host."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ocrfleet.artifacts.fetch.cache import Cache
from ocrfleet.artifacts.fetch.origins.supplied import supplied_paths
from ocrfleet.artifacts.fetch.progress import Progress
from ocrfleet.artifacts.lock.changes import affects, find_changes, resolve_changes
from ocrfleet.artifacts.lock.own_lock import Origin, OwnLock, read_own, write_own
from ocrfleet.artifacts.lock.requirements import Inputs, by_name
from ocrfleet.artifacts.lock.resolver import Resolver
from ocrfleet.artifacts.packages import for_arch, read_lock
from ocrfleet.artifacts.sources import Sources
from ocrfleet.artifacts.targets import base_inputs, platforms_of, shipped_base, with_chips
from ocrfleet.errors import InputError, about
from ocrfleet.release.contents import Blob, Platform, digest
from ocrfleet.release.wheels import best_wheel, identify
from ocrfleet.site.model import Service, Site


@dataclass
class Outcome:
    archs: list[str]
    # Where the service's own locks go, with {arch} in it.
    pattern: Path
    locks: dict[str, OwnLock] = field(default_factory=dict)
    # By architecture and name: the version that the service's lock had, and the new one.
    moves: dict[str, dict[str, tuple[str | None, str | None]]] = field(default_factory=dict)


class Locker:
    """Nothing is written before `save`, so a failure changes nothing."""

    def __init__(self, site: Site, report: Callable[[str], None], overrides: Sequence[str], repin: bool) -> None:
        self._site, self._overrides, self._repin = site, overrides, repin
        self._sources, self._cache = Sources(site, report, repin), Cache(Progress(report))
        self._outcomes: list[Outcome] = []

    def lock(self, service: Service, asked: Sequence[str]) -> Outcome:
        pattern = Path(os.path.abspath(self._site.file)).parent / "locks" / f"{service.name}.{{arch}}.json"
        with about(service.name):
            shipped, inputs, platforms = shipped_base(service), base_inputs(service), platforms_of(service, asked)
        outcome = Outcome([platform.arch for platform in platforms], pattern)
        if not service.image:
            self._resolve(service, shipped, inputs, platforms, outcome)
        with tempfile.TemporaryDirectory() as folder:
            for arch, lock in outcome.locks.items():
                Path(folder, f"{arch}.json").write_text(lock.render(), encoding="utf-8")
            if outcome.locks:
                service = service.model_copy(update={"lock": f"{folder}/{{arch}}.json"})
            for platform in platforms:
                for each in with_chips(service, platform):
                    if image := self._sources.runtime(service.on(platform.arch), each).image:
                        self._sources.image(image, each)
                if (weights := service.on(platform.arch).weights) and not weights.host_path:
                    self._sources.weights(service.on(platform.arch))
        self._outcomes.append(outcome)
        return outcome

    def save(self) -> None:
        for path in supplied_paths(self._site):
            self._sources.supplied(path)
        self._sources.save_pins()
        for outcome in self._outcomes:
            for arch, lock in outcome.locks.items():
                if read_own(file := for_arch(outcome.pattern, arch)) != lock:
                    write_own(file, lock)

    def _resolve(
        self, service: Service, shipped: str | None, inputs: Inputs, platforms: list[Platform], outcome: Outcome
    ) -> None:
        start = shipped or service.lock
        with about(service.name):
            bases = {platform: read_lock(start, platform.arch) if start else {} for platform in platforms}
        changes = {platform: find_changes(self._sources, service, platform) for platform in platforms}
        in_use = service.lock == str(outcome.pattern)
        # One `lock` line serves all architectures, so all get a file if one does.
        if not (in_use or self._overrides or any(_stale(p, bases[p]) or affects(changes[p], bases[p]) for p in bases)):
            return
        for platform, base in bases.items():
            file = for_arch(outcome.pattern, platform.arch)
            earlier = read_own(file)
            if not earlier and not in_use and file.exists():
                raise InputError(f"{service.name}: {file} was not written by `ocrfleet lock`. Move it away.")
            current = for_arch(service.lock, platform.arch) if service.lock and os.path.isabs(service.lock) else file
            earlier = read_own(current) or earlier
            if self._repin or (earlier and earlier.origin.base != shipped):
                earlier = None
            origin = Origin(
                base=shipped,
                base_digest=digest(sorted(wheel.sha256 for wheel in base.values())) if shipped else None,
                python=platform.python,
                glibc=platform.glibc,
                packages=changes[platform].summary(),
                overrides=sorted(by_name([*(earlier.origin.overrides if earlier else ()), *self._overrides]).values()),
            )
            before = earlier.wheels if earlier and current == file and in_use else base
            if earlier and earlier.origin == origin:
                wheels = earlier.wheels
            else:
                resolver = Resolver(self._cache, self._site.mirrors.pypi, platform)
                # What a lock of the user's own was made for is not known, so all of it stays.
                roots = inputs if shipped else Inputs(requirements=tuple(base))
                with about(service.name):
                    wheels = resolve_changes(resolver, roots, base, changes[platform], origin.overrides, earlier)
            outcome.locks[platform.arch] = OwnLock(origin=origin, wheels=wheels)
            outcome.moves[platform.arch] = _moves(before, wheels)
        if not (in_use or self._overrides or any(outcome.locks[p.arch].wheels != base for p, base in bases.items())):
            outcome.locks, outcome.moves = {}, {}


def _stale(platform: Platform, base: Mapping[str, Blob]) -> bool:
    """Whether the service asks for another Python, or an older glibc, than the lock was made for."""
    return not all(best_wheel([wheel.name], platform) for wheel in base.values())


def _moves(before: Mapping[str, Blob], after: Mapping[str, Blob]) -> dict[str, tuple[str | None, str | None]]:
    old, new = ({name: str(identify(wheel.name)[1]) for name, wheel in lock.items()} for lock in (before, after))
    return {name: (old.get(name), new.get(name)) for name in sorted(old | new) if old.get(name) != new.get(name)}
