"""Stand-ins for npu-smi, nvidia-smi and `vllm serve`, from ocrfleet's lab.

They reach hosts under other package names, so they import only the standard library and, relatively, each other.
"""

__version__ = "0.13.0"
