"""The service that matches a server which someone has started by hand."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml
from pydantic import BaseModel

from ocrfleet.errors import InputError
from ocrfleet.hardware.compatibility import declared_stack
from ocrfleet.site.argv import OFFLINE, flag_words
from ocrfleet.site.recipe import Recipe
from ocrfleet.sitefile.recipes import load_recipe, shipped_recipes
from ocrfleet.text import without_credentials

VISIBLE = {"ascend": "ASCEND_RT_VISIBLE_DEVICES", "cuda": "CUDA_VISIBLE_DEVICES"}
NODE = {"ascend": r"davinci(\d+)", "cuda": r"nvidia(\d+)"}
# Variables that tune an engine. A login's own, and those that CANN's scripts set, are not among them.
TUNING = re.compile(
    r"(VLLM|PYTORCH|TORCH|TORCHINDUCTOR|TRITON|OMP|MKL|HCCL|NCCL|TOKENIZERS|CUDA|NPU|ACL|CPU|FLASHINFER)_\w+"
    r"|\w*(QUEUE|ALLOC_CONF|LAUNCH_BLOCKING)\w*"
)
SECRET = re.compile(r"(^|[-_])(api_?key|key|token|secret|password|passwd|credentials?|auth)($|[-_])", re.IGNORECASE)
# ocrfleet sets these itself, or has no use for them.
OWN_ENV = {*VISIBLE.values(), *OFFLINE, "VLLM_PORT", "VLLM_USE_MODELSCOPE", "CUDA_DEVICE_ORDER", "CUDA_HOME"}
OWN_FLAGS = {"host", "port", "uds", "model", "model-dir", "backend", "config", "backend-config"}
PARALLEL = {"tp", "pp", "dp", "tensor-parallel-size", "pipeline-parallel-size", "data-parallel-size"}
# In a model's name or architecture, and how the names of its recipes begin.
FAMILIES = {
    r"paddleocr-?vl-?1\.[56]": "paddleocr-vl-1.6-",
    r"paddleocr-?vl": "paddleocr-vl-",
    "lightonocr": "lightonocr-",
    r"deepseek-?ocr": "deepseek-ocr-2-",
    "mineru": "mineru-",
    r"glm-?ocr": "glm-ocr-",
}


class Folder(BaseModel):
    # None where it lies inside a container.
    path: str | None
    closed_folder: str | None
    architectures: list[str]


class Container(BaseModel):
    image: str
    ports: dict[str, list[dict[str, str]] | None]


class Server(BaseModel):
    """As onhost/probe/strangers.py finds it."""

    pid: int
    engine: str
    words: list[str]
    model: str | None
    env: dict[str, str]
    folder: Folder | None
    container: Container | None
    nodes: list[str]
    versions: dict[str, str]
    config: str | None

    @property
    def accelerator(self) -> str:
        return "ascend" if "davinci_manager" in self.nodes else "cuda"


@dataclass
class Match:
    # A service's keys in the site file.
    settings: dict[str, Any]
    # What the operator must know, or do by hand.
    notes: list[str] = field(default_factory=list)


def typed(word: str) -> Any:
    """A number or JSON, if that gives the same value back."""
    try:
        value = json.loads(word)
    except ValueError:
        return word
    return value if isinstance(value, dict | list) or (type(value) in (int, float) and str(value) == word) else word


def parsed_flags(words: Sequence[str]) -> dict[str, Any]:
    """As the site file has them. Of a flag that is given twice the last counts, as in vLLM."""
    given: dict[str, list[str]] = {}
    values: list[str] = []
    for word in words:
        if re.match(r"--?[A-Za-z]", word):
            name, equals, value = word.lstrip("-").partition("=")
            head, dot, rest = name.partition(".")
            values = given[head.replace("_", "-") + dot + rest] = [value] if equals else []
        else:
            values.append(word)
    flags: dict[str, Any] = {}
    for name, values in given.items():
        own = values if name in ("served-model-name", "model-name") else list(map(typed, values))
        if values:
            flags[name] = own if len(own) > 1 else own[0]
        else:
            flags[name.removeprefix("no-")] = not name.startswith("no-")
    return flags


def flags_of(server: Server, notes: list[str]) -> dict[str, Any]:
    flags = parsed_flags(server.words)
    if flags.keys() & {"config", "backend-config"}:
        try:
            stored = dict(yaml.safe_load(server.config or "") or None)  # type: ignore[arg-type]
        except (yaml.YAMLError, TypeError, ValueError):
            notes.append("Its configuration file could not be read. Write that file's flags under serve.")
        else:
            flags = {str(name).replace("_", "-"): value for name, value in stored.items()} | flags
    if "model-name" in flags:
        flags["served-model-name"] = flags.pop("model-name")
    # vLLM's own default, which clients now ask for.
    return {"served-model-name": server.model, **flags} if server.model else flags


def closest_recipe(server: Server, flags: dict[str, Any]) -> str:
    architectures = server.folder.architectures if server.folder else []
    names = " ".join(map(str, [server.model, flags.get("served-model-name"), *architectures]))
    family = next((start for pattern, start in FAMILIES.items() if re.search(pattern, names, re.IGNORECASE)), None)
    recipes = {name: load_recipe(name) for name in shipped_recipes() if family and name.startswith(family)}
    fitting = {
        name: each
        for name, each in recipes.items()
        if each.accelerator == server.accelerator and each.engine == server.engine
    }
    if not fitting:
        raise InputError(
            f"no shipped recipe serves {server.model} on {server.accelerator}. "
            "Write a recipe for it, or name the closest with ocrfleet init --recipe NAME --from HOST."
        )

    def likeness(name: str) -> tuple[object, ...]:
        recipe, stack = fitting[name], declared_stack(fitting[name])
        images = list(recipe.image.values() if isinstance(recipe.image, dict) else filter(None, [recipe.image]))
        version = stack and server.versions.get(stack.package.replace("-", "_"), "").startswith(stack.version)
        return (
            ("1.6" in name) == ("1.6" in str(family)),
            bool(images) == bool(server.container),
            bool(server.container and server.container.image in images),
            bool(version),
            sum(flags.get(flag) == value for flag, value in recipe.serve.items()),
            -len(name),
        )

    return max(fitting, key=likeness)


def is_secret(name: str, value: object) -> bool:
    if isinstance(value, dict) and any(is_secret(str(key), item) for key, item in value.items()):
        return True
    return bool(SECRET.search(name)) or without_credentials(str(value)) != str(value)


def serve_over(recipe: Recipe, flags: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    kept = {}
    for name, value in flags.items():
        if name in PARALLEL and value != 1:
            notes.append(f"It runs with --{name} {value}. Here each card gets a replica of its own instead.")
        elif name.startswith("ssl-"):
            notes.append(f"--{name} is left out. Set tls at the top of this file.")
        elif name == "api-key":
            notes.append("Its API key is left out. To keep it, set OCRFLEET_API_KEY for the first deploy.")
        elif is_secret(name, value):
            notes.append(f"--{name} is left out, since it may be a secret.")
        elif name not in {*OWN_FLAGS, *PARALLEL, "allowed-media-domains"}:
            kept[name] = value
    same = {
        name
        for name in kept
        if name in recipe.serve and flag_words(name, recipe.serve[name]) == flag_words(name, kept[name])
    }
    return {name: value for name, value in kept.items() if name not in same} | dict.fromkeys(
        name for name in recipe.serve if name not in kept
    )


def env_over(recipe: Recipe, server: Server, notes: list[str]) -> dict[str, str | None]:
    own = {name: value for name, value in server.env.items() if name not in OWN_ENV}
    if secrets := sorted(
        name for name, value in own.items() if is_secret(name, value) and not name.startswith(("SSH_", "GPG_"))
    ):
        notes.append(f"Left out, since they may be secrets: {', '.join(secrets)}. Pass one as {{from_env: NAME}}.")
    kept = {
        name: value
        for name, value in own.items()
        if name not in secrets and (TUNING.fullmatch(name) or name in recipe.env)
    }
    changed = {name: value for name, value in kept.items() if recipe.env.get(name) != value}
    return {**changed, **dict.fromkeys(name for name in recipe.env if name not in kept)}


def weights_of(server: Server, notes: list[str]) -> dict[str, str] | None:
    folder = server.folder
    if folder and folder.path:
        if folder.closed_folder and not server.container:
            notes.append(
                f"Only its owner may enter {folder.closed_folder}. Copy the weights elsewhere, and change host_path."
            )
        return {"host_path": folder.path}
    if folder or not server.model:
        notes.append("Its weights are in no folder of the host that we know of, so the recipe's are fetched.")
        return None
    from_modelscope = server.env.get("VLLM_USE_MODELSCOPE", "").lower() in ("true", "1")
    return {"modelscope" if from_modelscope else "huggingface": server.model}


def devices_of(server: Server) -> list[int]:
    """A container counts only the cards that it was given."""
    nodes = sorted(int(found[1]) for name in server.nodes if (found := re.fullmatch(NODE[server.accelerator], name)))
    visible = [int(each) for each in server.env.get(VISIBLE[server.accelerator], "").split(",") if each.isdecimal()]
    first = next(iter(visible), 0)
    return [nodes[first] if server.container and first < len(nodes) else first]


def port_of(server: Server, flags: dict[str, Any]) -> int:
    port = flags.get("port", 8000)
    published = server.container and server.container.ports.get(f"{port}/tcp")
    return int(published[0]["HostPort"] if published else port)


def match(server: Server, host: str, recipe_name: str | None) -> Match:
    notes: list[str] = []
    flags = flags_of(server, notes)
    name = recipe_name or closest_recipe(server, flags)
    recipe = load_recipe(name)
    images = list(recipe.image.values() if isinstance(recipe.image, dict) else filter(None, [recipe.image]))
    domains = flags.get("allowed-media-domains")
    settings = {
        "recipe": name,
        "hosts": [host],
        "devices": devices_of(server),
        "port": port_of(server, flags),
        "weights": weights_of(server, notes),
        "serve": serve_over(recipe, flags, notes),
        "env": env_over(recipe, server, notes),
        "media_domains": [domains] if isinstance(domains, str) else domains,
    }
    if server.container and images and server.container.image not in images:
        settings["image"] = server.container.image
    if server.versions:
        found = ", ".join(f"{package} {version}" for package, version in sorted(server.versions.items()))
        notes.append(f"It has {found}. The recipe brings its own packages and patches: see ocrfleet recipes {name}")
    if "api-key" not in flags and "VLLM_API_KEY" not in server.env:
        notes.append("Clients will need the key in fleet.key. To go without one as now, add api_key: false.")
    return Match({key: value for key, value in settings.items() if value}, notes)


def services(servers: Sequence[Server], host: str, recipe: str | None) -> Iterator[Match]:
    """Servers that differ only in their card and port are one service."""
    alike: dict[str, list[Match]] = {}
    for found in (match(server, host, recipe) for server in servers):
        rest = {key: value for key, value in found.settings.items() if key not in ("devices", "port")}
        alike.setdefault(json.dumps(rest, sort_keys=True), []).append(found)
    for first, *others in alike.values():
        devices = [number for each in (first, *others) for number in each.settings["devices"]]
        first.settings["devices"] = sorted(set(devices))
        yield first
