import json
import os
import shutil

import pytest

from ocrfleet.artifacts.fetch.cache import Cache
from ocrfleet.errors import FleetError, InputError

MODEL = {"config.json": b"{}", "sub/model [1].bin": b"weights"}


@pytest.fixture
def folder(world):
    for name, data in MODEL.items():
        os.utime(world.write(f"model/{name}", data), (1, 1))
    return world.folder / "model"


def test_a_folder_is_used_where_it_lies_and_may_move(world, folder):
    for name in (".git/HEAD", ".cache/x", ".msc", "onnx/a/b"):
        world.write(f"model/{name}", b"x")
    (folder / "linked").symlink_to(world.write("blobs/1", b"blob"))
    assert world.deploy(weights={"path": folder, "exclude": ["onnx"]}) == {**MODEL, "linked": b"blob"}
    assert not (world.cache / "sha256").exists()
    world.folder = world.folder.rename(world.folder.with_name("moved"))
    (world.folder / "model/linked").unlink()
    with pytest.raises(FleetError, match=r"linked is missing.*--repin"):
        world.deploy(weights={"path": world.folder / "model", "exclude": ["onnx"]})


def test_only_changed_files_are_hashed_again(world, folder, monkeypatch):
    world.deploy(weights={"path": folder})
    hashed, real = [], Cache.hash
    monkeypatch.setattr(Cache, "hash", lambda self, path, name: hashed.append(name) or real(self, path, name))
    os.utime(folder / "config.json", (2, 2))
    world.deploy(weights={"path": folder})
    assert hashed == ["config.json"]


def test_a_stated_hash_vouches_for_its_file_alone(world, folder):
    world.deploy(weights={"path": folder})
    world.write("model/config.json", b"[]")
    extra = world.write("model/extra.py", b"")
    weights = {"path": folder, "sha256": {"config.json": world.sha(b"[]")}}
    with pytest.raises(FleetError, match=r"fleet\.lock: extra\.py has"):
        world.deploy(weights=weights)
    extra.unlink()
    assert world.deploy(weights=weights)["config.json"] == b"[]"
    with pytest.raises(FleetError, match="nope is missing"):
        world.deploy(weights={"path": folder, "sha256": {"nope": "0" * 64}})


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda f: (f / "a").write_text("version https://git-lfs.github.com/spec/v1\n"), "LFS pointer"),
        (lambda f: (f / "config.json").unlink(), "no config.json"),
        (lambda f: (f / "a").symlink_to("gone"), "broken link"),
        (lambda f: (f / "a").symlink_to("."), "folder above"),
        (lambda f: (f / "a.incomplete").touch(), "did not finish"),
        (lambda f: (f / "a\nb").touch(), "plain UTF-8"),
        (lambda f: shutil.rmtree(f) or f.mkdir(), "empty"),
        (shutil.rmtree, "does not exist"),
    ],
)
def test_a_bad_folder_is_refused(world, folder, spoil, fault):
    spoil(folder)
    with pytest.raises(InputError, match=fault):
        world.deploy(weights={"path": folder})


def test_modelscope_through_its_client(world):
    weights = {"modelscope": "o/m", "exclude": ["onnx/*"]}
    world.modelscope({**MODEL, "onnx/a": b"x"})
    assert world.deploy(weights=weights) == MODEL
    assert not any("internalAcceleration" in path for path, _ in world.server.requests)
    world.server.requests.clear()
    assert world.deploy(weights=weights) == MODEL
    assert not world.server.requests
    shutil.rmtree(world.cache)
    world.modelscope({**MODEL, "config.json": b"[]"})
    with pytest.raises(FleetError, match=rf"fleet\.lock: config\.json has sha256 {world.sha(b'[]')}.*--repin"):
        world.deploy(weights=weights)


@pytest.mark.parametrize(("files", "fault"), [({}, "no files"), ({**MODEL, "../x": b"x"}, "not a path inside")])
def test_a_bad_listing_is_refused(world, files, fault):
    world.modelscope(files)
    with pytest.raises(FleetError, match=fault):
        world.deploy(weights={"modelscope": "o/m"})


def test_hugging_face_is_read_at_the_pinned_commit(world):
    commit = world.server.headers["X-Repo-Commit"] = "a" * 40
    info = {"id": "o/m", "sha": commit, "siblings": [{"rfilename": "config.json", "size": 2}]}
    world.serve("/api/models/o/m", json.dumps(info).encode())
    world.serve(f"/o/m/resolve/{commit}/config.json", b"{}")
    assert world.deploy(weights={"huggingface": "o/m"}) == {"config.json": b"{}"}
    del world.server.files["/api/models/o/m"]
    shutil.rmtree(world.cache)
    assert world.deploy(weights={"huggingface": "o/m"}) == {"config.json": b"{}"}
