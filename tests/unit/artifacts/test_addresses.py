"""Where hosts can fetch a file for themselves."""

import json
import urllib.request

import pytest

WHEEL, DIFF = "tiny-1.0-py3-none-any.whl", b"diff --git a/x b/x\n"


def get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return response.read()


def addresses(world, **keys):
    sources, service = world.sources(), world.service(**keys)
    blobs = sources.weights(service).files if "weights" in keys else sources.runtime(service, world.platform).blobs
    world.server.requests.clear()
    return [sources.address(blob) for blob in blobs]


def test_a_wheel_and_a_url_are_found_through_their_mirrors_and_not_downloaded(world):
    world.publish("tiny", WHEEL)
    world.mirrors["urls"] = {"https://vendor.invalid/": f"{world.url}/copy/"}
    world.serve("/copy/fix.patch", DIFF)
    patches = {"fix": {"url": "https://vendor.invalid/fix.patch"}}
    found = addresses(world, packages={"tiny": {"version": "1.0"}}, patches=patches)
    assert [path for path, _ in world.server.requests] == ["/simple/tiny/"]
    assert [get(url) for url in found] == [world.wheel(WHEEL), DIFF]


def test_a_modelscope_file_has_the_clients_route(world, monkeypatch):
    monkeypatch.delenv("MODELSCOPE_API_TOKEN", raising=False)
    files = {"config.json": b"{}", "sub/a b&c.bin": b"weights"}
    world.modelscope(files)
    found = addresses(world, weights={"modelscope": "o/m", "revision": "v1"})
    assert [get(url) for url in found] == list(files.values())
    assert all("Revision=v1" in url for url in found)


def test_a_hugging_face_file_is_at_its_commit_unless_a_token_is_set(world, monkeypatch):
    for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    commit = world.server.headers["X-Repo-Commit"] = "c" * 40
    info = {"id": "o/m", "sha": commit, "siblings": [{"rfilename": "config.json", "size": 2}]}
    world.serve("/api/models/o/m", json.dumps(info).encode())
    url = world.serve(f"/o/m/resolve/{commit}/config.json", b"{}")
    sources = world.sources()
    (blob,) = sources.weights(world.service(weights={"huggingface": "o/m"})).files
    sources.save_pins()
    assert sources.address(blob) == url
    monkeypatch.setenv("HF_TOKEN", "made-up")
    assert addresses(world, weights={"huggingface": "o/m"}) == [None]


@pytest.mark.parametrize("form", ["http://me:s3cret@{}/fix.patch", "http://{}/fix.patch?token=s3cret"])
def test_an_address_with_a_secret_is_not_given_out(world, form):
    world.serve("/fix.patch", DIFF)
    assert addresses(world, patches={"fix": {"url": form.format(world.url.removeprefix("http://"))}}) == [None]


def test_an_index_with_a_login_and_local_files_have_none(world):
    world.publish("tiny", WHEEL)
    world.mirrors["pypi"] = world.mirrors["pypi"].replace("://", "://me:s3cret@")
    world.mirrors["urls"] = {"https://vendor.invalid/": f"{world.write('b.patch', DIFF * 2).parent.as_uri()}/"}
    patches = {"a": {"path": world.write("a.patch", DIFF)}, "b": {"url": "https://vendor.invalid/b.patch"}}
    assert addresses(world, packages={"tiny": {"version": "1.0"}}, patches=patches) == [None] * 3


def test_a_wheel_that_left_the_index_has_none(world):
    world.publish("tiny", WHEEL)
    world.deploy(packages={"tiny": {"version": "1.0"}})
    world.server.files.clear()
    assert addresses(world, packages={"tiny": {"version": "1.0"}}) == [None]
