"""Import packages, multiply two small matrices on a device, and print what ran as one line of JSON.

    python accelerator.py --import flash_attn --device cuda
    python accelerator.py --import torch_npu --device npu

It needs nothing of ocrfleet, and exits 1 when an import fails or the product is wrong.
"""

from __future__ import annotations

import argparse
import importlib
import json
import platform
import sys
from typing import Any

SIZE = 64


def multiply(kind: str) -> dict[str, Any]:
    torch = importlib.import_module("torch")
    # Small whole numbers keep every sum below 2048, up to which half precision is exact.
    left = (torch.arange(SIZE * SIZE).reshape(SIZE, SIZE) % 5).float()
    right = (torch.arange(SIZE * SIZE).reshape(SIZE, SIZE) % 3).float()
    found: dict[str, Any] = {"torch": str(torch.__version__), "device": kind}
    precision = torch.float32
    if kind != "cpu":
        backend = getattr(torch, kind)
        if not backend.is_available():
            sys.exit(f"torch {torch.__version__} finds no {kind} device")
        found.update(device=backend.get_device_name(0), visible=backend.device_count())
        precision = torch.float16
    product = left.to(precision).to(kind) @ right.to(precision).to(kind)
    error = (product.cpu().float() - left @ right).abs().max().item()
    if error != 0:
        sys.exit(f"a product of {SIZE}x{SIZE} matrices on {found['device']} is wrong by {error}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--import", dest="modules", action="append", default=[])
    parser.add_argument("--device", choices=["cpu", "cuda", "npu"])
    options = parser.parse_args()
    found = {"python": platform.python_version(), "prefix": sys.prefix}
    for name in options.modules:
        found[name] = str(getattr(importlib.import_module(name), "__version__", "imported"))
    if options.device:
        found.update(multiply(options.device))
    # Vendors' libraries print too, not always with a newline.
    print("\n" + json.dumps(found))


if __name__ == "__main__":
    main()
