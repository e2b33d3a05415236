"""An accelerator chip, as its vendor's tool reports it."""

from ocrfleet.site.recipe import Model


class Device(Model):
    card: int
    chip: int = 0
    name: str
    # "OK", the tool's own word for a fault, or None where it does not say.
    health: str | None = None
    memory_used_mib: int | None = None
    memory_total_mib: int | None = None
    memory_free_mib: int | None = None
    pids: list[int] = []
    # Whether vLLM runs on this kind of chip at all; None where the output does not tell.
    supported: bool | None = None
    # Ascend: A2, A3, A5, 310P, or 910 for the first generation.
    generation: str | None = None
    uuid: str | None = None
    driver: str | None = None
    compute_capability: str | None = None
    mig: bool = False

    def to_json(self) -> dict[str, object]:
        """For `pyinfra ... fact`."""
        return self.model_dump()


class DeviceList(Model):
    """What one output of the tool says: devices, or why there are none."""

    error: str | None = None
    devices: list[Device] = []
    # Set when the output ends in the middle of a device.
    truncated: bool = False
