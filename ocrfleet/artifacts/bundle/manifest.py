"""What a bundle says of itself."""

from pydantic import Field, NonNegativeInt, field_validator

from ocrfleet.artifacts.lock.pins import SHA256, Pin, check_blobs, is_inner_path
from ocrfleet.release.contents import Blob
from ocrfleet.site.recipe import Model, OsPackages

FORMAT = 1
MANIFEST = "manifest.json"
# As `sha256sum -c` reads it. It is what protects the manifest.
SUMS = "SHA256SUMS"


class Packed(Model):
    # Its place in the tar, and what people know it as.
    path: str
    name: str
    sha256: str = Field(pattern=SHA256)
    size: NonNegativeInt

    @field_validator("path")
    @classmethod
    def _inside(cls, path: str) -> str:
        if not is_inner_path(path):
            raise ValueError(f"{path!r} is a path that leaves its folder")
        return path


class Controller(Model):
    """The machine that the bundle installs ocrfleet on."""

    arch: str
    python: str


class Manifest(Model):
    format: int = Field(default=FORMAT, ge=FORMAT)
    # The version that made it.
    ocrfleet: str
    # By service and architecture: the glibc that wheels were chosen for.
    services: dict[str, dict[str, str]]
    controller: Controller | None = None
    os_packages: OsPackages
    pins: dict[str, Pin]
    # Of wheels and Pythons.
    locks: dict[str, list[Blob]]
    # Each way to write a local path, and how keys spell it.
    paths: dict[str, str]
    files: list[Packed]

    @field_validator("locks")
    @classmethod
    def _sound(cls, locks: dict[str, list[Blob]]) -> dict[str, list[Blob]]:
        for files in locks.values():
            check_blobs(files)
        return locks

    def summary(self) -> dict[str, object]:
        told = self.model_dump(include={"format", "ocrfleet", "controller", "os_packages"})
        services = {
            name: {arch: {"glibc": glibc} for arch, glibc in archs.items()} for name, archs in self.services.items()
        }
        return told | {"services": services, "files": len(self.files), "size": sum(file.size for file in self.files)}
