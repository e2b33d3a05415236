"""The command line and the environment of an engine."""

import json
from collections.abc import Sequence
from contextlib import suppress

from pydantic import JsonValue

from ocrfleet.site.model import Service
from ocrfleet.site.recipe import Recipe

# To vLLM an empty list of domains allows them all, so "none" is a name that can never resolve.
NO_DOMAIN = "none.invalid"
# These take their list as one JSON value; all other flags take several values.
_JSON_LISTS = {"allowed-origins", "allowed-methods", "allowed-headers"}
# With vLLM's own default.
MEMORY_FLAG, USUAL_SHARE = "gpu-memory-utilization", 0.9
OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "VLLM_MEDIA_URL_ALLOW_REDIRECTS": "0",
}


def _word(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def flag_words(name: str, value: JsonValue) -> list[str]:
    if "." in name:
        # A key inside a flag's JSON always takes one word, which after a + is a list with commas.
        value = ",".join(map(_word, value)) if name.endswith("+") and isinstance(value, list) else _word(value)
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    several = isinstance(value, list) and name not in _JSON_LISTS
    words = [_word(item) for item in value] if several and isinstance(value, list) else [_word(value)]
    if len(words) == 1 and words[0].startswith("-"):
        return [f"--{name}={words[0]}"]
    return [f"--{name}", *words]


def memory_share(recipe: Recipe) -> float:
    """How much of a card its replicas take together."""
    share = recipe.serve.get(MEMORY_FLAG)
    with suppress(TypeError, ValueError):
        return float(share)  # type: ignore[arg-type]
    return USUAL_SHARE


def serve_flags(recipe: Recipe) -> list[str]:
    """The flags that are the same for every replica."""
    flags = dict(recipe.serve)
    domains: list[str] = []
    if isinstance(recipe, Service):
        flags.setdefault("served-model-name", recipe.name)
        domains = recipe.media_domains
        if recipe.replicas_per_device > 1:
            flags[MEMORY_FLAG] = int(memory_share(recipe) * 1000 / recipe.replicas_per_device + 1e-6) / 1000
    words = [word for name, value in flags.items() for word in flag_words(name, value)]
    if recipe.engine != "vllm":
        # The vLLM that genai_server pins has no list of domains. In the others it backs up the request filter.
        return words if recipe.engine == "genai" else []
    return [*words, "--allowed-media-domains", *(domains or [NO_DOMAIN])]


def serve_argv(flags: Sequence[str], model_dir: str, host: str, port: int) -> list[str]:
    return ["vllm", "serve", model_dir, "--host", host, "--port", str(port), *flags]


def serve_env(recipe: Recipe) -> dict[str, str]:
    return ({} if recipe.engine == "documents" else OFFLINE) | recipe.env


def flags_by_name(flags: Sequence[str]) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    values: list[str] = []
    for word in flags:
        if word.startswith("--"):
            values = named.setdefault(word.split("=")[0], [])
        values.append(word)
    return named
