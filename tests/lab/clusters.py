"""A Ray cluster and an S3 server, in a network namespace that has only loopback."""

import contextlib
import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

from ocrfleet.artifacts import Sources
from ocrfleet.onhost.build.conda import INSTALLER, unpack_installer
from ocrfleet.release.contents import Platform
from ocrfleet.sitefile import load_site
from tests.lab.harness import eventually

CLONE_NEWNET = 0x40000000
HEAD, S3 = "127.0.0.1:6379", "http://127.0.0.1:8333"
KEY, SECRET = "lab-key", "lab-secret-of-the-bucket"


@contextlib.contextmanager
def only_loopback():
    """For this thread, and the threads and processes that it starts."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as outside:
        assert libc.unshare(CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0


def environment(home):
    """By default Ray and S3 clients ask cloud metadata addresses, and Ray reports even that its reports are off."""
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        **{name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ},
        "HOME": str(home),
        "RAY_TMPDIR": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:1/",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": S3,
    }


def family(pid):
    try:
        children = [int(c) for file in Path(f"/proc/{pid}/task").glob("*/children") for c in file.read_text().split()]
    except OSError:
        children = []
    return [pid, *(member for child in children for member in family(child))]


def kill_family(pid):
    """With all that it started, at once, as when a machine dies."""
    for member in family(pid):
        with contextlib.suppress(ProcessLookupError):
            os.kill(member, signal.SIGKILL)


def kill(process):
    if process.poll() is None:
        kill_family(process.pid)
    process.wait()


@contextlib.contextmanager
def running(argv, env, log):
    with log.open("ab") as stream:
        process = subprocess.Popen(list(map(str, argv)), env=env, stdout=stream, stderr=stream, cwd=log.parent)
    try:
        yield process
    finally:
        kill(process)


def one_connected_to(port, pids):
    """One of `pids` whose family has a request out."""
    sockets = subprocess.check_output(["ss", "-Htnp", "state", "established", f"dport = :{port}"], text=True)
    return next(pid for pid in pids if any(f"pid={member}," in sockets for member in family(pid)))


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def install_seaweedfs(folder):
    (folder / "fleet.yml").write_text("services: {ocr: {recipe: paddleocr-vl-cuda, hosts: [unused]}}")
    micromamba(load_site(folder / "fleet.yml"), folder, folder / "weed", "seaweedfs=4.18")
    return folder / "weed/bin/weed"


def micromamba(site, folder, prefix, package):
    """Install from conda-forge, with the micromamba that ocrfleet's locks name."""
    sources = Sources(site, print)
    packages = sources.python(Platform(arch=os.uname().machine, glibc="2.17", python="3.11"))
    (archive,) = sources.fetch(each for each in packages if INSTALLER in each.name).values()
    unpack_installer(archive, folder / "micromamba")
    options = ["--yes", "--quiet", "--root-prefix", folder / "mamba", "--override-channels", "--channel", "conda-forge"]
    argv = [folder / "micromamba", "create", *options, "--prefix", prefix, package]
    subprocess.run(argv, env=os.environ | {"HOME": str(folder)}, check=True)


@contextlib.contextmanager
def s3_server(weed, folder, env):
    keys = [{"accessKey": KEY, "secretKey": SECRET}]
    (folder / "s3.json").write_text(
        json.dumps({"identities": [{"name": "lab", "credentials": keys, "actions": ["Admin"]}]})
    )
    argv = [weed, "server", "-ip=127.0.0.1", f"-dir={folder}", "-s3", f"-s3.config={folder}/s3.json"]
    argv += ["-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=50"]
    argv += [f"-s3.localSocket={folder}/s3.sock", f"-filer.localSocket={folder}/filer.sock"]
    with running(argv, env, folder / "weed.log"):
        eventually(lambda: listens(8333), 120)
        yield


# `ray start` adds no node to a cluster that is kept to loopback. Ray's class for one machine does.
CLUSTER = """
import json, os, signal, sys
from ray.cluster_utils import Cluster
cluster = Cluster()
shared = dict(node_ip_address="127.0.0.1", include_dashboard=False, plasma_directory=os.getcwd())
cluster.add_node(num_cpus=0, gcs_server_port=6379, **shared)
workers = [cluster.add_node(num_cpus=1, **shared) for _ in range(2)]
with open("draft", "w") as file:
    json.dump([node.all_processes["raylet"][0].process.pid for node in workers], file)
os.rename("draft", "workers.json")
signal.pause()
"""


@contextlib.contextmanager
def ray_cluster(folder, env):
    """A head with no CPU to offer, and two nodes with one each. It yields the ids of their raylets."""
    log, workers = folder / "ray.log", folder / "workers.json"
    with running([sys.executable, "-c", CLUSTER], env, log) as cluster:
        eventually(lambda: cluster.poll() is not None or workers.exists(), 180)
        assert workers.exists(), log.read_text()
        yield json.loads(workers.read_text())
