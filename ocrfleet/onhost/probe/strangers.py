"""Model servers that someone has started by hand. They are only looked at."""

from __future__ import annotations

import contextlib
import json
import os
import re
from pathlib import Path

from .. import files, processes, system
from ..layout import Json
from . import machine

VLLM_MODULE = "vllm.entrypoints.openai.api_server"
CONFIG_FLAGS = ("--config", "--backend_config", "--backend-config")
CONFIG_BYTES = 1 << 20


def server_words(argv: list[str]) -> tuple[str, list[str]] | None:
    """The engine, and the words that follow its command. A shell or `docker run` that holds them is no server."""
    if not argv or not re.match(r"python|vllm$|paddle", os.path.basename(argv[0])):
        return None
    for place, word in enumerate(argv[:4]):
        name, rest = os.path.basename(word), argv[place + 1 :]
        if (name, rest[:1]) in (("vllm", ["serve"]), ("paddleocr", ["genai_server"])):
            return "vllm" if name == "vllm" else "genai", rest[1:]
        if name in (VLLM_MODULE, "paddlex_genai_server"):
            return "vllm" if name == VLLM_MODULE else "genai", rest
    return None


def words_of(pid: int, name: str) -> list[str]:
    return [os.fsdecode(word) for word in Path(f"/proc/{pid}/{name}").read_bytes().split(b"\0")[:-1]]


def value_of(words: list[str], *flags: str) -> str | None:
    for word, following in zip(words, [*words[1:], ""]):
        name, equals, value = word.partition("=")
        if name in flags:
            return value if equals else following
    return None


def container_of(pid: int) -> Json | None:
    """Known by its mount namespace, since a container may have no cgroup of its own."""
    if os.stat(f"/proc/{pid}/root")[1:3] == os.stat("/")[1:3]:
        return None
    for engine in filter(system.which, ("docker", "podman")):
        status, names = system.attempt([engine, "ps", "--quiet"], 20)
        for name in names.split() if not status else ():
            with contextlib.suppress(ValueError, LookupError, OSError):
                found = json.loads(system.attempt([engine, "inspect", name], 20)[1])[0]
                if os.readlink(f"/proc/{found['State']['Pid']}/ns/mnt") == os.readlink(f"/proc/{pid}/ns/mnt"):
                    return {
                        "image": found["Config"]["Image"],
                        "mounts": {each["Destination"]: each["Source"] for each in found["Mounts"]},
                        "ports": found["NetworkSettings"].get("Ports") or {},
                        # The image's own variables are none of the operator's choosing.
                        "env": image_env(engine, found["Image"]),
                    }
    return None


def image_env(engine: str, image: str) -> list[str]:
    return list(json.loads(system.attempt([engine, "image", "inspect", image], 20)[1])[0]["Config"].get("Env") or ())


def model_folder(pid: int, model: str | None, container: Json | None) -> Json | None:
    """Its path on the host, if it has one, and what its config.json says. A hub's model id is no folder."""
    path = os.path.normpath(os.path.join(os.readlink(f"/proc/{pid}/cwd"), model or ""))
    text = files.read_text(Path(f"/proc/{pid}/root{path}/config.json")) if model else None
    if text is None:
        return None
    on_host: str | None = path
    if container:
        inside = max((each for each in container["mounts"] if f"{path}/".startswith(f"{each}/")), key=len, default=None)
        on_host = inside and container["mounts"][inside] + path[len(inside) :]
    return {
        "path": on_host,
        "closed_folder": on_host and machine.closed_folder(Path(on_host)),
        "architectures": re.findall(r"\w+For(?:ConditionalGeneration|CausalLM)", text),
    }


def versions(pid: int, argv: list[str]) -> dict[str, str]:
    """Of the vLLM that lies beside the server's program."""
    prefixes = {os.path.dirname(os.path.dirname(word)).lstrip("/") for word in argv[:2] if word.startswith("/")}
    folders = [
        each.name
        for prefix in prefixes
        for each in Path(f"/proc/{pid}/root", prefix).glob("lib*/python3*/*-packages/vllm*.dist-info")
    ]
    return {name.partition("-")[0]: name.partition("-")[2][: -len(".dist-info")] for name in folders}


def config_text(pid: int, name: str | None) -> str | None:
    """None also for a pipe, as in `<(echo ...)`, which can be read only once."""
    path = Path(f"/proc/{pid}/root", os.path.join(os.readlink(f"/proc/{pid}/cwd"), name or "").lstrip("/"))
    is_plain = name and not name.startswith(("/dev/", "/proc/")) and path.is_file()
    return files.read_text(path) if is_plain and path.stat().st_size < CONFIG_BYTES else None


def describe(pid: int, argv: list[str], engine: str, words: list[str]) -> Json:
    container = container_of(pid)
    env = [each for each in words_of(pid, "environ") if each not in (container["env"] if container else ())]
    model = value_of(words, "--model", "--model_dir", "--model-dir")
    model = model or next((word for word in words[:1] if not word.startswith("-")), None)
    return {
        "pid": pid,
        "engine": engine,
        "words": words,
        "model": model,
        "env": dict(each.partition("=")[::2] for each in env),
        "folder": model_folder(pid, model, container),
        "container": container and {"image": container["image"], "ports": container["ports"]},
        "nodes": [each.name for each in Path(f"/proc/{pid}/root/dev").iterdir()],
        "versions": versions(pid, argv),
        "config": config_text(pid, value_of(words, *CONFIG_FLAGS)),
    }


def servers() -> list[Json] | None:
    """None unless we are root, who alone sees every process's variables."""
    if os.geteuid():
        return None
    ours, found = processes.owners(), []
    seen: list[list[str]] = []
    for pid in (pid for pid in sorted(processes.all_pids()) if pid not in ours):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            argv = words_of(pid, "cmdline")
            command = server_words(argv)
            # A server's forked workers have its command line.
            identity = [*argv, os.readlink(f"/proc/{pid}/ns/net")] if command else []
            if command and identity not in seen:
                seen.append(identity)
                found.append(describe(pid, argv, *command))
    return found
