"""Which wheels fit a host, and the format of wheel locks."""

import json
import re
from collections.abc import Iterable
from functools import cache

from packaging.tags import Tag, compatible_tags, cpython_tags
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from ocrfleet.errors import InputError
from ocrfleet.release.contents import Blob, Platform

LOCK_FORMAT = 1
_LEGACY_NAMES = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


def major_minor(version: str) -> tuple[int, int]:
    """(2, 36) for "2.36-9"; (0, 0), which is older than everything, for what is no version."""
    match = re.match(r"(\d{1,9})(?:\.(\d{1,9}))?", version)
    return (int(match[1]), int(match[2] or 0)) if match else (0, 0)


def python_digits(platform: Platform) -> str:
    return "{}{}".format(*major_minor(platform.python))


def describe(platform: Platform) -> str:
    return f"Python {platform.python} on {platform.arch} with glibc {platform.glibc}"


@cache
def _ranks(platform: Platform) -> dict[Tag, int]:
    systems = []
    for minor in range(major_minor(platform.glibc)[1], 4, -1):
        systems.append(f"manylinux_2_{minor}_{platform.arch}")
        if minor in _LEGACY_NAMES:
            systems.append(f"{_LEGACY_NAMES[minor]}_{platform.arch}")
    systems.append(f"linux_{platform.arch}")
    python, abi = major_minor(platform.python), f"cp{python_digits(platform)}"
    tags = [*cpython_tags(python, [abi], systems), *compatible_tags(python, abi, systems)]
    return {tag: rank for rank, tag in enumerate(tags)}


def identify(file: str) -> tuple[str, Version]:
    """The normalised distribution name and the version in a wheel's file name."""
    try:
        # The name becomes a path on hosts.
        if not re.fullmatch(r"[\w.+!-]+", file, re.ASCII):
            raise ValueError(file)
        name, version, _, _ = parse_wheel_filename(file)
    except ValueError:
        raise InputError(
            f"{file!r} is not a wheel's file name, which reads NAME-VERSION-PYTHON-ABI-PLATFORM.whl. "
            "Keep the name that the wheel was built with."
        ) from None
    return name, version


def best_wheel(files: Iterable[str], platform: Platform) -> str | None:
    """The file that pip would pick on that platform, among wheels of one version."""
    ranks = _ranks(platform)
    fitting = []
    for file in files:
        _, _, build, tags = parse_wheel_filename(file)
        if known := [ranks[tag] for tag in tags if tag in ranks]:
            fitting.append((-min(known), build, file))
    return max(fitting)[2] if fitting else None


def check_wheel(file: str, package: str, platform: Platform) -> None:
    name, _ = identify(file)
    if name != canonicalize_name(package):
        raise InputError(f"{file} is a wheel of {name}, not of {package}. List it under its own name in `packages`.")
    if not best_wheel([file], platform):
        raise InputError(f"{file} does not fit {describe(platform)}. Name a wheel of {name} that does in `packages`.")


def render_lock(wheels: Iterable[Blob]) -> str:
    lines = []
    for wheel in sorted(wheels, key=lambda wheel: identify(wheel.name)):
        name, version = identify(wheel.name)
        entry = {"name": name, "version": str(version), "file": wheel.name, "sha256": wheel.sha256, "size": wheel.size}
        lines.append(json.dumps(entry))
    return f'{{"format": {LOCK_FORMAT}, "packages": [\n' + ",\n".join(lines) + "\n]}\n"


def parse_lock(text: bytes, where: str) -> dict[str, Blob]:
    """A lock's wheels by distribution name."""
    try:
        lock = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not a wheel lock: it is not JSON ({error}).") from None
    if not isinstance(lock, dict) or not isinstance(lock.get("format"), int):
        raise InputError(f'{where} is not a wheel lock: it has no "format" number.')
    if lock["format"] != LOCK_FORMAT:
        raise InputError(f"{where} has format {lock['format']}, but this ocrfleet reads {LOCK_FORMAT}. Upgrade it.")
    if not isinstance(lock.get("packages"), list):
        raise InputError(f'{where} is not a wheel lock: it has no "packages" list.')
    wheels: dict[str, Blob] = {}
    for number, entry in enumerate(lock["packages"], 1):
        try:
            wheel = Blob(name=entry["file"], sha256=entry["sha256"], size=entry["size"])
            name, version = identify(wheel.name)
            sound = (canonicalize_name(entry["name"]), Version(entry["version"])) == (name, version)
        except (KeyError, TypeError, ValueError, AttributeError, InputError):
            sound = False
        if not sound or not re.fullmatch(r"[0-9a-f]{64}", wheel.sha256):
            raise InputError(
                f"{where}: package {number} needs a wheel's `file` name, the `name` and `version` in that, "
                "a lower-case `sha256` and a `size`."
            )
        if name in wheels:
            raise InputError(f"{where} lists {name} twice. Keep one.")
        wheels[name] = wheel
    return wheels
