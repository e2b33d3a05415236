"""One service's package changes, resolved over its base lock for one architecture."""

import re
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.specifiers import Specifier
from packaging.version import Version

from ocrfleet.artifacts.lock.own_lock import OwnLock
from ocrfleet.artifacts.lock.requirements import (
    TORCH_FAMILY,
    TORCH_LEADERS,
    Inputs,
    by_name,
    changed,
    declared,
    wanted_torch,
)
from ocrfleet.artifacts.lock.resolver import Conflict, Resolver
from ocrfleet.artifacts.packages import exact_version
from ocrfleet.artifacts.sources import Sources
from ocrfleet.errors import InputError, about
from ocrfleet.release.contents import Blob, Platform
from ocrfleet.release.wheels import identify
from ocrfleet.site.model import Service


@dataclass
class Changes:
    versions: dict[str, Version] = field(default_factory=dict)
    # The user's own wheels, and where each lies.
    files: dict[str, tuple[Blob, Path]] = field(default_factory=dict)

    def summary(self) -> dict[str, str]:
        files = {name: f"sha256:{wheel.sha256}" for name, (wheel, _) in self.files.items()}
        return dict(sorted(({name: str(version) for name, version in self.versions.items()} | files).items()))


def find_changes(sources: Sources, service: Service, platform: Platform) -> Changes:
    """A prebuilt flash-attn is none: it follows torch, and the CUDA locks hold what it needs."""
    changes = Changes()
    for name, package in service.packages.items():
        # One from an index of its own counts as a file, since the usual index lacks it.
        if package.version and not package.index:
            with about(f"{service.name}: package {name}"):
                changes.versions[name] = exact_version(package.version)
        elif not package.prebuilt:
            # Under a name of its own, since Sources remembers runtimes by name.
            alone = {"name": f"{service.name}/{name}", "lock": None, "packages": {name: package}, "patches": {}}
            (wheel,) = sources.runtime(service.model_copy(update=alone), platform).wheels
            changes.files[name] = (wheel, sources.fetch([wheel])[wheel.sha256])
    return changes


def affects(changes: Changes, base: Mapping[str, Blob]) -> bool:
    moved = (name not in base or identify(base[name].name)[1] != wanted for name, wanted in changes.versions.items())
    return any(moved) or any(declared(path, wheel.name) for wheel, path in changes.files.values())


def resolve_changes(
    resolver: Resolver,
    inputs: Inputs,
    base: Mapping[str, Blob],
    changes: Changes,
    own_overrides: Sequence[str],
    earlier: OwnLock | None,
) -> dict[str, Blob]:
    old = {name: identify(wheel.name)[1] for name, wheel in base.items()}
    moved = {name: version for name, version in changes.versions.items() if old.get(name) != version}
    # First, since no override helps where the wheel itself is missing.
    named = resolver.wheels(moved)
    needs = {name: declared(path, wheel.name) for name, (wheel, path) in changes.files.items()}
    needs |= {name: declared(resolver.file(named[name]), named[name].name) for name in TORCH_LEADERS if name in named}
    of_files = {name: identify(wheel.name)[1] for name, (wheel, _) in changes.files.items()}
    torch = wanted_torch(changes.versions | of_files, needs)
    if torch and "torch" in old and torch.release == old["torch"].release and "vllm-ascend" not in needs:
        torch = None
    known = (earlier.wheels if earlier else {}) | dict(base)
    preferred = [wheel for name, wheel in known.items() if not (torch and name in TORCH_FAMILY)]
    with tempfile.TemporaryDirectory() as folder:
        specifiers = {name: f"=={version}" for name, version in changes.versions.items()}
        for name, (wheel, path) in changes.files.items():
            # uv goes by the file's name, which the cache does not keep.
            Path(folder, wheel.name).symlink_to(path)
            specifiers[name] = f" @ {Path(folder, wheel.name).as_uri()}"
        requirements, overrides = changed(inputs, specifiers, needs.get("vllm-ascend", []), torch)
        for name, override in by_name(own_overrides).items():
            # An override must not turn the user's wheel into one from the index.
            overrides[name] = requirements[name] if name in changes.files else override
        try:
            versions = resolver.versions(requirements.values(), overrides.values(), preferred)
        except Conflict as conflict:
            raise InputError(f"{conflict}\n{_way_out(str(conflict), moved | of_files, overrides)}") from None
    for name, wanted in changes.versions.items():
        if name not in versions or not Specifier(f"=={wanted}").contains(versions[name], prereleases=True):
            raise InputError(
                f"`packages` asks for {name} {wanted}, but the override '{overrides[name]}' gives "
                f"{versions.get(name, 'none')}. Pass --override {name}=={wanted}, or change `packages`."
            )
    wheels = resolver.wheels(versions, [*named.values(), *(earlier.wheels.values() if earlier else ()), *base.values()])
    # The user's wheels stay in `packages`, since no index has them. What they replace stays in the lock.
    return wheels | {name: base[name] for name in changes.files if name in base}


def _way_out(conflict: str, versions: Mapping[str, Version], overridden: Mapping[str, str]) -> str:
    bound = (
        f"{name}=={version}" for name, version in versions.items() if re.search(rf"depends? on {name}\b", conflict)
    )
    example = next((pin for pin in bound if pin.partition("==")[0] not in overridden), "NAME==VERSION")
    return (
        "Pick other versions in `packages` or, if you know that a bound is too strict, set it aside with "
        f"--override {shlex.quote(example)}. A package with no wheel needs one of your own, by `url` or `path`."
    )
