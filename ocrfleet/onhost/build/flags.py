"""Asking a staged release's own vLLM whether it takes the release's flags. No engine starts, and no device is used."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Sequence

from .. import files, system
from ..errors import HostError
from ..layout import ENGINE_USER, HOMES, Json, image_tag
from ..server import note
from . import scratch
from .vllm_parser import MARK, WITH_PLUGIN, WITHOUT_PLUGIN

# Importing vLLM with no bytecode takes minutes on a slow host.
SECONDS = 600
# The instance's own script sets up the engine's environment. Its closing `exec` then runs the question instead.
IN_PLACE_OF_THE_ENGINE = """
ocrfleet_launcher=$1 ocrfleet_question=("${@:2}")
set --
exec() { builtin exec python3 "${ocrfleet_question[@]}"; }
. "$ocrfleet_launcher"
"""


def as_engine_user() -> list[object]:
    """In the host's own mount namespace, to which Ascend's driver binds no chip, and in none of the devices' groups."""
    user = [f"--reuid={ENGINE_USER}", f"--regid={ENGINE_USER}", "--clear-groups", "--no-new-privs"]
    return ["setpriv", *user, "env", "-i", f"PATH={system.SYSTEM_PATH}", "LANG=C.UTF-8", "/bin/bash"]


def in_container(engine: str, name: str, runtime: str, mounts: Sequence[str]) -> list[object]:
    """With no device node: Ascend's driver would give each chip that it opens to this container alone."""
    options = ["--rm", f"--name={name}", "--network=none", "--log-driver=none", "--user=0", "--cap-drop=MKNOD"]
    options += ["--security-opt=no-new-privileges", "--security-opt=label=disable"]
    # The vendors' container runtimes add the devices that an image names in these.
    options += ["--env=ASCEND_VISIBLE_DEVICES=", "--env=NVIDIA_VISIBLE_DEVICES=void"]
    paths = [path for path in dict.fromkeys(mounts) if Path(path).exists() and Path(path).parts[1:2] != ("dev",)]
    volumes = [f"--volume={path}:{path}:ro" for path in paths]
    return [engine, "run", *options, *volumes, "--entrypoint=/bin/bash", image_tag(Path(runtime).name)]


def verdict_in(output: str) -> Json | None:
    lines = [line for line in output.splitlines() if line.startswith(MARK)]
    return dict(json.loads(lines[-1][len(MARK) :])) if lines else None


def ask(
    root: str,
    service: str,
    instance: str,
    runtime: str,
    engine: str | None,
    mounts: Sequence[str],
    script: str,
    words: Sequence[str],
) -> None:
    """`script` is the text of vllm_parser. `engine` and `mounts` are for a runtime that is an image."""
    with scratch.folder(root, "flags") as folder:
        # In a file, since a flag may hold a secret.
        asked = [folder / "vllm_parser.py", folder / "words.json"]
        files.write(asked[0], script, 0o640, ENGINE_USER)
        files.write(asked[1], json.dumps(words), 0o640, ENGINE_USER)
        name = f"ocrfleet-flags-{service}"
        shell = in_container(engine, name, runtime, [*mounts, instance, str(folder)]) if engine else as_engine_user()
        launcher = f"{instance}/{'inside' if engine else 'launch'}"
        # The plugin may need a device to load, and most of the parser does not need the plugin.
        for way in (WITH_PLUGIN, WITHOUT_PLUGIN):
            argv = [*shell, "-c", IN_PLACE_OF_THE_ENGINE, "bash", launcher, *asked, way]
            status, output = system.attempt(argv, SECONDS, cwd=HOMES / service)
            if engine and status:
                # One that hung, or that an interrupted run left under this name.
                system.attempt([engine, "rm", "--force", name])
            verdict = verdict_in(output)
            if verdict or status == 124:
                break
    report(service, verdict, "".join(output.strip().splitlines()[-1:])[:300] or f"exit status {status}")


def report(service: str, verdict: Json | None, last_line: str) -> None:
    unchecked = f"the flags of {service} are not checked, and a wrong one will show when the first replica starts"
    if not verdict:
        note(f"{unchecked}. Its vLLM could not be asked: {last_line}")
    elif not verdict["sure"]:
        note(f"{unchecked}. Its vLLM's plugin did not load, and without that it says: {verdict['complaint']}")
    elif verdict["complaint"]:
        raise HostError(
            f"vLLM refuses them: {verdict['complaint']}\nNo replica was stopped. "
            f'Correct services.{service}.serve in the site file, or waive the check with "waive: [flags]"'
        )
