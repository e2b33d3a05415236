"""The stand-in `vllm serve`: its flags, and how it starts and stops."""

import argparse
import json
import os
import re
import signal
import socket
import socketserver
import sys
import threading
import time
from typing import NoReturn

from . import __version__
from .api import ENGINE_DEAD, Handler
from .device import StartError
from .engine import Engine
from .logs import emit, log, traceback

# How long the server outlives its engine core.
WATCHDOG_SECONDS = 3


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 2048


def main() -> int:
    if sys.argv[1:] in (["--version"], ["-v"]):
        print(__version__)
        return 0
    flags = _parse(sys.argv[1:])
    log("INFO", "api_server.py:1351", f"vLLM API server version {__version__} (a stand-in from ocrfleet's lab)")
    log("INFO", "utils.py:253", f"non-default args: {sys.argv[2:]}")
    signal.signal(signal.SIGTERM, lambda *_: _exit())
    server = _bind(flags.host, flags.port)
    if not os.access(os.path.join(flags.model, "config.json"), os.R_OK):
        _fail(f"ValueError: Invalid repository ID or local directory specified: '{flags.model}'.")
    engine = _start(flags)
    Handler.engine, Handler.flags = engine, flags
    server.server_activate()
    threading.Thread(target=server.serve_forever, args=[60], daemon=True).start()
    log("INFO", "api_server.py:1425", f"Starting vLLM API server 0 on http://{flags.host}:{flags.port}")
    emit("INFO:     Application startup complete.")

    def stop(*_: object) -> None:
        """Stop the engine first, so that requests in flight fail."""
        log("INFO", "launcher.py:110", "Shutting down FastAPI HTTP server.")
        engine.core.kill()
        if engine.counts["num_requests_running"]:
            time.sleep(0.4)  # For their errors to be sent.
        _exit()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    engine.dead.wait()
    log("ERROR", "core_client.py:606", "Engine core proc EngineCore_DP0 died unexpectedly, shutting down client.")
    error = f"vllm.v1.engine.exceptions.EngineDeadError: {ENGINE_DEAD}"
    log("ERROR", "async_llm.py:538", traceback("v1/engine/async_llm.py", "output_handler", error))
    time.sleep(WATCHDOG_SECONDS)
    _exit()


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="vllm", allow_abbrev=False)
    parser.add_argument("command", choices=["serve"])
    parser.add_argument("model")
    parser.add_argument("--host", default="0.0.0.0")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--served-model-name", nargs="+")
    parser.add_argument("--allowed-media-domains", nargs="+", default=[])
    parser.add_argument("--gpu-memory-utilization", type=float, default=0.9)
    parser.add_argument("--max-num-seqs", type=int, default=256)
    parser.add_argument("--max-model-len", type=_length, default=16384)
    parser.add_argument("--disable-uvicorn-access-log", action="store_true")
    for name in ("additional-config", "compilation-config", "limit-mm-per-prompt", "mm-processor-kwargs"):
        parser.add_argument(f"--{name}", type=json.loads)
    dashed = [re.sub(r"^--[^=]*", lambda name: name[0].replace("_", "-"), word) for word in argv]
    flags, _ = parser.parse_known_args(dashed)
    flags.served_model_name = flags.served_model_name or [flags.model]
    return flags


def _length(text: str) -> int:
    scale = {"k": 1000, "K": 1024}.get(text[-1:])
    return int(float(text[:-1]) * scale) if scale else int(text)


def _bind(host: str, port: int) -> Server:
    """Take the port without listening yet. Like the real one, it shares the port with any other engine."""
    Server.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
    server = Server((host, port), Handler, bind_and_activate=False)
    server.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    try:
        server.server_bind()
    except OSError as error:
        _fail(f"{type(error).__name__}: {error}")
    return server


def _start(flags: argparse.Namespace) -> Engine:
    try:
        engine = Engine(flags.gpu_memory_utilization, flags.max_num_seqs)
    except StartError as error:
        _fail_in_core(str(error))
    log("INFO", "gpu_model_runner.py:3562", f"Starting to load model {flags.model}...", engine.core.pid)
    if engine.dead.wait(float(os.environ.get("LAB_START_SECONDS") or 0)):
        _fail_in_core("RuntimeError: The engine core was killed while it loaded the model.")
    return engine


def _fail_in_core(cause: str) -> NoReturn:
    """Log the cause first and a traceback that says nothing last, as the real one does."""
    report = f"EngineCore failed to start.\n{traceback('v1/engine/core.py', 'run_engine_core', cause)}"
    log("ERROR", "core.py:866", report, core=os.getpid() + 1)
    _fail("RuntimeError: Engine core initialization failed. See root cause above. Failed core proc(s): {}")


def _fail(error: str) -> NoReturn:
    emit(traceback("entrypoints/openai/api_server.py", "run_server", error))
    sys.exit(1)


def _exit() -> NoReturn:
    """Exit 0 whatever the reason, and wait for no request."""
    emit("INFO:     Shutting down\nINFO:     Application shutdown complete.")
    os._exit(0)
