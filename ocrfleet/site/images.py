"""Container images: their names, the one for a chip, and the way through a mirror."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ocrfleet.errors import FleetError, InputError
from ocrfleet.site.recipe import Recipe

DEFAULT_REGISTRY = "docker.io"
_HOST = r"(?:[A-Za-z0-9](?:[A-Za-z0-9.-]*[A-Za-z0-9])?|\[[0-9a-fA-F:]+\])(?::[0-9]{1,5})?"
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REFERENCE = re.compile(
    rf"({_HOST})/({_PART}(?:/{_PART})*)(?::(\w[\w.-]{{0,127}}))?(?:@(sha256:[0-9a-f]{{64}}))?", re.A
)


@dataclass(frozen=True)
class Reference:
    registry: str
    repository: str
    tag: str | None
    digest: str | None

    @property
    def name(self) -> str:
        return f"{self.registry}/{self.repository}"

    @property
    def suffix(self) -> str:
        """A digest alone decides, and Podman refuses a tag beside one."""
        return f"@{self.digest}" if self.digest else f":{self.tag or 'latest'}"


def _names_registry(first: str) -> bool:
    return first == "localhost" or bool(re.search(r"[.:]", first))


def parse_reference(text: str) -> Reference:
    """As Docker reads it. Names are made whole, since Podman assumes no registry."""
    first, slash, _ = text.partition("/")
    match = _REFERENCE.fullmatch(text if slash and _names_registry(first) else f"{DEFAULT_REGISTRY}/{text}")
    if not match:
        # What stands before an @ and a slash is a login.
        *parts, last = text.split("/")
        shown = "/".join([*(part.rpartition("@")[2] for part in parts), last])
        raise InputError(
            f"{shown!r} is not an image's name, such as quay.io/ascend/vllm-ascend:v0.17.0rc1. "
            "Write the path in lower case, with no scheme and no login."
        )
    registry, repository, tag, digest = match.groups()
    if registry == DEFAULT_REGISTRY and "/" not in repository:
        repository = f"library/{repository}"
    return Reference(registry, repository, tag, digest)


def chosen_image(recipe: Recipe, chip: str | None) -> str:
    """The image of a container recipe for a generation of chips."""
    if isinstance(recipe.image, str):
        return recipe.image
    images: Mapping[str, str] = {str(key): image for key, image in (recipe.image or {}).items()}
    if not chip or chip not in images:
        raise FleetError(
            f"`image` names none for {f'{chip} chips' if chip else 'a chip that we do not know'}, only for "
            f"{', '.join(images) or 'no chip'}. Set `image` to one that is built for this host."
        )
    return images[chip]


def pull_source(reference: str, mirrors: Mapping[str, str] | str | None) -> tuple[str, bool]:
    """The reference to pull, and whether its registry speaks plain HTTP. The longest beginning wins."""
    image = parse_reference(reference)
    written = {"": mirrors} if isinstance(mirrors, str) else mirrors or {}
    table = {start.rstrip("/"): mirror.rstrip("/") for start, mirror in written.items()}
    # Whole parts of the path only: quay.io/ascend does not begin quay.io/ascend-other.
    starts = [start for start in table if not start or f"{image.name}/".startswith(f"{start}/")]
    if not starts:
        return image.name + image.suffix, False
    start = max(starts, key=len)
    scheme, _, mirror = table[start].rpartition("://")
    if "@" in mirror:
        raise InputError("`mirrors.registry` holds a login. Take it out, and use `docker login` instead.")
    if scheme not in ("", "http", "https") or not _names_registry(mirror.partition("/")[0]):
        raise InputError(
            f"`mirrors.registry`: {table[start]!r} does not begin with a registry's host. "
            "Write a name with a dot or a port, such as m.daocloud.io/quay.io or http://mirror:5000."
        )
    source = parse_reference(mirror + (image.name[len(start) :] if start else f"/{image.name}") + image.suffix)
    return source.name + source.suffix, scheme == "http"
