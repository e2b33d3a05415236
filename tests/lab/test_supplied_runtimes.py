"""A Python that the host lacks, and images from a registry that it cannot reach. The tests run in their order."""

import subprocess
from urllib.parse import urlsplit

import pytest

from ocrfleet.lab import network, registry
from ocrfleet.lab.services import add_service
from tests.lab.harness import running_lab

pytestmark = pytest.mark.long

ATLAS, CUDA = "atlas-1", "cuda-1"
OUTSIDE = "find /root /home /tmp /var/tmp -iname '*conda*' -o -iname '*mamba*'"


def assert_all_read(site):
    for service in ("cuda", "boxed", "patched"):
        assert site.read(service, "Invoice 4711") == "Invoice 4711"


def engine_program(site):
    return site.sh(CUDA, "readlink /proc/$(systemctl show -p MainPID --value ocrfleet-cuda@0)/exe")


@pytest.fixture(scope="module")
def site():
    with running_lab(atlas=1, cuda=1) as site:
        with site.edit() as content:
            del content["services"]["atlas"]
            content["services"]["cuda"] |= {"python": "3.12", "devices": [0]}
            content["transfer"] = {"images": "controller"}
        add_service(site.lab, "boxed", "paddleocr-vl-atlas-container", [ATLAS], devices=[0], port=9000)
        add_service(site.lab, "patched", "paddleocr-vl-atlas-container-patched", [ATLAS], devices=[1], port=9001)
        address = urlsplit(registry.start(site.lab))
        rule = ["rule", "add", "ipproto", "tcp", "dport", str(address.port), "prohibit"]
        subprocess.run(["ip", "-n", network.namespace(ATLAS).name, *rule], check=True)
        assert "denied" in site.sh(ATLAS, f"bash -c ': </dev/tcp/{address.hostname}/{address.port}' 2>&1 || true")
        assert not site.sh(CUDA, "command -v python3.12 || true")
        site.first = site.deploy().text
        yield site


def test_they_deploy_and_read(site):
    assert "Python 3.12, which the host lacks" in site.first
    assert_all_read(site)
    assert engine_program(site).startswith("/opt/ocrfleet/runtimes/")
    assert site.sh(CUDA, OUTSIDE) == ""


def test_the_engines_user_has_headers_and_the_hosts_certificates(site):
    ask = "import os, ssl, sysconfig as s; print(os.stat(s.get_path('include') + '/Python.h').st_size > 0,"
    ask += "bool(ssl.create_default_context().get_ca_certs()))"
    user = site.sh(CUDA, "systemctl show -p User --value ocrfleet-cuda@0")
    assert site.sh(CUDA, f'runuser -u {user} -- /opt/ocrfleet/runtimes/*/bin/python -c "{ask}"') == "True True"


def test_nothing_is_damaged_or_changes_again(site):
    starts = site.starts()
    assert [check for check in site.report("verify", code=None)["checks"] if check["outcome"] == "failed"] == []
    assert not site.report("deploy", "-y")["changes"]
    with site.restored():
        with site.edit() as content:
            del content["transfer"]
        site.cli("plan", "--check")
    assert site.starts() == starts


def test_a_damaged_python_is_replaced_and_a_change_rolls_back(site):
    before, release = engine_program(site), site.release("cuda")
    site.sh(CUDA, "echo >> /opt/ocrfleet/runtimes/*/python/lib/python3.12/this.py")
    assert "(sends 0.0 MB)" in site.deploy("--service", "cuda").text
    assert engine_program(site) != before
    with site.edit("cuda") as settings:
        settings["python"] = "3.11"
    site.deploy("--service", "cuda")
    assert engine_program(site) == "/usr/bin/python3.11"
    site.cli("rollback", "-y", "--service", "cuda")
    assert site.release("cuda") == release
    assert engine_program(site).endswith("/python/bin/python3.12")
    assert_all_read(site)


def test_remove_leaves_nothing(site):
    site.cli("remove", "-y")
    assert site.sh(ATLAS, "podman images --all --quiet") == ""
    for host in (ATLAS, CUDA):
        assert site.sh(host, "ls /opt/ocrfleet 2>/dev/null || true") == ""
