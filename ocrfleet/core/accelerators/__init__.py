"""All that differs between vendors. Nothing outside this package asks which one it has."""

from ocrfleet.core.accelerators.ascend import Ascend
from ocrfleet.core.accelerators.base import Accelerator, Hardware, Launch
from ocrfleet.core.accelerators.cpu import Cpu
from ocrfleet.core.accelerators.cuda import Cuda

ACCELERATORS: dict[str, Accelerator] = {"ascend": Ascend(), "cuda": Cuda(), "cpu": Cpu()}

__all__ = ["ACCELERATORS", "Accelerator", "Hardware", "Launch"]
