"""Asks an image registry what a tag stands for, and for an image's files. Imported only when one is asked."""

import base64
import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import httpx

from ocrfleet.artifacts.fetch.cache import Cache
from ocrfleet.artifacts.fetch.download import Transient, persistently
from ocrfleet.artifacts.lock.pins import Pin
from ocrfleet.errors import FleetError, InputError
from ocrfleet.network.client import NAME_YOUR_CA, client, is_untrusted, reason_of
from ocrfleet.onhost.build.image_loading import MANIFEST
from ocrfleet.release.contents import Blob
from ocrfleet.site.images import DEFAULT_REGISTRY, Reference, parse_reference, pull_source

# A registry converts a manifest whose type is not listed, and the digest changes with it.
_ACCEPT = (
    "application/vnd.oci.image.index.v1+json, application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json"
)
_ARCHS = {"amd64": "x86_64", "arm64": "aarch64"}
_HUB = "registry-1.docker.io"


def _login(registry: str) -> str | None:
    """The Authorization header for what `docker login` has saved."""
    file = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker") / "config.json"
    names = {registry, *(("index.docker.io", _HUB) if registry == DEFAULT_REGISTRY else ())}
    try:
        for address, entry in (json.loads(file.read_bytes()).get("auths") or {}).items():
            if address.rpartition("://")[2].partition("/")[0] in names and entry.get("auth"):
                return "Basic " + base64.b64encode(base64.b64decode(entry["auth"], validate=True)).decode()
    except FileNotFoundError:
        pass
    except (OSError, ValueError, AttributeError, TypeError):
        raise InputError(f"Cannot read the logins in {file}. Repair it, or run `docker login` again.") from None
    return None


class _Repository:
    def __init__(self, image: Reference, plain: bool) -> None:
        self.image, self.plain = image, plain
        host = _HUB if image.registry == DEFAULT_REGISTRY else image.registry
        self.url = f"{'http' if plain else 'https'}://{host}/v2/{image.repository}"
        self.headers = {"Accept": _ACCEPT}

    def _checked(self, response: httpx.Response) -> httpx.Response:
        if response.is_success:
            return response
        advice = "Try again, or set `mirrors.registry`"
        if response.status_code in (401, 403):
            advice = f"Check the name, or run `docker login {self.image.registry}` here, without a credential helper"
        elif response.status_code == 404:
            advice = "Check the name, the tag and `mirrors.registry`"
        asked = self.image.name + self.image.suffix
        kind = Transient if response.status_code >= 500 or response.status_code == 429 else FleetError
        raise kind(f"Cannot look up {asked}: HTTP {response.status_code} {response.reason_phrase}. {advice}.")

    def _authorise(self, challenge: str) -> None:
        login = _login(self.image.registry)
        headers = {"Authorization": login} if login else {}
        if challenge.lower().startswith("bearer"):
            asked = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
            realm = httpx.URL(asked["realm"])
            if login and realm.scheme != "https" and not self.plain:
                raise FleetError(f"{self.image.registry} asks for its login over plain HTTP, so it was not sent.")
            query = {"scope": f"repository:{self.image.repository}:pull"}
            query |= {key: asked[key] for key in ("service", "scope") if key in asked}
            grant = self._checked(client().get(realm.copy_merge_params(query), headers=headers)).json()
            headers = {"Authorization": f"Bearer {grant.get('token') or grant['access_token']}"}
        self.headers |= headers

    def _open(self, kind: str, name: str, headers: dict[str, str]) -> httpx.Response:
        url = f"{self.url}/{kind}/{name}"

        def ask() -> httpx.Response:
            return client().send(client().build_request("GET", url, headers=self.headers | headers), stream=True)

        response = ask()
        # After a redirect the challenge is another server's, which must not get this registry's login.
        if response.status_code == 401 and response.url.netloc == httpx.URL(url).netloc:
            response.close()
            self._authorise(response.headers.get("WWW-Authenticate", ""))
            response = ask()
        return response

    def get(self, kind: str, name: str) -> bytes:
        with closing(self._open(kind, name, {})) as response:
            return self._checked(response).read()

    def verified(self, kind: str, digest: str) -> bytes:
        data = self.get(kind, digest)
        if f"sha256:{hashlib.sha256(data).hexdigest()}" != digest:
            raise FleetError(f"{self.image.name} serves other bytes as {digest}. Try another mirror.")
        return data

    def document(self, kind: str, descriptor: dict[str, Any]) -> Any:
        return json.loads(self.verified(kind, descriptor["digest"]))

    def builds(self, data: bytes) -> Iterator[tuple[str, bytes]]:
        """The manifest of each architecture, given an index or an image's only manifest."""
        top, seen = json.loads(data), set()
        entries = top["manifests"] if "manifests" in top else [{"platform": self.document("blobs", top["config"])}]
        for entry in entries:
            platform = entry.get("platform") or {}
            arch = _ARCHS.get(platform.get("architecture", ""))
            if platform.get("os") == "linux" and arch and arch not in seen:
                seen.add(arch)
                yield arch, self.verified("manifests", entry["digest"]) if "digest" in entry else data

    def extend(self, cache: Cache, blob: Blob, part: Path) -> None:
        """Ask for what `part` lacks. Tokens last minutes, so each try may have to get another."""
        offset, kind = part.stat().st_size, "manifests" if blob.name == MANIFEST else "blobs"
        if offset >= blob.size:
            return
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={offset}-"} if offset else {})
        with closing(self._open(kind, f"sha256:{blob.sha256}", headers)) as response:
            resumed = self._checked(response).status_code == 206
            with part.open("ab" if resumed else "wb") as file:
                cache.reserve(blob.size - file.tell(), blob.name)
                for chunk in response.iter_raw():
                    file.write(chunk)
                    cache.progress.count(f"Downloading {blob.name}", file.tell(), blob.size)
                    if file.tell() > blob.size:
                        return

    def download(self, cache: Cache, blob: Blob) -> Blob:
        """What the registry serves as `blob`, which is kept only if it is that."""
        with cache.workspace(blob.sha256, blob.name) as folder:
            if cache.find(blob.sha256, blob.name):
                return blob
            part = folder / "part"
            # The second time from the start, since the fault may lie in a part that was here before.
            for _ in range(2):
                part.touch()
                persistently(lambda: self.extend(cache, blob, part), part)
                found = cache.hash(part, blob.name)
                if found.sha256 == blob.sha256:
                    return cache.adopt(part, found)
                part.unlink()
            return found


@contextmanager
def _asking(image: Reference, plain: bool) -> Iterator[_Repository]:
    try:
        yield _Repository(image, plain)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        reason = reason_of(error)
        advice = "Check the network and proxy, or set `mirrors.registry`"
        if is_untrusted(error):
            advice = NAME_YOUR_CA
        elif "SSL" in reason:
            advice = f"If it has no TLS, write http://{image.registry} in `mirrors.registry`"
        raise FleetError(f"Cannot reach the registry {image.registry}: {reason}. {advice}.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise FleetError(
            f"{image.registry} does not answer with an image for {image.name}{image.suffix}. "
            "Check the name, the proxy and `mirrors.registry`."
        ) from None


def _manifest(data: bytes) -> Blob:
    return Blob(name=MANIFEST, sha256=hashlib.sha256(data).hexdigest(), size=len(data))


def look_up(image: Reference, plain: bool) -> Pin:
    """The digest comes from the manifest's own bytes, not from the registry's word for it."""
    with _asking(image, plain) as repository:
        data = repository.get("manifests", image.suffix[1:])
        layers = {arch: json.loads(manifest)["layers"] for arch, manifest in repository.builds(data)}
        sizes = {arch: sum(int(layer["size"]) for layer in each) for arch, each in layers.items()}
        return Pin(files=[_manifest(data)], architectures=sizes)


def list_files(image: str, mirrors: Mapping[str, str] | str | None, arch: str) -> Pin:
    """Each hash follows from the digest in `image`, through manifests that are checked against it."""
    source, plain = pull_source(image, mirrors)
    with _asking(parse_reference(source), plain) as repository:
        builds = dict(repository.builds(repository.verified("manifests", image.rpartition("@")[2])))
        if arch not in builds:
            raise FleetError(
                f"the image {image} has no build for {arch}, only for {', '.join(builds) or 'other systems'}. "
                "Name another in `image`."
            )
        manifest, files = json.loads(builds[arch]), {}
        for kind, entry in (("config", manifest["config"]), *(("layer", layer) for layer in manifest["layers"])):
            sha256 = entry["digest"].removeprefix("sha256:")
            files[sha256] = Blob(name=f"{sha256[:12]}.{kind}", sha256=sha256, size=entry["size"])
        return Pin(files=[_manifest(builds[arch]), *files.values()])


def fetch_files(cache: Cache, image: str, mirrors: Mapping[str, str] | str | None, pin: Pin) -> Pin:
    source, plain = pull_source(image, mirrors)
    with _asking(parse_reference(source), plain) as repository:
        return Pin(files=[repository.download(cache, blob) for blob in pin.files])
