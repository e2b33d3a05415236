import base64
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from ocrfleet.errors import FleetError

DIFF = b"--- a/x.py\r\n+++ b/x.py\r\n@@ -1 +1 @@\r\n-a\r\n+b\r\n"


@pytest.fixture
def git(world):
    def git(*arguments):
        command = ["git", "-C", world.folder / "repo", "-c", "user.name=t", "-c", "user.email=t@localhost", *arguments]
        return subprocess.check_output(command, text=True).strip()

    world.write("repo/a b/fix.patch", DIFF)
    git("init", "-qb", "main")
    git("add", ".")
    git("commit", "-qm", "one")
    return git


def patches(url="repo", **keys):
    return {"fix": {"git": url, "file": "a b/fix.patch", **keys}}


@pytest.mark.parametrize(("filters", "protocol"), [("true", 2), ("false", 2), ("false", 0)])
def test_a_moved_branch_still_gives_the_pinned_bytes(world, git, monkeypatch, filters, protocol):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(world.write("config", b"[protocol]\nversion=%d\n" % protocol)))
    git("config", "uploadpack.allowFilter", filters)
    assert world.deploy(patches=patches(ref="main")) == {"fix": DIFF}
    assert git("rev-parse", "HEAD") in (world.folder / "fleet.lock").read_text()
    world.write("repo/a b/fix.patch", DIFF * 2)
    git("commit", "-qam", "two")
    shutil.rmtree(world.cache)
    assert world.deploy(patches=patches(ref="main")) == {"fix": DIFF}
    assert world.deploy(patches=patches(ref="main"), repin=True) == {"fix": DIFF * 2}


def test_a_short_commit_through_a_mirror(world, git):
    world.mirrors["urls"] = {"https://vendor.invalid/": f"{world.folder.as_uri()}/"}
    wanted = patches("https://vendor.invalid/repo", ref=git("rev-parse", "--short", "HEAD"))
    assert world.deploy(patches=wanted) == {"fix": DIFF}


def serve_plainly(world, git):
    git("update-server-info")
    for path in filter(lambda path: path.is_file(), (world.folder / "repo/.git").rglob("*")):
        world.serve(f"/{path.relative_to(world.folder)}", path.read_bytes())


def test_a_plain_web_server_with_a_login(world, git):
    serve_plainly(world, git)
    world.server.login = "Basic " + base64.b64encode(b"me:s3@cret").decode()
    with pytest.raises(FleetError, match="prompts disabled"):
        world.deploy(patches=patches(f"{world.url}/repo/.git"))
    assert world.deploy(patches=patches(world.url.replace("//", "//me:s3%40cret@") + "/repo/.git")) == {"fix": DIFF}
    assert not any(b"cret" in path.read_bytes() for path in world.folder.parent.rglob("*") if path.is_file())


@pytest.mark.parametrize("keys", [{"ref": "nope"}, {"file": "nope"}, {"file": "a b/nope*"}, {"url": "nope"}])
def test_what_is_not_there_is_named(world, git, keys):
    with pytest.raises(FleetError, match="nope"):
        world.deploy(patches=patches(**keys))


def other_commits(world, git, count):
    for _ in range(count):
        world.write("repo/other", os.urandom(20_000))
        git("add", ".")
        git("commit", "-qm", "other")


def delete(git):
    git("rm", "-q", "a b/fix.patch")
    git("commit", "-qm", "delete")


def move_and_change(git):
    git("mv", "a b", "new")
    Path(git("rev-parse", "--show-toplevel"), "new/fix.patch").write_bytes(DIFF * 3)
    git("commit", "-qam", "move")


def delete_in_a_merge(git):
    git("checkout", "-qb", "side")
    delete(git)
    git("checkout", "-q", "main")
    git("merge", "-q", "--no-ff", "-m", "merge", "side")


def pinned_commit(world):
    (pin,) = json.loads((world.folder / "fleet.lock").read_text())["pins"].values()
    return pin["commit"]


@pytest.mark.parametrize("remove", [delete, move_and_change, delete_in_a_merge])
@pytest.mark.parametrize(("filters", "protocol"), [("true", 2), ("false", 0)])
def test_a_file_that_left_head_comes_from_the_last_commit_with_it(world, git, monkeypatch, remove, filters, protocol):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(world.write("config", b"[protocol]\nversion=%d\n" % protocol)))
    git("config", "uploadpack.allowFilter", filters)
    world.write("repo/a b/fix.patch", DIFF * 2)
    other_commits(world, git, 2)
    last = git("rev-parse", "HEAD")
    remove(git)
    other_commits(world, git, 20)
    assert world.deploy(patches=patches()) == {"fix": DIFF * 2}
    assert pinned_commit(world) == last
    assert any(last in line and "a b/fix.patch" in line for line in world.lines)

    shutil.rmtree(world.cache)
    world.lines.clear()
    assert world.deploy(patches=patches()) == {"fix": DIFF * 2}
    assert not any("history" in line for line in world.lines)


def test_the_search_fetches_no_other_file_and_no_older_history(world, git, monkeypatch):
    git("config", "uploadpack.allowFilter", "true")
    other_commits(world, git, 40)
    delete(git)
    other_commits(world, git, 3)
    fetched, remove = [], shutil.rmtree

    def count_and_remove(folder, **options):
        if Path(folder, "objects").exists():
            listing = ["cat-file", "--batch-all-objects", "--batch-check=%(objecttype)"]
            fetched.extend(git(f"--git-dir={folder}", *listing).split())
        remove(folder, **options)

    monkeypatch.setattr(shutil, "rmtree", count_and_remove)
    assert world.deploy(patches=patches()) == {"fix": DIFF}
    assert fetched.count("blob") == 1
    assert fetched.count("commit") < 20


def test_a_file_that_only_a_merged_branch_had_is_found(world, git):
    git("checkout", "-qb", "side")
    world.write("repo/[late].patch", DIFF * 2)
    other_commits(world, git, 1)
    git("rm", "-q", ":(literal)[late].patch")
    git("commit", "-qm", "delete")
    git("checkout", "-q", "main")
    git("merge", "-q", "--no-ff", "-m", "merge", "side")
    assert world.deploy(patches=patches(file="[late].patch")) == {"fix": DIFF * 2}


def test_history_is_searched_on_a_plain_web_server(world, git):
    delete(git)
    serve_plainly(world, git)
    assert world.deploy(patches=patches(f"{world.url}/repo/.git")) == {"fix": DIFF}


def test_the_search_ends_where_a_shallow_mirror_does(world, git):
    delete(git)
    other_commits(world, git, 3)
    git("clone", "-q", "--depth=2", (world.folder / "repo").as_uri(), world.folder / "shallow")
    with pytest.raises(FleetError, match=r"has no file a b/fix\.patch.*history"):
        world.deploy(patches=patches("shallow"))


def test_a_named_ref_is_never_left_for_an_older_commit(world, git):
    delete(git)
    with pytest.raises(FleetError, match=r"has no file a b/fix\.patch at main.*`ref`"):
        world.deploy(patches=patches(ref="main"))


def test_a_stated_hash_holds_for_a_file_from_history(world, git):
    delete(git)
    with pytest.raises(FleetError, match="but the site or recipe says"):
        world.deploy(patches=patches(sha256=world.sha(b"another")))
    assert not (world.folder / "fleet.lock").exists()
