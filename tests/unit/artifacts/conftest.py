"""A loopback server that stands for a file server, an index and the hubs, and a site that uses it."""

import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from ocrfleet.artifacts import Sources
from ocrfleet.release.contents import Platform
from ocrfleet.site.model import Service, Site
from tests.unit.artifacts.laptop import Laptop


def sha(data):
    return hashlib.sha256(data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        path = unquote(url.path)
        server.requests.append((path, self.headers))
        if server.login and self.headers["Authorization"] != server.login:
            return self.answer(401, b"", {"WWW-Authenticate": "Basic"})
        if name := parse_qs(url.query).get("FilePath"):
            path += "/" + name[0]
        if path not in server.files:
            return self.answer(404, b"{}", {})
        data = server.files[path]
        headers = {"ETag": f'"{sha(data)}"', **server.headers}
        if self.headers["Range"] and self.headers["If-Range"] in (None, headers["ETag"]):
            start = int(self.headers["Range"].removeprefix("bytes=").partition("-")[0])
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
            return self.answer(206 if start < len(data) else 416, data[start:], headers)
        self.answer(200, data, headers)

    do_HEAD = do_GET

    def answer(self, status, data, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(data))}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data[: self.server.cuts.pop(0)] if self.server.cuts else data)


class World:
    sha = staticmethod(sha)
    platform = Platform(arch="aarch64", glibc="2.35", python="3.11")

    def __init__(self, folder, server):
        self.folder, self.server, self.lines = folder / "site", server, []
        self.cache = folder / "cache"
        self.folder.mkdir()
        self.url = f"http://127.0.0.1:{server.server_port}"
        self.mirrors = {"pypi": f"{self.url}/simple", "modelscope": self.url, "huggingface": self.url}

    def sources(self, repin=False):
        site = Site(file=self.folder / "fleet.yml", members={}, services={}, mirrors=self.mirrors)
        return Sources(site, self.lines.append, repin)

    def service(self, **keys):
        keys.setdefault("weights", {"path": self.folder / "model"})
        return Service(name="ocr", recipe="test", hosts=["a"], accelerator="cpu", **keys)

    def deploy(self, repin=False, **keys):
        """One run: the content of each file of the weights if they are named, else of the runtime."""
        sources, service = self.sources(repin), self.service(**keys)
        blobs = sources.weights(service).files if "weights" in keys else sources.runtime(service, self.platform).blobs
        sources.save_pins()
        paths = sources.fetch(blobs)
        return {blob.name: paths[blob.sha256].read_bytes() for blob in blobs}

    def serve(self, path, data):
        self.server.files[path] = data
        return self.url + path

    def write(self, name, data):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    @staticmethod
    def wheel(file, content=""):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as wheel:
            wheel.writestr(zipfile.ZipInfo("-".join(file.split("-")[:2]) + ".dist-info/METADATA"), file + content)
        return buffer.getvalue()

    def publish(self, project, *files):
        links = [f'<a href="{self.serve(f"/f/{f}", self.wheel(f))}#sha256={sha(self.wheel(f))}">{f}</a>' for f in files]
        self.serve(f"/simple/{project}/", "".join(links).encode())

    def modelscope(self, files):
        listing = [{"Path": n, "Type": "blob", "Size": len(d), "Sha256": sha(d)} for n, d in files.items()]
        answer = {"Code": 200, "Success": True, "Data": {"Files": listing}}
        self.serve("/api/v1/models/o/m/repo/files", json.dumps(answer).encode())
        for name, data in files.items():
            self.serve(f"/api/v1/models/o/m/repo/{name}", data)


@pytest.fixture
def world(tmp_path, monkeypatch):
    for name, folder in {"XDG_CACHE_HOME": "cache", "HOME": "home", "HF_HOME": "home/hf"}.items():
        monkeypatch.setenv(name, str(tmp_path / folder))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setattr("ocrfleet.artifacts.fetch.download.PAUSES", (0,))
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.requests, server.cuts, server.headers, server.login = {}, [], [], {}, None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield World(tmp_path, server)
    server.shutdown()
    server.server_close()


@pytest.fixture
def laptop(world, tmp_path, monkeypatch):
    monkeypatch.setattr("ocrfleet.artifacts.packages.LOCKS", tmp_path / "shipped")
    monkeypatch.setattr("ocrfleet.artifacts.fetch.python.PYTHON_LOCKS", tmp_path / "shipped/python")
    monkeypatch.setenv("OCRFLEET_FILE", str(world.folder / "fleet.yml"))
    return Laptop(world, tmp_path / "shipped")
