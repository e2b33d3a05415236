"""From bare hosts to units that read. The tests share one lab and run in order."""

import base64
import json
import signal
import subprocess
import sys

import pytest

from tests.lab.harness import BIN, REPO, chat_body, eventually, running_lab, send
from tests.unit import odd_values

SITE_PACKAGES = "$(ls -d /opt/ocrfleet/runtimes/*/lib/python3.11/site-packages)"


@pytest.fixture(scope="module")
def site():
    with running_lab(atlas=2, cuda=1) as site:
        yield site


@pytest.fixture
def untouched(site):
    """After the test, the same engines serve, and the site file is as it was."""
    starts = site.starts()
    with site.restored():
        yield
    assert site.starts() == starts
    assert site.all_ready()


def test_preflight_lists_every_fault_and_changes_nothing(site):
    info = "/usr/local/Ascend/ascend-toolkit/latest/*-linux/ascend_toolkit_install.info"
    site.sh("atlas-1", f"sed -i s/^version=8.3.RC2/version=8.2.RC1/ {info}")
    site.sh("atlas-2", "systemd-run --unit=squatter python3 -m http.server 18888")
    site.lab.set_card("atlas-2", 1, name="910B")
    eventually(lambda: site.sh("atlas-2", "ss -Htln sport = 18888"))
    before = {host: site.disk_state(host) for host in site.lab.hosts}

    text = site.pyinfra("atlas", "-y", code=1).text

    assert (
        "atlas-1: CANN is 8.2.RC1, but paddleocr-vl-atlas needs 8.3.RC2. "
        'Install it, or waive the check with "waive: [cann-version]".'
    ) in text
    assert "atlas-2: port 18888 is in use by python3" in text
    assert "atlas-2 device 1: 910B is a first-generation chip" in text
    assert {host: site.disk_state(host) for host in site.lab.hosts} == before
    site.cli("plan", "--waive", "cann-version,ports", "--waive", "chip")
    site.sh("atlas-1", f"sed -i s/^version=8.2.RC1/version=8.3.RC2/ {info}")
    site.sh("atlas-2", "systemctl stop squatter")
    site.lab.set_card("atlas-2", 1, name="910B3")


def test_dry_runs_change_nothing_and_tell_the_truth(site):
    before = {host: site.disk_state(host) for host in site.lab.hosts}
    plan = site.report("plan", "--check", code=3)
    assert [(each["action"], each["wave"]) for each in plan["replicas"] if each["service"] == "atlas"] == [
        ("start", 1),
        *[("start", 2)] * 3,
    ]
    for flags in (["--dry"], ["--dry", "-y"]):
        assert "start atlas-2 device 1" in site.pyinfra("atlas", *flags).text
    assert "Pass -y" in site.cli("deploy", code=2).text
    assert {host: site.disk_state(host) for host in site.lab.hosts} == before
    assert not list(site.lab.site_file.parent.glob("fleet.[lk]*"))


@pytest.mark.parametrize("flags", [["--serial"], ["--no-wait"], ["--limit", "nobody"], ["--exclude", "atlas"]])
def test_flags_that_would_break_the_order_are_refused(site, flags):
    assert flags[0] in site.pyinfra("atlas", "-y", *flags, code=2).text


def test_deploy_reads_a_page_on_both_vendors(site):
    promised = {each["release"] for each in site.report("plan")["replicas"]}
    site.pyinfra("atlas", "-y")
    assert {each["host"] for each in site.replicas()} == {"atlas-1", "atlas-2"}
    site.pyinfra("cuda", "-y")
    assert {site.release("atlas"), site.release("cuda")} == promised
    assert len(site.replicas()) == 6
    for service, host in (("atlas", "atlas-1"), ("atlas", "atlas-2"), ("cuda", "cuda-1")):
        assert site.read(service, "Hello fleet 42", host) == "Hello fleet 42"


def test_new_units_start_with_no_reload_of_systemd(site):
    since_our_users = site.sh("cuda-1", "journalctl -o cat").partition("new user: name=ocrfleet")[2]
    assert "Started ocrfleet-cuda@1" in since_our_users and "Reloading" not in since_our_users
    assert (
        site.sh("cuda-1", "systemctl is-enabled haproxy; systemctl is-active haproxy || true") == "disabled\ninactive"
    )


def test_the_runtime_is_patched(site):
    utils = site.sh("atlas-1", f"cat {SITE_PACKAGES}/torch_npu/npu/utils.py")
    assert utils.count("from functools import lru_cache\n@lru_cache()\ndef _get_device_index(") == 1
    patch = next((site.lab.site_file.parent / "ModelZoo-PyTorch").rglob("*.patch")).read_text()
    site.sh("atlas-1", f"cd {SITE_PACKAGES} && git apply --check --reverse '--include=vllm_ascend/*'", stdin=patch)
    assert "flash_attn" in site.sh("cuda-1", f"ls {SITE_PACKAGES}")


def test_engines_run_unprivileged_on_their_own_device(site):
    pid = site.sh("atlas-1", "systemctl show -p MainPID --value ocrfleet-atlas@1")
    assert site.sh("atlas-1", f"ps -o user= -p {pid}") == "ocrfleet"
    environment = site.sh("atlas-1", f"cat /proc/{pid}/environ").split("\0")
    assert {"ASCEND_RT_VISIBLE_DEVICES=1", "TASK_QUEUE_ENABLE=1", "PER_STREAM_QUEUE=1", "HF_HUB_OFFLINE=1"} <= {
        *environment
    }
    assert site.sh("atlas-1", "systemctl is-enabled haproxy || true") == "disabled"
    assert site.sh("atlas-1", "grep -rlFf - /etc /opt /var/lib /var/log /run || true", stdin=site.key) == ""
    assert site.lab.site_file.with_suffix(".key").stat().st_mode & 0o777 == 0o600


def test_a_second_run_changes_nothing_in_one_ssh_command(site, untouched):
    disks = {host: site.disk_state(host) for host in site.lab.hosts}
    commands = {host: site.ssh_commands(host) for host in site.lab.hosts}
    for inventory in ("atlas", "cuda"):
        results = json.loads(site.pyinfra(inventory, "-y", "--json").stdout)["results"]
        assert results["totals"]["success"] == 0
    assert {host: site.ssh_commands(host) - commands[host] for host in commands} == dict.fromkeys(commands, 1)
    assert {host: site.disk_state(host) for host in site.lab.hosts} == disks
    site.cli("plan", "--check")


def test_a_wrong_hash_is_refused(site, untouched):
    with site.edit("atlas") as service:
        service["packages"]["torch-npu"]["sha256"] = "0" * 64
    assert "0" * 12 in site.pyinfra("atlas", "-y", code=1).text


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ("--- a/vllm_ascend/utils.py\n+++ b/vllm_ascend/utils.py\n@@ -1 +1 @@\n-not there\n+new\n", "utils.py"),
        ("--- /dev/null\n+++ b/vllm_ascend/new.py\n@@ -0,0 +1 @@\n+def broken(:\n", "new.py does not compile: line 1"),
    ],
)
def test_a_bad_patch_leaves_no_runtime(site, untouched, tmp_path, patch, cause):
    (tmp_path / "mine.patch").write_text(patch)
    with site.edit("atlas") as service:
        service["patches"]["mine"] = {"path": str(tmp_path / "mine.patch")}
    text = site.deploy(code=1).text
    assert "the patch mine does not apply" in text
    assert cause in text
    assert len(site.sh("atlas-1", "ls /opt/ocrfleet/runtimes").split()) == 1


def test_a_full_disk_is_named(site, untouched):
    site.sh("atlas-2", "mount -t tmpfs -o size=1m none /opt/ocrfleet/store")
    with site.edit("atlas") as service:
        service["patches"]["device-index-cache"] = None
    try:
        assert "No space left on device" in site.deploy(code=1).text
    finally:
        site.sh("atlas-2", "umount /opt/ocrfleet/store")


def test_an_interrupted_staging_is_finished_by_the_next_run(site):
    old, starts = site.release("atlas"), site.starts()
    with site.edit("atlas") as service:
        service["patches"]["fia-4in1"] = None
    process = site.start("pyinfra", "-y", "inventories/atlas.py", "deploy.py")
    next(line for line in process.stderr if ": install torch_npu" in line)
    process.send_signal(signal.SIGINT)
    assert "Interrupted" in process.communicate(timeout=30)[1]
    assert process.returncode == 130
    assert site.starts() == starts
    site.pyinfra("atlas", "-y")
    assert site.release("atlas") != old
    site.cli("plan", "--check")


def test_a_crash_at_start_shows_the_first_real_error(site):
    with site.restored():
        site.set_env("cuda", LAB_FAULT="crash")
        text = site.deploy(code=1).text
    assert "First error in its log: " in text
    assert "Engine core initialization failed" not in text
    assert site.all_ready()


def test_any_value_reaches_the_engine_unchanged(site):
    # vLLM refuses flags that it does not know, but takes any key in this one.
    keys = "additional-config.odd-"
    env, flags = odd_values.variables(7, 400), odd_values.flags(8, 400, keys)
    with site.edit("cuda") as service:
        service.update(env=env, serve=flags)
    site.deploy()
    pid = site.sh("cuda-1", "systemctl show -p MainPID --value ocrfleet-cuda@0")
    # As base64, since reading them as text would change their line ends.
    environment, argv = (
        base64.b64decode(site.sh("cuda-1", f"base64 /proc/{pid}/{name}")).decode().split("\0")
        for name in ("environ", "cmdline")
    )
    assert {f"{name}={value}" for name, value in env.items()} - set(environment) == set()
    assert odd_values.flags_in(argv, keys) == flags


def test_replicas_come_back_after_an_engine_dies_and_after_a_reboot(site):
    starts = site.starts()
    site.sh("cuda-1", "kill -9 $(nvidia-smi --query-compute-apps=pid --format=csv,noheader | head -1)")
    site.lab.reboot("atlas-1")
    site.lab.reboot("atlas-2", hard=True)
    eventually(lambda: site.starts()["cuda-1"] != starts["cuda-1"] and len(site.replicas()) == 6 and site.all_ready())
    assert site.read("atlas", "Back again 7", "atlas-2") == "Back again 7"
    site.cli("plan", "--check")


def test_direct_exposure_comes_and_goes(site):
    address = site.lab.hosts["cuda-1"]
    with site.restored():
        with site.edit("cuda") as service:
            service["expose"] = "direct"
        assert "Downtime: cuda: with expose: direct" in site.deploy().text
        for port in (8118, 8119):
            url, body = f"http://{address}:{port}", chat_body("PaddleOCR-VL-0.9B", "sleep 0")
            assert [send(url, key, body)[0] for key in (site.key, None)] == [200, 401]
        site.cli("plan", "--check")
    site.deploy()
    assert send(f"http://{address}:8118", None, path="/v1/models")[0] == 401
    assert site.read("cuda", "Front again") == "Front again"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_works_installed_outside_the_checkout(site, tmp_path, source):
    def run(*argv):
        done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    env = {name: value for name, value in site.env.items() if name not in ("OCRFLEET_FILE", "VIRTUAL_ENV")}
    run(BIN / "uv", "venv", "--python", sys.executable, "venv")
    if source == "wheel":
        run(BIN / "uv", "build", "--out-dir", "dist", REPO)
    package = next(tmp_path.glob("dist/*.whl")) if source == "wheel" else f"git+{REPO.as_uri()}"
    run(BIN / "uv", "pip", "install", "--python", "venv", package)
    run(tmp_path / "venv/bin/ocrfleet", "init")
    run(tmp_path / "venv/bin/ocrfleet", "validate")
    old = site.release("cuda")
    site.set_env("cuda", LAB_TAG=source)
    env = {**env, "OCRFLEET_FILE": site.env["OCRFLEET_FILE"]}
    run(tmp_path / "venv/bin/ocrfleet", "deploy", "-y", "--service", "cuda")
    assert site.release("cuda") != old


def test_a_sudo_user_can_remove_all_that_we_made_and_only_that(site):
    site.sh("atlas-1", "echo mine > /opt/ocrfleet/notes.txt")
    with site.edit() as content:
        content["ssh"]["user"] = "ops"
    assert "sudo: true" in site.cli("plan", code=1).text
    with site.edit() as content:
        content["ssh"]["sudo"] = True
    site.cli("remove", "-y")
    for host in site.lab.hosts:
        left = site.sh(
            host, "find /etc /opt /run /var/lib /tmp -iname '*ocrfleet*'; grep ocrfleet /etc/passwd /etc/group || true"
        )
        assert left.split() == (["/opt/ocrfleet"] if host == "atlas-1" else [])
        assert (
            site.sh(host, "systemctl list-units --all --no-legend 'ocrfleet*'; pgrep -fa 'v[l]lm|hapr[o]xy' || true")
            == ""
        )
    assert site.sh("atlas-1", "ls -A /opt/ocrfleet") == "notes.txt"
    assert "No changes" in site.cli("remove", "-y").text
