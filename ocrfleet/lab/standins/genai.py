"""The stand-in `paddleocr genai_server`, which turns a config file into vLLM's flags as PaddleX 3.7 does."""

import argparse
import sys
from importlib.util import find_spec
from typing import Any

import yaml

from . import serve

MODELS = ["PaddleOCR-VL-0.9B", "PaddleOCR-VL-1.5-0.9B", "PaddleOCR-VL-1.6-0.9B"]
DEFAULTS = {
    "trust-remote-code": True,
    "gpu-memory-utilization": 0.5,
    "max-model-len": 16384,
    "max-num-batched-tokens": 131072,
    "api-server-count": 4,
}


def main() -> int:
    options = _parse(sys.argv[1:])
    if options.backend != "vllm" or not (find_spec("vllm") and find_spec("flash_attn")):
        sys.exit(f"The '{options.backend}-server' plugin is not available. Please install it first.")
    # The real one would download the model, and lab hosts have no route out.
    if not options.model_dir:
        sys.exit("Failed to get model directory")
    if options.model_name not in MODELS:
        sys.exit("Failed to get default configuration for the model")
    config = {}
    if options.backend_config:
        try:
            with open(options.backend_config, encoding="utf-8") as file:
                config = yaml.safe_load(file)
        except (OSError, ValueError, yaml.YAMLError):
            sys.exit(f"Failed to load backend configuration from file: {options.backend_config}")
    flags = engine_flags(config, options.model_name, options.host, options.port)
    sys.argv[1:] = ["serve", options.model_dir, *flags]
    return serve.main()


def engine_flags(config: dict[str, Any], model: str, host: str, port: int) -> list[str]:
    """With the real one's traps: `false` turns a flag on, a list or map is Python's text, an empty file crashes."""
    merged = {**DEFAULTS, "served-model-name": model, **dict(config.items()), "host": host, "port": port}
    words = []
    for name, value in merged.items():
        words += [f"--{name.replace('_', '-')}", *([] if isinstance(value, bool) else [str(value)])]
    return words


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="paddleocr")
    server = parser.add_subparsers(required=True, dest="subcommand").add_parser("genai_server")
    server.add_argument("--model_name", required=True)
    server.add_argument("--model_dir")
    server.add_argument("--host", default="localhost")
    server.add_argument("--port", type=int, default=8000)
    server.add_argument("--backend", choices=["fastdeploy", "vllm", "sglang"], default="fastdeploy")
    server.add_argument("--backend_config")
    return parser.parse_args(argv)
