"""The stand-in's HTTP routes."""

import argparse
import importlib
import json
import os
import time
from collections.abc import Iterator

from . import __version__, openai
from .asgi import App, Receive, Send
from .cards import Json
from .engine import Engine
from .model import Answer
from .reader import RequestError

ENGINE_DEAD = "EngineCore encountered an issue. See stack trace (above) for the root cause."
NOT_ALLOWED = {"detail": "Method Not Allowed"}
# Each route that generates, and the field that its request must have.
INFERENCE = {"/v1/chat/completions": "messages", "/v1/completions": "prompt", "/invocations": None}
METRICS = {
    "num_requests_running": "gauge",
    "num_requests_waiting": "gauge",
    "kv_cache_usage_perc": "gauge",
    "prompt_tokens_total": "counter",
    "generation_tokens_total": "counter",
}
# The first of vLLM's own.
LATENCY_BUCKETS = (0.3, 0.5, 0.8, 1.0, 1.5, 2.0, 2.5, 5.0, 10.0, float("inf"))


def application(engine: Engine, flags: argparse.Namespace) -> App:
    """With each --middleware around those before it, as vLLM adds them."""

    async def routes(scope: Json, receive: Receive, send: Send) -> None:
        await Exchange(engine, flags, scope, send).answer((await receive())["body"])

    app: App = routes
    for name in flags.middleware:
        module, _, attribute = name.rpartition(".")
        app = getattr(importlib.import_module(module), attribute)(app)
    return app


class Exchange:
    """One request. It may block, since it has a thread and an event loop to itself."""

    def __init__(self, engine: Engine, flags: argparse.Namespace, scope: Json, send: Send) -> None:
        self.engine, self.flags, self.scope, self.send = engine, flags, scope, send

    async def answer(self, body: bytes) -> None:
        path, key = self.scope["path"], os.environ.get("VLLM_API_KEY")
        given = dict(self.scope["headers"]).get(b"authorization")
        # Like the real one, it guards /v1 alone, which leaves /invocations open.
        if key and path.startswith("/v1") and given != f"Bearer {key}".encode():
            await self._send(401, {"error": "Unauthorized"})
        elif path not in INFERENCE:
            status, content = self._report(path)
            refused = self.scope["method"] == "POST" and status != 404 and path != "/ping"
            await (self._send(405, NOT_ALLOWED) if refused else self._send(status, content))
        elif self.scope["method"] != "POST":
            await self._send(405, NOT_ALLOWED)
        else:
            self.engine.count("num_requests_running", 1)
            try:
                await self._infer(body, INFERENCE[path])
            except RequestError as failure:
                await self._send(failure.status, openai.error(failure))
            finally:
                self.engine.count("num_requests_running", -1)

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
            return 200, "".join(self._metrics(f'engine="0",model_name={json.dumps(names[0], ensure_ascii=False)}'))
        return 404, {"detail": "Not Found"}

    def _metrics(self, labels: str) -> Iterator[str]:
        counts = self.engine.counts
        for name, kind in METRICS.items():
            yield f"# TYPE vllm:{name} {kind}\nvllm:{name}{{{labels}}} {float(counts[name])}\n"
        yield "# TYPE vllm:request_success_total counter\n"
        for reason in ("stop", "length", "abort"):
            yield f'vllm:request_success_total{{finished_reason="{reason}",{labels}}} {float(counts[reason])}\n'
        yield "# TYPE vllm:e2e_request_latency_seconds histogram\n"
        for bound in LATENCY_BUCKETS:
            shown, count = str(bound).replace("inf", "+Inf"), float(counts[f"le {bound}"])
            yield f'vllm:e2e_request_latency_seconds_bucket{{{labels},le="{shown}"}} {count}\n'

    async def _infer(self, raw: bytes, required: str | None) -> None:
        names, began = self.flags.served_model_name, time.monotonic()
        try:
            body = json.loads(raw)
            if required and required not in body:
                raise KeyError(required)
            if body.get("model") and body["model"] not in names:
                raise RequestError(404, f"The model `{body['model']}` does not exist.")
            limit = openai.token_limit(body, self.flags.max_model_len)
            domains, special = self.flags.allowed_media_domains, body.get("skip_special_tokens") is False
            answer = Answer(self.engine, *openai.prompt_and_images(body), limit, domains, special)
            reply = openai.Reply(body, answer, names[0], self.engine.fingerprint)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise RequestError(400, f"Invalid request: {type(error).__name__}: {error}") from None
        self._pause(0)
        if body.get("stream"):
            await self._stream(reply.chunks(self._generate(answer)))
        else:
            await self._send(200, reply.whole(self._generate(answer)))
        self.engine.count(answer.finish_reason, 1)
        for bound in LATENCY_BUCKETS:
            self.engine.count(f"le {bound}", time.monotonic() - began <= bound)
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
            self.scope["extensions"]["lab"]["check_connection"]()
        raise RequestError(500, ENGINE_DEAD)

    async def _start(self, status: int, **headers: str) -> None:
        pairs = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]
        await self.send({"type": "http.response.start", "status": status, "headers": pairs})

    async def _send(self, status: int, content: Json | str) -> None:
        body = (content if isinstance(content, str) else json.dumps(content)).encode()
        kind = "text/plain; version=0.0.4" if isinstance(content, str) else "application/json"
        await self._start(status, content_length=str(len(body)), content_type=kind)
        await self.send({"type": "http.response.body", "body": body})

    async def _stream(self, chunks: Iterator[Json]) -> None:
        await self._start(200, content_type="text/event-stream; charset=utf-8")
        try:
            for chunk in chunks:
                await self._event(json.dumps(chunk))
        except RequestError as failure:
            await self._event(json.dumps(openai.error(failure)))
        await self._event("[DONE]")
        await self.send({"type": "http.response.body"})

    async def _event(self, data: str) -> None:
        await self.send({"type": "http.response.body", "body": f"data: {data}\n\n".encode(), "more_body": True})
