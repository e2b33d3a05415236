"""The filter as an instance holds it, in front of an application that records what reaches it."""

import asyncio
import json
import threading
import types
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.unit.fake_fleet import FakeFleet, cuda, service

OWN_KEY = "the host's key"
CHAT = "/v1/chat/completions"


def instance_files(folder, recipe="cuda", **overrides):
    fleet, services = FakeFleet(folder, {"a": cuda(1)}), {"ocr": service("a", recipe, **overrides)}
    if "pipeline" in recipe:
        services = {"vlm": service("a", "cuda"), "ocr": service("a", recipe, vlm="vlm", **overrides)}
    fleet.write(services).deploy(waive=["container"])
    path = fleet.replicas("a")[0].instance
    return {name.removeprefix(f"{path}/"): text for name, text in fleet.texts.items() if name.startswith(path)}


class Filtered:
    def __init__(self, files, **settings):
        module = types.ModuleType("ocrfleet_filter")
        exec(compile(files["ocrfleet_filter.py"], "ocrfleet_filter.py", "exec"), vars(module))
        self.app, self.reached = module.Filter(self.engine, json.loads(files["filter.json"]) | settings), []

    async def engine(self, scope, receive, send):
        self.reached.append((await receive())["body"])
        assert scope["method"] != "POST" or dict(scope["headers"])[b"content-length"] == b"%d" % len(self.reached[-1])
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": b"{}"})

    def ask(self, body=None, path=CHAT, own=True, **headers):
        """The status and the reply. The body arrives in three pieces."""
        raw = body if isinstance(body, bytes) else json.dumps(body).encode()
        pieces = [raw[:1], raw[1:9], raw[9:]]
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers = ({"x-ocrfleet-key": OWN_KEY} if own else {}) | headers
        pairs, sent = [(name.encode(), value.encode()) for name, value in headers.items()], []

        async def receive():
            return {"type": "http.request", "body": pieces.pop(0), "more_body": bool(pieces)}

        async def send(message):
            sent.append(message)

        scope = {"type": "http", "method": "GET" if body is None else "POST", "path": path, "headers": pairs}
        asyncio.run(self.app(scope, receive, send))
        assert body is None or not pieces
        return sent[0]["status"], json.loads(sent[1]["body"])

    def passed(self, body, path=CHAT, **headers):
        """What the engine gets."""
        assert self.ask(body, path, **headers) == (200, {})
        return json.loads(self.reached[-1])

    def refused(self, body, path=CHAT, **headers):
        """The field and the message."""
        before, (status, reply) = len(self.reached), self.ask(body, path, **headers)
        error = reply["error"]
        assert (status, error["code"], error["type"], len(self.reached)) == (400, 400, "invalid_request_error", before)
        assert error["message"].startswith(error["param"])
        return error["param"], error["message"]


@pytest.fixture(scope="session")
def files_of(tmp_path_factory):
    known = {}

    def files(recipe="cuda", **overrides):
        key = json.dumps([recipe, overrides])
        if key not in known:
            known[key] = instance_files(tmp_path_factory.mktemp("site"), recipe, **overrides)
        return known[key]

    return files


@pytest.fixture
def filtered(files_of, monkeypatch):
    """From a recipe and the service's keys. `on_host` replaces paths in the filter's settings."""
    monkeypatch.setenv("OCRFLEET_REPLICA_KEY", OWN_KEY)
    monkeypatch.setenv("no_proxy", "*")
    return lambda recipe="cuda", on_host=None, **overrides: Filtered(files_of(recipe, **overrides), **on_host or {})


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        status, headers, body = self.server.replies.get(self.path, (404, {}, b""))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def web():
    """A server on loopback, which is both 127.0.0.1 and localhost."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        server.asked, server.replies, server.url = [], {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
