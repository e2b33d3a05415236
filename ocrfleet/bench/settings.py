"""The settings that --try names, read by the site file's own rules."""

import itertools
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml
from pydantic import JsonValue

from ocrfleet.bench.results import Settings
from ocrfleet.errors import InputError
from ocrfleet.onhost.layout import MOST_PER_DEVICE
from ocrfleet.site.model import Service, Site
from ocrfleet.site.recipe import Patch
from ocrfleet.site.values import suggest
from ocrfleet.sitefile import load_recipe, shipped_recipes
from ocrfleet.sitefile.faults import Faults, Place, Text, Tree
from ocrfleet.sitefile.flags.names import check_owned
from ocrfleet.sitefile.layers import normal_layer, overlay
from ocrfleet.sitefile.schema import build

# Each takes a start of the engine, which is minutes.
MOST_VARIANTS = 32
PIECE = re.compile(r""""(?:[^"\\]|\\.)*"|(?<!\w)'[^']*'|.""", re.DOTALL)
UNPRINTABLE = "holds a character that cannot be printed"
SWITCH = {"on": True, "true": True, "off": False, "false": False}
# Where faults are said to be. It is taken off the messages again.
NOWHERE = Path("--try")
PER_DEVICE = "replicas_per_device"


@dataclass(frozen=True)
class Variation:
    # serve, env, patches or replicas_per_device.
    section: str
    name: str
    # None takes it away. For a patch, true keeps it.
    value: JsonValue
    label: str


@dataclass(frozen=True)
class Variant:
    name: str
    service: Service
    # What to write in the site file.
    settings: Settings


def split_values(text: str) -> list[str]:
    """At the commas that are in no brackets and no quotes."""
    values, depth = [""], 0
    for piece in PIECE.findall(text):
        depth += (piece in ("[", "{")) - (piece in ("]", "}"))
        if piece == "," and not depth:
            values.append("")
        elif depth < 0 or piece == '"':
            raise ValueError("has a bracket or a quote with no partner")
        else:
            values[-1] += piece
    if depth:
        raise ValueError("has a bracket or a quote with no partner")
    return [value.strip() for value in values]


def as_written(value: str, place: Place) -> Text | None:
    if value == "null":
        return None
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        text = json.loads(value) if value[0] == '"' else value[1:-1]
        if not text.isprintable():
            raise ValueError(UNPRINTABLE)
        return Text(text, place, quoted=True)
    return Text(value, place)


def known_patches(site: Site, service: Service) -> dict[str, Patch]:
    """With those of its recipe that the site file takes away."""
    shipped = service.recipe in shipped_recipes()
    recipe = load_recipe(service.recipe if shipped else str(site.file.parent / Path(service.recipe).expanduser()))
    return recipe.patches | service.patches


def read_choice(site: Site, service: Service, key: str, value: str) -> Variation:
    section, _, name = key.partition(".") if key.startswith(("env.", "patches.", "serve.")) else ("serve", "", key)
    label = f"{key.lstrip('-')}={value}"
    if key == PER_DEVICE:
        if service.accelerator == "cpu":
            raise ValueError(f"is for cards, and {service.name} runs on the CPU")
        if value not in map(str, range(1, MOST_PER_DEVICE + 1)):
            raise ValueError(f"takes numbers from 1 to {MOST_PER_DEVICE}")
        return Variation(PER_DEVICE, PER_DEVICE, int(value), label)
    if section == "patches":
        if name not in (patches := known_patches(site, service)):
            raise ValueError(
                f"names no patch of {service.name}. {suggest(name, patches) if patches else 'It has none'}"
            )
        if value.lower() not in SWITCH:
            raise ValueError("takes on or off")
        return Variation(section, name, SWITCH[value.lower()] or None, label)
    if section == "serve" and service.engine == "pipeline":
        raise ValueError(f"is a flag of vLLM, and {service.name} is a pipeline. Try it with --service {service.vlm}")
    place, faults = Place(NOWHERE), Faults()
    layer = normal_layer({Text(section, place): {Text(name, place): as_written(value, place)}}, faults)
    check_owned({section: overlay({}, layer[section])}, faults)
    own = service.model_dump(include={"name", "recipe", "hosts", "accelerator", "weights"})
    build(Service, own | {section: overlay({}, layer[section])}, place, faults)
    try:
        faults.check()
    except InputError as error:
        raise ValueError(str(error).splitlines()[0].removeprefix(f"{place}: ")) from None
    ((name, typed),) = layer[section].items()
    if name == "served-model-name":
        raise ValueError("changes the name that clients ask for, and not the speed")
    return Variation(section, str(name), json.loads(json.dumps(typed)), label)


def read_option(site: Site, service: Service, option: str) -> list[Variation]:
    key, _, text = option.partition("=")
    try:
        if not option.isprintable():
            raise ValueError(UNPRINTABLE)
        if not key or not all(values := split_values(text)):
            raise ValueError("needs a key and values, as in max-num-seqs=64,256. null takes a setting away")
        return [read_choice(site, service, key.strip(), value) for value in dict.fromkeys(values)]
    except ValueError as error:
        raise InputError(f"--try {key!r}: {str(error).rstrip('.')}.".replace("?.", "?")) from None


def variant_of(site: Site, service: Service, choices: Sequence[Variation]) -> Variant:
    settings: dict[str, dict[str, JsonValue]] = {}
    parts: dict[str, Tree] = {
        "serve": service.serve,
        "env": service.env,
        "patches": dict.fromkeys(service.patches, True),
    }
    for each in (each for each in choices if each.section != PER_DEVICE):
        part = parts[each.section]
        # As JSON, since 1 equals True.
        if json.dumps(part.get(each.name)) != json.dumps(each.value):
            settings.setdefault(each.section, {})[each.name] = each.value
            parts[each.section] = overlay(part, {each.name: each.value})
    patches = service.patches
    if "patches" in settings:
        patches = {name: patch for name, patch in known_patches(site, service).items() if name in parts["patches"]}
        for name in settings["patches"].keys() & patches.keys():
            settings["patches"][name] = patches[name].model_dump(mode="json", exclude_defaults=True)
    counts = {
        each.name: int(str(each.value))
        for each in choices
        if each.section == PER_DEVICE and each.value != service.replicas_per_device
    }
    changed = service.model_copy(update={**parts, "patches": patches, **counts})
    return Variant(" ".join(each.label for each in choices), changed, {**settings, **counts})


def variants_of(site: Site, name: str, options: Sequence[str]) -> list[Variant]:
    """The present setting, and then every other combination."""
    service = site.services[name]
    axes = [read_option(site, service, option) for option in options]
    keys = [(axis[0].section, axis[0].name) for axis in axes]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise InputError(f"--try names {twice[0][1]} twice. Give its values in one list.")
    if (count := math.prod(map(len, axes))) > MOST_VARIANTS:
        raise InputError(f"--try makes {count} combinations, and the limit is {MOST_VARIANTS}. Try fewer at a time.")
    variants = [variant_of(site, service, choices) for choices in itertools.product(*axes)]
    same = next((f" ({each.name})" for each in variants if not each.settings), "")
    others = {json.dumps(each.settings): each for each in variants if each.settings}
    if not others:
        raise InputError(f"--try names only what {name} has now. Add another value.")
    return [Variant(f"present{same}", service, {}), *others.values()]


def site_lines(service: str, settings: Settings) -> str:
    return yaml.safe_dump({"services": {service: settings}}, sort_keys=False, allow_unicode=True, width=math.inf)
