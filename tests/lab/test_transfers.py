"""Files leave the controller once, and reach every host whatever fails on the way."""

import contextlib
import hashlib
import random
import subprocess
import zipfile
from pathlib import Path

import pytest

from ocrfleet.lab import wheels
from ocrfleet.lab.system import NAME
from tests.lab.harness import eventually, running_lab
from tests.lab.memory import watch_peak

MB = 1_000_000
STORE = "opt/ocrfleet/store"


def sent():
    """Every byte that has left the controller for the lab, with the headers."""
    return int(Path("/sys/class/net", NAME, "statistics/tx_bytes").read_text())


def cost(work):
    before = sent()
    result = work()
    return sent() - before, result


@contextlib.contextmanager
def slow_link(megabits):
    shape = ["root", "tbf", "rate", f"{megabits}mbit", "burst", "256kb", "latency", "100ms"]
    subprocess.run(["tc", "qdisc", "add", "dev", NAME, *shape], check=True)
    try:
        yield
    finally:
        subprocess.run(["tc", "qdisc", "del", "dev", NAME, "root"], check=True)


def new_weights(site, name, megabytes, **transfer):
    """Point the service at a model of its own with one large file, and give that file's hash."""
    folder = site.lab.files / "models/Lab" / name
    folder.mkdir(parents=True)
    (folder / "config.json").write_text("{}")
    choices, digest = random.Random(name), hashlib.sha256()
    with (folder / "model.safetensors").open("wb") as file:
        for _ in range(megabytes):
            file.write(block := choices.randbytes(MB))
            digest.update(block)
    with site.edit() as content:
        source = {"modelscope": f"Lab/{name}"} if transfer.get("hosts_fetch") else {"path": str(folder)}
        content["services"]["cuda"]["weights"] = {**source, "expect": ["config.json"]}
        content["transfer"] = transfer
        content["ssh"]["timeout"] = 5
        content["rollout"] = {"max_unavailable": "100%"}
    return digest.hexdigest()


def receiver(site, sha256, megabytes):
    """The first host to have that much of a file."""

    def has_enough(host):
        with contextlib.suppress(FileNotFoundError):
            return (site.lab.disk(host) / STORE / f"{sha256}.part").stat().st_size >= megabytes * MB

    return eventually(lambda: next(filter(has_enough, site.lab.hosts), None))


def holders(site, sha256):
    return [host for host in site.lab.hosts if (site.lab.disk(host) / STORE / sha256).exists()]


def deploy_with_peak_memory(site):
    process = site.start("ocrfleet", "deploy", "-y")
    peak = watch_peak(process)
    output = process.communicate()[1]
    assert process.returncode == 0 and peak.result() > 10 * MB, output
    return peak.result()


@pytest.fixture(scope="class")
def site():
    with running_lab(devices=1, cuda=3) as site:
        with site.edit("cuda") as service:
            service |= {"expose": "direct", "waive": ["os-packages"]}
        yield site


class TestThreeHosts:
    def test_a_file_leaves_the_controller_once_and_nothing_serves_it_afterwards(self, site):
        new_weights(site, "first", 60)
        bytes_sent, _ = cost(site.deploy)
        stored = sum(path.stat().st_size for path in (site.lab.disk("cuda-1") / STORE).iterdir())
        assert stored < bytes_sent < 1.1 * stored
        assert site.all_ready()
        for host in site.lab.hosts:
            assert "sharing" not in site.sh(host, "ps -eo args")

    def test_a_cut_link_resumes_on_the_host_that_has_the_most(self, site):
        sha256 = new_weights(site, "resumed", 40)
        with slow_link(100):
            deploy = site.start("ocrfleet", "deploy", "-y")
            receiver(site, sha256, 20)
            for host in site.lab.hosts:
                site.lab.cut(host)
        output = deploy.communicate(timeout=90)[1]
        assert deploy.returncode == 1, output
        for host in site.lab.hosts:
            site.lab.mend(host)
            eventually(lambda host=host: "sharing" not in site.sh(host, "ps -eo args"))
        assert cost(site.deploy)[0] < 22 * MB
        assert len(holders(site, sha256)) == 3

    def test_hosts_that_cannot_reach_each_other_are_each_sent_the_file(self, site):
        sha256 = new_weights(site, "walled", 10, port=18999)
        rule = "table ip wall {\n chain input { type filter hook input priority 0; tcp dport 18999 reject; }\n}\n"
        for host in site.lab.hosts:
            site.sh(host, "nft --file -", stdin=rule)
        bytes_sent, done = cost(site.deploy)
        assert 30 * MB < bytes_sent < 33 * MB
        assert "cannot reach" in done.stderr
        assert len(holders(site, sha256)) == 3

    def test_hosts_fetch_from_the_hub_when_told_to(self, site):
        sha256 = new_weights(site, "hub", 10, hosts_fetch=True)
        summary = next(line for line in site.deploy().stderr.splitlines() if line.startswith("Files:"))
        assert summary == "Files: 20.0 MB between hosts, 10.0 MB from mirrors"
        assert len(holders(site, sha256)) == 3

    def test_damaged_copies_on_hosts_are_named_and_never_used(self, site):
        sha256 = new_weights(site, "rotten", 10)
        for host in ("cuda-1", "cuda-2"):
            (site.lab.disk(host) / STORE / sha256).write_bytes(bytes(10 * MB))
        output = site.deploy().stderr
        for host in ("cuda-1", "cuda-2"):
            assert f"{host}: its stored copy of model.safetensors is damaged" in output
            assert hashlib.sha256((site.lab.disk(host) / STORE / sha256).read_bytes()).hexdigest() == sha256

    def test_a_peer_that_dies_is_routed_around(self, site):
        sha256 = new_weights(site, "orphaned", 20)
        for host in site.lab.hosts:
            site.sh(host, "tc qdisc add dev eth0 root tbf rate 50mbit burst 256kb latency 100ms")
        deploy = site.start("ocrfleet", "deploy", "-y")
        (seed,) = eventually(lambda: holders(site, sha256))
        receiver(site, sha256, 2)
        site.lab.stop(seed, hard=True)
        output = deploy.communicate(timeout=90)[1]
        assert deploy.returncode == 1
        assert f"cannot reach {seed}" in output and f"Left out: {seed}" in output, output
        assert len(holders(site, sha256)) == 3
        survivors = {(each["release"], each["state"]) for each in site.replicas()}
        site.lab.start(seed)
        site.deploy()
        assert survivors == {(site.release("cuda"), "ready")}


@pytest.mark.long
def test_sixteen_hosts_cost_one_copy():
    with running_lab(devices=2, cuda=16) as site:
        site.deploy()
        new_weights(site, "large", 400)
        with site.edit() as content:
            del content["ssh"]["timeout"], content["rollout"]
        weights, memory = cost(lambda: deploy_with_peak_memory(site))

        wheel = site.lab.files / "next" / wheels.FLASH_ATTN
        wheel.parent.mkdir()
        wheel.write_bytes((site.lab.files / wheels.FLASH_ATTN).read_bytes())
        with zipfile.ZipFile(wheel, "a") as archive:
            archive.writestr("flash_attn/kernels.bin", random.Random(0).randbytes(30 * MB))
        with site.edit("cuda") as service:
            service["packages"]["flash-attn"] = {"path": str(wheel)}
        upgrade, _ = cost(site.deploy)

        with site.edit("cuda") as service:
            service["serve"] = {"max-num-seqs": 7}
        flag, _ = cost(site.deploy)
        print(f"{weights / 400 / MB:.3f} copies, {memory / MB:.0f} MB of memory, {upgrade=}, {flag=}")
        assert site.all_ready()
        assert weights <= 1.1 * 400 * MB and memory < 300 * MB
        assert upgrade < 1.1 * 30 * MB
        assert flag < MB


@pytest.mark.long
def test_the_controllers_memory_does_not_grow_with_the_weights():
    with running_lab(devices=1, cuda=2) as site:
        new_weights(site, "huge", 4000)
        with site.edit() as content:
            del content["ssh"]["timeout"]
        memory = deploy_with_peak_memory(site)
        print(f"{memory / MB:.0f} MB of memory")
        assert memory < 300 * MB
