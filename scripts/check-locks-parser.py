"""Runs inside an installed lock, for scripts/check-locks: each command's own entry point, up to where it would serve.

`python check-locks-parser.py JOB.json RESULTS.json`. It also reads out vLLM's flags, and tries the job's on them.
"""

import contextlib
import importlib
import io
import json
import os
import runpy
import sys
import traceback
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import MagicMock

HERE = Path(__file__).resolve().parent
vllm_parser = runpy.run_path(str(HERE.parent / "ocrfleet/onhost/build/vllm_parser.py"))


class Serving(BaseException):
    """The command got as far as starting its server. No handler of the program's catches this."""


def serve(*_, **__):
    raise Serving


def offline(event, arguments):
    if event == "socket.connect":
        raise OSError(f"this check makes no connection, but one to {arguments[1]} was tried")


def load_platform():
    """Ascend's is the real plugin, on stub CANN libraries. CUDA's needs a driver, so the CPU's takes its place."""
    if vllm_parser["has_plugin"]():
        importlib.import_module("torch_npu")
        platform = importlib.import_module("vllm.platforms").current_platform
        assert platform.device_type == "npu", f"vLLM chose {platform}, and not the plugin"
    else:
        vllm_parser["hide_accelerator"]()


def prepare_vllm(case):
    def check_and_serve(flags):
        known = importlib.import_module("vllm").ModelRegistry.get_supported_archs()
        assert set(case["architectures"]) <= set(known), f"vLLM does not know {case['architectures']}"
        if flags.logits_processors:
            loader = importlib.import_module("vllm.v1.sample.logits_processor")._load_logitsprocs_by_fqcns
            assert len(loader(flags.logits_processors)) == len(flags.logits_processors)
        serve()

    importlib.import_module("vllm.entrypoints.cli.serve").ServeSubcommand.cmd = staticmethod(check_and_serve)


def prepare_genai(case):
    importlib.import_module("vllm.entrypoints.openai.api_server").run_server = serve
    # The thread that polls the server for a greeting.
    importlib.import_module("paddleocr._cli").Thread = MagicMock()
    # PaddleX's plugin loads this class in every engine process.
    importlib.import_module("paddlex.inference.genai.models").get_model_components(case["model"], "vllm")


def prepare_pipeline(case):
    serving = importlib.import_module("paddlex.inference.serving.basic_serving")
    serving.run_server = serve
    if not case["has_layout_model"]:
        engine = importlib.import_module(case["layout"]["engine"])
        if engine.__name__ == "onnxruntime":
            assert "CUDAExecutionProvider" in engine.get_available_providers()
            assert importlib.import_module("paddlex.utils.deps").is_dep_available("onnxruntime")
        elif engine.__name__ == "transformers":
            importlib.import_module("torch_npu")
            assert getattr(engine, case["layout"]["model"].replace("-", "") + "ForObjectDetection")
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


def describe(trials):
    parser = vllm_parser["Parser"]()
    table = runpy.run_path(str(HERE / "check-locks-table.py"))["table"](parser.serve, parser.complaint)
    torch_npu = sys.modules.get("torch_npu")
    complaints = [parser.complaint(words) for words in trials]
    return {"table": table, "complaints": complaints, "torch_npu": torch_npu and torch_npu.__version__}


if __name__ == "__main__":
    job, output = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
    sys.addaudithook(offline)
    has_vllm = find_spec("vllm")
    if has_vllm:
        load_platform()
    results = {"cases": [attempt(case) for case in job["cases"]]}
    output.write_text(json.dumps(results | (describe(job["trials"]) if has_vllm else {})))
    # torch_npu's exit handlers call the driver.
    os._exit(0)
