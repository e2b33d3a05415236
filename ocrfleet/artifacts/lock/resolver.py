"""Requirements made into one platform's wheels: uv picks the versions, and we the files."""

import sys
import tempfile
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from uv import find_uv_bin

from ocrfleet.artifacts.fetch import process
from ocrfleet.artifacts.fetch.cache import Cache
from ocrfleet.artifacts.fetch.index import chosen_wheel, download_listed, endpoints, locate
from ocrfleet.errors import FleetError, InputError
from ocrfleet.network.trust import trusting_environment
from ocrfleet.network.urls import public
from ocrfleet.release.contents import Blob, Platform
from ocrfleet.release.wheels import best_wheel, describe, identify, major_minor

# The manylinux_2_N that uv can resolve for.
_GLIBCS = (17, 28, *range(31, 41))
# uv's other variables would change what is resolved, without a trace in the lock.
_KEPT = ("UV_CACHE_DIR", "UV_HTTP_", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "UV_CONCURRENT_")


class Conflict(InputError):
    """No set of wheels meets the requirements."""


class Resolver:
    def __init__(self, cache: Cache, mirror: str | None, platform: Platform) -> None:
        self._cache = cache
        self._mirror = mirror
        self.platform = platform

    def versions(
        self,
        requirements: Iterable[str],
        overrides: Iterable[str],
        preferred: Iterable[Blob] = (),
        installed: Mapping[str, str] | None = None,
    ) -> dict[str, Version]:
        """What to take from the index, at the preferred wheels' or the installed versions wherever they will do."""
        glibc = max((minor for minor in _GLIBCS if minor <= major_minor(self.platform.glibc)[1]), default=_GLIBCS[0])
        argv = [find_uv_bin(), "pip", "compile", "requirements.in", "--override=overrides.in", "--output-file=out.txt"]
        argv += ["--no-config", "--quiet", "--color=never", "--no-header", "--no-annotate", "--only-binary=:all:"]
        argv += [f"--python={sys.executable}", f"--python-version={self.platform.python}"]
        argv += [f"--python-platform={self.platform.arch}-manylinux_2_{glibc}"]
        # In the environment, since an address may hold a login.
        *extra, main = endpoints(self._mirror)
        inherited = trusting_environment()
        env = {name: value for name, value in inherited.items() if name[:3] != "UV_" or name.startswith(_KEPT)}
        env |= {"UV_DEFAULT_INDEX": main, "UV_NO_WRAP": "1"} | ({"UV_INDEX": " ".join(extra)} if extra else {})
        # uv prefers the versions that it finds in its output file.
        pins = ["{}=={}".format(*identify(wheel.name)) for wheel in preferred]
        pins += [f"{name}=={version}" for name, version in (installed or {}).items()]
        with tempfile.TemporaryDirectory() as folder:
            for file, lines in {"requirements.in": requirements, "overrides.in": overrides, "out.txt": pins}.items():
                Path(folder, file).write_text("\n".join(lines), encoding="utf-8")
            doing = f"Resolving for {describe(self.platform)}"
            result = process.run([*argv, f"--directory={folder}"], env, lambda: self._cache.progress.tick(doing))
            if result.returncode:
                raise self._failure(public(result.stderr.decode(errors="replace")))
            found = [Requirement(line) for line in Path(folder, "out.txt").read_text(encoding="utf-8").splitlines()]
        return {canonicalize_name(pin.name): Version(clause.version) for pin in found for clause in pin.specifier}

    def _failure(self, output: str) -> FleetError:
        _, unsolvable, reason = output.partition("No solution found when resolving dependencies")
        if not unsolvable:
            return FleetError(f"uv could not resolve. Check the network and `mirrors.pypi`.\n{output.strip()}")
        lines = [line.strip(" :╰─▶").removeprefix("cause: ") for line in reason.splitlines()]
        reason = textwrap.indent("\n".join(filter(None, lines)), "  ")
        return Conflict(f"No set of wheels for {describe(self.platform)} meets every requirement:\n{reason}")

    def wheel(self, name: str, version: Version) -> Blob:
        return chosen_wheel(self._cache, name, version, self.platform, self._mirror)

    def wheels(self, versions: Mapping[str, Version], known: Iterable[Blob] = ()) -> dict[str, Blob]:
        """A known wheel keeps its hash, whatever the index serves today."""
        fitting = {identify(wheel.name): wheel for wheel in known if best_wheel([wheel.name], self.platform)}
        return {name: fitting.get((name, version)) or self.wheel(name, version) for name, version in versions.items()}

    def file(self, wheel: Blob) -> Path:
        download_listed(self._cache, locate(wheel.name, self._mirror), wheel.name, wheel.sha256)
        if path := self._cache.find(wheel.sha256, wheel.name):
            return path
        raise FleetError(f"{wheel.name} left the cache while it was read. Run again.")
