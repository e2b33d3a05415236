"""What serves on NVIDIA cards."""

from pyinfra.api.deploy import deploy

from ocrfleet.operations.builds import runtimes_to_build

from .runtime import build_venvs


@deploy("CUDA")
def provision() -> None:
    """vLLM, with the flash-attn wheel that fits its torch."""
    build_venvs(runtimes_to_build("cuda"))
