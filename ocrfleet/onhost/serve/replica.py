"""One replica's records: what it should run (on disk), and how its present start is going (in memory)."""

from __future__ import annotations

from .. import files, records
from ..errors import HostError
from ..layout import RUN, SERVICES, Json, replica_unit, switch_unit
from . import units

# The stages of a start. Only a replica that is IN is offered to gateways, and a LEAVING one still takes requests.
QUEUED, STARTING, IN, LEAVING, OUT, FAILED = "queued", "starting", "in", "leaving", "out", "failed"
# It has passed the gate, but is drained.
ASIDE = "aside"


class LocalReplica:
    def __init__(self, service: str, device: int | str) -> None:
        self.service = service
        self.device = int(device)
        self.unit = replica_unit(service, self.device)
        self.switch_unit = switch_unit(service, self.device)
        self.folder = SERVICES / service / str(device)
        self.switch_file = SERVICES / service / f"switch-{device}.json"
        self.unsaved_switch_file = RUN / service / f"switch-{device}.unsaved"
        self.drained_file = SERVICES / service / f"drained-{device}.json"
        self.golden_folder = RUN / service / f"golden-{device}"
        self.live_file = RUN / service / f"{device}.json"

    @property
    def current(self) -> str | None:
        """The instance that the unit starts: a folder in a release, with this device's launcher and settings."""
        return files.read_link(self.folder / "current")

    @property
    def good(self) -> str | None:
        """The instance of the last release that completed across the service."""
        return files.read_link(self.folder / "good")

    @property
    def settings(self) -> Json:
        return self.settings_at("current")

    def settings_at(self, link: str) -> Json:
        try:
            settings = records.read(self.folder / link / "replica.json")
        except HostError:
            # The next deploy writes the instance again.
            return {}
        return settings if settings.keys() >= {"port", "direct", "runtime", "weights"} else {}

    def trees(self, link: str) -> list[str]:
        settings = self.settings_at(link)
        return [settings[kind] for kind in ("runtime", "weights") if kind in settings]

    @property
    def live(self) -> Json:
        return records.read(self.live_file)

    @property
    def drained(self) -> Json:
        """Who keeps it out of the pool, and why."""
        return records.read(self.drained_file)

    @property
    def last_switch(self) -> Json:
        return records.read(self.unsaved_switch_file) or records.read(self.switch_file)

    def record_switch(self, record: Json) -> None:
        """In memory while the disk is full. After a boot the older record counts, and the replica goes back."""
        try:
            records.write(self.switch_file, record, 0o600)
        except OSError:
            records.write(self.unsaved_switch_file, record, 0o600)
        else:
            files.remove(self.unsaved_switch_file)

    def note(self, **changes: object) -> None:
        records.update(self.live_file, **changes)

    @property
    def drain_timeout(self) -> int:
        return int(records.read(SERVICES / self.service / "service.json")["drain_timeout"])

    def drift(self, unit: units.Unit) -> str | None:
        text = files.read_text(self.folder / "current" / "unit")
        return units.drift(self.unit, text or "", unit)


def of_service(service: str) -> list[LocalReplica]:
    folders = [folder for folder in files.children(SERVICES / service) if folder.name.isdigit()]
    return sorted((LocalReplica(service, folder.name) for folder in folders), key=lambda replica: replica.device)


def service_names() -> list[str]:
    return [folder.name for folder in files.children(SERVICES)]
