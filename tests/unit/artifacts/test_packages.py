import base64
import io
import shutil
import tarfile
import zipfile

import pytest

from ocrfleet.artifacts.fetch.flash_attn import RELEASES
from ocrfleet.errors import FleetError, InputError
from ocrfleet.release.contents import Blob, Platform
from ocrfleet.release.wheels import render_lock

PURE = "a_b-1.0-py3-none-any.whl"
NATIVE = "a_b-1.0-cp311-cp311-manylinux_2_28_aarch64.whl"
NEWER = "a_b-1.0-cp311-cp311-manylinux_2_39_aarch64.whl"


def lock(world, *files):
    wheels = [Blob(name=file, sha256=world.sha(world.wheel(file)), size=1) for file in files]
    world.write("lock.aarch64.json", render_lock(wheels).encode())
    return str(world.folder / "lock.{arch}.json")


def pack(kind, files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") if kind == "zip" else tarfile.open(fileobj=buffer, mode=kind) as archive:
        for name, data in files.items():
            if kind == "zip":
                archive.writestr(name, data)
            else:
                entry = tarfile.TarInfo(name)
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def test_a_lock_is_fetched_from_the_index_and_enforced(world):
    world.publish("a-b", PURE, NATIVE)
    assert world.deploy(lock=lock(world, PURE)) == {PURE: world.wheel(PURE)}
    assert not (world.folder / "fleet.lock").exists()
    world.serve(f"/f/{NATIVE}", b"other")
    with pytest.raises(FleetError, match=f"wheel lock.*{world.sha(b'other')}.*{world.sha(world.wheel(NATIVE))}"):
        world.deploy(lock=lock(world, NATIVE))


def test_the_index_and_its_login_come_from_the_environment(world, monkeypatch):
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_INDEX_URL", world.mirrors.pop("pypi").replace("//", "//me:pw@"))
    world.server.login = "Basic " + base64.b64encode(b"me:pw").decode()
    world.publish("a-b", PURE)
    assert list(world.deploy(lock=lock(world, PURE))) == [PURE]


def test_a_version_is_the_best_fitting_wheel_and_stays_so(world):
    world.publish("a-b", PURE, "a_b-1.0.tar.gz", NEWER, "a_b-2.0-py3-none-any.whl")
    keys = {"lock": lock(world, NEWER), "packages": {"a-b": {"version": "1.0"}}}
    assert list(world.deploy(**keys)) == [PURE]
    world.publish("a-b", PURE, NATIVE)
    shutil.rmtree(world.cache)
    assert list(world.deploy(**keys)) == [PURE]
    assert list(world.deploy(**keys, repin=True)) == [NATIVE]


def test_an_sdist_is_never_taken(world):
    world.publish("a-b", "a_b-1.0.tar.gz", NEWER)
    with pytest.raises(InputError, match=f"No wheel.*glibc 2.35. It has {NEWER}"):
        world.deploy(packages={"a-b": {"version": "1.0"}})


def test_a_lock_must_exist_and_fit(world):
    with pytest.raises(InputError, match=f"{NEWER} does not fit"):
        world.deploy(lock=lock(world, NEWER))
    with pytest.raises(InputError, match=r"no wheel lock vllm-0\.13\.0-cuda for aarch64"):
        world.deploy(lock="vllm-0.13.0-cuda")


@pytest.mark.parametrize("kind", ["w:gz", "w", "zip"])
@pytest.mark.parametrize("via", ["url", "path"])
def test_a_member_is_taken_out_and_its_archive_pinned(world, kind, via):
    def packages(files, member="a_b-*-cp{python}-*_{arch}.whl"):
        data = pack(kind, files)
        return {"a-b": {via: world.serve("/n", data) if via == "url" else world.write("n", data), "member": member}}

    files = {f"../../{NATIVE}": world.wheel(NATIVE), PURE: b""}
    wanted = packages(files)
    for _ in range(2):
        assert world.deploy(packages=wanted) == {NATIVE: world.wheel(NATIVE)}
        assert not list(world.folder.parent.rglob("*.whl"))
        shutil.rmtree(world.cache)
    with pytest.raises(FleetError, match=r"the archive has sha256.*--repin"):
        world.deploy(packages=packages({NATIVE: world.wheel(NATIVE, "other")}))
    for member, count in [("*.whl", 2), ("x*", 0)]:
        with pytest.raises(InputError, match=f"matches {count}.*{NATIVE}, {PURE}"):
            world.deploy(packages=packages(files, member))


@pytest.mark.parametrize("data", [b"", b"<html>", pack("w:gz", {PURE: bytes(range(256)) * 99})[:-90]])
def test_a_broken_archive_is_named(world, data):
    with pytest.raises(FleetError, match="not a whole tar or zip"):
        world.deploy(packages={"a-b": {"path": world.write("n.tgz", data), "member": "*.whl"}})


@pytest.mark.parametrize(
    ("file", "inside", "fault"),
    [
        ("c-1.0-py3-none-any.whl", PURE, "not of a-b"),
        (PURE, "c-1.0", "holds c"),
        (PURE, None, "no whole zip"),
        (NEWER, NEWER, "does not fit"),
        ("a_b (1).whl", PURE, "not a wheel's file name"),
        ("a.tar.gz", PURE, "`member`"),
    ],
)
def test_a_wrong_wheel_is_refused(world, file, inside, fault):
    with pytest.raises(FleetError, match=f"package a-b: .*{fault}"):
        world.deploy(packages={"a-b": {"path": world.write(file, world.wheel(inside) if inside else b"<html>")}})


def test_flash_attn_follows_the_torch_laid_over_the_lock(world):
    torch = "torch-2.10.0+cu130-py3-none-any.whl"
    flash = "flash_attn-2.8.3+cu130torch2.10-cp311-cp311-manylinux_2_34_aarch64.whl"
    world.mirrors["urls"] = {RELEASES: world.url}
    url = world.serve(f"/v0.7.16/{flash}", world.wheel(flash))
    packages = {"flash-attn": {"prebuilt": "2.8.3"}, "torch": {"path": world.write(torch, world.wheel(torch))}}
    old = lock(world, "torch-2.9.0-py3-none-any.whl")
    assert list(world.deploy(lock=old, packages=packages)) == [flash, torch]
    with pytest.raises(InputError, match=r"built for torch 2\.10"):
        world.deploy(lock=old, packages={"flash-attn": {"url": url}})


@pytest.mark.parametrize(
    ("name", "arch"),
    [("vllm-ascend-0.13.0rc1", "aarch64"), ("vllm-ascend-0.13.0rc1", "x86_64"), ("vllm-0.13.0-cuda", "x86_64")],
)
def test_shipped_locks_fit_glibc_2_31_offline(world, name, arch):
    platform, sources = Platform(arch=arch, glibc="2.31", python="3.11"), world.sources()
    wheels = sources.runtime(world.service(lock=name), platform).wheels
    assert any(wheel.name.startswith("vllm-0.13.0-") for wheel in wheels)
    assert f"musllinux_1_1_{arch}" in sources.installer(platform).name
    assert not world.server.requests


def test_a_package_may_come_from_an_index_of_its_own_and_is_pinned_at_the_first_fetch(world):
    world.publish("a-b", PURE)
    index = world.mirrors["pypi"]
    world.mirrors["pypi"] = f"{index}/empty"
    keys = {"packages": {"a-b": {"version": "1.0", "index": index}}}
    assert world.deploy(**keys) == {PURE: world.wheel(PURE)}
    assert world.sha(world.wheel(PURE)) in (world.folder / "fleet.lock").read_text()
