import base64
import errno
import json
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from ocrfleet.errors import FleetError, InputError
from ocrfleet.network.urls import mirrored, public, split_login

DIFF = b"--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-a\n+b\n"
OTHER = DIFF.replace(b"+b\n", b"+c\n")


@pytest.fixture(params=["url", "path"])
def put(request, world):
    """Puts a patch at the same URL or path again, and gives the recipe's `patches`."""

    def put(data, **keys):
        where = world.serve("/p", data) if request.param == "url" else world.write("p", data)
        return {"fix": {request.param: where, **keys}}

    return put


def test_changed_bytes_are_refused_until_repinned(world, put):
    assert world.deploy(patches=put(DIFF)) == {"fix": DIFF}
    shutil.rmtree(world.cache, ignore_errors=True)
    with pytest.raises(FleetError, match=f"{world.sha(OTHER)}.*{world.sha(DIFF)}.*--repin"):
        world.deploy(patches=put(OTHER))
    assert world.deploy(patches=put(OTHER), repin=True) == {"fix": OTHER}
    assert world.deploy(patches=put(OTHER)) == {"fix": OTHER}


@pytest.mark.parametrize("repin", [False, True])
def test_a_stated_hash_wins_over_pin_and_cache(world, put, repin):
    world.deploy(patches=put(DIFF))
    with pytest.raises(FleetError, match=f"{world.sha(DIFF)}.*says {'0' * 64}"):
        world.deploy(patches=put(DIFF, sha256="0" * 64), repin=repin)
    assert world.deploy(patches=put(OTHER, sha256=world.sha(OTHER).upper()), repin=repin) == {"fix": OTHER}


@pytest.mark.parametrize(
    ("data", "fault"),
    [(b"", "empty"), (b"<!DOCTYPE html>\n" + DIFF, "HTML"), (b"hi", "not a diff"), ("x".encode("utf-16"), "UTF-16")],
)
def test_what_is_no_diff_is_not_pinned(world, put, data, fault):
    with pytest.raises(InputError, match=f"ocr: patch fix: .*{fault}"):
        world.deploy(patches=put(data))
    assert not (world.folder / "fleet.lock").exists()


def test_a_pinned_source_is_needed_only_by_fetch(world, put):
    service, first = world.service(patches=put(DIFF)), world.sources()
    runtime = first.runtime(service, world.platform)
    assert not (world.folder / "fleet.lock").exists()
    first.save_pins()
    inode = (world.folder / "fleet.lock").stat().st_ino
    shutil.rmtree(world.cache, ignore_errors=True)
    (world.folder / "p").unlink(missing_ok=True)
    world.server.files.clear()
    world.server.requests.clear()
    second = world.sources()
    assert second.runtime(service, world.platform) == runtime
    second.save_pins()
    assert not world.server.requests
    assert (world.folder / "fleet.lock").stat().st_ino == inode
    with pytest.raises(FleetError, match=r"404|does not exist"):
        second.fetch(runtime.blobs)


def test_edits_keep_the_recipes_order(world):
    patches = {"z": {"lru_cache": "f", "file": "m.py"}, "a": {"path": world.write("p", DIFF), "only": ["x*"]}}
    z, a = world.sources().runtime(world.service(patches=patches), world.platform).patches
    assert (z.name, z.file, z.function, z.diff) == ("z", "m.py", "f", None)
    assert (a.diff.name, a.diff.size, a.only) == ("a", len(DIFF), ["x*"])


@pytest.mark.parametrize("then", [DIFF, OTHER.replace(b"x.py", b"y.py")])
def test_the_next_run_resumes_but_never_joins_two_versions(world, then):
    world.server.cuts = [10, 0]
    with pytest.raises(FleetError, match="Cannot download"):
        world.deploy(patches={"fix": {"url": world.serve("/p", DIFF)}})
    assert world.deploy(patches={"fix": {"url": world.serve("/p", then)}}) == {"fix": then}
    assert world.server.requests[-1][1]["Range"] == "bytes=10-"


@pytest.mark.parametrize("junk", [b"junk", b"junk" * 100])
def test_a_damaged_part_is_dropped(world, junk):
    patches = {"fix": {"url": world.serve("/p", DIFF), "sha256": world.sha(DIFF)}}
    world.server.cuts = [10, 0]
    with pytest.raises(FleetError):
        world.deploy(patches=patches)
    next(world.cache.rglob("part")).write_bytes(junk)
    assert world.deploy(patches=patches) == {"fix": DIFF}


def test_a_damaged_cache_file_is_named_and_fetched_again(world):
    patches = {"fix": {"url": world.serve("/p", DIFF)}}
    world.deploy(patches=patches)
    cached = next(world.cache.rglob(world.sha(DIFF)))
    cached.write_bytes(OTHER)
    assert world.deploy(patches=patches) == {"fix": DIFF}
    assert any(f"{cached}) is damaged" in line for line in world.lines)


def test_runs_side_by_side_download_once(world):
    service = world.service(patches={"fix": {"url": world.serve("/p", DIFF), "sha256": world.sha(DIFF)}})
    with ThreadPoolExecutor() as pool:
        ids = set(pool.map(lambda _: world.sources().runtime(service, world.platform).id, range(4)))
    assert len(ids) == len(world.server.requests) == 1


def test_a_full_disk_is_named(world, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    for target, fake in [((Path, "replace"), fail), ((shutil, "disk_usage"), lambda _: SimpleNamespace(free=1))]:
        monkeypatch.setattr(*target, fake)
        with pytest.raises(FleetError, match=r"disk is full.*XDG_CACHE_HOME"):
            world.deploy(patches={"fix": {"url": world.serve("/p", DIFF)}})


def test_neither_credentials_nor_mirrors_are_pinned(world):
    world.server.login = "Basic " + base64.b64encode(b"me:s3@cret").decode()
    world.mirrors["urls"] = {"https://vendor.invalid/": world.url.replace("//", "//me:s3%40cret@") + "/"}
    world.serve("/p", DIFF)
    world.deploy(patches={"fix": {"url": "https://you:hidden@vendor.invalid/p?v=2&private_token=hidden"}})
    assert list(json.loads((world.folder / "fleet.lock").read_text())["pins"]) == ["url https://vendor.invalid/p?v=2"]
    with pytest.raises(FleetError, match="404") as error:
        world.deploy(patches={"fix": {"url": "https://vendor.invalid/gone?token=s3"}})
    assert "s3" not in str(error.value)


def test_any_password_is_taken_out():
    rng = random.Random(0)
    for _ in range(300):
        password = "".join(rng.choices("ab:@!$&'()*+,;=", k=rng.randrange(12)))
        url = f"https://me:{password}@host/a@b"
        assert public(f"at {url} now") == "at https://host/a@b now"
        assert split_login(url) == ("https://host/a@b", ("me", password))


def test_the_longest_mirror_prefix_wins():
    assert mirrored("https://a/b/c", {"https://a/": "x/", "https://a/b/": "y/"}) == "y/c"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (b"", "damaged"),
        (b"<<<<<<< HEAD", "damaged"),
        (b"\xff\x00\xff", "damaged"),
        (b"[]", "damaged"),
        (b'{"format": 1, "pins": {"k": {"files": [{"name": "a", "sha256": "../x", "size": 1}]}}}', "damaged"),
        (b'{"format": 2}', "newer"),
    ],
)
def test_a_bad_lock_is_refused(world, text, fault):
    world.write("fleet.lock", text)
    with pytest.raises(InputError, match=fault):
        world.sources()


def test_two_runs_keep_each_others_pins(world):
    runs = {name: world.sources() for name in "ab"}
    for name, sources in runs.items():
        sources.runtime(world.service(patches={"fix": {"path": world.write(name, DIFF)}}), world.platform)
        sources.save_pins()
    assert list(json.loads((world.folder / "fleet.lock").read_text())["pins"]) == ["path a", "path b"]


def test_importing_loads_no_http_client():
    code = "import sys, ocrfleet.artifacts; print({'httpx', 'requests', 'huggingface_hub'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
