"""The store, sealed trees and pruning."""

import errno
import os
import time
from pathlib import Path

import pytest

from ocrfleet.onhost import files, records
from ocrfleet.onhost.build import prune, trees, weights
from ocrfleet.onhost.errors import HostError
from ocrfleet.onhost.transfer import store

DATA = b"0123456789"
HASH = files.sha256(DATA)


@pytest.fixture
def root(tmp_path, monkeypatch, host_folders):
    # It would flush every disk of the machine.
    monkeypatch.setattr(trees, "flush", lambda tree: None)
    return tmp_path / "root"


def model(root, name, data=DATA):
    sha256 = files.sha256(data)
    if store.missing(root, [sha256]):
        store.append(root, sha256, 0, data)
        assert store.finish(root, sha256)
    weights.place(root, root / "weights" / name, [{"name": "sub/model.bin", "sha256": sha256}])
    return root / "weights" / name


def test_an_upload_resumes_and_counts_only_when_whole(root):
    store.append(root, HASH, 0, DATA[:4])
    assert store.missing(root, [HASH]) == {HASH: 4}
    store.append(root, HASH, 4, b"wrong")
    assert not store.finish(root, HASH)
    assert store.missing(root, [HASH]) == {HASH: 0}
    store.append(root, HASH, 0, DATA[:6])
    store.append(root, HASH, 4, DATA[4:])
    assert store.finish(root, HASH)
    assert store.missing(root, [HASH]) == {}


def test_a_full_disk_gives_its_room_back(root):
    files.link(store.partial_path(root, HASH), "/dev/full")
    with pytest.raises(HostError, match="Free some space"):
        store.append(root, HASH, 0, DATA)
    assert not files.children(root / "store")


def test_no_room_for_the_store_itself_is_this_hosts_fault(root, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "mkdir", full)
    with pytest.raises(HostError, match=r"could not write to .*store: No space left"):
        store.append(root, HASH, 0, DATA)


def test_a_runtime_whose_python_was_uninstalled_is_damaged(root, tmp_path):
    (python := tmp_path / "python3.11").touch()
    with trees.building(root / "runtimes/r", []):
        files.link(root / "runtimes/r/bin/python", str(python))
    assert trees.damage(root / "runtimes/r") is None
    python.unlink()
    assert "is gone" in trees.damage(root / "runtimes/r")


def overwrite(path, data):
    before = path.stat()
    path.chmod(0o644)
    path.write_bytes(data)
    path.chmod(before.st_mode)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda path: overwrite(path, b"short"), "model.bin was changed"),
        (lambda path: os.utime(path, (0, 0)), "model.bin was changed"),
        (lambda path: path.chmod(0o400), "model.bin was changed"),
        (lambda path: path.unlink(), "model.bin is missing"),
        (lambda path: path.with_name("extra").touch(), "extra was added"),
        (lambda path: (path.parents[1] / trees.SEAL).write_text("{"), "is damaged"),
    ],
)
def test_damage_is_seen_and_a_new_generation_does_not_inherit_it(root, harm, words):
    tree = model(root, "w")
    assert trees.survey(root) == {str(tree): None}
    harm(tree / "sub/model.bin")
    assert trees.damage(tree).endswith(words)
    fresh = model(root, "w.2") / "sub/model.bin"
    assert (fresh.read_bytes(), fresh.stat().st_mode & 0o777) == (DATA, 0o444)


def test_other_bytes_of_the_same_size_and_time_are_seen(root):
    tree = model(root, "w")
    files.write(tree / "__pycache__/x.pyc", "")
    # File times advance in ticks.
    time.sleep(0.02)
    overwrite(tree / "sub/model.bin", DATA[::-1])
    assert trees.damage(tree).endswith("was changed")
    # A disk that rots leaves no trace in the inode, as if the seal were newer.
    (tree / trees.SEAL).touch()
    assert trees.damage(tree) is None
    assert trees.damage(tree, deep=True).endswith("was changed")


def test_an_interrupted_build_leaves_nothing(root):
    with pytest.raises(KeyboardInterrupt), trees.building(root / "runtimes/r", []):
        raise KeyboardInterrupt
    assert not files.children(root / "runtimes")


def test_pruning_keeps_what_runs_and_what_a_rollback_needs(root):
    for name in ("old", "previous", "good", "running", "failed"):
        tree = model(root, name, name.encode())
        records.write(root / f"releases/ocr/{name}/release.json", {"runtime": "r", "weights": name})
        records.write(root / f"releases/ocr/{name}/0-x/replica.json", {"runtime": "r", "weights": str(tree)})
    files.link(prune.SERVICES / "ocr/0/current", str(root / "releases/ocr/running/0-x"))
    files.link(prune.SERVICES / "ocr/0/good", str(root / "releases/ocr/good/0-x"))
    records.write(prune.SERVICES / "ocr/service.json", {"ledger": {"history": [["previous"]]}})
    files.write(root / "weights/running/damage", "")
    files.write(root / "weights/stray.txt", "")
    files.write(root / "runtimes/unsealed/file", "")
    prune.collect(str(root))
    kept = ["good", "previous", "running"]
    for folder, names in {
        "releases/ocr": kept,
        "weights": kept,
        "runtimes": [],
        "store": map(files.sha256, kept),
    }.items():
        assert [path.name for path in files.children(root / folder)] == sorted(names)
    assert prune.garbage(str(root), trees.survey(root)) == []
