"""How the filter, its key and a pipeline's memory cap get into an instance, and that older releases get none."""

import ast
import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from ocrfleet.filtering import shipping
from ocrfleet.plan.rollback.planner import previous_setting
from ocrfleet.plan.staging.calls import release_file
from ocrfleet.plan.staging.memory import pipeline_cap
from ocrfleet.release.differences import differences
from ocrfleet.release.model import Release
from tests.unit.fake_fleet import FakeFleet, cuda, service

GIB = 1 << 30
STORED = Path(__file__).parents[2] / "stored/v1/hosts/cuda-1.json"
# PaddleX's way to its server, with one that only shows what it was given.
PADDLEX = {
    "paddlex/inference/serving/basic_serving.py": "def run_server(app, *, host, port): print(type(app).__name__, port)",
    "paddlex/__main__.py": "import sys\ndef console_entry():\n"
    "    from .inference.serving.basic_serving import run_server\n"
    "    run_server(object(), host='127.0.0.1', port=sys.argv[-1])",
}
# As PyTorch's rendezvous makes its store.
TORCH = {
    "torch/distributed/rendezvous.py": "def TCPStore(*given, **named): return named\n"
    "def store(host, master): return TCPStore(host_name=host, port=0, world_size=1, is_master=master, use_libuv=True)",
    "sitecustomize.py": "print('the system has one too')",
}
STORES = """
import socket
from torch.distributed.rendezvous import store
print(socket.socket(fileno=store("127.0.0.1", True)["master_listen_fd"]).getsockname()[0])
print("master_listen_fd" in store("127.0.0.1", False) | store("192.0.2.1", True))
"""


def python(folder, files, packages, *arguments):
    for name, text in [*files.items(), *((f"site/{name}", text) for name, text in packages.items())]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    env = {"PYTHONPATH": f"{folder}:{folder}/site", "OCRFLEET_REPLICA_KEY": "key"}
    return subprocess.check_output([sys.executable, *arguments], cwd=folder / "site", env=env, text=True).splitlines()


@pytest.mark.parametrize("recipe", ["cuda", "cuda-genai", "cuda-genai-container", "pipeline", "pipeline-container"])
def test_every_engine_starts_behind_the_filter_with_the_hosts_key(files_of, recipe):
    files = files_of(recipe, expose="direct")
    script, folder = files.get("inside", files["launch"]), "/var/lib/ocrfleet/services/ocr/0/current"
    if "container" in recipe:
        folder = "/ocrfleet"
        assert "--env=OCRFLEET_REPLICA_KEY " in files["launch"]
        assert "--volume=/etc/ocrfleet/engines:/etc/ocrfleet/engines:ro" in files["launch"]
    assert f"export PYTHONPATH={folder}" in script and "EnvironmentFile=/etc/ocrfleet/replica.env" in files["unit"]
    assert "export GLOO_SOCKET_IFNAME=lo\n" in script
    if "genai" in recipe:
        assert yaml.safe_load(files["backend.yml"])["middleware"] == "ocrfleet_filter.Filter"
    elif "pipeline" in recipe:
        assert f"python3 \\\n  {folder}/ocrfleet_filter.py \\\n  --serve" in script
    else:
        assert script.endswith("--middleware \\\n  ocrfleet_filter.Filter\n")


def test_the_joined_module_defines_each_name_once_and_needs_only_the_standard_library():
    tree = ast.parse(shipping.module_text(), feature_version=(3, 9))
    names = [node.name for node in tree.body if hasattr(node, "name")]
    targets = [target for node in tree.body if isinstance(node, ast.Assign) for target in node.targets]
    names += [node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]
    assert [name for name, count in Counter(names).items() if count > 1] == []
    modules = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    modules += [each.name for node in ast.walk(tree) if isinstance(node, ast.Import) for each in node.names]
    assert {name.split(".")[0] for name in modules} <= sys.stdlib_module_names
    assert ast.parse(shipping.startup_text(), feature_version=(3, 7))


def test_paddlexs_server_is_given_the_filter(files_of, tmp_path):
    assert python(tmp_path, files_of("pipeline"), PADDLEX, tmp_path / "ocrfleet_filter.py", "8080") == ["Filter 8080"]


def test_pytorchs_store_is_handed_a_socket_on_loopback(files_of, tmp_path):
    assert python(tmp_path, files_of(), TORCH, "-c", STORES) == ["the system has one too", "127.0.0.1", "False"]


def test_a_release_with_no_filter_is_stored_as_it_was_and_the_plan_names_the_change():
    stored = json.loads(STORED.read_bytes())["files"]["/opt/ocrfleet/releases/cuda/be52ff8fe914/release.json"]
    fields = json.loads(stored)
    old = Release(**{name: value for name, value in fields.items() if name != "format"})
    assert json.loads(release_file(old)).keys() == fields.keys()
    new = Release(**old.model_dump(), filter={"code": "1"})
    assert differences(old, new) == "changed request filter"
    opened = Release(**old.model_dump(), filter={"code": "1", "media_domains": ["scans.example"]})
    assert differences(new, opened) == "changed request filter (media_domains)"


def pipelines(folder, recipe, memory, **overrides):
    fleet = FakeFleet(folder, {"a": cuda(1, memory_bytes=memory)})
    services = {"vlm": service("a", "cuda"), "ocr": service("a", recipe, vlm="vlm", **overrides)}
    return fleet, fleet.write(services).deploy(waive=["container"])


@pytest.mark.parametrize(
    ("recipe", "where", "word"), [("pipeline", "unit", "MemoryMax="), ("pipeline-container", "launch", "--memory=")]
)
def test_a_hosts_pipelines_share_half_of_its_memory(tmp_path, recipe, where, word):
    fleet, _ = pipelines(tmp_path, recipe, int(62.7 * GIB), devices=[0, 1])
    instance = fleet.replicas("a")[1].instance
    assert f"{word}{16 * GIB}" in fleet.texts[f"{instance}/{where}"]
    assert json.loads(fleet.texts[f"{instance}/replica.json"])["memory_cap"] == 16 * GIB
    assert "MemoryMax" not in fleet.texts[f"{fleet.replicas('a', 'vlm')[0].instance}/unit"]
    assert not any(rollout.moves for rollout in fleet.plan(waive=["container"]).rollouts)


def test_a_site_may_choose_the_cap(tmp_path):
    fleet, _ = pipelines(tmp_path, "pipeline", 8 * GIB, pipeline={"memory_gb": 6})
    assert f"MemoryMax={6 * GIB}\n" in fleet.texts[f"{fleet.replicas('a')[0].instance}/unit"]


def test_other_pipelines_take_their_share_and_an_older_release_has_no_cap(tmp_path):
    fleet, _ = pipelines(tmp_path, "pipeline", 64 * GIB)
    setting = previous_setting("ocr", [fleet.replicas("a")[0].release], fleet.hosts["a"])
    assert replace(setting, other_pipelines=3).memory_cap(1) == 8 * GIB
    assert replace(setting, release=setting.release.model_copy(update={"filter": None})).memory_cap(1) is None


@pytest.mark.parametrize("size", [8, 24, 96, 384, 2048])
def test_the_cap_does_not_follow_what_a_kernel_keeps_for_itself(size):
    assert {pipeline_cap(int(size * GIB * share), 1) for share in (0.93, 0.97, 0.9701, 1)} == {size * GIB // 2}
