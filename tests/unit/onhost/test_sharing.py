import http.client
import random
import threading

import pytest

from ocrfleet.onhost.files import sha256
from ocrfleet.onhost.transfer import pulling, sharing, store

SIZE = 3_000_000
DATA = random.Random(0).randbytes(SIZE)
HASH, EMPTY, OTHER = sha256(DATA), sha256(b""), sha256(b"not offered")


@pytest.fixture
def peer(tmp_path):
    root = str(tmp_path / "peer")
    for data in (DATA, b"", b"not offered"):
        store.append(root, sha256(data), 0, data)
        assert store.finish(root, sha256(data))
    with sharing.Server(root, [HASH, EMPTY], 0, False, "token") as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def pull(peer, tmp_path, name=HASH, size=SIZE, token="token"):
    wanted = [{"url": f"http://127.0.0.1:{peer.server_address[1]}/{name}", "sha256": name, "size": size}]
    return pulling.pull(str(tmp_path), wanted, token, 5)[name]["outcome"]


@pytest.mark.parametrize("left", [b"", DATA[:1000], b"rotten", DATA, DATA + b"more", b"x" * len(DATA)], ids=len)
def test_a_pull_ends_whole_whatever_an_earlier_one_left(peer, tmp_path, monkeypatch, left):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    store.append(str(tmp_path), HASH, 0, left)
    assert pull(peer, tmp_path) == pulling.STORED
    assert [path.read_bytes() for path in (tmp_path / "store").iterdir()] == [DATA]


def test_a_pull_asks_only_for_the_rest(peer, tmp_path):
    path = store.blob_path(peer.root, HASH)
    path.chmod(0o644)
    path.write_bytes(bytes(1000) + DATA[1000:])
    store.append(str(tmp_path), HASH, 0, DATA[:1000])
    assert pull(peer, tmp_path) == pulling.STORED


def test_an_empty_file_is_pulled(peer, tmp_path):
    assert pull(peer, tmp_path, EMPTY, 0) == pulling.STORED


@pytest.mark.parametrize("content", [DATA[:-1] + b"!", DATA[:10]], ids=len)
@pytest.mark.parametrize("left", [b"", DATA[:1000]], ids=len)
def test_a_damaged_copy_is_never_kept(peer, tmp_path, content, left):
    store.blob_path(peer.root, HASH).chmod(0o644)
    store.blob_path(peer.root, HASH).write_bytes(content)
    store.append(str(tmp_path), HASH, 0, left)
    assert pull(peer, tmp_path) == pulling.DAMAGED
    assert not list((tmp_path / "store").iterdir())


@pytest.mark.parametrize(
    ("method", "path", "token", "status"),
    [
        ("GET", HASH, "", 401),
        ("GET", HASH, "wrong", 401),
        ("GET", OTHER, "token", 404),
        ("GET", "", "token", 404),
        ("GET", f"../store/{HASH}", "token", 404),
        ("PUT", HASH, "token", 501),
        ("DELETE", HASH, "token", 501),
    ],
)
def test_only_the_offered_files_can_be_read_and_only_with_the_token(peer, method, path, token, status):
    connection = http.client.HTTPConnection("127.0.0.1", peer.server_address[1])
    connection.request(method, f"/{path}", headers={"Authorization": f"Bearer {token}"})
    assert connection.getresponse().status == status
