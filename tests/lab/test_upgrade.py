"""A fleet that the released commit made moves to this one. The tests share one lab and run in order.

The lab is the released commit's too, with its state, so only that commit's code drives it. Its engines are today's
stand-ins, since its own ignore --middleware, which every vLLM in its locks obeys.
The service `cuda` gets a new release in the upgrade, and `steady` keeps its entry in the site file.
"""

import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from ocrfleet.lab.wheels import write_wheels
from tests.lab.harness import Site, lossless
from tests.lab.released import released_checkout, released_cli, released_python

pytestmark = pytest.mark.ci

LAB = "import json, sys; from ocrfleet.lab.fleet import Lab; lab = Lab.load(); "
DESCRIBE = LAB + "print(json.dumps([lab.hosts, str(lab.access_log), str(lab.files)]))"
RUN = LAB + "print(lab.run(*sys.argv[1:]).stdout)"
SERVICES = ("cuda", "steady")


class ReleasedLab:
    """What `Site` needs of a lab."""

    def __init__(self, checkout, site_file):
        self.checkout, self.site_file = checkout, site_file
        self.hosts, log, files = json.loads(released_python(checkout, "-c", DESCRIBE).stdout)
        self.access_log = Path(log)
        write_wheels(Path(files))

    def run(self, host, command):
        return released_python(self.checkout, "-c", RUN, host, command)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if os.geteuid():
        pytest.skip("the lab needs root")
    checkout = released_checkout(tmp_path_factory.mktemp("released"))
    up = released_cli(checkout, "lab", "up", "--cuda", 2, "--gateways", 1, "--devices", 2)
    try:
        yield Site(ReleasedLab(checkout, Path(up.stdout.strip())))
    finally:
        released_cli(checkout, "lab", "down")


@pytest.fixture(scope="module")
def old(site, tmp_path_factory):
    """Deploy and pack with the released commit, and keep what it made."""
    folder = tmp_path_factory.mktemp("old")
    with site.edit() as content:
        services = content["services"]
        services["cuda"].update(devices=[0], env={"LAB_TAG": "old"})
        # Under one model name, the gateway would pool the two.
        services["steady"] = {**services["cuda"], "devices": [1], "port": 8119, "serve": {"served-model-name": "b"}}
    site.env["XDG_CACHE_HOME"] = str(folder / "cache")
    released_cli(site.lab.checkout, "deploy", "-y", env=site.env)
    packing = ("-o", folder / "site.tar", "--arch", os.uname().machine, "--no-controller")
    released_cli(site.lab.checkout, "bundle", *packing, env=site.env)
    return SimpleNamespace(
        bundle=folder / "site.tar",
        site_file=site.lab.site_file.read_text(),
        lock=lock_of(site).read_text(),
        releases=releases(site),
    )


def lock_of(site):
    return site.lab.site_file.with_name("fleet.lock")


def releases(site):
    return {service: site.release(service) for service in SERVICES}


def tags(load):
    return {who.split(":")[2] for who in load.served}


def engines_of(site, service):
    """What identifies the present start of each of the service's replicas."""
    command = f"systemctl show -p InvocationID --value 'ocrfleet-{service}@*'"
    return {start for host in ("cuda-1", "cuda-2") for start in site.sh(host, command).split()}


def test_one_run_upgrades_the_fleet_and_loses_nothing(site, old):
    before = engines_of(site, "cuda")
    with site.edit("cuda") as service:
        service.update(env={"LAB_TAG": "new"}, serve={"max-num-seqs": 77})
    with lossless(site, "cuda", clients=4) as load, lossless(site, "steady", clients=4) as steady:
        site.deploy()
    assert {urlsplit(each.url).hostname for each in (load, steady)} == {site.lab.hosts["gw-1"]}
    assert (tags(load), tags(steady)) == ({"old", "new"}, {"old"})
    after = engines_of(site, "cuda")
    assert len(before) == len(after) == 2 and not before & after
    assert site.release("cuda") != old.releases["cuda"]


def test_the_upgraded_fleet_is_verified_and_a_second_run_changes_nothing(site, old):
    starts = site.starts()
    site.cli("verify")
    assert "No changes" in site.pyinfra("cuda", "-y").text
    assert site.starts() == starts


def test_the_released_commit_refuses_the_upgraded_hosts(site, old):
    starts = site.starts()
    assert "written by a newer ocrfleet" in released_cli(site.lab.checkout, "deploy", "-y", env=site.env, code=1).text
    assert site.starts() == starts


def test_it_rolls_back_to_the_old_release_and_loses_nothing(site, old):
    with lossless(site, "cuda", clients=4) as load, lossless(site, "steady", clients=4):
        site.cli("rollback", "-y", "--service", "cuda")
    assert tags(load) == {"new", "old"}
    assert site.release("cuda") == old.releases["cuda"]
    assert site.read("cuda", "Back again 2048") == "Back again 2048"


@pytest.mark.parametrize("source", ["bundle", "lock"])
def test_the_old_files_deploy_bare_hosts_from_an_empty_cache(site, old, source):
    site.lab.site_file.write_text(old.site_file)
    lock_of(site).write_text(old.lock)
    site.cli("remove", "-y")
    assert {site.sh(host, "find /opt -type f -path '*ocrfleet*'") for host in site.lab.hosts} == {""}
    shutil.rmtree(site.env["XDG_CACHE_HOME"], ignore_errors=True)
    asked = site.lab.access_log.read_text().count("/api/v1/models/")
    site.deploy(*(["--bundle", old.bundle] if source == "bundle" else []))
    assert (site.lab.access_log.read_text().count("/api/v1/models/") > asked) == (source == "lock")
    assert json.loads(old.lock)["pins"].items() <= json.loads(lock_of(site).read_text())["pins"].items()
    assert site.read("steady", "From old pins") == "From old pins"
