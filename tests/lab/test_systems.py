"""The host's own system: supplied packages, a data disk, CANN and firewalld. The tests share one lab, in order."""

import platform
import subprocess

import pytest

from ocrfleet.lab import hardware
from tests.lab.harness import running_lab

pytestmark = pytest.mark.long

HOST, ARCH = "atlas-1", platform.machine()
OLD_CANN = "find /usr/local/Ascend /etc/Ascend -printf '%p %l %s %T@\\n' | sort; cat /etc/Ascend/*"
APT = "find /etc/apt /var/lib/apt/lists -printf '%p %s %T@\\n' | sort"
TREES = "ls /srv/link/ocr/runtimes | grep cann || true"


@pytest.fixture(scope="module")
def site():
    with running_lab(devices=1, atlas=1) as site:
        site.sh(HOST, "mkdir -p /data /etc/Ascend && mount -t tmpfs -o mode=755,noexec data /data")
        site.sh(HOST, "ln -s /data /srv/link && mount -t tmpfs -o noexec tmp /tmp")
        site.sh(HOST, "echo Install_Path=/usr/local/Ascend > /etc/Ascend/ascend_cann_install.info")
        site.sh(HOST, "sed -i s/8.3.RC2/8.1.RC1/ /usr/local/Ascend/ascend-toolkit/latest/*-linux/*.info")
        with site.edit() as content:
            content |= {"root": "/srv/link/ocr", "os_package_files": [str(site.lab.files / "apt")]}
        yield site


@pytest.fixture(scope="module")
def installers(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cann")
    for version in (hardware.CANN, "8.3.RC3"):
        hardware.write_cann_installers(folder, version, ARCH)
    return folder


def make_deployable(site, installers):
    site.sh(HOST, "mount -o remount,exec /data")
    with site.edit() as content:
        content["cann"] = {"files": [str(installers)], "accept_licence": True}


@pytest.fixture
def deployed(site, installers):
    """For the long tests, which run without the others."""
    make_deployable(site, installers)
    site.deploy()


def engine_cann(site):
    pid = site.sh(HOST, "systemctl show -p MainPID --value ocrfleet-atlas@0")
    return site.sh(HOST, f"tr '\\0' '\\n' < /proc/{pid}/environ | grep ^ASCEND_HOME_PATH=")


def test_a_host_gets_packages_and_cann_from_files_onto_a_linked_data_disk(site, installers):
    refusal = site.deploy(code=1).text
    assert "is mounted noexec" in refusal
    assert 'needs 8.3.RC2. Install it, or waive the check with "waive: [cann-version]".' in refusal
    make_deployable(site, installers)
    site.sh(HOST, "chown ops /data")
    assert "root does not own /srv/link, so NNAL's installer refuses" in site.deploy(code=1).text
    site.sh(HOST, "chown root /data")
    before = site.sh(HOST, OLD_CANN), site.sh(HOST, APT)
    site.deploy()
    assert site.read("atlas", "INVOICE 2041") == "INVOICE 2041"
    assert "/srv/link/ocr/runtimes/cann-8_3_rc2-a2/" in engine_cann(site)
    assert (site.sh(HOST, OLD_CANN), site.sh(HOST, APT)) == before
    assert site.sh(HOST, "command -v haproxy podman || true") == "/usr/sbin/haproxy"
    assert "data.mount" in site.sh(HOST, "systemctl show -p After ocrfleet-atlas@0")
    state = site.disk_state(HOST), site.starts()
    site.deploy()
    assert (site.disk_state(HOST), site.starts()) == state


def test_a_failed_installer_leaves_nothing_and_a_rollback_finds_the_earlier_cann(site, installers, deployed):
    nnal = installers / f"Ascend-cann-nnal_8.3.RC3_linux-{ARCH}.run"
    text, starts = nnal.read_text(), site.starts()
    with site.restored():
        with site.edit("atlas") as service:
            service |= {"requires": {"cann": "8.3.RC3"}, "waive": ["compatibility"]}
        nnal.write_text("#!/bin/sh\necho no room; exit 1\n")
        assert f"{nnal.name} failed: no room" in site.deploy("--repin", code=1).text
        assert (site.sh(HOST, TREES), site.starts()) == ("cann-8_3_rc2-a2", starts)
        assert "scratch" not in site.sh(HOST, "ls -A /data/ocr").split()
        nnal.write_text(text)
        site.deploy("--repin")
        assert "cann-8_3_rc3-a2" in engine_cann(site)
        site.cli("rollback", "-y")
    assert "cann-8_3_rc2-a2" in engine_cann(site)
    assert site.all_ready()
    site.cli("verify")


def test_firewalld_is_opened_for_our_port_alone_and_closed_again(site, tmp_path, deployed):
    # firewalld reads /etc/protocols, but does not depend on its package.
    packages = ["firewalld", "netbase"]
    (tmp_path / "partial").mkdir()
    (tmp_path / "status").write_text(site.sh(HOST, "cat /var/lib/dpkg/status") + "\n")
    options = [f"-oDir::State::status={tmp_path}/status", f"-oDir::Cache::archives={tmp_path}"]
    options += ["-oDir::Cache::pkgcache=", "-oDebug::NoLocking=1"]
    subprocess.run(["apt-get", "update"], check=True, capture_output=True)
    subprocess.run(["apt-get", "install", "-dy", "--no-install-recommends", *options, *packages], check=True)
    with site.edit() as content:
        content["os_package_files"].append(str(tmp_path))
        content["services"]["atlas"]["os_packages"] = {"apt": packages}
    site.deploy()
    site.sh(HOST, "systemctl restart firewalld && firewall-cmd --add-port=7000/tcp")

    def ports():
        return [site.sh(HOST, f"firewall-cmd {layer} --list-ports").split() for layer in ("", "--permanent")]

    assert "firewall-cmd --zone=public --add-port=18888/tcp" in site.deploy().text
    assert ports() == [["7000/tcp"], []]
    with site.edit() as content:
        content["firewall"] = "open"
    site.deploy()
    assert ports() == [["7000/tcp", "18888/tcp"], ["18888/tcp"]]
    assert site.read("atlas", "INVOICE 2041") == "INVOICE 2041"
    site.sh(HOST, "firewall-cmd --permanent --add-port=18889/tcp")
    with site.edit("atlas") as service:
        service["port"] = 18889
    site.deploy()
    assert ports() == [["7000/tcp", "18889/tcp"], ["18889/tcp"]]
    with site.edit("atlas") as service:
        service["port"] = 18890
    site.deploy()
    assert ports() == [["7000/tcp", "18890/tcp"], ["18889/tcp", "18890/tcp"]]
    site.sh(HOST, "systemctl stop firewalld")
    site.cli("remove", "-y")
    assert site.sh(HOST, "firewall-offline-cmd --list-ports") == "18889/tcp"


def test_removal_takes_our_cann_and_leaves_the_systems(site):
    before = site.sh(HOST, OLD_CANN)
    site.cli("remove", "-y")
    assert site.sh(HOST, "ls -A /data; readlink /srv/link") == "/data"
    assert site.sh(HOST, OLD_CANN) == before
