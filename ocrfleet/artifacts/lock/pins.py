"""fleet.lock: what each source gave when it was first fetched."""

import json
import os
import re
from pathlib import Path

from pydantic import Field, NonNegativeInt, ValidationError, field_validator

from ocrfleet.artifacts.atomic import replacing
from ocrfleet.errors import InputError
from ocrfleet.release.contents import Blob
from ocrfleet.site.recipe import Model

FORMAT = 1
SHA256 = r"^[0-9a-f]{64}$"


def is_inner_path(name: str) -> bool:
    """Whether a name stays inside the folder that it is joined to, and on one line."""
    return not {"", ".", ".."} & set(name.split("/")) and not re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", name)


def check_blobs(files: list[Blob]) -> None:
    for file in files:
        if not is_inner_path(file.name) or not re.fullmatch(SHA256, file.sha256) or file.size < 0:
            raise ValueError(f"{file.name!r} has a bad name, sha256 or size")


def first_fault(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join([*map(str, first["loc"]), first["msg"]])


class Pin(Model):
    commit: str | None = Field(default=None, pattern=r"^[0-9a-f]{40,64}$")
    # The sha256 of the archive that the file was taken out of.
    archive: str | None = Field(default=None, pattern=SHA256)
    # For an image, whose one file is its manifest: the compressed bytes of each build.
    architectures: dict[str, NonNegativeInt] | None = None
    files: list[Blob] = Field(min_length=1)

    @field_validator("files")
    @classmethod
    def _sound(cls, files: list[Blob]) -> list[Blob]:
        check_blobs(files)
        return sorted(files, key=lambda file: file.name)


class _Lock(Model):
    format: int = Field(ge=FORMAT)
    pins: dict[str, Pin]


class Pins:
    def __init__(self, site_file: Path, repin: bool) -> None:
        self.folder = site_file.absolute().parent
        self.file = self.folder / "fleet.lock"
        saved = self._read()
        self._known = {} if repin else saved
        self._new: dict[str, Pin] = {}
        # What this run has asked for, and each way to write the local paths in those keys.
        self.used: dict[str, Pin] = {}
        self.spellings: dict[str, str] = {}

    def get(self, key: str) -> Pin | None:
        if pin := self._new.get(key) or self._known.get(key):
            self.used[key] = pin
        return pin

    def set(self, key: str, pin: Pin) -> None:
        self._new[key] = self.used[key] = pin

    def forms(self, path: Path) -> list[str]:
        """The ways in which a site file can name a path."""
        path, home = Path(os.path.normpath(path)), os.path.expanduser("~")
        at_home = [f"~/{path.relative_to(home)}"] if path.is_relative_to(home) else []
        return [os.path.relpath(path, self.folder), str(path), *at_home]

    def portable(self, path: Path) -> str:
        """A path as keys spell it: relative where it lies below the site file, so that the folder can move."""
        path = Path(os.path.normpath(path))
        folders = (Path(os.path.normpath(self.folder)), self.folder.resolve())
        spelled = str(next((path.relative_to(folder) for folder in folders if path.is_relative_to(folder)), path))
        self.spellings |= dict.fromkeys([spelled, *self.forms(path)], spelled)
        return spelled

    def _read(self) -> dict[str, Pin]:
        try:
            data = json.loads(self.file.read_bytes())
            if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
                raise InputError(f"{self.file} has format {data['format']}, from a newer ocrfleet. Upgrade this one.")
            return _Lock.model_validate(data).pins
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise InputError(f"Cannot read {self.file}: {error.strerror}.") from None
        except ValidationError as error:
            fault = first_fault(error)
        except (ValueError, RecursionError) as error:
            fault = str(error)
        raise InputError(
            f"{self.file} is damaged ({fault}). Restore it from version control, or delete it to pin everything anew."
        )

    def save(self) -> None:
        # Read again, to keep what another run has pinned since.
        saved = self._read()
        pins = saved | self._new
        if pins == saved:
            return
        lock = _Lock(format=FORMAT, pins=dict(sorted(pins.items())))
        with replacing(self.file, "New pins have to be kept there.") as stream:
            stream.write(lock.model_dump_json(indent=2, exclude_none=True).encode() + b"\n")
