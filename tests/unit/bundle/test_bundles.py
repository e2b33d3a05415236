"""`ocrfleet bundle`, and sources that come from one."""

import io
import json
import os
import platform
import random
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner
from uv import find_uv_bin

from ocrfleet.bundle import Sources
from ocrfleet.bundle.origins.supplied import supplied_paths
from ocrfleet.bundle.packing.own_wheel import own_wheel
from ocrfleet.bundle.progress import Progress
from ocrfleet.bundle.python import render_python_lock
from ocrfleet.bundle.tar.reader import Bundle
from ocrfleet.cli.main import app
from ocrfleet.config import load_site
from ocrfleet.core.artifacts import Blob, Platform
from ocrfleet.core.errors import FleetError, InputError
from ocrfleet.core.wheels import render_lock
from ocrfleet.plan.deploy import DeployPlanner
from ocrfleet.plan.proxies import Certificate
from tests.unit import fake_fleet
from tests.unit.bundle.test_lock_command import wheel

ROOT = Path(__file__).parents[3]
HOST = Platform(arch="aarch64", glibc="2.35", python="3.11")
NATIVE = [f"native-1.0-cp311-cp311-manylinux_2_{minor}_aarch64.whl" for minor in (17, 28, 34)]


class Laptop:
    """A site with a source of each kind. The shipped uv and Python are made up too."""

    def __init__(self, world, shipped):
        self.world, self.file, self.tar = world, world.folder / "fleet.yml", world.folder.parent / "site.tar"
        (shipped / "python").mkdir(parents=True)
        for arch in ("aarch64", "x86_64"):
            (shipped / f"uv.{arch}.json").write_text(render_lock([self.published("uv-1.0-py3-none-any.whl")]))
            name, data = f"{arch}/python-3.11.0-0.conda", f"a Python for {arch}".encode()
            world.serve(f"/conda/{name}", data)
            lock = render_python_lock([Blob(name=name, sha256=world.sha(data), size=len(data))])
            (shipped / f"python/3.11.{arch}.json").write_text(lock)
        world.mirrors["conda"] = f"{world.url}/conda"
        world.publish("native", *NATIVE)
        world.write("base.aarch64.json", render_lock([self.published("base-1.0-py3-none-any.whl")]).encode())
        for name, data in {
            "config.json": b"{}",
            "模型.bin": b"made-up weights",
            "twin.bin": b"made-up weights",
        }.items():
            world.write(f"../models/{name}", data)
        world.write("own-1.0-py3-none-any.whl", world.wheel("own-1.0-py3-none-any.whl"))
        world.write("debs/more/haproxy_2.6_arm64.deb", b"a package")
        world.write("own.yml", b"version: 1\naccelerator: cpu\n")
        patch = world.serve("/fix.patch", b"diff --git a/x b/x\n").replace("://", "://me:s3cret@") + "?token=s3cret"
        self.keys = {
            "lock": "./base.{arch}.json",
            "packages": {"native": "1.0", "own": {"path": "own-1.0-py3-none-any.whl"}},
            "patches": {"fix": {"url": patch}},
            "weights": {"path": "../models"},
            "env": {"PASSWORD": "s3cret"},
        }
        self.site()

    def published(self, file):
        self.world.publish(file.partition("-")[0], file)
        return Blob(name=file, sha256=self.world.sha(data := self.world.wheel(file)), size=len(data))

    def site(self, **keys):
        service = {"recipe": "./own.yml", "hosts": ["a"], **self.keys, **keys}
        site = {"services": {"ocr": service}, "mirrors": self.world.mirrors, "os_package_files": ["debs"]}
        self.file.write_text(yaml.safe_dump(site))

    def run(self, *words):
        return CliRunner().invoke(app, ["bundle", *map(str, words)], catch_exceptions=False).stdout

    def pack(self, *words):
        report = json.loads(self.run("-o", self.tar, "--no-controller", "--json", *words))
        self.world.server.requests.clear()
        return report

    def deploy(self, host=HOST, offline=True, repin=False):
        """The ids, and each file's content by name."""
        site = load_site(self.file)
        sources, service = (
            Sources(site, self.world.lines.append, repin, self.tar if offline else None),
            site.services["ocr"],
        )
        runtime, weights = sources.runtime(service, host), sources.weights(service)
        blobs = [*runtime.blobs, *weights.files, sources.installer(host), *sources.python(host)]
        blobs += [blob for path in supplied_paths(site) for blob in sources.supplied(path)]
        extents = sources.extents(blobs)
        sources.save_pins()
        files = {
            blob.name: extents[blob.sha256].path.read_bytes()[extents[blob.sha256].offset :][: blob.size]
            for blob in blobs
        }
        return runtime.id, weights.id, files

    def rewrite(self, change):
        """Let `change` edit the list of headers and contents."""
        with tarfile.open(self.tar) as tar:
            members = [(header, tar.extractfile(header).read()) for header in tar]
        change(members)
        with tarfile.open(self.tar, "w") as tar:
            for header, data in members:
                header.size = len(data)
                tar.addfile(header, io.BytesIO(data))


@pytest.fixture
def laptop(world, tmp_path, monkeypatch):
    monkeypatch.setattr("ocrfleet.bundle.packages.LOCKS", tmp_path / "shipped")
    monkeypatch.setattr("ocrfleet.bundle.python.PYTHON_LOCKS", tmp_path / "shipped/python")
    monkeypatch.setenv("OCRFLEET_FILE", str(world.folder / "fleet.yml"))
    return Laptop(world, tmp_path / "shipped")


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


def test_each_damaged_file_is_named_by_the_check_and_before_use(laptop):
    laptop.pack()
    assert "site.tar: intact" in laptop.run("--check", laptop.tar)
    laptop.tar.write_bytes(
        laptop.tar.read_bytes().replace(b"-up weights", b"-up weighty").replace(b"a pack", b"a pick")
    )
    with pytest.raises(FleetError, match=r"twin.bin \(weights of ocr\) has sha256"):
        laptop.deploy()
    laptop.file.unlink()
    result = CliRunner().invoke(app, ["bundle", "--check", str(laptop.tar), "--json"])
    assert result.exception.exit_code == 1
    assert {each["name"] for each in json.loads(result.stdout)["damaged"]} == {
        "twin.bin (weights of ocr)",
        "more/haproxy_2.6_arm64.deb (supplied)",
    }


def test_a_file_is_hashed_once_and_a_replaced_bundle_is_noticed(laptop, monkeypatch):
    laptop.pack()
    bundle, read = Bundle(laptop.tar, Progress(print)), []
    chunks = bundle.chunks
    monkeypatch.setattr(bundle, "chunks", lambda member: read.append(member) or chunks(member))
    assert bundle.extents(bundle.members) == bundle.extents(bundle.members)
    assert read == bundle.manifest.files
    laptop.pack()
    with pytest.raises(FleetError, match="changed while it was in use"):
        bundle.extents(bundle.members)


def test_any_cut_and_any_flipped_byte_is_refused(laptop):
    laptop.pack()
    whole, chance = laptop.tar.read_bytes(), random.Random(1)
    for size in (*range(0, len(whole), 512), len(whole) - 1, *chance.sample(range(len(whole)), 50)):
        laptop.tar.write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"cut short|not a bundle"):
            Bundle(laptop.tar, Progress(print))
    for place in chance.sample(range(len(whole)), 400):
        laptop.tar.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(FleetError):
            bundle = Bundle(laptop.tar, Progress(print))
            bundle.extents(bundle.members)


def adding(name, kind=tarfile.REGTYPE):
    header = tarfile.TarInfo(name)
    header.type = kind
    return lambda members: members.append((header, b""))


def editing(old, new):
    return lambda members: members.insert(0, ((first := members.pop(0))[0], first[1].replace(old, new, 1)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (adding("../outside"), "leaves its folder"),
        (adding("/outside"), "leaves its folder"),
        (editing(b'"files/', b'"../'), "leaves its folder"),
        *((adding("odd", kind), "no plain file") for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE)),
        (adding("extra"), "'extra', which its manifest does not list"),
        (lambda members: members.append(members[-1]), "twice"),
        (lambda members: members.pop(), "it lacks"),
        (lambda members: members.reverse(), "does not begin with manifest.json"),
        (editing(b"config.json", b"confog.json"), "damaged manifest"),
        (editing(b"{", b"["), "damaged manifest"),
        (editing(b'"format": 1', b'"format": 2'), "format 2, from a newer ocrfleet"),
    ],
)
def test_a_bundle_of_the_wrong_shape_is_refused(laptop, change, message):
    laptop.pack()
    laptop.rewrite(change)
    with pytest.raises(InputError, match=message):
        laptop.run("--check", laptop.tar)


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


@pytest.mark.skipif(sys.platform != "linux", reason="The installer is for Linux.")
def test_the_installer_needs_nothing_but_the_bundle(laptop, world, tmp_path, monkeypatch):
    """The dependencies are uv, with its real program, and a stand-in at an older version than the index's latest."""
    file, data = wheel("uv", "9.0", [])
    with zipfile.ZipFile(buffer := io.BytesIO(data), "a") as archive:
        archive.writestr("uv-9.0.data/scripts/uv", f'#!/bin/sh\nexec "{find_uv_bin()}" "$@"\n')
    wheels = {"uv": [(file, buffer.getvalue()), ("uv-1.0-py3-none-any.whl", world.wheel("uv-1.0-py3-none-any.whl"))]}
    wheels["pytest"] = [wheel("pytest", version, []) for version in (pytest.__version__, "99.0")]
    for name, files in wheels.items():
        links = [f'<a href="{world.serve(f"/f/{file}", data)}">{file}</a>' for file, data in files]
        world.serve(f"/simple/{name}/", "".join(links).encode())
    world.server.headers["Content-Type"] = "text/html"
    for module in ("controller", "own_wheel"):
        monkeypatch.setattr(f"ocrfleet.bundle.packing.{module}.dependencies", lambda: ["uv>=9", "pytest"])
    assert f"on {platform.machine()}" in laptop.run("-o", laptop.tar)
    world.server.requests.clear()
    subprocess.run(["tar", "-xf", laptop.tar, "install"], cwd=tmp_path, check=True)
    folder, env = tmp_path / "the tools", {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": str(tmp_path)}

    def install(target):
        return subprocess.run(
            ["sh", "install/install.sh", target], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    for _ in range(2):
        assert (result := install(folder)).returncode == 0, result.stderr
    assert not world.server.requests
    assert (folder / "bin/ocrfleet").exists()
    assert list(folder.glob(f"lib/*/site-packages/pytest-{pytest.__version__}.dist-info"))
    for path in ROOT.glob("inventories/*.py"):
        assert path.read_text().endswith((folder / "inventories" / path.name).read_text())
    assert "is not empty" in install(world.folder).stderr
    (tmp_path / "install/deploy.py").write_text("")
    assert "deploy.py is damaged" in install(tmp_path / "other").stderr
    assert not (tmp_path / "other").exists()


def test_an_installed_ocrfleet_makes_the_wheel_that_a_checkout_does(tmp_path):
    with zipfile.ZipFile(io.BytesIO(own_wheel()[1])) as archive:
        names = archive.namelist()
        archive.extractall(tmp_path)
    assert {"ocrfleet/deploy.py", "ocrfleet/roles/base.py", "ocrfleet/templates/launch.j2"} <= set(names)
    assert not [name for name in names if name.endswith((".pyc", "ocrfleet/roles.py"))]
    code = "import ocrfleet.bundle.packing.own_wheel as o; open('again.whl', 'wb').write(o.own_wheel()[1]); print(o)"
    again = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=True)
    assert str(tmp_path) in again.stdout.decode()
    with zipfile.ZipFile(tmp_path / "again.whl") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            n: (tmp_path / n).read_bytes() for n in names
        }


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
