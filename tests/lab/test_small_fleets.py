"""Hosts of one device each, where a restart empties a front. The tests share one lab and run in order."""

import ssl
import subprocess
import time

import httpx
import pytest

from tests.lab.harness import eventually, lossless, running_lab

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def site():
    with running_lab(atlas=2, cuda=1, gw=2, devices=1) as site:
        yield site


def hosts_serving(load):
    return {who.split(":")[0] for who in load.served}


def test_an_upgrade_across_two_one_device_hosts_loses_nothing(site):
    site.pyinfra("atlas", "-y")
    with site.edit("atlas") as service:
        service["serve"] = {"max-num-seqs": 3}
    site.deploy("--service", "atlas")
    site.set_env("atlas", LAB_TAG="new", LAB_START_SECONDS="2")
    # More clients than the replicas take, so that requests wait in the gateway.
    with lossless(site, "atlas", clients=10) as load:
        site.pyinfra("atlas", "-y")
    assert hosts_serving(load) == {"atlas-1", "atlas-2"}


def test_a_gateway_pools_both_vendors_and_a_partial_run_drops_neither(site):
    with lossless(site, "atlas") as load:
        site.pyinfra("cuda", "-y")
        with site.restored():
            with site.edit("cuda") as service:
                service["port"] = 9999
            with site.edit("atlas") as service:
                service["max_body_mb"] = 80
            assert "configure the gateway" in site.pyinfra("atlas", "-y", "--limit", "atlas-1", "--limit", "gw-*").text
        load.served.clear()
        eventually(lambda: hosts_serving(load) == {"atlas-1", "atlas-2", "cuda-1"})


def test_plan_says_when_downtime_cannot_be_avoided(site):
    with site.restored():
        site.set_env("cuda", LAB_TAG="new")
        assert "Downtime: cuda has one replica" in site.cli("plan").text


def test_a_host_that_dies_in_a_switch_boots_on_the_old_release(site):
    old = site.release("atlas")
    with site.restored():
        site.set_env("atlas", LAB_START_SECONDS="30")
        process = site.start("ocrfleet", "deploy", "-y")
        next(line for line in process.stderr if "canary: atlas-1" in line)
        eventually(lambda: '"starting"' in site.sh("atlas-1", "cat /run/ocrfleet/atlas/0.json"))
        process.kill()
        process.communicate()
        site.lab.reboot("atlas-1", hard=True)
    eventually(lambda: len(site.replicas("atlas")) == 2 and site.all_ready("atlas"))
    assert site.release("atlas") == old


def test_a_clean_reboot_and_a_restarted_front_let_in_no_ungated_replica(site):
    with lossless(site, "atlas") as load:
        site.lab.reboot("atlas-2")
        eventually(lambda: site.all_ready() and len(site.replicas()) == 3)
        site.sh("atlas-1", "systemctl stop ocrfleet-atlas@0")
        site.lab.set_fault("atlas-1", 0, "garbage")
        site.sh("atlas-1", "systemctl start --no-block ocrfleet-atlas@0; systemctl restart ocrfleet-atlas-front")
        eventually(lambda: "misread" in (site.replicas("atlas")[0]["error"] or ""))
        time.sleep(2)
        site.lab.set_fault("atlas-1", 0, None)
        load.served.clear()
        eventually(lambda: "atlas-1" in hosts_serving(load))


def test_a_service_that_leaves_the_site_file_is_removed_from_a_shared_host(site):
    with site.restored():
        with site.edit() as content:
            content["services"]["spare"] = {**content["services"].pop("cuda"), "port": 8200}
        assert "the service cuda runs on it" in site.deploy(code=1).text
    with site.edit() as content:
        del content["services"]["cuda"]
        content["gateways"].append("cuda-1")
    with lossless(site, "atlas"):
        assert "--waive removal" in site.deploy(code=1).text
        site.deploy("--waive", "removal")
    assert {each["service"] for each in site.replicas()} == {"atlas"}
    assert site.sh("cuda-1", "ls /opt/ocrfleet/runtimes /var/lib/ocrfleet/services | grep -v : || true") == ""


def test_gateways_speak_tls(site, tmp_path):
    cert, key, address = tmp_path / "cert.pem", tmp_path / "key.pem", site.lab.hosts["gw-2"]
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=ocr", "-days", "2"]
    subprocess.run([*request, "-addext", f"subjectAltName=IP:{address}", "-out", cert, "-keyout", key], check=True)
    with site.edit() as content:
        content["tls"] = {"cert": str(cert), "key": str(cert)}
    assert "PEM certificate and its key" in site.deploy(code=2).text
    with site.edit() as content:
        content["tls"]["key"] = str(key)
    site.deploy()
    url = site.endpoint("atlas", "gw-2")["url"]
    assert url == f"https://{address}:18888/v1"
    with httpx.Client(verify=ssl.create_default_context(cafile=cert), trust_env=False) as client:
        assert client.get(f"{url}/models", headers={"Authorization": f"Bearer {site.key}"}).status_code == 200
    assert (
        site.sh("gw-2", "grep -rl 'PRIVATE KEY' /etc/ocrfleet /var/lib/ocrfleet /run/ocrfleet | xargs stat -c %a")
        == "600"
    )
    site.cli("plan", "--check")
