"""Finding wheels on the user's package indexes. Imported only when one is asked."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import quote, urlsplit

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version
from pypi_simple import (
    ACCEPT_JSON_PREFERRED,
    PYPI_SIMPLE_ENDPOINT,
    DistributionPackage,
    ProjectPage,
    UnsupportedRepoVersionError,
)

from ocrfleet.artifacts.fetch.cache import Cache
from ocrfleet.artifacts.fetch.download import Missing, download, local_path, persistently, request
from ocrfleet.artifacts.fetch.source import stated_hash
from ocrfleet.errors import FleetError, InputError
from ocrfleet.network.pip_settings import pip_setting
from ocrfleet.network.urls import public, split_login
from ocrfleet.release.contents import Blob, Platform
from ocrfleet.release.wheels import best_wheel, describe, identify


def endpoints(mirror: str | None) -> list[str]:
    """The indexes to ask, in order."""
    if mirror:
        return [mirror]
    main = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL") or pip_setting("index-url")
    extra = " ".join(os.environ.get(name, "") for name in ("UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL"))
    # uv lets an index have a name, as in internal=https://...
    return [re.sub(r"^[\w.-]+=", "", url) for url in (*extra.split(), main or PYPI_SIMPLE_ENDPOINT)]


def _page(url: str, package: str) -> list[DistributionPackage]:
    try:
        if folder := local_path(url):
            return ProjectPage.from_html(package, (folder / "index.html").read_bytes(), url).packages
        with request(url, {"Accept": ACCEPT_JSON_PREFERRED}) as response:
            if "json" in response.headers.get("Content-Type", ""):
                return ProjectPage.from_json_data(json.loads(response.read()), str(response.url)).packages
            return ProjectPage.from_html(package, response.read(), str(response.url)).packages
    except (Missing, FileNotFoundError):
        return []
    except (ValueError, UnsupportedRepoVersionError):
        raise FleetError(f"{public(url)} is not a page of a package index. Check `mirrors.pypi`.") from None


def _wheels(package: str, mirror: str | None) -> Iterator[list[DistributionPackage]]:
    for endpoint in endpoints(mirror):
        bare, login = split_login(endpoint)
        origin = "{}://{}/".format(*urlsplit(bare)[:2])
        wheels = []
        for file in persistently(partial(_page, f"{endpoint.rstrip('/')}/{package}/", package)):
            # The index's login goes to the index alone, and a remote page may not name local files.
            if login and file.url.startswith(origin):
                file.url = file.url.replace("://", "://{}:{}@".format(*(quote(part, safe="") for part in login)), 1)
            with suppress(InputError):
                if identify(file.filename)[0] == package and (local_path(bare) or not local_path(file.url)):
                    wheels.append(file)
        yield wheels


def _asked(mirror: str | None) -> str:
    return ", ".join(map(public, endpoints(mirror)))


def locate(file: str, mirror: str | None) -> str:
    """The URL of a wheel that is known by name."""
    for wheels in _wheels(identify(file)[0], mirror):
        for wheel in wheels:
            if wheel.filename == file:
                return wheel.url
    raise FleetError(f"{file} is not on {_asked(mirror)}. Name an index that has it in `mirrors.pypi`.")


def _runs_on(wheel: DistributionPackage, platform: Platform) -> bool:
    try:
        # Only the minor version is known, so a late patch release is assumed.
        return SpecifierSet(wheel.requires_python or "").contains(f"{platform.python}.99")
    except InvalidSpecifier:
        return True


def _choose(package: str, version: Version, platform: Platform, mirror: str | None) -> DistributionPackage:
    """The best wheel of that version, or else of a local build of it such as +cpu."""
    seen = []
    for wheels in _wheels(package, mirror):
        versions = {identify(wheel.filename)[1] for wheel in wheels}
        builds = sorted((other for other in versions if other.local and Version(other.public) == version), reverse=True)
        for wanted in (version, *builds):
            files = {wheel.filename: wheel for wheel in wheels if identify(wheel.filename)[1] == wanted}
            seen += list(files)
            if best := best_wheel([name for name, wheel in files.items() if _runs_on(wheel, platform)], platform):
                return files[best]
    there = f"It has {', '.join(sorted(seen)[:8])}" if seen else "It has no wheel of that version at all"
    raise InputError(
        f"No wheel of {package} {version} on {_asked(mirror)} fits {describe(platform)}. {there}. "
        "Nothing is built from source: pick another version, or name a wheel with `url` or `path`."
    )


def download_listed(cache: Cache, url: str, file: str, listed: str | None) -> Blob:
    with cache.explained(file):
        blob = download(cache, url, file, listed)
    if listed not in (None, blob.sha256):
        raise FleetError(f"{file} has sha256 {blob.sha256}, but the index lists {listed}. Try another index.")
    return blob


def chosen_wheel(cache: Cache, package: str, version: Version, platform: Platform, mirror: str | None) -> Blob:
    """The index's best fit, which is downloaded only if the index keeps its hash or size back."""
    found = _choose(package, version, platform, mirror)
    listed = stated_hash(found.digests["sha256"]) if found.digests.get("sha256") else None
    if listed and found.size:
        return Blob(name=found.filename, sha256=listed, size=found.size)
    return download_listed(cache, found.url, found.filename, listed)
