"""The stand-in `vllm serve`: its flags, and how it starts and stops."""

import argparse
import os
import signal
import socket
import socketserver
import sys
import threading
import time
from typing import NoReturn

from . import __version__
from .api import ENGINE_DEAD, application
from .arguments import FlexibleArgumentParser, cmd_init
from .asgi import Handler, handler_for
from .device import StartError
from .engine import Engine
from .logs import emit, log, traceback

# How long the server outlives its engine core.
WATCHDOG_SECONDS = 3
MODEL_LENGTH = 16384
# Harmless. The real one logs it as it is imported, since the Ascend locks have no triton.
NO_TRITON = (
    "Failed to import Triton kernels. Please make sure your triton version is compatible. "
    "Error: No module named 'triton'"
)


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 2048


def main() -> int:
    if sys.argv[1:] in (["--version"], ["-v"]):
        print(__version__)
        return 0
    if os.path.exists("/dev/davinci_manager"):
        log("ERROR", "config.py:32", NO_TRITON)
    flags = _parse(sys.argv[1:])
    log("INFO", "api_server.py:1351", f"vLLM API server version {__version__} (a stand-in from ocrfleet's lab)")
    log("INFO", "utils.py:253", f"non-default args: {sys.argv[2:]}")
    signal.signal(signal.SIGTERM, lambda *_: _exit())
    server = _bind(flags.host, flags.port)
    if not os.access(os.path.join(flags.model, "config.json"), os.R_OK):
        _fail(f"ValueError: Invalid repository ID or local directory specified: '{flags.model}'.")
    engine = _start(flags)
    server.RequestHandlerClass = handler_for(application(engine, flags), not flags.disable_uvicorn_access_log)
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
    (command,) = cmd_init()
    parser = FlexibleArgumentParser(prog="vllm")
    command.subparser_init(parser.add_subparsers(required=True, dest="subparser"))
    flags: argparse.Namespace = parser.parse_args(argv)
    command.validate(flags)
    if fault := command.out_of_range(flags):
        _fail(f"pydantic_core._pydantic_core.ValidationError: 1 validation error\n{fault}")
    flags.model = flags.model_tag or flags.model
    flags.served_model_name = flags.served_model_name or [flags.model]
    flags.allowed_media_domains = getattr(flags, "allowed_media_domains", None) or []
    flags.middleware = flags.middleware or []
    flags.max_model_len = flags.max_model_len or MODEL_LENGTH
    return flags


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
