"""Offering files of the store to other hosts over HTTP, while the deployer that asked for it is there."""

from __future__ import annotations

import contextlib
import hmac
import json
import os
import re
import secrets
import socket
import socketserver
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler
from typing import Any

from ..errors import HostError
from ..layout import Json, agent_link
from . import store

NOBODY = 65534
_offers: list[subprocess.Popen[bytes]] = []


def offer(root: str, hashes: list[str], port: int, ipv6: bool) -> Json:
    """Start the server, and give its port and token. It ends when its standard input does, so never after us."""
    token = secrets.token_urlsafe(32)
    argv = [sys.executable, "-I", "-S", "-B", str(agent_link(root)), "sharing.serve"]
    process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    _offers.append(process)
    assert process.stdin and process.stdout
    process.stdin.write(json.dumps([root, hashes, port, ipv6, token]).encode() + b"\n")
    process.stdin.flush()
    reply = process.stdout.readline().decode(errors="replace").strip()
    if not reply.isdigit():
        raise HostError(reply or "its file server did not start")
    return {"port": int(reply), "token": token}


def withdraw() -> None:
    while _offers:
        process = _offers.pop()
        process.kill()
        process.communicate()


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, root: str, hashes: list[str], port: int, ipv6: bool, token: str) -> None:
        self.address_family = socket.AF_INET6 if ipv6 else socket.AF_INET
        self.root, self.hashes, self.token = root, set(hashes), token
        super().__init__(("", port), Handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Nobody reads our output, and the puller reports for itself."""


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def log_message(self, format: str, *arguments: Any) -> None:
        """As for errors."""

    def do_GET(self) -> None:
        given = self.headers.get("Authorization", "")
        if not hmac.compare_digest(given.encode(errors="replace"), f"Bearer {self.server.token}".encode()):
            return self.send_error(401)
        path = store.blob_path(self.server.root, self.path[1:])
        if self.path[1:] not in self.server.hashes or not path.is_file():
            return self.send_error(404)
        asked, size = re.fullmatch(r"bytes=(\d{1,18})-", self.headers.get("Range", "")), path.stat().st_size
        start = int(asked.group(1)) if asked else 0
        if asked and start >= size:
            return self.send_error(416)
        with open(path, "rb") as file:
            self.send_response(206 if asked else 200)
            if asked:
                self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
            self.send_header("Content-Length", str(size - start))
            self.end_headers()
            self.connection.sendfile(file, start)


def serve() -> None:
    root, hashes, port, ipv6, token = json.loads(sys.stdin.readline())
    try:
        server = Server(root, hashes, port, ipv6, token)
    except OSError as error:
        raise HostError(f"it cannot listen on port {port}: {error.strerror}") from None
    if not os.geteuid():
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_address[1], flush=True)
    with contextlib.suppress(OSError):
        sys.stdin.read()
