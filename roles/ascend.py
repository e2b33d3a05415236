"""What serves on Ascend chips."""

from pyinfra.api.deploy import deploy

from ocrfleet.operations import fleet
from ocrfleet.operations.builds import runtimes_to_build
from ocrfleet.plan.model import Phase

from .runtime import build_venvs


@deploy("Ascend")
def provision() -> None:
    """CANN, where the site supplies it. Then vllm-ascend, with the recipe's torch_npu wheel and its patches."""
    fleet.converged(name="CANN", phase=Phase.CANN)
    build_venvs(runtimes_to_build("ascend"))
