"""Choosing among the user's .deb and .rpm files, without a repository and without touching the host's settings."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple, Sequence

from .. import system
from ..errors import HostError

QUERY = "@%{NAME} %{VERSION}-%{RELEASE}\n[%{PROVIDENAME}\n][%{FILENAMES}\n]"
UNMET = re.compile(r"^\s+(.+) is needed by (\(installed\) )?(\S+)-[^-\s]+-[^-\s]+$", re.MULTILINE)


class Rpm(NamedTuple):
    path: str
    name: str
    version: str
    provides: frozenset[str]


def apt_options(folder: Path, paths: Sequence[Path]) -> list[str]:
    """Make these files all that apt knows of. It then takes only those that it needs."""
    empty = folder / "empty"
    (empty / "partial").mkdir(parents=True)
    settings = {
        "Dir::Etc::SourceList": "/dev/null",
        "Dir::Etc::SourceParts": empty,
        "Dir::State::Lists": empty,
        "Dir::Cache::pkgcache": "",
        "Dir::Cache::srcpkgcache": "",
    }
    options = [word for key, value in settings.items() for word in ("-o", f"{key}={value}")]
    return [*options, *(f"--with-source={path}" for path in paths)]


def read_rpm(path: Path) -> Rpm:
    output = system.run(["rpm", "-qp", "--nosignature", "--qf", QUERY, path])
    head, *provides = output[output.index("@") + 1 :].splitlines()
    name, version = head.split()
    return Rpm(str(path), name, version, frozenset([*provides, f"{name}-{version}"]))


def best_first(rpms: Sequence[Rpm]) -> list[Rpm]:
    """One folder may serve several systems, so those with the host's own tag (el9, oe2203, ky10) lead."""
    release = system.attempt(["rpm", "-q", "--qf", "%{RELEASE}", "rpm"])[1]
    tags = re.findall(r"\.([a-z]{2,}\d+)", release)

    def rank(rpm: Rpm) -> tuple[bool, list[int]]:
        return any(f".{tag}" in rpm.version for tag in tags), [int(part) for part in re.findall(r"\d+", rpm.version)]

    return sorted(rpms, key=rank, reverse=True)


def provider(wanted: str, rpms: Sequence[Rpm]) -> Rpm | None:
    """`wanted` is a name, perhaps with a version, or a choice such as (a or b)."""
    choice = wanted.startswith("(")
    words = re.split(r" (?:if|unless) ", wanted[1:-1])[0].split() if choice else wanted.split()[:1]
    exact = re.search(r" = (?:\d+:)?(\S+)$", wanted)
    for word in words:
        found = [rpm for rpm in rpms if rpm.provides & {word, word.strip("()")}]
        if found:
            return min(found, key=lambda rpm: (bool(exact and rpm.version != exact.group(1)), rpm.name != word))
    return None


def needed_rpms(names: Sequence[str], paths: Sequence[Path]) -> list[str]:
    """dnf installs every file that it is given, so rpm is asked what is unmet until nothing is."""
    rpms = best_first([read_rpm(path) for path in paths])
    chosen: dict[str, Rpm] = {}
    unmet = {name: f"there is no file for {name}" for name in names}
    while unmet:
        others = [rpm for rpm in rpms if rpm.name not in chosen]
        found = {wanted: provider(wanted, others) for wanted in unmet}
        lacking = [unmet[wanted] for wanted, rpm in found.items() if not rpm]
        if lacking and (not chosen or len(lacking) == len(unmet)):
            raise HostError("; ".join(lacking))
        chosen.update({rpm.name: rpm for rpm in found.values() if rpm})
        _, trial = system.attempt(["rpm", "-U", "--test", "--nosignature", *(rpm.path for rpm in chosen.values())], 600)
        # An installed package that needs the old version of another must move with it.
        unmet = {
            needer if there else wanted: f"{needer} needs {wanted}" for wanted, there, needer in UNMET.findall(trial)
        }
    return [rpm.path for rpm in chosen.values()]
