"""A project of one's own, made by `init` outside the checkout. The tests share one lab and run in order."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from ocrfleet.lab import downloads, supplies, wheels
from tests.lab.harness import BIN, REPO, chat_body, eventually, lossless, picture, running_lab

pytestmark = pytest.mark.ci

STEP = """
from pyinfra import host
from pyinfra.operations import server

if host.name == "cuda-1":
    server.shell(name="Only here", commands=["touch /tmp/only-here"])
if "cuda" in host.groups:
    server.shell(name="My own step", commands=["test ! -e /tmp/refuse", "echo ran >> /tmp/mine"])
service.roll_out()"""
SECRET = 'pa$s "wo`rd" \\ 密码 %n'
DAMAGE = "/mnt/model/config.json"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The lab's site file is a link to the project's."""
    with running_lab(atlas=1, cuda=2) as site:
        site.folder = folder = tmp_path_factory.mktemp("project")
        site.env["OCRFLEET_FILE"] = str(folder / "fleet.yml")
        site.cli("init")
        content = yaml.safe_load(site.lab.site_file.read_text())
        del content["services"]["atlas"]
        (folder / "fleet.yml").write_text(yaml.safe_dump(content))
        for name in ("fleet.yml", "fleet.key"):
            site.lab.site_file.with_name(name).unlink(missing_ok=True)
            site.lab.site_file.with_name(name).symlink_to(folder / name)
        yield site


def pyinfra(site, *arguments, code=0, **env):
    argv, env = [BIN / "pyinfra", "-y", "--json", *arguments], site.env | env
    done = subprocess.run(argv, cwd=site.folder, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
    return [each["name"] for each in json.loads(done.stdout)["results"]["operations"] if each["success"]]


def releases(site):
    assert site.all_ready()
    return {each["host"]: each["release"] for each in site.replicas()}


def test_pyinfra_runs_the_project_with_a_step_of_ones_own(site):
    file = site.folder / "deploy.py"
    file.write_text(file.read_text().replace("\nservice.roll_out()", STEP))
    names = pyinfra(site, "inventories/all.py", "deploy.py")
    assert {"CUDA | Install flash_attn 2.8.3+lab", "Weights | Model files", "My own step"} < set(names)
    assert site.read("cuda", "My own project") == "My own project"
    assert not site.report("deploy", "-y")["changes"]
    assert site.sh("cuda-2", "cat /tmp/mine; ls /tmp/only-here 2>/dev/null; true") == "ran\nran"


@pytest.mark.parametrize("command", ["ocrfleet", "pyinfra"])
def test_a_host_whose_step_fails_keeps_serving_and_the_others_go_on(site, command):
    before = releases(site)
    site.set_env("cuda", LAB_TAG=command)
    site.sh("cuda-2", "touch /tmp/refuse")
    with lossless(site, "cuda", clients=2):
        if command == "pyinfra":
            pyinfra(site, "inventories/all.py", "deploy.py", code=1)
        else:
            assert "cuda-2: a step of deploy.py failed" in site.report("deploy", "-y", code=1)["left_out"][0]
    after = releases(site)
    assert after["cuda-1"] != before["cuda-1"] and after["cuda-2"] == before["cuda-2"]
    assert site.read("cuda", "Still the old", "cuda-2") == "Still the old"
    site.sh("cuda-2", "rm /tmp/refuse")


def test_a_file_that_is_broken_or_skips_a_role_changes_nothing(site):
    file, starts = site.folder / "deploy.py", site.starts()
    text = file.read_text()
    for old, new, words in [("service.stage()", "", "must call service.stage()"), ("host.groups", "grps", "NameError")]:
        file.write_text(text.replace(old, new))
        assert words in site.deploy(code=2).text
    assert site.starts() == starts


def test_the_first_releases_deploy_py_builds_a_runtime_and_catches_up(site):
    roles = "base, cleanup, gateway, preflight, runtime, service, weights"
    steps = "preflight.check base.prepare runtime.build weights.place service.stage service.roll_out gateway.route"
    lines = [f"from ocrfleet.roles import {roles}", *(f"{each}()" for each in steps.split()), "cleanup.finish()"]
    (site.folder / "deploy.py").write_text("\n".join(lines))
    with site.edit("cuda") as service:
        service["packages"]["flash-attn"] = None
    assert "Runtime | Seal the runtime" in pyinfra(site, "inventories/cuda.py", "deploy.py")
    assert len(set(releases(site).values())) == 1
    (site.folder / "deploy.py").unlink()


def test_an_inventory_a_secret_hooks_and_weights_on_the_hosts(site):
    folder, lab = site.folder, site.lab
    (folder / "hosts.ini").write_text("[rack]\ncuda-[1:2]\n[gpus:children]\nrack\n[gpus:vars]\nansible_port=22\n")
    for when in ("before_start", "after_stop"):
        script = f"#!/bin/bash\n[[ ! -e /mnt/refuse ]] && echo {when} $OCRFLEET_DEVICE >> /mnt/hooks\n"
        (folder / f"{when}.sh").write_text(script)
    (folder / "tell.sh").write_text("#!/bin/sh\ncat > told.json\n")
    (folder / "tell.sh").chmod(0o755)
    for host in lab.names("cuda"):
        supplies.write_weights(lab.disk(host) / "mnt/model")
    site.env["OCR_TOKEN"] = SECRET
    with site.edit() as content:
        content |= {"notify": "tell.sh", "hosts": {"cuda-2": {"serve": {"max-num-seqs": 7}}}}
        content["services"]["cuda"] |= {
            "hosts": ["@gpus"],
            "env": {"TOKEN": {"from_env": "OCR_TOKEN"}},
            "hooks": {when: str(folder / f"{when}.sh") for when in ("before_start", "after_stop")},
            "weights": {"host_path": "/mnt/model"},
        }
        content["inventory"] = str(folder / "hosts.ini")
    with lossless(site, "cuda", clients=2):
        text = site.deploy().text
    assert "--max-num-seqs (none) -> 7" in text and "wo`rd" not in text
    assert json.loads((folder / "told.json").read_text())["ok"]
    pid = site.sh("cuda-2", "systemctl show -p MainPID --value ocrfleet-cuda@0")
    assert f"TOKEN={SECRET}" in site.sh("cuda-2", f"cat /proc/{pid}/environ").split("\0")
    assert "--max-num-seqs\x007" in site.sh("cuda-2", f"cat /proc/{pid}/cmdline")
    holders = site.sh(
        "cuda-2", "grep -rlFf - /etc /opt /var/lib /var/log /run /proc/*/cmdline || true", stdin="密码 %n"
    )
    assert site.sh("cuda-2", f"stat -c %a {holders}") == "640" and holders.endswith("/secrets.env")
    site.cli("plan", "--check")
    del site.env["OCR_TOKEN"]
    site.cli("verify")
    assert [each["replicas"] for each in site.report("releases")["releases"]][:3] == [2, 2, 0]

    site.cli("restart", "-y", "--limit", "cuda-1", "--device", 0)
    assert site.sh("cuda-1", "grep 0 /mnt/hooks").split("\n") == ["before_start 0", "after_stop 0", "before_start 0"]


def test_changed_weights_or_a_failing_hook_leave_the_old_release_serving(site):
    site.env["OCR_TOKEN"], before = "another", releases(site)
    site.sh("cuda-1", f"cp -p {DAMAGE} /tmp/kept; echo >> {DAMAGE}")
    assert f"{DAMAGE} differs from its pin" in site.deploy(code=1).text
    assert not json.loads((site.folder / "told.json").read_text())["ok"]
    site.sh("cuda-1", f"cp -p /tmp/kept {DAMAGE}")
    (site.folder / "before_start.sh").write_text("exit 3")
    assert "the hook before_start failed with status 3" in site.deploy(code=1).text
    assert releases(site) == before


@pytest.mark.long
def test_the_example_follows_the_vendors_guide_on_one_host(site):
    lab, arch = site.lab, os.uname().machine
    site.sh("atlas-1", "apt-get update -qq && apt-get install -y -qq git", timeout=300)
    # The stand-ins take the place of the lock's wheels, and the example then finds its environment made.
    standins = [str(lab.files / wheels.VLLM), str(downloads.VLLM_ASCEND.path(arch))]
    (site.folder / "first.py").write_text(
        "from ocrfleet.operations import venv\nvenv.created(path='/opt/ocr/venv')\n"
        f"venv.wheels(path='/opt/ocr/venv', wheels={standins})"
    )
    data = {"ssh_config_file": lab.ssh_config, "nightly": f"{lab.url}/{downloads.TARBALL}"}
    data["patch"] = next(supplies.PATCH_REPOSITORY.rglob("*.patch"))
    (site.folder / "one.py").write_text(f"hosts = [('atlas-1', { ({key: str(each) for key, each in data.items()}) })]")
    example = "one.py", "first.py", REPO / "examples/one_host.py"
    env = {"MODELSCOPE_ENDPOINT": lab.url, "XDG_CACHE_HOME": str(site.folder / "cache")}
    assert len(pyinfra(site, *example, **env)) == 7
    ask = "import sys, urllib.request as u; print(u.urlopen(u.Request(sys.argv[1], sys.stdin.buffer.read(), {}))"
    ask = ask.replace("{}", '{"Content-Type": "application/json"}') + ".read())"
    body = chat_body("PaddleOCR-VL-0.9B", "OCR:", picture("One host")).decode()
    command = f"python3 -c '{ask}' http://127.0.0.1:18888/v1/chat/completions || true"
    eventually(lambda: "One host" in site.sh("atlas-1", command, stdin=body))
    assert pyinfra(site, *example, **env) == []


@pytest.mark.long
def test_five_lines_patch_the_real_torch_npu_on_this_machine(site):
    folder = site.folder
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    (folder / "npu-smi").write_text(f"#!/bin/sh\ncat <<'END'\n{site.sh('atlas-1', 'npu-smi info')}\nEND\n")
    (folder / "npu-smi").chmod(0o755)
    (folder / "five.py").write_text(f"""from pyinfra import host
from ocrfleet import facts; from ocrfleet.operations import venv
assert [chip.name for chip in host.get_fact(facts.NpuDevices)] == ["910B3"] * 2
venv.wheels(name="wheel", path="venv", wheels=["{downloads.TORCH_NPU.path(os.uname().machine)}"])
venv.lru_cached(name="edit", path="venv", file="torch_npu/npu/utils.py", function="_get_device_index")
""")
    path = f"{folder}:{os.environ['PATH']}"
    assert pyinfra(site, "@local", "five.py", PATH=path) == ["wheel", "edit"]
    (module,) = folder.glob("venv/lib/*/site-packages/torch_npu/npu/utils.py")
    assert module.read_text().count("@lru_cache()\ndef _get_device_index(") == 1
    assert pyinfra(site, "@local", "five.py", PATH=path) == []
