"""The stand-in genai_server has the real one's traps, or deploying against it would prove little."""

import os
import subprocess
import sys
import zipfile

import pytest

from ocrfleet.lab import wheels
from ocrfleet.lab.standins.genai import engine_flags

COMMAND = ["genai_server", "--model_name", "PaddleOCR-VL-0.9B", "--model_dir", ".", "--backend", "vllm"]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"enforce_eager": False}, "--enforce-eager --host"),
        ({"limit-mm-per-prompt": {"image": 1}}, "--limit-mm-per-prompt {'image': 1} "),
        ({"gpu-memory-utilization": 0.8}, "--gpu-memory-utilization 0.8 --max-model-len 16384"),
        ({"port": 1}, "--port 8118 "),
    ],
)
def test_a_config_becomes_flags(config, words):
    assert words in " ".join(engine_flags(config, "model", "localhost", 8118))


@pytest.mark.parametrize(
    ("flash_attn", "config", "more", "error"),
    [
        (False, "{}", [], "The 'vllm-server' plugin is not available"),
        (True, "{}", ["--max-num-seqs", "2"], "unrecognized arguments"),
        (True, "", [], "'NoneType' object has no attribute 'items'"),
        (True, "limit-mm-per-prompt: {image: 1}", [], "argument --limit-mm-per-prompt: invalid"),
    ],
)
def test_it_refuses_to_start(tmp_path, flash_attn, config, more, error):
    wheels.write_wheels(tmp_path)
    for name in [wheels.PADDLEOCR, wheels.VLLM, *([wheels.FLASH_ATTN] if flash_attn else [])]:
        with zipfile.ZipFile(tmp_path / name) as wheel:
            wheel.extractall(tmp_path)
    (tmp_path / "backend.yml").write_text(config)
    # With -S, nothing but the standard library and these wheels is there to import.
    program = [sys.executable, "-S", "-c", "from paddleocr.genai import main; main()"]
    argv = [*program, *COMMAND, "--backend_config", "backend.yml", *more]
    done = subprocess.run(argv, cwd=tmp_path, env={"PYTHONPATH": os.curdir}, capture_output=True, text=True)
    assert done.returncode
    assert error in done.stderr
