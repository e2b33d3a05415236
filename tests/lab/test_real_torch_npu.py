"""The real torch_npu, as a deploy patched it, imported beside the real torch on stub CANN libraries."""

import json
import shutil
import subprocess
import sys

import pytest

from ocrfleet.artifacts import Sources
from ocrfleet.lab.cann_stubs import build_stubs
from ocrfleet.lab.system import architecture, run, say
from ocrfleet.release.contents import Platform
from ocrfleet.release.wheels import identify
from ocrfleet.site.model import Service, Site
from ocrfleet.sitefile import load_recipe
from tests.lab.harness import running_lab

# With NVIDIA's libraries, to which the index's torch for x86_64 is linked.
TORCH = {"torch", "filelock", "fsspec", "jinja2", "markupsafe", "mpmath", "networkx", "sympy", "typing-extensions"}
TORCH_NPU_IMPORTS = {"numpy", "packaging", "pyyaml", "setuptools"}
QUESTION = """
import json, os, torch, torch_npu
from torch_npu.npu.utils import _get_device_index as index

index.cache_clear()
found = [index(device) for device in (3, "npu:1", torch.device("npu:2"))]
first = index.cache_info()
again = index("npu:1")
try:
    cpu = index("cpu")
except ValueError:
    cpu = "refused"
answer = {"found": found, "again": again, "cpu": cpu, "hits": [first.hits, index.cache_info().hits]}
print(json.dumps(answer | {"file": torch_npu.__file__, "used": torch_npu.npu._get_device_index is index}), flush=True)
# Its exit handlers call the driver.
os._exit(0)
"""


@pytest.fixture
def venv(tmp_path):
    """The torch of the Atlas recipe's lock. It takes 6 GB, so it goes again."""
    recipe = load_recipe("paddleocr-vl-atlas-plain")
    sources = Sources(Site(file=tmp_path / "fleet.yml", members={}, services={}), say)
    service = Service(name="ocr", recipe="plain", hosts=[], **dict(recipe))
    locked = sources.runtime(service, Platform(arch=architecture(), glibc="2.36", python=recipe.python)).wheels
    wanted = [
        each for each in locked if identify(each.name)[0] in TORCH | TORCH_NPU_IMPORTS or each.name.startswith("nvidia")
    ]
    files = sources.fetch(wanted)
    for wheel in wanted:
        (tmp_path / wheel.name).symlink_to(files[wheel.sha256])
    uv, folder = [sys.executable, "-m", "uv", "--offline", "--cache-dir", tmp_path / "cache"], tmp_path / "venv"
    run(*uv, "venv", "--no-project", "--python", recipe.python, folder)
    run(*uv, "pip", "install", "--no-deps", "--python", folder, *tmp_path.glob("*.whl"))
    yield folder
    shutil.rmtree(tmp_path)


@pytest.fixture
def deployed(tmp_path):
    """A folder with the torch_npu of a replica that is serving."""
    with running_lab(atlas=1, devices=1) as site:
        site.deploy()
        assert site.all_ready()
        (package,) = site.lab.disk("atlas-1").glob("opt/ocrfleet/runtimes/*/lib/*/site-packages/torch_npu")
        shutil.copytree(package, tmp_path / "deployed/torch_npu")
    return tmp_path / "deployed"


@pytest.mark.long
def test_the_patched_torch_npu_imports_and_caches_the_device_index(deployed, venv, tmp_path):
    build_stubs(deployed / "torch_npu", tmp_path / "stubs")
    env = {"PYTHONPATH": deployed, "LD_LIBRARY_PATH": tmp_path / "stubs", "HOME": tmp_path}
    done = subprocess.run([venv / "bin/python", "-c", QUESTION], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == {
        "file": str(deployed / "torch_npu/__init__.py"),
        "found": [3, 1, 2],
        "again": 1,
        "hits": [0, 1],
        "cpu": "refused",
        "used": True,
    }
