"""A whole site file, with its recipes merged in."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from ocrfleet.site.hostnames import expand
from ocrfleet.site.model import Fleet, Service, Site
from ocrfleet.site.values import suggest
from ocrfleet.sitefile.conflicts import conflicts, golden_faults
from ocrfleet.sitefile.faults import Faults, Place, Text, Tree, locate
from ocrfleet.sitefile.flags.check import check_service_flags
from ocrfleet.sitefile.fleet import build_fleet, read_site_file
from ocrfleet.sitefile.layers import merge, normal_layer, overlay, with_paths
from ocrfleet.sitefile.recipes import check_merged, recipe_tree
from ocrfleet.sitefile.schema import build, known_keys, written_keys
from ocrfleet.sitefile.secrets import with_secrets_apart
from ocrfleet.text import lookalike

_SITE_KEYS = ["version", *written_keys(Site)]
_OWN_KEYS = Site.model_fields.keys() - Fleet.model_fields.keys() - {"services"}
_PATH_KEYS = {"tls": ("cert", "key"), "cann": ("files",)}
_ADDRESS_KEYS = {"mirrors", "jump", "url", "git"}
_SERVICE_KEYS = written_keys(Service)


def load_site(
    path: Path | None = None,
    *,
    check_paths: bool = False,
    check_flags: bool = False,
    warn: Callable[[str], None] | None = None,
) -> Site:
    """The site, or an InputError that lists every fault.

    `check_paths` also looks for the local files and the golden task that it names, which few commands need.
    `check_flags` also holds `serve` against its vLLM's flags. A bad one must stop only what would deploy it.
    `warn` is told of what can be used, but is unlikely to be meant.
    """
    faults = Faults()
    file, written = read_site_file(path, faults)
    tree: Tree = known_keys(written, _SITE_KEYS, faults)
    fleet = build_fleet(file, tree, faults)
    services, merged = {}, {}
    for name, overrides in tree["services"].items() if isinstance(tree.get("services"), dict) else ():
        if isinstance(overrides, dict):
            merged[name], service = _service(name, overrides, fleet.members.get(name, []), faults)
            if service:
                services[service.name] = service
                if check_flags:
                    check_service_flags(service, merged[name], name.place, faults)
    rest = overlay({}, {key: value for key, value in tree.items() if key in _OWN_KEYS})
    for key in rest:
        rest[key] = with_paths(overlay({}, rest[key]), faults, *_PATH_KEYS.get(key, ()))
    rest = with_paths(rest, faults, "os_package_files")
    sound = dict(fleet) | {"services": services}
    site = build(Site, rest | sound, Place(file), faults) or Site(**sound)
    _check_hosts_used(tree.get("hosts"), fleet, faults)
    if check_flags:
        _check_host_flags(site, tree, faults)
    for keys, message in conflicts(site):
        faults.add(locate(tree, keys, Place(file)), message)
    if check_paths:
        for keys, local in _local_paths(site):
            if not os.path.exists(local) and not re.search(r"\{(arch|python)\}", str(local)):
                place = locate(tree | {"services": merged}, keys, Place(file))
                faults.add(place, f"{local} does not exist. A relative path counts from the file that holds it")
        for keys, message in golden_faults(site):
            faults.add(locate(tree, keys, Place(file)), message)
    faults.check()
    if warn:
        _doubt_addresses(tree | {"services": merged}, faults)
        for doubt in faults.doubts:
            warn(doubt)
    return site


def _doubt_addresses(tree: Tree, faults: Faults) -> None:
    for child in tree.values() if isinstance(tree, dict) else ():
        _doubt_addresses(child, faults)
    if isinstance(tree, Text) and _ADDRESS_KEYS & {*tree.place.keys} and not tree.quoted and (odd := lookalike(tree)):
        faults.doubt(tree.place, f"holds the full-width or typographic {odd}. Type it in ASCII, or quote the value")


def _service(name: Text, written: dict[Text, Tree], hosts: list[str], faults: Faults) -> tuple[Tree, Service | None]:
    overrides = known_keys(written, _SERVICE_KEYS, faults)
    key = next((key for key in overrides if key == "recipe"), None)
    if key is None:
        faults.add(name.place, 'lacks the key "recipe". `ocrfleet recipes` lists the shipped ones')
    recipe = None if key is None else recipe_tree(key, overrides[key], faults)
    tree = merge(recipe or {}, normal_layer(overrides, faults))
    check_merged(tree, faults)
    tree = with_secrets_apart(tree, faults)
    given = {"name": name, "hosts": hosts} | ({"recipe": ""} if recipe is None else {})
    return tree, build(Service, tree | given, name.place, faults, partial=recipe is None)


def _check_host_flags(site: Site, tree: Tree, faults: Faults) -> None:
    entries = tree["hosts"].items() if isinstance(tree.get("hosts"), dict) else ()
    layers = [normal_layer(entry, Faults()).get("serve") for _, entry in entries if isinstance(entry, dict)]
    # For the lines of the flags.
    written = {"serve": {name: each for layer in layers if isinstance(layer, dict) for name, each in layer.items()}}
    for service in site.services.values() if written["serve"] else ():
        variants = (site.on_host(service, host) for host in service.hosts)
        for each in {repr(each.serve): each for each in variants if each.serve != service.serve}.values():
            check_service_flags(each, written, locate(tree, ["hosts"], Place(site.file)), faults)


def _check_hosts_used(settings: Tree, fleet: Fleet, faults: Faults) -> None:
    used = set(fleet.all_hosts)
    if not isinstance(settings, dict) or not used or not all(fleet.members.values()):
        return
    for pattern in settings:
        try:
            unused = [host for host in expand(pattern) if host not in used]
        except ValueError:
            continue  # Reported when the settings were read.
        if unused:
            advice = suggest(unused[0], fleet.all_hosts[:64])
            faults.add(pattern.place, f"no service runs on {unused[0]}, and it is no gateway. {advice}")


def _local_paths(site: Site) -> Iterator[tuple[tuple[str, ...], Path | str]]:
    paths: dict[tuple[str, ...], Path | str | None] = {
        ("ssh", "key"): site.ssh.key,
        ("ssh", "config_file"): site.ssh.config_file,
        ("notify",): site.notify,
    }
    if site.tls:
        paths |= {("tls", "cert"): site.tls.cert, ("tls", "key"): site.tls.key}
    for name, service in site.services.items():
        keys = ("services", name)
        paths[(*keys, "weights", "path")] = service.weights.path if service.weights else None
        paths[(*keys, "golden", "path")] = service.golden.path if service.golden else None
        paths |= {(*keys, "hooks", when): script for when, script in service.hooks}
        paths[(*keys, "lock")] = service.lock
        for package, wheel in service.packages.items():
            paths[(*keys, "packages", package, "path")] = wheel.path
        for title, patch in service.patches.items():
            paths[(*keys, "patches", title, "path")] = patch.path
            paths[(*keys, "patches", title, "git")] = patch.git
    # What is not absolute by now is a shipped lock or a remote repository.
    yield from ((keys, path) for keys, path in paths.items() if path and os.path.isabs(path))
    yield from ((("os_package_files",), path) for path in site.os_package_files)
    yield from ((("cann", "files"), path) for path in (site.cann.files if site.cann else ()))
