"""Asks an image registry what a tag stands for. Imported only when one is asked."""

import base64
import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

import httpx

from ocrfleet.bundle.download import client
from ocrfleet.bundle.pins import Pin
from ocrfleet.bundle.urls import public
from ocrfleet.core.artifacts import Blob
from ocrfleet.core.errors import FleetError, InputError
from ocrfleet.core.images import DEFAULT_REGISTRY, Reference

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
        raise FleetError(f"Cannot look up {asked}: HTTP {response.status_code} {response.reason_phrase}. {advice}.")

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

    def get(self, kind: str, name: str) -> bytes:
        url = f"{self.url}/{kind}/{name}"
        response = client().get(url, headers=self.headers)
        # After a redirect the challenge is another server's, which must not get this registry's login.
        if response.status_code == 401 and response.url.netloc == httpx.URL(url).netloc:
            self._authorise(response.headers.get("WWW-Authenticate", ""))
            response = client().get(url, headers=self.headers)
        return self._checked(response).content

    def document(self, kind: str, descriptor: dict[str, Any]) -> Any:
        data = self.get(kind, descriptor["digest"])
        if f"sha256:{hashlib.sha256(data).hexdigest()}" != descriptor["digest"]:
            raise FleetError(f"{self.image.name} serves other bytes as {descriptor['digest']}. Try another mirror.")
        return json.loads(data)

    def sizes(self, top: Any) -> dict[str, int]:
        """Compressed bytes by architecture."""
        entries = top["manifests"] if "manifests" in top else [{"platform": self.document("blobs", top["config"])}]
        sizes: dict[str, int] = {}
        for entry in entries:
            platform = entry.get("platform") or {}
            arch = _ARCHS.get(platform.get("architecture", ""))
            if platform.get("os") == "linux" and arch and arch not in sizes:
                manifest = self.document("manifests", entry) if "digest" in entry else top
                sizes[arch] = sum(int(layer["size"]) for layer in manifest["layers"])
        return sizes


def look_up(image: Reference, plain: bool) -> Pin:
    """The digest comes from the manifest's own bytes, not from the registry's word for it."""
    repository = _Repository(image, plain)
    try:
        data = repository.get("manifests", image.suffix[1:])
        manifest = Blob(name="manifest", sha256=hashlib.sha256(data).hexdigest(), size=len(data))
        return Pin(files=[manifest], architectures=repository.sizes(json.loads(data)))
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        reason = public(str(error)).rstrip(".") or type(error).__name__
        advice = "Check the network and proxy, or set `mirrors.registry`"
        if "CERTIFICATE_VERIFY_FAILED" in reason:
            advice = "Name your CA bundle in SSL_CERT_FILE"
        elif "SSL" in reason:
            advice = f"If it has no TLS, write http://{image.registry} in `mirrors.registry`"
        raise FleetError(f"Cannot reach the registry {image.registry}: {reason}. {advice}.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise FleetError(
            f"{image.registry} does not answer with an image for {image.name}{image.suffix}. "
            "Check the name, the proxy and `mirrors.registry`."
        ) from None
