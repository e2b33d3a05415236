"""The stand-in's HTTP server, which runs an ASGI application as uvicorn would, but with a thread for each request."""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

from .cards import Json
from .logs import emit

Receive = Callable[[], Awaitable[Json]]
Send = Callable[[Json], Awaitable[None]]
App = Callable[[Json, Receive, Send], Awaitable[None]]


def handler_for(app: App, logged: bool) -> type["Handler"]:
    return type("Handler", (Handler,), {"app": staticmethod(app), "logged": logged})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    app: App
    logged: bool

    def handle_one_request(self) -> None:
        try:
            # Like uvicorn, hang up on a connection that idles.
            self.connection.settimeout(float(os.environ.get("VLLM_HTTP_TIMEOUT_KEEP_ALIVE", 5)))
            super().handle_one_request()
        except OSError:
            self.close_connection = True

    def do_GET(self) -> None:
        self.connection.settimeout(None)
        self.waiting = [{"type": "http.request", "body": self._body(), "more_body": False}]
        scope = {
            "type": "http",
            "method": self.command,
            "path": unquote(self.path.partition("?")[0]),
            "headers": [(name.lower().encode(), value.encode("latin-1")) for name, value in self.headers.items()],
            "extensions": {"lab": {"check_connection": self._check_connection}},
        }
        loop = asyncio.new_event_loop()
        try:
            loop.run_until_complete(self.app(scope, self._receive, self._send))
        finally:
            loop.close()

    do_POST = do_GET

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        if self.logged:
            client = f"{self.client_address[0]}:{self.client_address[1]}"
            emit(f'INFO:     {client} - "{self.requestline}" {int(code)} {self.responses[int(code)][0]}')

    def log_error(self, format: str, *args: object) -> None:
        """An idle connection's timeout is not worth a line."""

    def _check_connection(self) -> None:
        with suppress(BlockingIOError):
            if not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT):
                raise ConnectionAbortedError

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0] or b"0", 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    async def _receive(self) -> Json:
        return self.waiting.pop() if self.waiting else {"type": "http.disconnect"}

    async def _send(self, message: Json) -> None:
        body = message.get("body", b"")
        if message["type"] == "http.response.start":
            self.chunked = b"content-length" not in dict(message["headers"])
            self.send_response(message["status"])
            for name, value in [*message["headers"], *[(b"transfer-encoding", b"chunked")] * self.chunked]:
                self.send_header(name.decode(), value.decode())
            self.end_headers()
        elif not self.chunked:
            self.wfile.write(body)
        else:
            chunk = b"%x\r\n%s\r\n" % (len(body), body) if body else b""
            self.wfile.write(chunk + (b"" if message.get("more_body") else b"0\r\n\r\n"))
