"""Stand-ins for npu-smi, nvidia-smi, `vllm serve` and `paddleocr genai_server`, from ocrfleet's lab.

They reach hosts under other package names, so they import only the standard library and, relatively, each other.
The one exception is PyYAML, which travels with `genai`.
"""

__version__ = "0.13.0"
