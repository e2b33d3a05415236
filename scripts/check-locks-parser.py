"""Runs inside an installed lock, for scripts/check-locks: each command's own entry point, up to where it would serve.

`python check-locks-parser.py CASES.json RESULTS.json`
"""

import contextlib
import importlib
import io
import json
import os
import sys
import traceback
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import MagicMock


class Serving(BaseException):
    """The command got as far as starting its server. No handler of the program's catches this."""


def serve(*_, **__):
    raise Serving


def offline(event, arguments):
    if event == "socket.connect":
        raise OSError(f"this check makes no connection, but one to {arguments[1]} was tried")


def without_accelerator():
    # transformers imports torch_npu wherever it is installed, and that needs CANN's libraries.
    sys.modules["torch_npu"] = None
    os.environ.update(VLLM_PLUGINS="", TORCH_DEVICE_BACKEND_AUTOLOAD="0")
    import vllm.platforms
    from vllm.platforms.cpu import CpuPlatform

    vllm.platforms.current_platform = CpuPlatform()
    if find_spec("vllm_ascend"):
        # Like the plugin's platform, leave vLLM's CUDA kernels alone: they were built for another torch.
        vllm.platforms.current_platform.import_kernels = lambda: None


def prepare_vllm(case):
    without_accelerator()
    importlib.import_module("vllm.entrypoints.cli.serve").ServeSubcommand.cmd = staticmethod(serve)


def prepare_genai(case):
    without_accelerator()
    importlib.import_module("vllm.entrypoints.openai.api_server").run_server = serve
    # The thread that polls the server for a greeting.
    importlib.import_module("paddleocr._cli").Thread = MagicMock()
    # PaddleX's plugin loads this class in every engine process.
    importlib.import_module("paddlex.inference.genai.models").get_model_components(case["model"], "vllm")


def prepare_pipeline(case):
    serving = importlib.import_module("paddlex.inference.serving.basic_serving")
    serving.run_server = serve
    if not case["has_layout_model"]:
        importlib.import_module("paddle")
        importlib.import_module("paddlex.paddlex_cli").create_pipeline = serve


def attempt(case):
    sys.argv, output = case["argv"], io.StringIO()
    os.environ.update(case["env"])
    try:
        {"vllm": prepare_vllm, "genai": prepare_genai, "pipeline": prepare_pipeline}[case["engine"]](case)
        (program,) = entry_points(group="console_scripts", name=sys.argv[0])
        with contextlib.redirect_stderr(output):
            program.load()()
    except Serving:
        return {"verdict": "accepted", "detail": ""}
    except SystemExit as stop:
        last = "".join(output.getvalue().strip().splitlines()[-1:])
        return {"verdict": "refused" if stop.code == 2 else "crashed", "detail": last or f"exit status {stop.code}"}
    except Exception:
        return {"verdict": "crashed", "detail": traceback.format_exc(limit=-4)}
    return {"verdict": "crashed", "detail": "it ended without serving"}


if __name__ == "__main__":
    cases, results = map(Path, sys.argv[1:])
    sys.addaudithook(offline)
    results.write_text(json.dumps([attempt(case) for case in json.loads(cases.read_text())]))
