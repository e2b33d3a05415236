"""The user's package files, given to the real apt, which only simulates, and to the real rpm where there is one."""

import re
import shutil
import subprocess

import pytest

from ocrfleet.onhost import files, system
from ocrfleet.onhost.build import os_packages, package_files, scratch
from ocrfleet.onhost.errors import HostError
from ocrfleet.onhost.probe import distribution
from ocrfleet.onhost.transfer import store

# What each needs, and what else it provides.
PACKAGES = {
    "ocr-wanted": ("ocr-virtual", ""),
    "ocr-library": ("ocr-base", "ocr-virtual"),
    "ocr-base": ("", ""),
    "ocr-other": ("ocr-absent", ""),
}


@pytest.mark.parametrize(
    ("text", "family"),
    [
        ('NAME="openEuler"\nID="openEuler"\nVERSION_ID="22.03"\n', "dnf"),
        ('NAME="Kylin Linux Advanced Server"\nID="kylin"\nVERSION_ID="V10"\n', "dnf"),
        ('NAME="Kylin"\nVERSION="桌面 V10"\nID=kylin\nID_LIKE=debian\n', "apt"),
        ('NAME="Kylin"\nID=kylin\nVERSION_ID="v11"\n', "apt"),
        ('ID="rocky"\nID_LIKE="rhel centos fedora"\n', "dnf"),
        ("ID='ubuntu'\r\n", "apt"),
        ("# ID=rhel\nID=debian", "apt"),
        ("ID=arch\n", None),
        ("", None),
    ],
)
def test_a_system_is_known_by_its_os_release(text, family):
    assert distribution.parse(text)["family"] == family


@pytest.mark.parametrize(
    ("family", "tools", "manager"),
    [("dnf", {"apt-get", "dnf"}, "dnf"), ("dnf", {"yum"}, "dnf"), (None, {"apt-get"}, "apt"), ("apt", {"dnf"}, None)],
)
def test_the_family_chooses_the_tool(monkeypatch, family, tools, manager):
    monkeypatch.setattr(distribution, "describe", lambda: {"family": family})
    monkeypatch.setattr(system, "which", lambda name: name in tools)
    assert os_packages.manager() == manager


def test_yum_is_guarded_as_dnf_is(monkeypatch):
    trial = "Updating for dependencies:\n systemd x86_64 219-78 base 5 M\n\nExiting on user command\n"
    monkeypatch.setattr(system, "which", lambda name: name == "yum")
    monkeypatch.setattr(system, "attempt", lambda argv, *_: (1, trial if argv[0] == "yum" else ""))
    with pytest.raises(HostError, match="would change systemd"):
        os_packages.install_with_dnf(["wanted"], ["wanted"])


def test_a_package_counts_under_the_name_that_it_provides(monkeypatch):
    listing = "installed,libglib2.0-0t64,libglib2.0-0 (= 2.80), other\nconfig-files,libgl1,\ninstalled,git,\n"
    monkeypatch.setattr(os_packages, "manager", lambda: "apt")
    monkeypatch.setattr(system, "attempt", lambda *_: (0, listing))
    assert os_packages.installed(["libglib2.0-0", "libgl1", "git"]) == ["libglib2.0-0", "git"]


def stored(root, paths):
    blobs = [{"name": path.name, "sha256": files.file_sha256(path)} for path in paths]
    for blob, path in zip(blobs, paths, strict=True):
        files.write(store.blob_path(root, blob["sha256"]), path.read_bytes())
    return blobs


@pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")
def test_apt_takes_only_what_is_needed_and_names_what_is_missing(tmp_path):
    for name, (needs, provides) in PACKAGES.items():
        fields = {"Package": name, "Version": "1", "Architecture": "all", "Depends": needs, "Provides": provides}
        control = "".join(f"{key}: {value}\n" for key, value in fields.items() if value)
        files.write(tmp_path / name / "DEBIAN/control", control)
        (tmp_path / name / "DEBIAN").chmod(0o755)
        subprocess.run(["dpkg-deb", "-b", tmp_path / name], check=True, capture_output=True)
    with scratch.holding(tmp_path, "test", stored(tmp_path, list(tmp_path.glob("*.deb")))) as (folder, paths):
        simulate = [*os_packages.APT, *package_files.apt_options(folder, paths), "--simulate", "install"]
        taken = re.findall(r"^Inst (\S+)", system.run([*simulate, "ocr-wanted"]), re.MULTILINE)
        assert sorted(taken) == ["ocr-base", "ocr-library", "ocr-wanted"]
        with pytest.raises(HostError, match="ocr-absent"):
            system.run([*simulate, "ocr-other"])
    assert not folder.exists()


def build_rpm(folder, name, needs="", provides="", version="1"):
    fields = {"Name": name, "Version": version, "Release": "1", "Summary": "A test", "License": "MIT"}
    fields |= {"BuildArch": "noarch", "Requires": needs, "Provides": provides}
    head = "".join(f"{key}: {value}\n" for key, value in fields.items() if value)
    (folder / "spec").write_text(f"{head}%description\nA test\n%files\n")
    subprocess.run(["rpmbuild", "-bb", "-D", f"_topdir {folder}", folder / "spec"], check=True, capture_output=True)
    return folder / f"RPMS/noarch/{name}-{version}-1.noarch.rpm"


@pytest.mark.skipif(not shutil.which("rpmbuild"), reason="needs rpm")
def test_rpm_files_are_chosen_by_what_rpm_finds_unmet(tmp_path, monkeypatch):
    # rpm keeps its database there on a system that is not its own.
    monkeypatch.setenv("HOME", str(tmp_path))
    paths = [build_rpm(tmp_path, name, *relations) for name, relations in PACKAGES.items()]
    newer = build_rpm(tmp_path, "ocr-base", version="10")
    assert package_files.needed_rpms(["ocr-wanted"], [*paths, newer]) == list(map(str, [*paths[:2], newer]))
    with pytest.raises(HostError, match="ocr-other needs ocr-absent"):
        package_files.needed_rpms(["ocr-wanted", "ocr-other"], paths)
    with pytest.raises(HostError, match="no file for haproxy"):
        package_files.needed_rpms(["ocr-wanted", "haproxy"], paths)
