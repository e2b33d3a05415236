"""A recipe, or a service's overrides, brought to one form and laid over what it extends."""

import os
import re
from pathlib import PurePath

from ocrfleet.site.recipe import Package, Patch, WeightsSource
from ocrfleet.sitefile.faults import Faults, Text, Tree
from ocrfleet.sitefile.flags.names import check_typed, normal_flags, typed_json

_BY_KEY = ("serve", "env", "requires", "gate", "os_packages", "container", "pipeline", "documents")
_SECTIONS = (*_BY_KEY, "ask", "packages", "patches", "weights")
# What lies below these is the engine's, where a key without a value has its own rules.
_OPAQUE = ("serve", "env", "settings", "defaults", "vllm_xargs")


def absolute(path: Text) -> Text:
    """Against the file that holds the path, wherever the command is run."""
    return Text(os.path.normpath(path.place.file.parent / os.path.expanduser(path)), path.place)


def with_paths(tree: Tree, faults: Faults, *keys: str) -> Tree:
    if not isinstance(tree, dict):
        return tree
    return tree | {key: _as_path(value, faults) for key, value in tree.items() if key in keys}


def _as_path(value: Tree, faults: Faults) -> Tree:
    if isinstance(value, list):
        return [_as_path(item, faults) for item in value]
    if not isinstance(value, Text):
        return value
    if not value:
        faults.add(value.place, "is empty. Give a path, or leave the key out")
    elif "://" in value:
        faults.add(value.place, "is a URL, but must be a path on this machine")
    return absolute(value)


def _without_hollow(tree: Tree) -> Tree:
    """A section whose lines are all commented out changes nothing, though YAML reads it as null, which removes."""
    if not isinstance(tree, dict):
        return tree
    return {key: value if key in _OPAQUE else _without_hollow(value) for key, value in tree.items() if not key.hollow}


def normal_layer(written: dict[Text, Tree], faults: Faults) -> dict[str, Tree]:
    layer: dict[str, Tree] = {
        key: value for key, value in _without_hollow(written).items() if not (key.bare and key in _SECTIONS)
    }
    if isinstance(layer.get("serve"), dict):
        layer["serve"] = normal_flags(layer["serve"], faults)
    if isinstance(layer.get("env"), dict):
        _check_env(layer["env"], faults)
    if isinstance(layer.get("packages"), dict | list):
        layer["packages"] = _packages(layer["packages"], faults)
    if isinstance(layer.get("patches"), dict | list):
        layer["patches"] = _patches(layer["patches"], faults)
    if "weights" in layer:
        layer["weights"] = with_paths(layer["weights"], faults, "path")
    if "hooks" in layer:
        layer["hooks"] = with_paths(overlay({}, layer["hooks"]), faults, "before_start", "after_stop")
    if isinstance(golden := layer.get("golden"), Text | dict):
        whole = {Text("path", golden.place): golden} if isinstance(golden, Text) else golden
        layer["golden"] = with_paths(whole, faults, "path")
    if isinstance(pipeline := layer.get("pipeline"), dict):
        layer["pipeline"] = {key: _entry(key, value, faults) for key, value in pipeline.items()}
    if isinstance(ask := layer.get("ask"), dict):
        layer["ask"] = {key: _entry(key, value, faults) if key in _OPAQUE else value for key, value in ask.items()}
    if isinstance(lock := layer.get("lock"), Text) and ("/" in lock or lock.endswith(".json")):
        return dict(with_paths(layer, faults, "lock"))
    return layer


def _entry(key: Text, value: Tree, faults: Faults) -> Tree:
    try:
        return typed_json(value) if key in _OPAQUE else with_paths(value, faults, "path")
    except ValueError as error:
        faults.add(key.place, str(error))
        return None


def _check_env(env: dict[Text, Tree], faults: Faults) -> None:
    for name, value in env.items():
        if name.bare:
            faults.add(name.place, 'has no value. Write "" for an empty one, or null to remove the recipe\'s')
        elif isinstance(value, Text):
            try:
                check_typed(value)
            except ValueError as error:
                faults.add(name.place, str(error))


def _unique(entries: list[tuple[Text, Tree]], faults: Faults) -> dict[Text, Tree]:
    found: dict[Text, Tree] = {}
    for name, entry in entries:
        if name in found:
            faults.add(name.place, f'is a duplicate: another entry is named "{name}" too. Keep one')
        found[name] = entry
    return found


def _packages(written: Tree, faults: Faults) -> Tree:
    if isinstance(written, list):
        if not all(isinstance(item, Text) for item in written):
            return written
        pairs: list[tuple[Text, Tree]] = []
        for item in written:
            name, equals, version = (part.strip() for part in item.partition("=="))
            if equals:
                pairs.append((Text(name, item.place), Text(version, item.place)))
            else:
                faults.add(item.place, f'"{item}" is not pinned. Write name==version')
    else:
        pairs = list(written.items())
    entries = []
    for key, entry in pairs:
        if isinstance(entry, Text):
            entry = {"version": Text(entry.removeprefix("=="), entry.place)}
        entries.append((Text(re.sub(r"[-_.]+", "-", key).lower(), key.place), with_paths(entry, faults, "path")))
    return _unique(entries, faults)


def _patches(written: Tree, faults: Faults) -> Tree:
    if isinstance(written, list):
        pairs = []
        for item in written:
            entry = {"path": item} if isinstance(item, Text) else dict(item) if isinstance(item, dict) else {}
            source = next((entry[key] for key in ("path", "url", "lru_cache", "file") if key in entry), None)
            name = entry.pop("name", None)
            if name is None and isinstance(source, Text):
                name = Text(re.sub(r"[^A-Za-z0-9._]+", "-", PurePath(source).stem).strip("-._"), source.place)
            if not isinstance(name, Text):
                return written
            pairs.append((name, entry))
        written = _unique(pairs, faults)
    patches = {}
    for name, entry in written.items():
        # To git, a colon before the first slash marks a remote, as in https://… and git@host:repo.
        git = entry.get("git") if isinstance(entry, dict) else None
        remote = isinstance(git, str) and re.match(r"\w[^/]*:", git)
        patches[name] = with_paths(entry, faults, "path", *(() if remote else ("git",)))
    return patches


def overlay(base: Tree, over: Tree) -> Tree:
    """Key by key, in the base's order. A replaced key takes the place where it was written last."""
    if not isinstance(over, dict):
        return over
    base = base if isinstance(base, dict) else {}
    latest = {key: key for key in over}
    merged = {latest.get(key, key): value for key, value in (base | over).items()}
    return {key: value for key, value in merged.items() if value is not None}


def _resourced(base: Tree, over: Tree, sources: tuple[str, ...], pins: tuple[str, ...]) -> Tree:
    """Field by field, but a new source drops the old one with all that pinned it."""
    if isinstance(base, dict) and isinstance(over, dict) and any(over.get(source) for source in sources):
        base = {key: value for key, value in base.items() if key not in (*sources, *pins)}
    return overlay(base, over)


def _package(base: Tree, over: Tree) -> Tree:
    return _resourced(base, over, Package.SOURCES, ("member", "sha256", "index"))


def _patch(base: Tree, over: Tree) -> Tree:
    same_kind = all(isinstance(side, dict) for side in (base, over)) and any(
        base.get(source) and over.get(source) for source in ("git", "lru_cache")
    )
    return _resourced(base, over, Patch.SOURCES, ("ref", "sha256") if same_kind else ("ref", "sha256", "file"))


def _ask(base: Tree, over: Tree) -> Tree:
    if isinstance(over, dict):
        prompts = base.get("prompts") if isinstance(base, dict) else None
        over = {key: overlay(prompts, value) if key == "prompts" else value for key, value in over.items()}
    return overlay(base, over)


def merge(base: dict[str, Tree], over: dict[str, Tree]) -> dict[str, Tree]:
    over = dict(over)
    for key, value in over.items():
        old = base.get(key)
        if key in _BY_KEY:
            over[key] = overlay(old, value)
        elif key == "ask":
            over[key] = _ask(old, value)
        elif key == "weights":
            over[key] = _resourced(old, value, WeightsSource.SOURCES, ("revision", "sha256"))
        elif key in ("packages", "patches") and isinstance(value, dict):
            old = old if isinstance(old, dict) else {}
            combine = _package if key == "packages" else _patch
            over[key] = overlay(old, {name: combine(old.get(name), entry) for name, entry in value.items()})
    return dict(overlay(base, over))
