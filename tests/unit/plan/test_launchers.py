"""From a site file, through the launchers and a real bash, to what an engine is started with."""

import json
import os
import re
import subprocess
import sys

import pytest
import yaml

from ocrfleet.errors import InputError
from ocrfleet.lab.standins.genai import engine_flags
from tests.unit import odd_values
from tests.unit.fake_fleet import FakeFleet, cuda, service

# Python changes its own environment when it starts, so the kernel is asked.
ENGINE = f"""#!{sys.executable} -IS
import json, sys
print(json.dumps([sys.argv[1:], open("/proc/self/environ", encoding="utf-8", newline="").read().split("\\0")]))
"""


def instance(folder, recipe, **overrides):
    fleet = FakeFleet(folder, {"a": cuda(1)})
    fleet.write({"ocr": service("a", recipe, **overrides)}, root="/opt/odd").deploy(waive=["container"])
    path = fleet.replicas("a")[0].instance
    return {name.removeprefix(f"{path}/"): text for name, text in fleet.texts.items()}


def launched(folder, script):
    """The arguments and the environment that the script's program gets."""
    for program in ("vllm", "paddleocr", "podman"):
        (folder / program).write_text(ENGINE)
        (folder / program).chmod(0o755)
    (folder / "script").write_bytes(re.sub(r"/opt/odd/runtimes/\w+/bin", str(folder), script).encode())
    done = subprocess.run(["/bin/bash", folder / "script"], env={"PATH": str(folder)}, capture_output=True, check=True)
    assert done.stderr == b""
    argv, environment = json.loads(done.stdout)
    return argv, dict(entry.split("=", 1) for entry in environment if entry)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("script", "overrides"), [("launch", {}), ("inside", {"image": "registry.example/vllm:1"})])
def test_any_value_reaches_vllm_unchanged(tmp_path, script, overrides, seed):
    env, flags = odd_values.variables(seed, 200), odd_values.flags(seed, 200)
    argv, environment = launched(tmp_path, instance(tmp_path, "cuda", env=env, serve=flags, **overrides)[script])
    assert odd_values.flags_in(argv) == flags
    assert {name: environment.get(name) for name in env} == env


def test_any_value_reaches_genai_servers_engine_unchanged_or_is_refused(tmp_path):
    env, flags = odd_values.variables(2, 200), odd_values.flags(2, 200)
    with pytest.raises(InputError, match="would take it for a flag") as refusal:
        instance(tmp_path, "cuda-genai", serve=flags)
    assert all(flags.pop(name).startswith("-") for name in re.findall(r"odd-\d+", str(refusal.value)))
    files = instance(tmp_path, "cuda-genai", env=env, serve=flags)
    assert odd_values.flags_in(engine_flags(yaml.safe_load(files["backend.yml"]), "model", "host", 1)) == flags
    assert launched(tmp_path, files["launch"])[1].items() >= env.items()


def test_any_mount_reaches_the_container_engine_unchanged(tmp_path):
    names = {re.sub(r"[:,\x00-\x1f]", "", value) for value in odd_values.values(3, 100)}
    mounts = [str(tmp_path / f"mount {name}") for name in sorted(names)]
    for mount in mounts:
        os.mkdir(os.fsencode(mount))
    files = instance(tmp_path, "cuda-genai-container", container={"mounts": [*mounts, "/absent $HOME"]})
    argv, _ = launched(tmp_path, files["launch"])
    assert [word for word in argv if "/mount " in word or "absent" in word] == [f"--volume={m}:{m}:ro" for m in mounts]


def test_every_variable_that_bash_knows_can_be_set(tmp_path):
    names = subprocess.run(["/bin/bash", "-c", "compgen -v"], env={}, capture_output=True, text=True).stdout.split()
    env = dict.fromkeys({*names, "FUNCNAME", "PIPESTATUS", "OLDPWD"} - {"PATH"}, "a b")
    assert launched(tmp_path, instance(tmp_path, "cuda", env=env)["launch"])[1].items() >= env.items()


def test_the_longest_value_that_is_accepted_can_be_started(tmp_path):
    longest = "x" * ((128 << 10) - len("A=\0"))
    assert launched(tmp_path, instance(tmp_path, "cuda", env={"A": longest})["launch"])[1]["A"] == longest
    for overrides in ({"env": {"A": longest + "x"}}, {"serve": {"x-y": "发" * 44000}}):
        with pytest.raises(InputError, match="128 KiB"):
            instance(tmp_path, "cuda", **overrides)
