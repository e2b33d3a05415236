import base64
import shutil
import subprocess

import pytest

from ocrfleet.core.errors import FleetError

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


def test_a_plain_web_server_with_a_login(world, git):
    git("update-server-info")
    for path in filter(lambda path: path.is_file(), (world.folder / "repo/.git").rglob("*")):
        world.serve(f"/{path.relative_to(world.folder)}", path.read_bytes())
    world.server.login = "Basic " + base64.b64encode(b"me:s3@cret").decode()
    with pytest.raises(FleetError, match="prompts disabled"):
        world.deploy(patches=patches(f"{world.url}/repo/.git"))
    assert world.deploy(patches=patches(world.url.replace("//", "//me:s3%40cret@") + "/repo/.git")) == {"fix": DIFF}
    assert not any(b"cret" in path.read_bytes() for path in world.folder.parent.rglob("*") if path.is_file())


@pytest.mark.parametrize("keys", [{"ref": "nope"}, {"file": "nope"}, {"url": "nope"}])
def test_what_is_not_there_is_named(world, git, keys):
    with pytest.raises(FleetError, match="nope"):
        world.deploy(patches=patches(**keys))
