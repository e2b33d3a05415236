"""Ordinary changes that could break a fleet, and a second site beside it. The tests share one lab and run in order."""

import dataclasses
import json
import shutil

import pytest

from tests.lab.harness import Site, chat_body, eventually, lossless, running_lab, send
from tests.unit.certificates import tls_files

pytestmark = pytest.mark.ci

CLIENTS = 3
FIREWALL = """
table ip lab_cut {
    chain input { type filter hook input priority 0; iifname != lo tcp dport 9000 reject; }
}
"""


@pytest.fixture(scope="module")
def site():
    with running_lab(cuda=3, gw=1, devices=1) as site:
        with site.edit() as content:
            content["name"] = "prod"
            content["ssh"]["timeout"] = 5
            content["services"]["cuda"].update(hosts=["cuda-1", "cuda-2"], gateway_port=8118)
        planned = site.report("plan")["steps"]
        assert site.report("deploy", "-y")["steps"] == planned
        yield site


def copy_of(site, folder, key=False):
    """The site's file in another checkout."""
    folder.mkdir(exist_ok=True)
    for suffix in (".yml", *([".key"] if key else [])):
        shutil.copy(site.lab.site_file.with_suffix(suffix), folder)
    lab = dataclasses.replace(site.lab)
    object.__setattr__(lab, "site_file", folder / "fleet.yml")
    return Site(lab)


def record(site, host):
    return json.loads(site.sh(host, "cat /var/lib/ocrfleet/host.json"))


def test_a_wrong_address_fails_the_run_and_loses_nothing(site):
    with site.restored(), lossless(site, "cuda", clients=CLIENTS):
        with site.edit() as content:
            content["hosts"] = {"cuda-1": {"address": site.lab.hosts["cuda-3"]}}
        assert "gw-1 cannot reach its front" in site.deploy(code=1).text


def test_a_port_that_a_firewall_closes_is_not_moved_to_and_an_open_one_is(site):
    site.lab.run("cuda-2", "nft --file -", stdin=FIREWALL)
    with site.edit("cuda") as service:
        service["port"] = 9000
    with lossless(site, "cuda", clients=CLIENTS):
        assert "it would lose cuda.cuda-2" in site.deploy(code=1).text
        site.lab.mend("cuda-2")
        site.deploy("--limit", "cuda")
        site.deploy("--limit", "gateways")
        assert '"port": 9000' in site.sh("gw-1", "cat /var/lib/ocrfleet/proxies/gateway.json")
        site.deploy()
    assert site.sh("cuda-1", "ss -Hltn 'sport = 8118'") == ""


def test_a_member_that_the_gateway_has_lost_fails_every_command(site):
    site.lab.run("cuda-2", "nft --file -", stdin=FIREWALL)
    try:
        eventually(lambda: site.cli("status", code=None).returncode)
        for command in (["status"], ["plan", "--check"], ["deploy", "-y"], ["doctor"]):
            assert "the gateway cannot use cuda-2" in site.cli(*command, code=1).text
        assert "gateway-members" in site.cli("verify", "--limit", "gateways", code=1).text
    finally:
        site.lab.mend("cuda-2")


def test_a_configuration_that_breaks_the_path_is_put_back(site):
    """HAProxy accepts this one, and only a request shows its fault."""
    script = """
import json, sys
sys.path.insert(0, "/opt/ocrfleet/agent/current.pyz")
from onhost.serve import path, proxy
details = proxy.record("gateway")
config = proxy.config_file("gateway").read_text()
bad = config.replace("    default_backend", "    http-request deny deny_status 502\\n    default_backend")
assert bad != config
path.install("gateway", bad, details.pop("unit"), details, None, json.load(sys.stdin))
"""
    site.lab.run("gw-1", "cat > /tmp/try.py", stdin=script)
    done = site.lab.run("gw-1", "python3 /tmp/try.py", stdin=json.dumps(site.key), check=False)
    assert "it broke cuda: port 8118 answers 502. The old configuration is back" in done.stderr
    assert site.read("cuda", "Still served") == "Still served"
    site.cli("plan", "--check")


def test_both_model_names_work_through_a_rename_and_its_rollback(site):
    old = site.endpoint("cuda")["model"]
    with site.restored(), lossless(site, "cuda", clients=CLIENTS):
        with site.edit("cuda") as service:
            service["serve"] = {"served-model-name": "renamed"}
        site.deploy("--limit", "cuda-1,gateways")
        site.deploy()
        with lossless(site, "cuda", clients=CLIENTS, bodies=[chat_body("renamed", "sleep 0.2")]):
            site.cli("rollback", "-y")
    assert {each["model"] for each in site.report("status")["endpoints"]} == {old}
    site.deploy()


def test_a_copy_for_staging_changes_nothing_on_productions_gateway(site, tmp_path):
    staging, before = copy_of(site, tmp_path), site.disk_state("gw-1")
    with staging.edit("cuda") as service:
        service["hosts"] = ["cuda-3"]
    assert "--waive removal" in staging.deploy(code=1).text
    with staging.edit() as content:
        content["name"] = "staging"
    for command in (["deploy"], ["remove"], ["key", "add"]):
        assert 'the site "prod", and this site is "staging"' in staging.cli(*command, "-y", code=1).text
    assert site.disk_state("gw-1") == before


def test_a_host_that_is_taken_over_gets_our_keys(site, tmp_path):
    staging = copy_of(site, tmp_path)
    with staging.edit() as content:
        content.update(name="staging", gateways=[])
        content["services"]["cuda"]["hosts"] = ["cuda-3"]
    staging.deploy()
    staging.cli("key", "add", "-y")
    keys = record(site, "gw-1")["keys"]
    with site.edit("cuda") as service:
        service["hosts"].append("cuda-3")
    assert 'the site "staging"' in site.deploy(code=1).text
    with lossless(site, "cuda", clients=CLIENTS):
        site.deploy("--waive", "site")
    assert record(site, "cuda-3")["keys"] == record(site, "gw-1")["keys"] == keys
    url = site.endpoint("cuda", "cuda-3")["url"]
    assert [send(url, key, path="/v1/models")[0] for key in (site.key, staging.key)] == [200, 401]


def test_a_stale_checkout_is_refused_and_a_fresh_clone_is_not(site, tmp_path):
    stale = copy_of(site, tmp_path / "stale")
    site.set_env("cuda", LAB_TAG="newer")
    site.deploy()
    assert "--waive stale" in stale.deploy(code=1).text
    copy_of(stale, tmp_path / "fresh").cli("plan", "--check", code=3)


def test_a_second_name_is_the_same_machine(site):
    config = site.lab.ssh_config.read_text()
    site.lab.ssh_config.write_text(config.replace("Host cuda-1\n", "Host cuda-1 again\n"))
    with lossless(site, "cuda", clients=CLIENTS):
        with site.edit("cuda") as service:
            service["hosts"][0] = "again"
        assert "ocrfleet remove" not in site.deploy().text
        assert "the same machine as again" in site.cli("remove", "-y", "--limit", "cuda-1", code=1).text


def test_the_last_ready_host_is_not_removed(site):
    site.cli("drain", "-y", "cuda-2", "cuda-3")
    assert "no ready replica" in site.cli("remove", "-y", "--limit", "again", code=1).text
    site.cli("undrain", "-y", "cuda-2", "cuda-3")


def test_a_certificate_near_its_end_is_named_and_one_past_it_refused(site, tmp_path):
    with site.edit() as content:
        content["tls"] = tls_files(tmp_path, begins=-80, ends=5)
    assert "(use https://" in site.deploy().text
    assert "expires on" in site.cli("status").text
    assert "expires on" in site.cli("doctor", "--limit", "gateways", code=1).text
    assert "expires on" in site.cli("verify", "--limit", "gateways", code=1).text
    tls_files(tmp_path, begins=-80, ends=-1)
    for command in (["validate"], ["deploy", "-y"]):
        assert "expired on" in site.cli(*command, code=2).text
