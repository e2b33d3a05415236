"""No accelerator: a device is only a replica's number."""

from collections.abc import Sequence

from ocrfleet.hardware.device import Device
from ocrfleet.hardware.vendors.base import Accelerator, Hardware, Launch
from ocrfleet.state.snapshot import Machine


class Cpu(Accelerator):
    exclusive = False

    def hardware(self, machine: Machine, wanted: Sequence[int]) -> Hardware:
        # All on one card, so that they start one at a time.
        return Hardware({number: Device(card=0, chip=number, name="CPU") for number in wanted or [0]})

    def launch(self, machine: Machine, number: int, device: Device) -> Launch:
        return Launch()
