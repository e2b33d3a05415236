"""Facts and operations with no site file, through the real pyinfra command on @local."""

import base64
import hashlib
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.unit.fake_fleet import atlas, cuda

MODULE = "def index():\n    return object()\n\n\nlimit = 1\n"
DIFF = "--- a/pkg/a.py\n+++ b/pkg/a.py\n@@ -3,3 +3,3 @@\n \n \n-limit = 1\n+limit = {}\n"
HEAD = "from pyinfra import host\nfrom ocrfleet.facts import *\nfrom ocrfleet.operations import venv, vllm, weights\n"


def write_wheel(folder, text=MODULE):
    files = {"pkg/__init__.py": "", "pkg/a.py": text}
    files["pkg-1.dist-info/METADATA"] = "Metadata-Version: 2.1\nName: pkg\nVersion: 1\n"
    files["pkg-1.dist-info/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    sums = {name: base64.urlsafe_b64encode(hashlib.sha256(each.encode()).digest()) for name, each in files.items()}
    rows = [f"{name},sha256={sums[name].decode().rstrip('=')},{len(each)}\n" for name, each in files.items()]
    with zipfile.ZipFile(file := folder / "pkg-1-py3-none-any.whl", "w") as wheel:
        for name, each in (files | {"pkg-1.dist-info/RECORD": "".join(rows) + "pkg-1.dist-info/RECORD,,\n"}).items():
            wheel.writestr(name, each)
    return file


@pytest.fixture
def run(tmp_path):
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "PATH": f"{tmp_path}:{os.environ['PATH']}"}

    def run(text, *flags, code=0):
        """The names of the operations that changed something, or would. After a failure, all that was said."""
        (tmp_path / "deploy.py").write_text(HEAD + text)
        argv = [Path(sys.executable).with_name("pyinfra"), "@local", "deploy.py", "--json", *(flags or ["-y"])]
        done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
        if code:
            return done.stderr
        report = json.loads(done.stdout)
        if flags:
            return [each["name"] for each in report["plan"] if each["hosts_with_change"]]
        return [each["name"] for each in report["results"]["operations"] if each["success"]]

    return run


def state(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_a_venv_is_patched_once_and_a_dry_run_tells_the_truth(run, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", folder := tmp_path / "my venv"], check=True)
    with tarfile.open(tmp_path / "nightly.tar.gz", "w:gz") as archive:
        archive.add(wheel := write_wheel(tmp_path), f"out/{wheel.name}")
    (tmp_path / "fix.patch").write_text(DIFF.format(2))
    steps = """
venv.wheels(name="wheel", path="my venv", wheels=[{"path": "nightly.tar.gz", "member": "pkg-*.whl"}])
venv.lru_cached(name="edit", path="my venv", file="pkg/a.py", function="index")
venv.patched(name="diff", path="my venv", diff="fix.patch")
"""
    before = state(folder)
    assert run(steps, "--dry") == ["wheel", "edit", "diff"] and state(folder) == before
    assert run(steps) == ["wheel", "edit", "diff"]
    check = "from pkg.a import *; assert index() is index() and limit == 2"
    subprocess.run([folder / "bin/python", "-B", "-c", check], check=True)
    before = state(folder)
    assert run(steps, "--dry") == run(steps) == [] and state(folder) == before

    (module,) = folder.glob("lib/*/site-packages/pkg/a.py")
    text = module.read_text()
    (tmp_path / "bad.patch").write_text(DIFF.format("(").replace("-limit = 1", "-limit = 2"))
    assert "does not compile" in run('venv.patched(path="my venv", diff="bad.patch")', code=1)
    assert module.read_text() == text

    write_wheel(tmp_path, "rebuilt = True\n")
    assert run(f'venv.wheels(name="same version", path="my venv", wheels=["{wheel.name}"])') == ["same version"]
    assert module.read_text() == "rebuilt = True\n" and not (folder / ".staging").exists()


def test_weights_are_verified_and_other_files_stay(run, tmp_path):
    for name, text in {"config.json": "{}", "sub/a.bin": "same", "b.bin": "same"}.items():
        (tmp_path / "from" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "from" / name).write_text(text)
    step, model = 'weights.downloaded(name="weights", path="model", folder="from")', tmp_path / "model"
    assert run(step, "--dry") == ["weights"] and not model.exists()
    assert run(step) == ["weights"] and run(step) == []
    (model / "sub/a.bin").write_text("SAME")
    (model / "notes").write_text("mine")
    assert run(step) == ["weights"]
    texts = {str(path.relative_to(model)): path.read_text() for path in model.rglob("*") if path.is_file()}
    assert texts == {"config.json": "{}", "sub/a.bin": "same", "b.bin": "same", "notes": "mine"}


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ('venv.lru_cached(path="absent", file="pkg/a.py", function="f")', "absent/bin/python3"),
        ('venv.lru_cached(path="v", file="../../etc/x.py", function="f")', "must be a relative path"),
        ('venv.patched(path="v", diff="absent.patch")', "absent.patch does not exist"),
        ('venv.sealed(path="v")', "no runtime that this deploy builds"),
        ('weights.downloaded(path="m")', "exactly one of modelscope"),
        ('vllm.service(unit="a; reboot", venv="/v", model="/m")', "cannot name a unit"),
    ],
)
def test_a_bad_argument_is_named(run, step, words):
    assert words in run(step, code=1)


def test_the_facts_read_the_vendors_tools(run, tmp_path):
    run("assert host.get_fact(NpuDevices) == [] and host.get_fact(CannVersion) is None")
    npus, gpus = atlas(cards={1: {"health": "Alarm"}}).machine, cuda(cards={0: {"pids": [7]}}).machine
    tools = {
        "npu-smi": f"[ \"$*\" = info ] && cat <<'END'\n{npus.output('npus')}END",
        "nvidia-smi": f"case $1 in *apps*) echo '{gpus.output('gpu-apps')}';; *) echo '{gpus.output('gpus')}';; esac",
    }
    for name, script in tools.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    run("""
assert [(each.card, each.name, each.health) for each in host.get_fact(NpuDevices)] == [
    (0, "910B3", "OK"), (1, "910B3", "Alarm")]
assert [(each.card, each.pids) for each in host.get_fact(GpuDevices)] == [(0, [7]), (1, [])]
""")
