"""How two releases differ, in a few words and line by line. A value that may be a secret is never shown."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from ocrfleet.release.model import Release
from ocrfleet.site.argv import flags_by_name
from ocrfleet.text import without_credentials

# Not "tokens" or "tokenizer".
_SECRET = re.compile(r"(?i)secret|passw|credential|(?<![a-z])(key|token|auth)(?![a-z])")
_NONE = "(none)"
_WHOLE = {
    **{name: name for name in ("weights", "image", "container", "engine", "pipeline", "vlm", "gate", "start_timeout")},
    "documents": "documents",
    "direct_port": "expose or port",
    "direct_key": "api_key",
    "per_device": "replicas_per_device",
}


def _changed(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    return [name for name in {**old, **new} if old.get(name) != new.get(name)]


def changed_names(old: Mapping[str, object], new: Mapping[str, object]) -> str:
    names = _changed(old, new)
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


@lru_cache
def differences(old: Release, new: Release) -> str:
    """By name alone."""
    named = {
        "packages": changed_names(old.packages, new.packages),
        "patches": changed_names(old.patches, new.patches),
        "flags": changed_names(flags_by_name(old.flags), flags_by_name(new.flags)),
        "env": changed_names(old.env | old.secrets, new.env | new.secrets),
        "hooks": changed_names(old.hooks, new.hooks),
    }
    whole = _WHOLE | ({"weights": "server code"} if new.documents else {})
    if old.filter and new.filter:
        named["request filter"] = changed_names(old.filter.model_dump(), new.filter.model_dump())
    else:
        whole["filter"] = "request filter"
    parts = [f"{kind} ({names})" for kind, names in named.items() if names]
    parts += [label for field, label in whole.items() if getattr(old, field) != getattr(new, field)]
    return "changed " + ", ".join(parts or ["runtime" if old.runtime != new.runtime else "order of flags"])


def flag_value(words: Sequence[str] | None) -> str:
    """`words` begin with the flag."""
    if words is None:
        return _NONE
    values = [words[0].partition("=")[2]] if "=" in words[0] else words[1:]
    if values and _SECRET.search(" ".join(words)):
        return "***"
    return without_credentials(shlex.join(values)) or "(given)"


def _versions(old: str | None, new: str | None) -> str:
    """Each is a version and the start of a hash, which shows only where the versions are equal."""
    before, after = (each.split()[0] if each else _NONE for each in (old, new))
    return f"{before} -> {after}" if before != after else f"{old} -> {new}"


def _lines(old: Release, new: Release) -> Iterator[str]:
    before, after = flags_by_name(old.flags), flags_by_name(new.flags)
    for name in _changed(before, after):
        yield f"{name} {flag_value(before.get(name))} -> {flag_value(after.get(name))}"
    for name in _changed(old.packages, new.packages):
        yield f"{name} {_versions(old.packages.get(name), new.packages.get(name))}"
    hidden = {
        "patch": (old.patches, new.patches),
        "env": (old.env | old.secrets, new.env | new.secrets),
        "hook": (old.hooks, new.hooks),
    }
    for kind, (had, has) in hidden.items():
        for name in _changed(had, has):
            yield f"{kind} {name} {'added' if name not in had else 'removed' if name not in has else 'changed'}"
    for name in ("weights", "image", "engine", "start_timeout"):
        if getattr(old, name) != getattr(new, name):
            label = "server code" if name == "weights" and new.documents else name
            yield f"{label} {getattr(old, name) or _NONE} -> {getattr(new, name) or _NONE}"
    if old.documents and new.documents:
        limits = old.documents.model_dump(), new.documents.model_dump()
        yield from (f"documents.{name} {limits[0][name]} -> {limits[1][name]}" for name in _changed(*limits))
    gates = old.gate.model_dump(mode="json"), new.gate.model_dump(mode="json")
    yield from (f"gate.{name} {gates[0][name]} -> {gates[1][name]}" for name in _changed(*gates))


@lru_cache
def changed_values(old: Release, new: Release) -> tuple[str, ...]:
    """Such as "--max-num-seqs 256 -> 77". Variables go by name alone."""
    return tuple(_lines(old, new))
