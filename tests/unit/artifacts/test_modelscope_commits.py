"""ModelScope's real client against the lab's hub, whose models change upstream."""

import json
import shutil
import threading
import urllib.request

import pytest

from ocrfleet.errors import FleetError
from ocrfleet.lab import hub

MODEL = {"config.json": b"{}", "README.md": b"first", "sub/model.bin": b"weights"}
WEIGHTS = {"modelscope": "o/m"}


def get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return response.read()


@pytest.fixture
def push(world, tmp_path):
    """Make one commit upstream, and return the listing at it. None deletes a file."""
    server = hub.server_for(tmp_path / "hub")
    server.server_address = ("127.0.0.1", 0)
    server.server_bind()
    server.server_activate()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = world.mirrors["modelscope"] = f"http://127.0.0.1:{server.server_port}"

    def push(files):
        for name, data in files.items():
            path = tmp_path / "hub/models/o/m" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if data is None else path.write_bytes(data)
        listing = json.loads(get(f"{url}/api/v1/models/o/m/repo/files?Revision=master"))
        return {file["Path"]: file["Revision"] for file in listing["Data"]["Files"]}

    yield push
    server.shutdown()
    server.server_close()


def pin_of(world):
    return json.loads((world.folder / "fleet.lock").read_text())["pins"]["modelscope o/m"]


def set_commit(world, commit):
    pin = {"files": pin_of(world)["files"], **({"commit": commit} if commit else {})}
    world.write("fleet.lock", json.dumps({"format": 1, "pins": {"modelscope o/m": pin}}).encode())


def weights_id(world):
    return world.sources().weights(world.service(weights=WEIGHTS)).id


def test_an_upstream_edit_does_not_stop_a_controller_with_an_empty_cache(world, push, monkeypatch):
    monkeypatch.delenv("MODELSCOPE_API_TOKEN", raising=False)
    first = push(MODEL)["config.json"]
    assert world.deploy(weights=WEIGHTS) == MODEL
    second = push({"README.md": b"second", "sub/model.bin": None})["README.md"]
    shutil.rmtree(world.cache)
    assert world.deploy(weights=WEIGHTS) == MODEL
    assert pin_of(world)["commit"] == first

    sources = world.sources()
    files = sources.weights(world.service(weights=WEIGHTS)).files
    assert {file.name: get(sources.address(file)) for file in files} == MODEL

    assert world.deploy(weights=WEIGHTS, repin=True) == {"config.json": b"{}", "README.md": b"second"}
    assert pin_of(world)["commit"] == second


def test_the_commit_has_every_file_whatever_the_dates_say(world, push, monkeypatch):
    """Commits come within one second, and clocks are wrong."""
    with monkeypatch.context() as patch:
        for date, files in ((9, MODEL), (5, {"README.md": b"second"}), (5, {"sub/model.bin": b"better"})):
            patch.setattr("ocrfleet.lab.hub_history.time.time", lambda date=date: date)
            newest = push(files)["sub/model.bin"]
    world.deploy(weights=WEIGHTS)
    assert pin_of(world)["commit"] == newest


def test_a_last_commit_that_only_deleted_is_pinned_by_the_one_before(world, push):
    first = push({**MODEL, "old.bin": b"old"})["old.bin"]
    push({"old.bin": None})
    assert world.deploy(weights=WEIGHTS) == MODEL
    assert pin_of(world)["commit"] == first


def test_a_pin_without_a_commit_still_fetches_and_names_the_same_weights(world, push):
    push(MODEL)
    world.deploy(weights=WEIGHTS)
    with_commit = weights_id(world)
    set_commit(world, None)
    shutil.rmtree(world.cache)
    assert world.deploy(weights=WEIGHTS) == MODEL
    assert weights_id(world) == with_commit


def test_a_commit_that_the_hub_has_lost_is_named(world, push):
    push(MODEL)
    world.deploy(weights=WEIGHTS)
    set_commit(world, "f" * 40)
    shutil.rmtree(world.cache)
    with pytest.raises(FleetError, match=rf"at the pinned commit {'f' * 40}.*--repin"):
        world.deploy(weights=WEIGHTS)


def test_a_mirror_that_names_no_commit_gets_none_and_a_warning(world):
    world.modelscope(MODEL)
    assert world.deploy(weights=WEIGHTS) == MODEL
    assert "commit" not in pin_of(world)
    assert any("names no commit" in line for line in world.lines)


@pytest.mark.parametrize("older", ["the bundle", "fleet.lock"])
def test_a_bundle_and_a_lock_match_when_only_one_has_the_commit(laptop, world, push, older):
    commit = push(MODEL)["config.json"]
    laptop.site(weights=WEIGHTS)
    online = laptop.deploy(offline=False)
    pins = json.loads((lock := world.folder / "fleet.lock").read_text())
    with_commit = json.dumps(pins)
    del pins["pins"]["modelscope o/m"]["commit"]
    for_bundle, for_lock = (json.dumps(pins), with_commit)[:: 1 if older == "the bundle" else -1]
    lock.write_text(for_bundle)
    laptop.pack()
    lock.write_text(for_lock)
    assert laptop.deploy()[1] == online[1]
    assert pin_of(world)["commit"] == commit
