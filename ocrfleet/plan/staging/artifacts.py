"""What planning asks of the controller's files."""

from pathlib import Path
from typing import Protocol

from ocrfleet.release.contents import Blob, Platform, Runtime, Weights
from ocrfleet.site.model import Service


class Artifacts(Protocol):
    def runtime(self, service: Service, platform: Platform) -> Runtime: ...

    def weights(self, service: Service) -> Weights: ...

    def secrets(self, service: Service) -> dict[str, str]:
        """The values of its variables that are `from_env`."""

    def hooks(self, service: Service) -> dict[str, str]:
        """The text of its scripts."""

    def installer(self, platform: Platform) -> Blob: ...

    def python(self, platform: Platform) -> list[Blob]:
        """The files of a relocatable Python, for a host that lacks the platform's."""

    def image(self, image: str, platform: Platform) -> list[Blob]:
        """A pinned image's files, or none where hosts pull it themselves."""

    def supplied(self, path: Path) -> list[Blob]:
        """One of the user's own files, or all in a folder."""
