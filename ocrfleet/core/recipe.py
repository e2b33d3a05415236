"""A recipe: what to serve, on what."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

AcceleratorName = Literal["ascend", "cuda", "cpu"]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Package(Model):
    """One wheel, from exactly one source. `name: "1.2.3"` is short for `{version: "1.2.3"}`.

    `{arch}` and `{python}` (as in cp311, without the cp) in `url`, `path` and `member` stand for the host's.
    """

    version: str | None = None
    url: str | None = None
    path: Path | None = None
    # The version of a prebuilt flash-attn wheel, which is picked to match the runtime's torch.
    prebuilt: str | None = None
    # A glob for the wheel inside the archive that `url` or `path` names.
    member: str | None = None
    sha256: str | None = None


class Symbol(Model):
    """Text that a file of the runtime must hold."""

    file: str
    symbol: str


class Patch(Model):
    """One change to site-packages: a diff from `path`, `url` or `git`, or the `lru_cache` edit."""

    path: Path | None = None
    url: str | None = None
    git: str | None = None
    ref: str | None = None
    # The name of a top-level function to cache.
    lru_cache: str | None = None
    # With `git`, the diff's path in the repository. With `lru_cache`, the module's path in site-packages.
    file: str | None = None
    sha256: str | None = None
    strip: int = Field(default=1, ge=0)
    # Globs of the paths to patch. A diff made for a source tree also names files that no wheel has.
    only: list[str] = []
    needs: Symbol | None = None


class WeightsSource(Model):
    """A model folder, from exactly one of `modelscope`, `huggingface` and `path`."""

    modelscope: str | None = None
    huggingface: str | None = None
    path: Path | None = None
    revision: str | None = None
    exclude: list[str] = []
    # Files that must be there, as globs: a hub client can exit 0 having fetched nothing.
    expect: list[str] = ["config.json"]
    sha256: dict[str, str] = {}


class Requires(Model):
    """What preflight asks of a host. An empty value asks nothing."""

    arch: list[str] = []
    glibc: str | None = None
    # Chip generations: A2, A3, 310P.
    chips: list[str] = []
    cann: str | None = None
    driver: str | None = None
    compute_capability: str | None = None
    memory_mib: int = Field(default=0, ge=0)
    compiler: bool = False


class OsPackages(Model):
    apt: list[str] = []
    dnf: list[str] = []


class Gate(Model):
    """How a replica proves that it reads."""

    prompt: str = "OCR:"
    max_error: float = Field(default=0.2, ge=0, le=1)
    mode: Literal["enforce", "warn"] = "enforce"
    max_tokens: int = Field(default=64, ge=16)
    # Seconds for one page.
    timeout: int = Field(default=120, ge=1)
    # Width and height of the pages, in pixels.
    size: tuple[int, int] = (640, 128)


class Recipe(Model):
    description: str = ""
    accelerator: AcceleratorName
    python: str = "3.11"
    # Shipped wheel locks by name, or the absolute path of the user's own. `packages` are laid over it.
    lock: str | None = None
    packages: dict[str, Package] = {}
    patches: dict[str, Patch] = {}
    weights: WeightsSource
    # vLLM flags by their dashed names: true is a bare flag, false is --no-NAME, a map is JSON.
    serve: dict[str, JsonValue] = {}
    env: dict[str, str] = {}
    port: int = Field(default=8000, ge=1, le=65535)
    requires: Requires = Requires()
    os_packages: OsPackages = OsPackages()
    gate: Gate = Gate()
    # Seconds from an engine's start to its first answer.
    start_timeout: int = Field(default=1200, ge=1)
