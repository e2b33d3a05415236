"""Images: names, mirrors, and pinning against a registry on loopback."""

import base64
import json
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from ocrfleet.artifacts.fetch.cache import Cache
from ocrfleet.artifacts.fetch.origins.images import image_files
from ocrfleet.artifacts.fetch.progress import Progress
from ocrfleet.artifacts.lock.pins import Pins
from ocrfleet.artifacts.store import Store
from ocrfleet.errors import FleetError, InputError
from ocrfleet.site.images import chosen_image, parse_reference, pull_source
from ocrfleet.site.model import Mirrors
from ocrfleet.sitefile import load_recipe
from tests.unit.artifacts.conftest import sha

NAME = "vendor.invalid/ascend/engine"
DIGEST = "sha256:" + "a" * 64
SAVED = base64.b64encode(b"ops:hunter2").decode()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server, url, given = self.server, urlsplit(self.path), self.headers["Authorization"]
        server.requests.append(url.path)
        status, data = (200, server.files[url.path]) if url.path in server.files else (404, b"")
        if url.path == "/token":
            scoped = parse_qs(url.query) == {"service": ["test"], "scope": ["repository:copy/ascend/engine:pull"]}
            status, data = (200, b'{"token": "granted"}') if scoped and given == server.login else (401, b"")
        elif given != (server.login if server.challenge.startswith("Basic") else "Bearer granted"):
            status, data = 401, b""
        elif "/manifests/" in url.path and "image.index" not in self.headers["Accept"]:
            status = 404
        headers = {}
        if status == 200 and url.path.startswith("/v2/"):
            server.served.append((url.path, self.headers["Range"]))
            if server.redirect and "/blobs/" in url.path:
                status, data, headers = 307, b"", {"Location": server.redirect + url.path}
            elif self.headers["Range"]:
                status, data = 206, data[int(self.headers["Range"].removeprefix("bytes=").rstrip("-")) :]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("WWW-Authenticate", server.challenge)
        self.send_header("Docker-Content-Digest", DIGEST)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[: server.cuts.pop(0)] if server.cuts and status in (200, 206) and b"~" in data else data)


@pytest.fixture
def registry(world, monkeypatch):
    monkeypatch.setenv("DOCKER_CONFIG", str(world.folder))
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.host, server.files, server.requests, server.login = f"127.0.0.1:{server.server_port}", {}, [], None
    server.served, server.cuts, server.redirect = [], [], None
    server.challenge = f'Bearer realm="http://{server.host}/token",service="test"'
    world.mirrors["registry"] = {"vendor.invalid": f"http://{server.host}/copy"}
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def put(registry, kind, document, tag=None):
    data = json.dumps(document, indent=3).encode()
    registry.files[f"/v2/copy/ascend/engine/{kind}/{tag or 'sha256:' + sha(data)}"] = data
    return "sha256:" + sha(data)


def publish(registry, **sizes):
    entries = [{"digest": DIGEST, "platform": {"os": "unknown", "architecture": "unknown"}}]
    for arch, size in sizes.items():
        digest = put(registry, "manifests", {"layers": [{"size": size}, {"size": 1}]})
        entries.append({"digest": digest, "platform": {"os": "linux", "architecture": arch}})
    return put(registry, "manifests", {"manifests": entries}, "v1")


def resolve(world, image=f"{NAME}:v1", repin=False):
    sources = world.sources(repin)
    runtime = sources.runtime(world.service(image=image), world.platform)
    sources.save_pins()
    return runtime.image, runtime.image_size


def test_a_tag_is_pinned_under_its_own_name_and_stays_until_repinned(world, registry):
    first = publish(registry, amd64=10, arm64=20)
    assert resolve(world) == (f"{NAME}@{first}", 21)
    lock = (world.folder / "fleet.lock").read_text()
    assert list(json.loads(lock)["pins"]) == [f"image {NAME}:v1"]
    assert registry.host not in lock
    second, asked = publish(registry, arm64=30), len(registry.requests)
    assert resolve(world) == (f"{NAME}@{first}", 21)
    assert len(registry.requests) == asked
    assert resolve(world, repin=True) == (f"{NAME}@{second}", 31)


def test_a_digest_needs_no_registry(world, registry):
    assert resolve(world, f"{NAME}:v1@{DIGEST}") == (f"{NAME}@{DIGEST}", 0)
    assert not registry.requests


def test_an_image_for_another_architecture_is_refused_and_not_pinned(world, registry):
    publish(registry, amd64=10)
    with pytest.raises(FleetError, match="no build for aarch64, only for x86_64"):
        resolve(world)
    assert not (world.folder / "fleet.lock").exists()


def test_a_single_manifest_takes_its_architecture_from_its_config(world, registry):
    def single(arch):
        config = put(registry, "blobs", {"os": "linux", "architecture": arch})
        return put(registry, "manifests", {"config": {"digest": config}, "layers": [{"size": 5}]}, "v1")

    single("amd64")
    with pytest.raises(FleetError, match="no build for aarch64"):
        resolve(world)
    digest = single("arm64")
    assert resolve(world) == (f"{NAME}@{digest}", 5)


@pytest.mark.parametrize("basic", [False, True])
def test_a_saved_login_is_used_and_never_written(world, registry, basic):
    digest, registry.login = publish(registry, arm64=1), f"Basic {SAVED}"
    if basic:
        registry.challenge = 'Basic realm="test"'
    world.write("config.json", json.dumps({"auths": {"other.invalid": {"auth": SAVED}}}).encode())
    with pytest.raises(FleetError, match=f"docker login {registry.host}"):
        resolve(world)
    world.write("config.json", json.dumps({"auths": {f"http://{registry.host}/v2/": {"auth": SAVED}}}).encode())
    assert resolve(world)[0] == f"{NAME}@{digest}"
    assert SAVED not in (world.folder / "fleet.lock").read_text()


@pytest.mark.parametrize("answer", [b"<html>Sign in</html>", b"[]", b"{}", b'{"manifests": [1]}', b"null"])
def test_an_answer_that_is_no_manifest_gets_a_message(world, registry, answer):
    registry.files["/v2/copy/ascend/engine/manifests/v1"] = answer
    with pytest.raises(FleetError, match="does not answer with an image"):
        resolve(world)


def test_a_missing_tag_and_altered_bytes_get_messages(world, registry):
    with pytest.raises(FleetError, match=r"HTTP 404.*Check the name, the tag"):
        resolve(world)
    publish(registry, arm64=1)
    registry.files = {path: data + b" " for path, data in registry.files.items()}
    with pytest.raises(FleetError, match="serves other bytes"):
        resolve(world)


@pytest.mark.parametrize(
    ("reference", "mirrors", "wanted"),
    [
        ("quay.io/a/b:v1", None, ("quay.io/a/b:v1", False)),
        ("quay.io/a/b:v1", {"quay.io": "m.daocloud.io/quay.io"}, ("m.daocloud.io/quay.io/a/b:v1", False)),
        ("quay.io/a/b:v1", "m.daocloud.io/", ("m.daocloud.io/quay.io/a/b:v1", False)),
        ("quay.io/a/b", {"quay.io/": "https://x.y", "quay.io/a": "http://m:5000/c/"}, ("m:5000/c/b:latest", True)),
        ("quay.io/ab/c:v1", {"quay.io/a": "m.example"}, ("quay.io/ab/c:v1", False)),
        (f"quay.io/a/b:v1@{DIGEST}", {"quay.io/a/b": "m.example/z"}, (f"m.example/z@{DIGEST}", False)),
        ("python:3.11", {"docker.io": "m.example"}, ("m.example/library/python:3.11", False)),
        ("vllm/vllm-openai", {}, ("docker.io/vllm/vllm-openai:latest", False)),
        ("r:5000/a", {"r:5000": "http://r:5000"}, ("r:5000/a:latest", True)),
    ],
)
def test_the_way_through_a_mirror(reference, mirrors, wanted):
    assert pull_source(reference, mirrors) == wanted


@pytest.mark.parametrize("mirror", ["harbor", "ftp://m.example", "", "https://ops:hunter2@m.example", "m.example/A b"])
def test_a_bad_mirror_is_refused_without_its_secret(mirror):
    with pytest.raises(InputError) as error:
        pull_source("quay.io/a/b", {"quay.io": mirror})
    assert "hunter2" not in str(error.value)


def test_any_text_is_refused_or_reads_back_the_same():
    rng, accepted = random.Random(5), 0
    for _ in range(3000):
        text = "".join(
            rng.choices(["a", "a", "b.c", "/", "/", ":", "5", "-", "_", " ", "@", DIGEST], k=rng.randrange(7))
        )
        try:
            image = parse_reference(text)
        except InputError:
            continue
        accepted += 1
        again = parse_reference(image.name + image.suffix)
        assert (again.name, again.suffix) == (image.name, image.suffix)
        assert image.name[0].isalnum()
        assert " " not in image.name + image.suffix
    assert accepted > 100


def test_the_chip_chooses_the_image():
    recipe = load_recipe("paddleocr-vl-atlas-container")
    assert chosen_image(recipe, "A3") == chosen_image(recipe, "A2") + "-a3"
    for chip in ("310P", None):
        with pytest.raises(FleetError, match="only for A2, A3"):
            chosen_image(recipe, chip)


BASE, TOP = b"~base" * 1000, b"~top" * 1000


def publish_layers(registry, *layers):
    """An image for two architectures, of which arm64's has these layers."""
    entries = []
    for arch, contents in {"amd64": [b"~other"], "arm64": layers}.items():
        parts = [json.dumps({"architecture": arch, "layers": len(contents)}).encode(), *contents]
        registry.files |= {f"/v2/copy/ascend/engine/blobs/sha256:{sha(part)}": part for part in parts}
        config, *listed = ({"digest": f"sha256:{sha(part)}", "size": len(part)} for part in parts)
        digest = put(registry, "manifests", {"config": config, "layers": listed})
        entries.append({"digest": digest, "platform": {"os": "linux", "architecture": arch}})
    return f"{NAME}@{put(registry, 'manifests', {'manifests': entries})}"


def fetch_layers(world, image, arch="aarch64"):
    store = Store(Pins(world.folder / "fleet.yml", False), Cache(Progress(print)), Mirrors(**world.mirrors))
    blobs = image_files(store, image, arch)
    store.pins.save()
    paths = store.fetch(blobs)
    assert sorted(blob.name.split(".")[-1] for blob in blobs if ".layer" not in blob.name) == ["config", "manifest"]
    return sorted(paths[blob.sha256].read_bytes() for blob in blobs if blob.name.endswith(".layer"))


def test_a_layer_is_fetched_once_and_a_pinned_image_needs_no_registry(world, registry):
    first, second = publish_layers(registry, BASE), publish_layers(registry, BASE, TOP, TOP)
    assert (fetch_layers(world, first), fetch_layers(world, second)) == ([BASE], [BASE, TOP])
    assert [sum(sha(layer) in path for path, _ in registry.served) for layer in (BASE, TOP, b"~other")] == [1, 1, 0]
    assert registry.host not in (world.folder / "fleet.lock").read_text()
    registry.requests.clear()
    assert (fetch_layers(world, second), registry.requests) == ([BASE, TOP], [])


def test_a_cut_layer_resumes_also_in_the_next_run(world, registry):
    image, registry.cuts = publish_layers(registry, BASE), [1000, 2000, 0]
    with pytest.raises(FleetError, match="Cannot reach the registry"):
        fetch_layers(world, image)
    assert fetch_layers(world, image) == [BASE]
    assert [part for _, part in registry.served if part] == ["bytes=1000-", "bytes=3000-", "bytes=3000-"]


@pytest.mark.parametrize("served", [BASE[:-1] + b"!", BASE[:10], BASE * 2], ids=["flipped", "short", "long"])
def test_an_altered_layer_is_named_and_not_kept(world, registry, served):
    image = publish_layers(registry, BASE)
    registry.files[f"/v2/copy/ascend/engine/blobs/sha256:{sha(BASE)}"] = served
    with pytest.raises(FleetError, match=rf"{sha(BASE)[:12]}\.layer has sha256 .*mirrors\.registry"):
        fetch_layers(world, image)
    assert not [path for path in world.cache.rglob("*") if path.is_file() and b"~base" in path.read_bytes()]


def test_the_store_that_a_registry_redirects_to_gets_no_login(world, registry):
    image, registry.redirect = publish_layers(registry, BASE), world.url
    world.server.files |= registry.files
    assert fetch_layers(world, image) == [BASE]
    assert [headers["Authorization"] for _, headers in world.server.requests] == [None, None]


def test_a_digest_with_no_build_for_the_host_is_refused(world, registry):
    with pytest.raises(FleetError, match="no build for riscv64, only for x86_64, aarch64"):
        fetch_layers(world, publish_layers(registry, BASE), "riscv64")


@pytest.mark.parametrize("digest", ["sha256:../../x", "sha512:" + "a" * 128, 7])
def test_a_layer_with_a_bad_digest_is_refused(world, registry, digest):
    config = put(registry, "blobs", {"os": "linux", "architecture": "arm64"})
    manifest = {"config": {"digest": config, "size": 1}, "layers": [{"digest": digest, "size": 1}]}
    with pytest.raises(FleetError, match="does not answer with an image"):
        fetch_layers(world, f"{NAME}@{put(registry, 'manifests', manifest)}")
