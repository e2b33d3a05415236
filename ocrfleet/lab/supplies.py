"""What a deploy fetches in the lab: wheels, the patch and weights."""

import json
import random
from pathlib import Path

from ocrfleet.lab import downloads, patch, wheels
from ocrfleet.lab.fleet import Lab
from ocrfleet.lab.hub import MODELS
from ocrfleet.lab.system import STATE

PATCH_REPOSITORY = STATE / "ModelZoo-PyTorch"
MODEL = "PaddlePaddle/PaddleOCR-VL"
NOTE = "A stand-in from ocrfleet's lab."
CONFIG = {"architectures": ["PaddleOCRVLForConditionalGeneration"], "model_type": "paddleocr_vl"}
TEXT_FILES = [
    *("README.md", "chat_template.jinja", "inference.yml", "PP-DocLayoutV2/inference.yml"),
    *(f"{part}_paddleocr_vl.py" for part in ("configuration", "modeling", "processing")),
    "image_processing.py",
]
JSON_FILES = [
    *("added_tokens", "generation_config", "preprocessor_config", "processor_config", "special_tokens_map"),
    *("tokenizer", "tokenizer_config", "PP-DocLayoutV2/config"),
]
BINARY_SIZES = {
    "model.safetensors": 2_000_000,
    "tokenizer.model": 16_000,
    "PP-DocLayoutV2/inference.pdiparams": 200_000,
    "PP-DocLayoutV2/inference.pdmodel": 17_000,
}


def stock(lab: Lab, arch: str) -> None:
    wheels.write_wheels(lab.files)
    write_weights(lab.files / MODELS / MODEL)
    if lab.names("atlas"):
        downloads.write_tarball(downloads.TORCH_NPU.fetch(arch), lab.files)
        patch.write_repository(downloads.VLLM_ASCEND.fetch(arch), PATCH_REPOSITORY)


def write_weights(folder: Path) -> None:
    """The real model's file names, with a little made-up content in each. Any other model gets the usual few."""
    files = {
        "config.json": json.dumps({"model": folder.name, "note": NOTE}).encode(),
        "tokenizer.json": json.dumps({"note": NOTE}).encode(),
        "model.safetensors": random.Random(folder.name).randbytes(BINARY_SIZES["model.safetensors"]),
    }
    if folder.match(MODEL):
        files = _paddleocr_vl()
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _paddleocr_vl() -> dict[str, bytes]:
    return {
        "config.json": json.dumps({**CONFIG, "note": NOTE}).encode(),
        **{name: f"# {name}: {NOTE}\n".encode() for name in TEXT_FILES},
        **{f"{name}.json": json.dumps({"file": name, "note": NOTE}).encode() for name in JSON_FILES},
        **{name: random.Random(name).randbytes(size) for name, size in BINARY_SIZES.items()},
    }
