"""The lab's web server: a folder of static files, whose models/OWNER/NAME it also serves as ModelScope does."""

import hashlib
import json
import re
import socket
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from ocrfleet.lab.system import kill, processes, run_detached, wait_until

MODELS = "models"
MODULE = "ocrfleet.lab.hub"
ROUTE = re.compile(r"/api/v1/models/(?P<model>\w[\w.-]*/\w[\w.-]*)/repo(?P<listing>/files)?")


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path == "/api/v1/repos/internalAccelerationInfo":
            # The client would go on to fetch any address named here.
            self._reply_json(200, {"InternalRegionQueryAddress": ""})
        elif route := ROUTE.fullmatch(url.path):
            folder = Path(self.directory, MODELS, route["model"])
            entries = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
            wanted = entries.get(dict(parse_qsl(url.query)).get("FilePath", ""))
            if entries and route["listing"]:
                self._reply_json(200, {"Files": [_describe(name, path) for name, path in entries.items()]})
            elif wanted and wanted.is_file():
                self._reply_file(wanted.read_bytes())
            else:
                self._reply_json(404, None)
        else:
            super().do_GET()

    def _reply_file(self, data: bytes) -> None:
        resume = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if not resume:
            self._reply(200, data, {})
        elif (first := int(resume[1])) >= len(data):
            self._reply(416, b"", {"Content-Range": f"bytes */{len(data)}"})
        else:
            part = data[first : int(resume[2] or len(data)) + 1]
            self._reply(206, part, {"Content-Range": f"bytes {first}-{first + len(part) - 1}/{len(data)}"})

    def _reply_json(self, status: int, data: object) -> None:
        body = {"Code": status, "Success": status == 200, "Message": self.responses[status][0], "Data": data}
        self._reply(status, json.dumps(body).encode(), {"Content-Type": "application/json"})

    def _reply(self, status: int, body: bytes, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _describe(name: str, path: Path) -> dict[str, object]:
    if path.is_dir():
        return {"Path": name, "Name": path.name, "Type": "tree", "Size": 0, "Sha256": ""}
    data = path.read_bytes()
    digest = hashlib.sha256(data).hexdigest()
    return {"Path": name, "Name": path.name, "Type": "blob", "Size": len(data), "Sha256": digest}


def start(listener: socket.socket, folder: Path, log: Path) -> None:
    """Serve in the background. The socket already listens, so there is nothing to wait for."""
    descriptor = listener.fileno()
    run_detached([sys.executable, "-m", MODULE, str(folder), str(descriptor)], log, keep=(descriptor,))


def stop(folder: Path) -> None:
    def servers() -> list[int]:
        return processes(lambda argv: argv[1:4] == ["-m", MODULE, str(folder)])

    kill(servers())
    wait_until(lambda: not servers(), 30, "The lab's web server outlived SIGKILL.")


def _serve(folder: str, descriptor: str) -> None:
    server = ThreadingHTTPServer(("", 0), partial(Handler, directory=folder), bind_and_activate=False)
    server.socket.close()
    server.socket = socket.socket(fileno=int(descriptor))
    server.serve_forever()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
