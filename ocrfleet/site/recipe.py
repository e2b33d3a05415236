"""A recipe: what to serve, on what."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from ocrfleet.onhost.layout import BURST, FIRST_LANGUAGE
from ocrfleet.site import values
from ocrfleet.site.asking import Asking
from ocrfleet.site.values import Many

AcceleratorName = Literal["ascend", "cuda", "cpu"]
EngineName = Literal["vllm", "genai", "pipeline", "documents"]
# These run no vLLM, and call the service that `vlm` names.
CALLERS = ("pipeline", "documents")
Pixels = Annotated[int, Field(ge=32, le=4096)]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Sourced(Model):
    """Something that comes from exactly one of several places."""

    SOURCES: ClassVar[tuple[str, ...]]

    @model_validator(mode="after")
    def _has_one_source(self) -> "Sourced":
        named = [source for source in self.SOURCES if getattr(self, source) is not None]
        if len(named) != 1:
            has = " and ".join(named) or "no source"
            raise ValueError(f"has {has}. Give exactly one of: {', '.join(self.SOURCES)}")
        return self


class Package(Sourced):
    """One wheel, from exactly one source. `name: "1.2.3"` is short for `{version: "1.2.3"}`.

    `{arch}` and `{python}` (as in cp311, without the cp) in `url`, `path` and `member` stand for the host's.
    """

    SOURCES = ("version", "url", "path", "prebuilt")

    version: values.Version | None = None
    # The package index that has that version, where the usual one does not.
    index: values.Url | None = None
    url: values.Url | None = None
    path: Path | None = None
    # The version of a prebuilt flash-attn wheel, which is picked to match the runtime's torch.
    prebuilt: values.Version | None = None
    # A glob for the wheel inside the archive that `url` or `path` names.
    member: str | None = None
    sha256: values.Sha256 | None = None

    @model_validator(mode="after")
    def _member_has_an_archive(self) -> "Package":
        if self.member and not (self.url or self.path):
            raise ValueError("has a member but no archive. Name one with url or path, or leave member out")
        if self.index and not self.version:
            raise ValueError("has an index but no version. Give one, or leave index out")
        return self


class Symbol(Model):
    """Text that a file of the runtime must hold."""

    file: values.InnerPath
    symbol: str = Field(min_length=1)


class Patch(Sourced):
    """One change to site-packages: a diff from `path`, `url` or `git`, or the `lru_cache` edit."""

    SOURCES = ("path", "url", "git", "lru_cache")

    path: Path | None = None
    url: values.Url | None = None
    git: str | None = None
    ref: values.GitRef | None = None
    # The name of a top-level function to cache.
    lru_cache: values.Identifier | None = None
    # With `git`, the diff's path in the repository. With `lru_cache`, the module's path in site-packages.
    file: values.InnerPath | None = None
    sha256: values.Sha256 | None = None
    strip: int = Field(default=1, ge=0)
    # Globs of the paths to patch. A diff made for a source tree also names files that no wheel has.
    only: Many[str] = []
    needs: Symbol | None = None

    @model_validator(mode="after")
    def _fits_its_source(self) -> "Patch":
        if self.git and not self.file:
            raise ValueError("needs file: the diff's path in the repository")
        if self.lru_cache and not self.file:
            raise ValueError("needs file: the module's path in site-packages")
        if self.ref and not self.git:
            raise ValueError("has a ref, which only a git source takes. Leave it out")
        return self


class WeightsSource(Sourced):
    """A model folder, from exactly one source."""

    SOURCES = ("modelscope", "huggingface", "path", "host_path")

    modelscope: values.Repository | None = None
    huggingface: values.Repository | None = None
    path: Path | None = None
    # A folder that every host has, on its own disk or on a shared one.
    host_path: values.HostPath | None = None
    revision: values.GitRef | None = None
    exclude: Many[str] = []
    # Files that must be there, as globs: a hub client can exit 0 having fetched nothing.
    expect: Many[str] = ["config.json"]
    sha256: dict[values.InnerPath, values.Sha256] = {}


class Requires(Model):
    """What preflight asks of a host. An empty value asks nothing."""

    arch: Many[values.Arch] = []
    glibc: values.Dotted | None = None
    # Chip generations: A2, A3, 310P.
    chips: Many[values.Chip] = []
    cann: values.Version | None = None
    driver: values.Version | None = None
    compute_capability: values.Dotted | None = None
    memory_mib: int = Field(default=0, ge=0)
    compiler: bool = False


class OsPackages(Model):
    apt: Many[values.OsPackage] = []
    dnf: Many[values.OsPackage] = []


class Gate(Model):
    """How a replica proves that it reads."""

    prompt: str = "OCR:"
    max_error: float = Field(default=0.2, ge=0, le=1)
    mode: Literal["enforce", "warn"] = "enforce"
    max_tokens: int = Field(default=64, ge=16)
    # Seconds for one page.
    timeout: int = Field(default=120, ge=1)
    # Width and height of the pages, in pixels.
    size: tuple[Pixels, Pixels] = (640, 128)
    # It must read pages in each.
    languages: Many[Literal["en", "zh"]] = Field(default=[FIRST_LANGUAGE], min_length=1)
    # Requests at once after a start, since some faults show only under load.
    burst: int = Field(default=BURST, ge=0, le=256)


class Ask(Asking):
    """How documents are put to the model. It is no part of the model's own release."""

    # By task. Without one for "ocr", that task has the gate's prompt.
    prompts: dict[values.Name, str] = {}
    # False for a model that is made to read the blocks which a layout model cuts out.
    whole_pages: bool = True


class Container(Model):
    """How an image is run. The accelerator's own device nodes and driver files need no mention."""

    engine: Literal["auto", "docker", "podman"] = "auto"
    shm_size: values.Size = "1g"
    # Mounted read-only at the same path, where the host has them.
    mounts: Many[values.HostPath] = []


class Pipeline(Model):
    """The layout stage of PaddleX's document pipeline. `weights` is its model."""

    # auto is onnxruntime on aarch64, where Paddle is known to crash.
    layout_engine: Literal["auto", "paddle", "onnxruntime", "transformers"] = "auto"
    layout_model: values.Name = "PP-DocLayoutV2"
    onnx_weights: WeightsSource | None = None
    # The most GiB that one replica may use. With none, the host's pipelines share half of its memory.
    memory_gb: int | None = Field(default=None, ge=1, le=1 << 20)
    # In each process. One page's layout is found while the blocks of the others are read.
    pages_at_once: int = Field(default=8, ge=1, le=64)
    # Merged over the configuration of PaddleOCR-VL's first version: a recipe's own, and then a site's.
    defaults: dict[str, JsonValue] = {}
    settings: dict[str, JsonValue] = {}


class Documents(Model):
    """The limits of a documents service."""

    # In one request or job.
    max_pages: int = Field(default=5000, ge=1, le=100_000)
    # Unfinished ones, for each key on each host.
    max_jobs: int = Field(default=1000, ge=1)
    # For the files, jobs and results on each host.
    max_disk_gb: float = Field(default=20, gt=0, le=1 << 20)
    # How long an uploaded file stays, and a job's result.
    keep_hours: float = Field(default=24, gt=0, le=24 * 365)


class Recipe(Model):
    description: str = ""
    # That of the weights.
    licence: str = ""
    accelerator: AcceleratorName
    engine: EngineName = "vllm"
    # One for all, or one for each chip generation. `packages` and `patches` are laid over it.
    image: values.Image | dict[values.Chip, values.Image] | None = None
    container: Container = Container()
    pipeline: Pipeline = Pipeline()
    documents: Documents = Documents()
    python: values.PythonVersion = "3.11"
    # Shipped wheel locks by name, or the absolute path of the user's own. `packages` are laid over it.
    lock: str | None = None
    packages: dict[values.Name, Package] = {}
    patches: dict[values.Name, Patch] = {}
    # None only for a documents service, whose tree holds ocrfleet's own code in place of a model.
    weights: WeightsSource | None
    # vLLM flags by their dashed names: true is a bare flag, false is --no-NAME, a map is JSON.
    serve: dict[str, JsonValue] = {}
    env: dict[values.EnvName, str] = {}
    port: int = Field(default=8000, ge=1, le=65535)
    requires: Requires = Requires()
    os_packages: OsPackages = OsPackages()
    gate: Gate = Gate()
    ask: Ask = Ask()
    # Seconds from an engine's start to its first answer.
    start_timeout: int = Field(default=1200, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _documents_need_no_weights(cls, given: object) -> object:
        return {"weights": None, **given} if isinstance(given, dict) and given.get("engine") == "documents" else given

    @property
    def model_names(self) -> list[str]:
        names = self.serve.get("served-model-name", [])
        return [str(name) for name in (names if isinstance(names, list) else [names])]

    @property
    def reads_pages(self) -> bool:
        return self.engine == "pipeline" or self.ask.whole_pages

    @property
    def prompts(self) -> dict[str, str]:
        return {"ocr": self.gate.prompt, **self.ask.prompts}

    def on(self: "R", arch: str) -> "R":
        """With the layout engine, and so the weights, that this processor gets."""
        if self.engine != "pipeline":
            return self
        chosen = self.pipeline.layout_engine
        if chosen == "auto":
            chosen = "onnxruntime" if arch == "aarch64" else "paddle"
        weights = self.pipeline.onnx_weights if chosen == "onnxruntime" else None
        pipeline = self.pipeline.model_copy(update={"layout_engine": chosen, "onnx_weights": None})
        return self.model_copy(update={"pipeline": pipeline, "weights": weights or self.weights})


R = TypeVar("R", bound=Recipe)
