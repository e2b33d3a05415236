"""Which documents the inputs stand for, and what they are called."""

import http.server
import io
import os
import random
import threading
import unicodedata

import pytest
from PIL import Image

from ocrfleet.errors import InputError
from ocrfleet.reading.inputs import web
from ocrfleet.reading.inputs.finding import find
from ocrfleet.reading.inputs.sources import open_source
from ocrfleet.reading.pages import DocumentError, Rendering


def png(colour="red"):
    file = io.BytesIO()
    Image.new("RGB", (8, 8), colour).save(file, "PNG")
    return file.getvalue()


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*paths, data=None):
    for path in paths:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "wb") as file:
            file.write(png() if data is None else data)


def names(*inputs, **options):
    return [source.name for source in find(inputs, **options)]


def first_page(source):
    with open_source(source, Rendering(72, None)) as document:
        return document.page(0).image


def test_a_folder_is_searched_in_natural_order_for_documents_only(tmp_path):
    make("in/p10.png", "in/p2.PNG", "in/卷 1/a.png", "in/卷 1/a.pdf", "in/scan", "beside.png")
    make("in/.hidden.png", "in/._p2.PNG", "in/.git/a.png", "in/Thumbs.db", "in/out/a.png", "in/__MACOSX/a.png")
    make("in/notes.txt", "in/broken.jpg", data=b"text")
    os.mkfifo("in/pipe.png")
    for link, target in {"loop": ".", "up": "..", "self": "self", "same.png": "p2.PNG"}.items():
        os.symlink(target, f"in/{link}")
    wanted = ["broken.jpg", "p2.PNG", "p10.png", "scan", "卷 1/a.pdf", "卷 1/a.png"]
    assert names("in", leave_out=tmp_path / "in/out") == wanted
    assert names(f"{tmp_path}/in/", "./in", leave_out=tmp_path / "in/out") == wanted
    with pytest.raises(DocumentError, match="not a regular file"):
        first_page(find(["in/pipe.png"])[0])


def test_arguments_keep_as_much_of_their_path_as_tells_them_apart():
    make("x/a/1.png", "x/b/1.png", "x/b/2.png", "y/a/1.png")
    assert names("x/a/1.png") == names("x/a/1.png", "x/b/../a/1.png") == ["1.png"]
    assert names("x/a/1.png", "x/b/1.png", "x/b/2.png") == ["a/1.png", "b/1.png", "2.png"]
    assert names("x/a", "y/a", "x/b", "x/b/2.png") == ["x/a/1.png", "y/a/1.png", "b/1.png", "b/2.png"]


def test_an_output_folder_that_is_also_an_input_is_refused(tmp_path):
    make("in/a.png")
    with pytest.raises(InputError, match="in is the output folder too"):
        names("in", leave_out=tmp_path / "in")


@pytest.mark.parametrize("seed", range(5))
def test_names_are_safe_distinct_and_the_same_in_any_order(seed):
    chance = random.Random(seed)
    pieces = ["a", "A", "é", "e\u0301", "a.png", ".md", "\udcff", "\udcfe", "?", "_", "\n", "\\", "字" * 26, " ", "."]
    inputs = [
        f"http://127.0.0.1/{path}" for path in ("", "a", "a/b", "a?1", "a?2", "../..", "%2e%2e/%2f%00", "a" * 999)
    ]
    for number in range(150):
        path = "/".join(
            "a" + "".join(chance.choices(pieces, k=chance.randint(0, 2))) for _ in range(chance.randint(1, 2))
        )
        make(f"{number}/{path}.png")
        inputs.append(chance.choice([str(number), f"{number}/{path}.png", f"{number}/{path}.png"]))
    make("deep/" + "/".join(["字" * 80] * 6) + ".png", "deep/a.png", "deep/A.png", "deep/a.png.md/a.png")
    inputs.append("deep")
    found = {source.location: source.name for source in find(inputs)}
    assert found == {source.location: source.name for source in find(inputs[::-1])}
    assert len({unicodedata.normalize("NFC", name).lower() for name in found.values()}) == 162
    for name in found.values():
        assert name.isprintable() and len(name.encode()) < 800
        assert all(part and not part.startswith(".") for part in name.split("/"))
        make(f"out/{name}.md", f"out/{name}.json")


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        (["gone.png"], "gone.png: no such file"),
        ([""], "no such file"),
        (["."], "No documents in"),
        ([], "No documents in"),
        (["http://"], "not a valid URL"),
        (["http://me:sec/ret@127.0.0.1/a"], "^http://127.0.0.1/a is not a valid URL"),
    ],
)
def test_bad_inputs(inputs, words):
    with pytest.raises(InputError, match=words):
        find(inputs)


def test_a_fingerprint_follows_the_file():
    make("a.png", data=b"one")
    (source,) = find(["a.png"])
    before, status = source.fingerprint(), os.stat("a.png")
    assert source.fingerprint() == before
    make("a.png", data=b"two")
    os.utime("a.png", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert source.fingerprint() != before
    os.remove("a.png")
    with pytest.raises(DocumentError, match=r"a\.png: cannot read it"):
        source.fingerprint()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path, body = self.path.partition("?")[0], self.server.body
        self.server.seen = self.path, self.headers["Authorization"]
        if path == "/silent":
            self.rfile.read(1)
            return
        self.send_response({"/gone": 404, "/moved": 302}.get(path, 200))
        self.send_header("Location", "/a.png")
        if path == "/short":
            self.send_header("Content-Length", str(len(body) + 1))
        if path == "/tagged":
            self.send_header("ETag", f'"{hash(body)}"')
        self.end_headers()
        self.wfile.write(body * (100 if path == "/large" else 1))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.url = png(), f"http://me:secret@127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("path", ["a.png", "moved", "tagged"])
def test_a_url_is_read_and_its_secrets_go_only_to_its_server(server, path):
    (source,) = find([f"{server.url}/{path}?token=secret"])
    assert first_page(source) == png()
    assert server.seen[1] == "Basic bWU6c2VjcmV0" and (path == "moved" or server.seen[0].endswith("token=secret"))
    assert "secret" not in repr(source)
    before = source.fingerprint()
    assert source.fingerprint() == before
    server.body = png("blue")
    assert source.fingerprint() != before


@pytest.mark.parametrize(
    ("path", "cause"), [("gone", "HTTP 404"), ("short", "failed"), ("large", "limit"), ("silent", "was silent")]
)
def test_downloads_that_fail(server, monkeypatch, path, cause):
    monkeypatch.setattr(web, "MAX_BYTES", 1000)
    monkeypatch.setattr(web, "SILENCE_SECONDS", 0.2 if path == "silent" else 20)
    with pytest.raises(DocumentError, match=f"/{path}.*{cause}") as refusal:
        first_page(find([f"{server.url}/{path}?token=secret"])[0])
    assert "secret" not in str(refusal.value)
