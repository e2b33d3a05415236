"""What Docker is given for an image in the store. The lab has Podman."""

import json
import tarfile

import pytest

from ocrfleet.onhost import files, system
from ocrfleet.onhost.build import image_loading
from ocrfleet.onhost.errors import HostError
from ocrfleet.onhost.transfer import store

CONFIG, BASE, TOP = b"{}", b"base" * 100_000, b"top"


@pytest.fixture
def image(tmp_path):
    config, *layers = ({"digest": f"sha256:{files.sha256(part)}"} for part in (CONFIG, TOP, BASE, TOP))
    manifest = json.dumps({"config": config, "layers": layers})
    for part in (manifest, CONFIG, BASE, TOP):
        files.write(store.blob_path(str(tmp_path), files.sha256(part)), part)
    return image_loading.Image(str(tmp_path), [{"name": "manifest", "sha256": files.sha256(manifest)}])


@pytest.fixture
def docker(tmp_path, monkeypatch):
    monkeypatch.setattr(system, "SYSTEM_PATH", f"{tmp_path}/bin:/usr/bin:/bin")
    return lambda script: files.write(tmp_path / "bin/docker", f"#!/bin/sh\n{script}\n", 0o755)


def test_the_archive_has_the_layers_in_the_manifests_order(tmp_path, image, docker):
    docker(f"cat > {tmp_path}/given")
    image_loading.load("docker", image)
    with tarfile.open(tmp_path / "given") as archive:
        (listed,) = json.load(archive.extractfile("manifest.json"))
        contents = [archive.extractfile(name).read() for name in (listed["Config"], *listed["Layers"])]
    assert (contents, listed["RepoTags"]) == ([CONFIG, TOP, BASE, TOP], [image.name])
    assert not (tmp_path / "scratch").exists()


def test_a_docker_that_stops_reading_is_quoted(tmp_path, image, docker):
    docker("echo no space left >&2; exit 1")
    with pytest.raises(HostError, match="docker failed: no space left"):
        image_loading.load("docker", image)
    assert not (tmp_path / "scratch").exists()
