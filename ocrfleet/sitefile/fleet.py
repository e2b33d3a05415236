"""The part of a site file that says which hosts there are and how to reach them."""

import os
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ocrfleet.errors import InputError
from ocrfleet.site.hostnames import MAX_HOSTS, expand
from ocrfleet.site.model import Fleet, HostSettings, RolloutLimits
from ocrfleet.site.recipe import Model
from ocrfleet.site.ssh import Ssh
from ocrfleet.site.values import ServiceName, SiteName
from ocrfleet.sitefile.ansible import Inventory
from ocrfleet.sitefile.document import read_document
from ocrfleet.sitefile.faults import Faults, Place, Text, Tree, locate
from ocrfleet.sitefile.hosts import host_settings, laid_over
from ocrfleet.sitefile.layers import overlay, with_paths
from ocrfleet.sitefile.schema import build
from ocrfleet.ssh import passwords

# Every two services are compared.
MAX_SERVICES = 256
# Entries of `hosts` may overlap, and each is applied to every host that it names.
MAX_SETTINGS = 16 * MAX_HOSTS
_SERVICE_NAME: TypeAdapter[str] = TypeAdapter(ServiceName)


class _Named(Model):
    name: SiteName | None = None
    inventory: Path | None = None
    notify: Path | None = None


def site_file(path: Path | None = None) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path or os.environ.get("OCRFLEET_FILE") or "fleet.yml")))


def read_site_file(path: Path | None, faults: Faults) -> tuple[Path, dict[Text, Tree]]:
    # Here, since every command reads the site file before it starts another program.
    passwords.take_from_environment()
    file = site_file(path)
    if not os.path.exists(file):
        raise InputError(f"There is no site file {file}. Make one with `ocrfleet init`, or name one in OCRFLEET_FILE.")
    tree = read_document(file, faults)
    if tree is None:
        faults.check()
    return file, tree or {}


def load_fleet(path: Path | None = None) -> Fleet:
    """Hosts and the way to them. It works while recipes and all other keys are broken."""
    faults = Faults(_concerns_fleet)
    fleet = build_fleet(*read_site_file(path, faults), faults)
    faults.check()
    return fleet


def _concerns_fleet(place: Place) -> bool:
    match place.keys:
        case ("services", _, key, *_):
            return key == "hosts"
        case ("hosts", _, "serve" | "env", *_):
            return False
        case (key, *_):
            return key in ("name", "services", "hosts", "ssh", "gateways", "rollout", "inventory", "notify")
    return True


def build_fleet(file: Path, tree: Tree, faults: Faults) -> Fleet:
    """The sound parts, with the rest in `faults`."""

    def at(key: str) -> Place:
        return locate(tree, [key], Place(file))

    ssh = with_paths(overlay({}, tree.get("ssh") or {}), faults, "key", "config_file")
    plain = overlay({}, {key: tree[key] for key in tree if key in _Named.model_fields})
    named = build(_Named, with_paths(plain, faults, "inventory", "notify"), Place(file), faults) or _Named()
    try:
        inventory = Inventory.read(named.inventory) if named.inventory else Inventory()
    except ValueError as error:
        faults.add(at("inventory"), str(error))
        inventory = Inventory(named.inventory, None)
    fleet = Fleet(
        file=file,
        **dict(named),
        members=_members(tree.get("services"), at("services"), faults, inventory),
        hosts=_settings(tree.get("hosts") or {}, at("hosts"), faults, inventory),
        ssh=build(Ssh, ssh, at("ssh"), faults) or Ssh(),
        gateways=_hosts(tree.get("gateways") or [], at("gateways"), faults, inventory),
        rollout=build(RolloutLimits, overlay({}, tree.get("rollout") or {}), at("rollout"), faults) or RolloutLimits(),
    )
    try:
        logins = {host: login for host in fleet.all_hosts if (login := inventory.login(host))} if inventory.file else {}
    except ValueError as error:
        faults.add(at("inventory"), str(error))
        return fleet
    return fleet.model_copy(update={"logins": logins})


def _members(services: Tree, place: Place, faults: Faults, inventory: Inventory) -> dict[str, list[str]]:
    if not services or not isinstance(services, dict):
        faults.add(place, 'needs at least one service, by name: "services: {ocr: {recipe: NAME, hosts: [HOST]}}"')
        return {}
    if len(services) > MAX_SERVICES:
        faults.add(place, f"has more than {MAX_SERVICES} services, the limit. Split the site file")
        faults.check()
    members = {}
    for name, service in services.items():
        try:
            _SERVICE_NAME.validate_python(str(name))
        except ValidationError as error:
            faults.add(name.place, error.errors()[0]["msg"].removeprefix("Value error, "))
        if not isinstance(service, dict):
            faults.add(name.place, "must be a map with recipe and hosts. Check the indentation")
        elif not service.get("hosts"):
            faults.add(locate(service, ["hosts"], name.place), 'has no hosts. List them: "hosts: [atlas-01]"')
        else:
            members[str(name)] = _hosts(service["hosts"], locate(service, ["hosts"], name.place), faults, inventory)
    return members


def _hosts(written: Tree, place: Place, faults: Faults, inventory: Inventory) -> list[str]:
    hosts: dict[str, None] = {}
    listed = 0
    for pattern in written if isinstance(written, list) else [written]:
        if not isinstance(pattern, Text):
            faults.add(place, 'must be a list of names or ranges, such as [gw-1, "atlas-[01:16]"]')
            continue
        try:
            if pattern.startswith("@"):
                # Groups may overlap.
                names = [name for name in inventory.hosts_of(pattern[1:]) if name not in hosts]
            else:
                names = expand(pattern)
        except ValueError as error:
            faults.add(pattern.place, str(error))
            continue
        if twice := [name for name in names if name in hosts]:
            faults.add(pattern.place, f"lists {twice[0]} twice. List each host once")
        hosts |= dict.fromkeys(names)
        listed += len(names)
        if listed > MAX_HOSTS:
            faults.add(place, f"lists more than {MAX_HOSTS} hosts, the limit")
            break
    return list(hosts)


def _settings(written: Tree, place: Place, faults: Faults, inventory: Inventory) -> dict[str, HostSettings]:
    if not isinstance(written, dict):
        faults.add(place, "holds settings by host, as in {atlas-07: {exclude_devices: [3]}}. List hosts in a service")
        return {}
    settings: dict[str, HostSettings] = {}
    named = 0
    for pattern, tree in written.items():
        names = _hosts(pattern, place, faults, inventory)
        named += len(names)
        if own := host_settings(tree, pattern.place, faults):
            settings |= {name: laid_over(settings[name], own) if name in settings else own for name in names}
        if len(settings) > MAX_HOSTS or named > MAX_SETTINGS:
            faults.add(place, f"names more than {MAX_HOSTS} hosts, or {MAX_SETTINGS} with repeats, the limit")
            faults.check()
    return settings
