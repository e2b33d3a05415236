"""All that differs between vendors. Nothing outside this package asks which one it has."""

from ocrfleet.hardware.vendors.ascend import Ascend
from ocrfleet.hardware.vendors.base import Accelerator, Hardware, Launch
from ocrfleet.hardware.vendors.cpu import Cpu
from ocrfleet.hardware.vendors.cuda import Cuda

ACCELERATORS: dict[str, Accelerator] = {"ascend": Ascend(), "cuda": Cuda(), "cpu": Cpu()}

__all__ = ["ACCELERATORS", "Accelerator", "Hardware", "Launch"]
