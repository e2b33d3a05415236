"""What a release is built from, named by content."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from ocrfleet.site.recipe import Model, Symbol


def digest(value: object) -> str:
    """A short, stable name for any JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


class Platform(Model):
    """What decides which wheels fit a host."""

    arch: str
    glibc: str
    python: str
    # The lowest among the cards in use, on NVIDIA hosts.
    compute_capability: str | None = None
    # The chip generation, on Ascend hosts.
    chip: str | None = None


class Blob(Model):
    """A file. `name` is a wheel's file name, a patch's name, or a path inside a model folder."""

    name: str
    sha256: str
    size: int


@dataclass(frozen=True)
class Extent:
    """Where a blob's bytes begin on the controller: in a file of their own, or inside a bundle."""

    path: Path
    offset: int = 0


class PinnedPatch(Model):
    """A `diff`, or the `function` of `file` to cache."""

    name: str
    diff: Blob | None = None
    strip: int = 1
    only: list[str] = []
    file: str | None = None
    function: str | None = None
    needs: Symbol | None = None


class Runtime(Model):
    python: str
    wheels: list[Blob]
    # The alias is part of every id.
    patches: list[PinnedPatch] = Field(serialization_alias="edits")
    # NAME@sha256:..., never under a mirror's name, and its compressed bytes where they are known.
    image: str | None = None
    image_size: int = 0

    @property
    def id(self) -> str:
        return digest(self.model_dump(exclude_defaults=True, exclude={"image_size"}, by_alias=True))

    @property
    def blobs(self) -> list[Blob]:
        return [*self.wheels, *(patch.diff for patch in self.patches if patch.diff)]


class Weights(Model):
    files: list[Blob]
    # Where hosts have the files already.
    host_path: str | None = None

    @property
    def id(self) -> str:
        return digest(self.model_dump(exclude_none=True))
