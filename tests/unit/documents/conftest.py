"""Documents servers as a host runs them, from the files that a host gets, before a stand-in model."""

import contextlib
import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig

import httpx
import pytest

from ocrfleet.artifacts.server_code import server_files
from ocrfleet.release.engines import command
from ocrfleet.release.model import DocumentsServer, Launchable, Upstream
from ocrfleet.site.asking import Asking
from tests.unit.ocr.stand_in import StandIn, pages
from tests.unit.onhost.conftest import rig  # noqa: F401
from tests.unit.onhost.rig import eventually, free_port

KEY = "none"


def pdf(*numbers):
    """The stand-in reads each page as its number."""
    first, *rest = pages(*numbers)
    first.save(file := io.BytesIO(), "PDF", save_all=True, append_images=rest, resolution=72)
    return file.getvalue()


@pytest.fixture(scope="session")
def code(tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    for name, path in server_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / name)
    return folder


class Server:
    def __init__(self, code, home, model, is_pipeline=False, **settings):
        self.home, self.port = home, free_port()
        home.mkdir(exist_ok=True)
        vlm = Upstream(origin=model.url.removesuffix("/v1"), model=model.models[0], is_pipeline=is_pipeline)
        documents = DocumentsServer(**{"prompt": "OCR:", "ask": Asking(dpi=72), **settings})
        release = Launchable(engine="documents", model="api", documents=documents, vlm=vlm)
        line = command(release, [], "", str(home), "127.0.0.1", self.port)
        for name, text in line.files.items():
            (home / name).write_text(text)
        # With -S, the checkout is out of reach.
        paths = f"{code}:{sysconfig.get_path('purelib')}"
        env = {"HOME": str(home), "PYTHONPATH": paths, "OCRFLEET_REPLICA_KEY": KEY, "OPENAI_API_KEY": "of-a-host"}
        self.log = home / f"{self.port}.log"
        with self.log.open("w") as log:
            argv = [sys.executable, "-S", *line.argv[line.argv.index("-m") :]]
            self.process = subprocess.Popen(argv, env=env, cwd=home, stdout=log, stderr=log)
        headers = {"x-ocrfleet-key": KEY, "x-ocrfleet-owner": "a"}
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{self.port}", headers=headers, trust_env=False, timeout=60)
        eventually(self.is_up)

    def is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        with contextlib.suppress(httpx.ConnectError):
            return self.http.get("/health")

    def admit(self):
        self.http.get("/health?in-pool")
        return self

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.http.close()

    def on_disk(self, kind):
        return os.listdir(self.home / "documents" / kind)


@pytest.fixture
def model():
    server = StandIn()
    yield server
    server.stop()


@pytest.fixture
def start(code, tmp_path, model):
    """Servers of one host share its disk."""
    with contextlib.ExitStack() as stack:

        def started(host="a", **settings):
            server = Server(code, tmp_path / host, model, **settings)
            stack.callback(server.stop)
            return server

        yield started


JOBS = "/api/v2/ocr/jobs"


def submit(http, content, **fields):
    reply = http.post(JOBS, files={"file": ("a.pdf", content)}, data={"model": "PaddleOCR-VL-1.6", **fields})
    assert reply.status_code == 200, reply.text
    return reply.json()["data"]["jobId"]


def status(http, job):
    return http.get(f"{JOBS}/{job}").raise_for_status().json()["data"]


def ended(http, job):
    eventually(lambda: status(http, job)["state"] in ("done", "failed"))
    return status(http, job)


def job_pages(http, job):
    lines = http.get(ended(http, job)["resultUrl"]["jsonUrl"]).raise_for_status().text.splitlines()
    return [page for line in lines for page in json.loads(line)["result"]["layoutParsingResults"]]


def job_texts(http, job):
    return [page["markdown"]["text"] for page in job_pages(http, job)]
