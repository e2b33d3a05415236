"""The stand-in's HTTP routes."""

import argparse
import json
import os
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

from . import __version__, openai
from .cards import Json
from .engine import Engine
from .logs import emit
from .model import Answer
from .reader import RequestError

ENGINE_DEAD = "EngineCore encountered an issue. See stack trace (above) for the root cause."
# Each route that generates, and the field that its request must have.
INFERENCE = {"/v1/chat/completions": "messages", "/v1/completions": "prompt", "/invocations": None}
METRICS = {
    "num_requests_running": "gauge",
    "num_requests_waiting": "gauge",
    "kv_cache_usage_perc": "gauge",
    "prompt_tokens_total": "counter",
    "generation_tokens_total": "counter",
    "request_success_total": "counter",
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    engine: Engine
    flags: argparse.Namespace

    def handle_one_request(self) -> None:
        try:
            # Like uvicorn, hang up on a connection that idles.
            self.connection.settimeout(float(os.environ.get("VLLM_HTTP_TIMEOUT_KEEP_ALIVE", 5)))
            super().handle_one_request()
        except OSError:
            self.close_connection = True

    def do_GET(self) -> None:
        self.connection.settimeout(None)
        body, path = self._body(), self.path.partition("?")[0]
        key = os.environ.get("VLLM_API_KEY")
        # Like the real one, it guards /v1 alone, which leaves /invocations open.
        if key and path.startswith("/v1") and self.headers.get("Authorization") != f"Bearer {key}":
            self._send(401, {"error": "Unauthorized"})
        elif path not in INFERENCE:
            self._send(*self._report(path))
        elif self.command != "POST":
            self._send(405, {"detail": "Method Not Allowed"})
        else:
            self.engine.count("num_requests_running", 1)
            try:
                self._infer(body, INFERENCE[path])
            except RequestError as failure:
                self._send(failure.status, openai.error(failure))
            finally:
                self.engine.count("num_requests_running", -1)

    do_POST = do_GET

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        if not self.flags.disable_uvicorn_access_log:
            client = f"{self.client_address[0]}:{self.client_address[1]}"
            emit(f'INFO:     {client} - "{self.requestline}" {int(code)} {self.responses[int(code)][0]}')

    def log_error(self, format: str, *args: object) -> None:
        """An idle connection's timeout is not worth a line."""

    def _report(self, path: str) -> tuple[int, Json | str]:
        names = self.flags.served_model_name
        if path in ("/health", "/ping"):
            return 503 if self.engine.dead.is_set() else 200, ""
        if path == "/version":
            return 200, {"version": __version__}
        if path == "/v1/models":
            card = {"object": "model", "owned_by": "vllm", "root": self.flags.model}
            return 200, {"object": "list", "data": [{"id": name, **card} for name in names]}
        if path == "/metrics":
            labels = f'{{engine="0",model_name={json.dumps(names[0], ensure_ascii=False)}}}'
            return 200, "".join(
                f"# TYPE vllm:{name} {kind}\nvllm:{name}{labels} {float(self.engine.counts[name])}\n"
                for name, kind in METRICS.items()
            )
        return 404, {"detail": "Not Found"}

    def _infer(self, raw: bytes, required: str | None) -> None:
        names = self.flags.served_model_name
        try:
            body = json.loads(raw)
            if required and required not in body:
                raise KeyError(required)
            if body.get("model") and body["model"] not in names:
                raise RequestError(404, f"The model `{body['model']}` does not exist.")
            limit = openai.token_limit(body, self.flags.max_model_len)
            answer = Answer(self.engine, *openai.prompt_and_images(body), limit, self.flags.allowed_media_domains)
            reply = openai.Reply(body, answer, names[0], self.engine.fingerprint)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise RequestError(400, f"Invalid request: {type(error).__name__}: {error}") from None
        self._pause(0)
        if body.get("stream"):
            self._stream(reply.chunks(self._generate(answer)))
        else:
            self._send(200, reply.whole(self._generate(answer)))
        self.engine.count("request_success_total", 1)
        self.engine.count("prompt_tokens_total", answer.usage["prompt_tokens"])

    def _generate(self, answer: Answer) -> Iterator[str]:
        """Requests beyond --max-num-seqs wait, and tokens are counted as they come."""
        with self.engine.seats.taken(lambda: self._pause(0)):
            for token in answer.generate(self._pause):
                self.engine.count("generation_tokens_total", 1)
                yield token

    def _pause(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.engine.dead.wait(max(0, min(0.25, deadline - time.monotonic()))):
            if time.monotonic() >= deadline:
                return
            with suppress(BlockingIOError):
                if not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT):
                    raise ConnectionAbortedError
        raise RequestError(500, ENGINE_DEAD)

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0] or b"0", 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _send(self, status: int, content: Json | str) -> None:
        body = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        self.send_header(
            "Content-Type", "text/plain; version=0.0.4" if isinstance(content, str) else "application/json"
        )
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _stream(self, chunks: Iterator[Json]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream; charset=utf-8")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        try:
            for chunk in chunks:
                self._event(json.dumps(chunk))
        except RequestError as failure:
            self._event(json.dumps(openai.error(failure)))
        self._event("[DONE]")
        self.wfile.write(b"0\r\n\r\n")

    def _event(self, data: str) -> None:
        event = f"data: {data}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
