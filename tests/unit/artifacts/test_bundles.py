"""`ocrfleet bundle`, and sources that come from one."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from ocrfleet.artifacts import Sources
from ocrfleet.cli.main import app
from ocrfleet.errors import FleetError, InputError
from ocrfleet.plan.deploy import DeployPlanner
from ocrfleet.plan.traffic.proxies import Certificate
from ocrfleet.release.wheels import render_lock
from ocrfleet.sitefile import load_site
from tests.unit import fake_fleet
from tests.unit.artifacts.laptop import HOST, NATIVE

ROOT = Path(__file__).parents[3]


def test_a_moved_site_file_and_the_bundle_give_what_the_network_does(laptop, world, tmp_path):
    report = laptop.pack()
    assert report["services"] == {"ocr": {"aarch64": {"glibc": "2.31"}}}
    assert report["os_packages"] == {"apt": ["git", "haproxy"], "dnf": ["git", "haproxy"]}
    assert "files debs" in json.loads((world.folder / "fleet.lock").read_text())["pins"]
    online = laptop.deploy(HOST.model_copy(update={"glibc": "2.32"}), offline=False)
    assert online[2]["more/haproxy_2.6_arm64.deb"] == b"a package"
    (far := tmp_path / "far/away").mkdir(parents=True)
    for name in ("fleet.yml", "own.yml"):
        shutil.copy(world.folder / name, far)
    for folder in (world.folder, world.cache, tmp_path / "models", tmp_path / "shipped"):
        shutil.rmtree(folder)
    laptop.file = far / "fleet.yml"
    world.server.requests.clear()
    assert laptop.deploy() == online
    assert not world.server.requests
    assert not world.cache.exists()


def test_plain_tools_open_it_and_it_holds_each_file_once_and_no_secret(laptop, world, tmp_path):
    laptop.pack()
    first = laptop.tar.read_bytes()
    assert first.count(b"made-up weights") == 1
    assert b"s3cret" not in first
    (tmp_path / "out").mkdir()
    names = subprocess.run(["tar", "-xvf", laptop.tar], cwd=tmp_path / "out", capture_output=True, check=True)
    assert (names.stdout.split()[0], names.stderr) == (b"manifest.json", b"")
    subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=tmp_path / "out", check=True)
    laptop.pack()
    assert laptop.tar.read_bytes() == first


def test_a_key_in_a_packed_folder_is_refused(laptop, world):
    world.write("fleet.key", b"ocr-made-up\n")
    world.write("debs/copy.txt", b"ocr-made-up\n")
    with pytest.raises(InputError, match=r"fleet.key may hold a secret.*copy.txt"):
        laptop.pack()
    assert not laptop.tar.exists()
    assert not (world.folder / "fleet.lock").exists()


def test_hosts_of_any_glibc_use_the_packed_wheel_if_it_fits(laptop, world):
    laptop.pack()
    for glibc in ("2.28", "2.31", "2.38"):
        assert NATIVE[1] in laptop.deploy(HOST.model_copy(update={"glibc": glibc}))[2]
    old = HOST.model_copy(update={"glibc": "2.27"})
    with pytest.raises(InputError, match=r"native-1.0.* does not fit a host with 2.27.* --glibc 2.27$"):
        laptop.deploy(old)
    assert not world.server.requests
    # A later run with a network keeps the release.
    assert NATIVE[1] in laptop.deploy(HOST.model_copy(update={"glibc": "2.38"}), offline=False)[2]
    laptop.pack("--glibc", "2.27")
    assert NATIVE[0] in laptop.deploy(old)[2]


@pytest.mark.parametrize(
    ("keys", "host", "message"),
    [
        ({}, {"arch": "x86_64"}, "is for aarch64, but a host is x86_64.*--arch aarch64 --arch x86_64"),
        ({"packages": {"native": "2.0"}}, {}, 'lacks "index native==2.0'),
        ({"weights": {"modelscope": "o/m"}}, {}, 'lacks "modelscope o/m"'),
        ({"weights": {"path": "../models", "sha256": {"config.json": "a" * 64}}}, {}, "config.json has sha256"),
        ({"patches": {"new": {"git": "repo", "file": "x.patch"}}}, {}, 'lacks "git repo'),
        ({"image": "127.0.0.1:1/engine:1"}, {}, 'lacks "image '),
        ({"lock": "./other.json"}, {}, "lacks other-1.0-py3-none-any.whl"),
    ],
)
def test_what_the_bundle_lacks_is_named_and_not_looked_for(laptop, world, keys, host, message):
    laptop.pack()
    world.write("other.json", render_lock([laptop.published("other-1.0-py3-none-any.whl")]).encode())
    laptop.site(**keys)
    with pytest.raises(InputError, match=message) as caught:
        laptop.deploy(HOST.model_copy(update=host))
    assert "ocrfleet bundle -o site.tar" in str(caught.value)
    assert not world.server.requests


def test_each_chips_image_is_packed_and_locked_only_for_the_controller(laptop, world):
    world.mirrors["registry"] = {"vendor.invalid": world.url}

    def put(kind, data, tag=None):
        world.serve(f"/v2/engine/{kind}/sha256:{world.sha(data)}", data)
        world.serve(f"/v2/engine/{kind}/{tag}", data)
        return {"digest": f"sha256:{world.sha(data)}", "size": len(data)}

    for chip in ("A2", "A3"):
        config = put("blobs", b'{"os": "linux", "architecture": "arm64"}')
        layers = [put("blobs", b"shared layer"), put("blobs", f"layer of {chip}".encode())]
        put("manifests", json.dumps({"config": config, "layers": layers}).encode(), chip)
    images = {chip: f"vendor.invalid/engine:{chip}" for chip in ("A2", "A3")}
    laptop.site(image=images, lock=None, packages={"native": "1.0"}, requires={"arch": ["aarch64"]})
    for transfer, pinned in (("hosts", False), ("controller", True)):
        laptop.file.write_text(
            yaml.safe_dump(yaml.safe_load(laptop.file.read_text()) | {"transfer": {"images": transfer}})
        )
        CliRunner().invoke(app, ["lock"], catch_exceptions=False)
        text = (world.folder / "fleet.lock").read_text()
        assert (world.sha(b"layer of A3") in text, "files debs" in text, "glibc 2.35" in text) == (pinned, True, True)
    laptop.site(image=images, lock=None, packages={"native": "1.0"}, requires={"arch": ["aarch64"]})
    assert laptop.pack()["os_packages"]["dnf"] == ["haproxy", "podman"]
    assert laptop.tar.read_bytes().count(b"shared layer") == 1
    site = load_site()
    sources = Sources(site, print, bundle=laptop.tar)
    for chip in images:
        host = HOST.model_copy(update={"chip": chip})
        blobs = sources.image(sources.runtime(site.services["ocr"], host).image, host)
        assert f"layer of {chip}".encode() in [path.read_bytes() for path in sources.fetch(blobs).values()]
    assert not world.server.requests


def test_local_files_and_pins_that_differ_from_the_bundle_are_named(laptop, world):
    laptop.pack()
    world.write("../models/config.json", b"{ }")
    with pytest.raises(InputError, match=r"models\" on this machine differs from its copy in the bundle"):
        laptop.deploy()
    laptop.deploy(offline=False, repin=True)
    shutil.rmtree(world.folder / "../models")
    with pytest.raises(InputError, match=r"fleet.lock and the bundle .* differently, in config.json"):
        laptop.deploy()
    (world.folder / "fleet.lock").unlink()
    assert laptop.deploy()[2]["config.json"] == b"{}"


def test_a_local_folder_that_may_not_be_read_counts_as_absent(laptop, monkeypatch):
    laptop.pack()

    def closed(path):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(Path, "iterdir", closed)
    assert laptop.deploy()[2]["config.json"] == b"{}"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Name the file to write"),
        ("--check gone.tar", "No such file"),
        ("--check debs", "not a plain file"),
        ("--check fleet.yml", "not a bundle"),
        ("--check packed", "compressed with gzip"),
        ("--check a -o b", "no other option"),
        ("-o fleet.yml", "exists and is not a bundle"),
        ("-o debs", "not a plain file"),
        ("-o gone/site.tar", "folder does not exist"),
        ("-o new --arch sparc", "not one of"),
        ("-o new --service other", "no service other"),
        ("-o new --glibc new", "not a version"),
        ("-o new --controller-python 3.9", "3.10 or later"),
        ("-o new --controller-arch sparc", "--controller-arch sparc is not one of"),
    ],
)
def test_bad_input_changes_nothing(laptop, world, monkeypatch, words, message):
    monkeypatch.chdir(world.folder)
    tarfile.open("packed", "w:gz").close()
    before = sorted(os.listdir()), laptop.file.read_bytes()
    with pytest.raises(InputError, match=message):
        laptop.run(*words.split())
    assert (sorted(os.listdir()), laptop.file.read_bytes()) == before


def test_a_failure_leaves_the_earlier_bundle(laptop, monkeypatch):
    laptop.pack()
    before = laptop.tar.read_bytes()

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(FleetError, match=r"Cannot write .*site.tar: No space left"):
        laptop.pack()
    assert [path.read_bytes() for path in laptop.tar.parent.glob("*site.tar*")] == [before]


@pytest.mark.parametrize("with_pins", [True, False])
def test_a_stored_bundle_of_format_1_is_opened_checked_and_planned_from(world, tmp_path, with_pins):
    folder = shutil.copytree(ROOT / "tests/stored/v1/bundle", tmp_path / "stored")
    if not with_pins:
        (folder / "fleet.lock").unlink()
    checked = CliRunner().invoke(app, ["bundle", "--check", str(folder / "site.tar"), "--json"], catch_exceptions=False)
    assert json.loads(checked.stdout)["damaged"] == []
    fleet = fake_fleet.FakeFleet(folder, {"a": fake_fleet.host(arch="aarch64", pythons={"3.11": None})})
    fleet.site = load_site(fleet.file)
    sources = Sources(fleet.site, world.lines.append, bundle=folder / "site.tar")
    planner = DeployPlanner(fleet.site, fleet.survey(), (), Certificate())
    planner.preflight()
    planner.complete(sources, fake_fleet.KEYS)
    assert not planner.plan.blocked
    blobs = {blob for calls in planner.plan.calls.values() for call in calls for blob in call.blobs}
    assert {NATIVE[1], "fix", "模型.bin", "uv-1.0-py3-none-any.whl", "aarch64/python-3.11.0-0.conda"} <= {
        blob.name for blob in blobs
    }
    assert sources.extents(blobs).keys() == {blob.sha256 for blob in blobs}
    assert {sources.address(blob) for blob in blobs} == {None}
