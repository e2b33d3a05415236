"""A server on loopback that reads the number of a page from its width."""

import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from PIL import Image

NARROWEST = 32


def pages(*numbers):
    return [Image.new("L", (NARROWEST + number, 32), "white") for number in numbers]


def write(file, *numbers):
    file.parent.mkdir(parents=True, exist_ok=True)
    first, *rest = pages(*numbers)
    first.save(file, **({"save_all": True, "append_images": rest} if rest else {}))
    return file


def texts(name, folder="output"):
    return [page["text"] for page in json.loads(Path(f"{folder}/{name}.json").read_text())["pages"]]


def chat(text, finish_reason="stop"):
    choice = {"message": {"content": text}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"completion_tokens": 2}}


def refusal(status, message):
    return status, {"error": {"message": message}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.is_allowed():
            models = {"data": [{"id": model} for model in self.server.models]}
            self.reply(*((200, models) if self.path == "/v1/models" else (405, {})))

    def do_POST(self):
        raw = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(raw) < length or not self.is_allowed():
            return
        body = json.loads(raw)
        data = body.get("file") or body["messages"][0]["content"][0]["image_url"]["url"].partition(",")[2]
        with Image.open(io.BytesIO(base64.b64decode(data, validate=True))) as image:
            number = image.width - NARROWEST
        self.server.delays.add(self.headers["x-ocrfleet-delay"])
        self.server.requests.append((number, body))
        if answer := self.server.answer(number, body):
            self.reply(*answer)

    def is_allowed(self):
        self.server.keys.add(key := self.headers.get("Authorization", "").removeprefix("Bearer "))
        if self.server.key not in (None, key):
            self.reply(*refusal(401, f"Wrong key {key}"))
        return self.server.key in (None, key)

    def reply(self, status, content, headers=()):
        data = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


class StandIn(ThreadingHTTPServer):
    """`answer` gives a status and a body, or nothing to hang up."""

    request_queue_size = 1024

    def __init__(self, address=("127.0.0.1", 0), tls=None):
        super().__init__(address, Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.models, self.key, self.keys, self.requests = ["PaddleOCR-VL-0.9B"], None, set(), []
        self.delays = set()
        self.answer = lambda number, body: chat(f"page {number}")
        self.url = f"http://{address[0]}:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def numbers(self):
        return sorted(number for number, _ in self.requests)

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed in mid-request."""
