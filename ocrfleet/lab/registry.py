"""A real image registry on the lab's link, started when first needed, and a client that pushes to it."""

import hashlib
import json
import socket
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import httpx
import yaml

from ocrfleet.errors import FleetError
from ocrfleet.lab.fleet import Lab
from ocrfleet.lab.image import cached_image
from ocrfleet.lab.system import STATE, kill, processes, run, run_detached, wait_until

FOLDER = STATE / "registry"
PROGRAM = FOLDER / "usr/bin/docker-registry"
CONFIG = FOLDER / "config.yml"
LOG = FOLDER / "registry.log"
SHARED = "layers"
OCI = "application/vnd.oci.image"
PLATFORMS = {"x86_64": "amd64", "aarch64": "arm64"}


def start(lab: Lab) -> str:
    """The registry's URL."""
    if not _servers():
        # Unpacked, since installing the package would start a service on every interface.
        run("dpkg-deb", "--extract", next(cached_image().repository.glob("docker-registry_*.deb")), FOLDER)
        with socket.create_server((lab.controller, 0)) as free:
            address = f"{lab.controller}:{free.getsockname()[1]}"
        storage = {"filesystem": {"rootdirectory": str(FOLDER / "data")}}
        CONFIG.write_text(yaml.safe_dump({"version": 0.1, "storage": storage, "http": {"addr": address}}))
        run_detached([str(PROGRAM), "serve", str(CONFIG)], LOG, env={})
    url = f"http://{yaml.safe_load(CONFIG.read_text())['http']['addr']}"

    def answers() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/v2/", trust_env=False).is_success
        return False

    wait_until(answers, 30, f"The lab's registry did not start. See {LOG}.")
    return url


def stop() -> None:
    kill(_servers())
    wait_until(lambda: not _servers(), 30, "The lab's registry outlived SIGKILL.")


def _servers() -> list[int]:
    return processes(lambda argv: argv == [str(PROGRAM), "serve", str(CONFIG)])


def push(url: str, name: str, tag: str, layers: Sequence[Path], settings: dict[str, object], arch: str) -> None:
    """Publish an index of one image, as vendors publish one of several. A layer is a tar named by its SHA-256."""
    platform = {"architecture": PLATFORMS[arch], "os": "linux"}
    digests = [f"sha256:{layer.stem}" for layer in layers]
    # Podman 3.0 can't commit on an image whose history lacks an entry for each layer.
    history = [{"created": "1970-01-01T00:00:00Z", "created_by": "ocrfleet lab"} for _ in layers]
    rootfs = {"type": "layers", "diff_ids": digests}
    config = _encode({**platform, "config": settings, "rootfs": rootfs, "history": history})
    try:
        with httpx.Client(base_url=f"{url}/v2/", timeout=120, trust_env=False) as client:
            described = []
            for layer, digest in zip(layers, digests, strict=True):
                with layer.open("rb") as file:
                    _upload(client, name, digest, file)
                described.append({"mediaType": f"{OCI}.layer.v1.tar", "digest": digest, "size": layer.stat().st_size})
            _upload(client, name, _digest(config), [config])
            image = _publish(client, name, None, "manifest", config=_describe("config", config), layers=described)
            _publish(client, name, tag, "index", manifests=[{**image, "platform": platform}])
    except httpx.HTTPError as error:
        raise FleetError(f"The lab could not push {name}:{tag}: {error}") from None


def _upload(client: httpx.Client, name: str, digest: str, content: Iterable[bytes]) -> None:
    """All blobs go to one repository, and are linked from there, so that a shared layer is sent once."""
    if client.head(f"{SHARED}/blobs/{digest}").is_error:
        location = httpx.URL(client.post(f"{SHARED}/blobs/uploads/").raise_for_status().headers["Location"])
        client.put(location.copy_add_param("digest", digest), content=content).raise_for_status()
    client.post(f"{name}/blobs/uploads/", params={"mount": digest, "from": SHARED}).raise_for_status()


def _publish(client: httpx.Client, name: str, tag: str | None, kind: str, **fields: object) -> dict[str, object]:
    media_type = f"{OCI}.{kind}.v1+json"
    body = _encode({"schemaVersion": 2, "mediaType": media_type, **fields})
    route = f"{name}/manifests/{tag or _digest(body)}"
    client.put(route, content=body, headers={"Content-Type": media_type}).raise_for_status()
    return _describe(kind, body)


def _describe(kind: str, data: bytes) -> dict[str, object]:
    return {"mediaType": f"{OCI}.{kind}.v1+json", "digest": _digest(data), "size": len(data)}


def _encode(document: object) -> bytes:
    return json.dumps(document).encode()


def _digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"
