"""A host's accelerators, as their vendors' tools report them."""

import re
import shlex
from collections.abc import Iterable

from pyinfra.api import FactBase
from pyinfra.api.exceptions import FactProcessError

from ocrfleet.hardware import npu_smi, nvidia_smi
from ocrfleet.hardware.device import Device, DeviceList
from ocrfleet.hardware.vendors.ascend import VERSION_LINES, Ascend
from ocrfleet.hardware.vendors.cuda import Cuda
from ocrfleet.onhost.system import SYSTEM_PATH, VENDOR_PATH

_BETWEEN = "@ocrfleet-processes"


def _if_installed(tool: str, line: str) -> str:
    """With the folders that a login through sudo lacks. A tool that fails says why in its output."""
    return f'PATH="$PATH:{SYSTEM_PATH}:{VENDOR_PATH}"; ! command -v {tool} >/dev/null || {{ {line}; true; }} 2>&1'


def _devices(tool: str, reading: DeviceList) -> list[Device]:
    if reading.error and not reading.devices:
        raise FactProcessError(f"{tool} fails: {reading.error}")
    return reading.devices


class NpuDevices(FactBase[list[Device]]):
    """The Ascend chips, each with the fields of `ocrfleet inspect --json` as attributes. Empty without npu-smi.

    .. code:: python

        idle = [chip.card for chip in host.get_fact(NpuDevices) if chip.health == "OK" and not chip.pids]
    """

    default = list

    def command(self) -> str:
        return _if_installed("npu-smi", shlex.join(Ascend.commands["npus"]))

    def process(self, output: Iterable[str]) -> list[Device]:
        return _devices("npu-smi", npu_smi.parse_info("\n".join(output) + "\n"))


class GpuDevices(FactBase[list[Device]]):
    """The NVIDIA cards, each with the fields of `ocrfleet inspect --json` as attributes. Empty without nvidia-smi.

    .. code:: python

        large = [card.card for card in host.get_fact(GpuDevices) if card.memory_total_mib > 40_000]
    """

    default = list

    def command(self) -> str:
        cards, processes = (shlex.join(Cuda.commands[name]) for name in ("gpus", "gpu-apps"))
        return _if_installed("nvidia-smi", f"{cards}; echo {_BETWEEN}; {processes}")

    def process(self, output: Iterable[str]) -> list[Device]:
        cards, _, processes = ("\n".join(output) + "\n").partition(f"{_BETWEEN}\n")
        return _devices("nvidia-smi", nvidia_smi.parse_gpus(cards, processes))


class CannVersion(FactBase[str | None]):
    """The version of the system's CANN toolkit, such as "8.3.RC2". None without one.

    .. code:: python

        assert host.get_fact(CannVersion) == "8.3.RC2"
    """

    def command(self) -> str:
        return f"cat {' '.join(Ascend.files['cann'])} 2>/dev/null; true"

    def process(self, output: Iterable[str]) -> str | None:
        found = re.search(VERSION_LINES["cann"], "\n".join(output), re.MULTILINE)
        return found[1] if found else None
