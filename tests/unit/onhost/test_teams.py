"""Teams' keys through real HAProxy: who goes first, limits, ends, and what is counted."""

import fcntl
import os
import socket
import threading
import time

import pytest

from ocrfleet.onhost.layout import GATEWAY
from ocrfleet.onhost.serve import haproxy, key_terms, proxy_log, usage
from ocrfleet.state.keys import Key, key_hash
from tests.unit.onhost.rig import CHAT, KEYS, eventually

TEAMS = {
    "archive": {"priority": "batch"},
    "few": {"max_in_flight": 2},
    "gone": {"expires": "2020-02-29"},
    "today": {"expires": time.strftime("%Y-%m-%d", time.gmtime(time.time() + 60))},
}


@pytest.fixture
def teams(rig):
    keys = KEYS.adding("of-a-host", "", holder="a")
    for name, terms in TEAMS.items():
        keys = keys.including(Key(sha256=key_hash(name), added="", name=name, **terms))
    rig.set_keys(keys)


def serve(rig, concurrency):
    each, engine = rig.replica()
    rig.front(each, concurrency=concurrency)
    rig.gateway("ocr")
    eventually(lambda: rig.member("ocr")["weight"] == "1")
    return engine


def queued(rig):
    rows = [row for name in ("ocr", GATEWAY) for row in haproxy.stats(name).values() if row["svname"] == "BACKEND"]
    return sum(int(row["qcur"] or 0) for row in rows)


def in_order(rig, name, engine, requests, pause=0):
    """The order in which requests that wait behind a held one reach the engine."""
    replies = [rig.hold(name, engine)]
    for count, (label, key, headers) in enumerate(requests, 1):
        replies.append(rig.threads.submit(rig.post, name, key=f"Bearer {key}", **{"x-name": label}, **headers))
        eventually(lambda count=count: queued(rig) == count)
        time.sleep(pause)
    engine.release.set()
    assert {reply.result().status_code for reply in replies[1:]} == {200}
    return engine.order[1:]


@pytest.mark.parametrize("name", ["ocr", GATEWAY])
def test_interactive_requests_go_first_and_none_can_raise_itself(rig, teams, name):
    requests = [
        ("batch", "archive", {}),
        ("pushy", "archive", {"x-ocrfleet-delay": "-500"}),
        ("long document", "of-a-host", {"x-ocrfleet-delay": "60"}),
        ("team", "today", {}),
        ("fleet", "right", {}),
    ]
    assert in_order(rig, name, serve(rig, 1), requests, 0.01) == ["team", "fleet", "long document", "batch", "pushy"]


def test_batch_work_that_has_waited_goes_before_newer_requests(rig, monkeypatch, request):
    monkeypatch.setattr(key_terms, "BATCH_DELAY_SECONDS", 1)
    request.getfixturevalue("teams")
    requests = [("batch", "archive", {}), ("fleet", "right", {})]
    assert in_order(rig, "ocr", serve(rig, 1), requests, 1.1) == ["batch", "fleet"]


@pytest.mark.parametrize("name", ["ocr", GATEWAY])
def test_a_key_over_its_limit_is_told_to_wait_and_others_are_not(rig, teams, name):
    engine = serve(rig, 8)
    held = [rig.threads.submit(rig.post, name, b"hold", key="Bearer few") for _ in range(2)]
    eventually(lambda: len(engine.held) == 2)
    for _ in range(3):
        refused = rig.post(name, key="token few")
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    # It cannot pass for a gateway with what it knows.
    assert rig.post(name, key="Bearer few", **{"x-ocrfleet-via": key_hash("few")}).status_code == 429
    assert rig.post(name).status_code == 200
    assert "x-ocrfleet-via" not in engine.headers
    engine.release.set()
    assert [each.result().status_code for each in held] == [200, 200]
    eventually(lambda: rig.post(name, key="Bearer few").status_code == 200)


def test_a_key_works_through_its_last_day(rig, teams):
    serve(rig, 1)
    for name in ("ocr", GATEWAY):
        assert rig.post(name, key="Bearer today").status_code == 200
        refused = rig.post(name, key="Bearer gone")
        assert refused.status_code == 401
        assert "expired" in refused.json()["error"]["message"]
    assert key_terms.end_of({"expires": "1970-01-02"}) == 2 * 86400


def test_each_request_is_counted_once_where_it_came_in(rig, teams):
    engine = serve(rig, 2)
    for name in ("ocr", GATEWAY, GATEWAY):
        for key in ("archive", "right", "of-a-host", "gone", "wrong"):
            rig.post(name, key=f"Bearer {key}")
    rig.client.get(f"http://127.0.0.1:{rig.ports[GATEWAY]}/v1/models", headers={"Authorization": "Bearer archive"})
    engine.status = 400
    rig.post(GATEWAY, key="Bearer archive")

    def counted():
        totals = {}
        for line in (rig.log("ocr").read_text() + rig.log(GATEWAY).read_text()).splitlines():
            usage.add(totals, line)
        return {name: (each["requests"], each["pages"], each["errors"]) for name, each in totals.items()}

    eventually(lambda: counted() == {"archive": (4, 3, 1), "fleet": (3, 3, 0), "gone": (3, 0, 3)})


def test_no_request_of_a_burst_is_missing_from_the_count(rig, teams):
    # Like the journal's socket and unlike a file, a pipe wakes its reader in the middle of HAProxy's write.
    os.mkfifo(rig.log("ocr"))
    lines = []

    def follow():
        with rig.log("ocr").open() as pipe:
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
            for each in pipe:
                lines.append(each)

    threading.Thread(target=follow, daemon=True).start()
    rig.front(rig.replica()[0])
    for _ in range(20):
        clients = [socket.create_connection(("127.0.0.1", rig.ports["ocr"])) for _ in range(200)]
        for each in clients:
            each.sendall(f"POST {CHAT} HTTP/1.0\r\nAuthorization: Bearer gone\r\n\r\n".encode())
        for each in clients:
            with each:
                assert b" 401 " in each.recv(4096)

    def counted():
        totals = {}
        for each in list(lines):
            usage.add(totals, each.rstrip())
        return totals["gone"]["requests"]

    assert haproxy.info("ocr")["DroppedLogs"] == "0"
    eventually(lambda: counted() == 4000)


def test_a_reply_says_how_many_pages_the_pool_wants(rig):
    for name in "ab":
        rig.front(rig.replica(name)[0], rig.replica(name, 1)[0], seats=5)
    rig.gateway("a", "b")
    eventually(lambda: rig.member("a")["weight"] == rig.member("b")["weight"] == "2")
    assert [rig.post(name).headers["x-ocrfleet-seats"] for name in ("a", GATEWAY)] == ["10", "20"]


def line(status=200, queued=500, total=750, end="--", key="a", pages="12"):
    return f"::1 POST /v1/ocr {status} b/s queued={queued} total={total} bytes=1/2 end={end} key={key} pages={pages}"


@pytest.mark.parametrize(
    ("logged", "figures"),
    [
        (line(), (1, 12, 0, 0.25)),
        (line(end="SD"), (1, 0, 1, 0.25)),
        (line(status=429, queued=-1, end="LR", pages="-"), (1, 0, 1, 0)),
        (line(status=-1, end="CQ", total=500, pages="-"), (1, 0, 1, 0)),
    ],
)
def test_what_a_line_counts_as(logged, figures):
    usage.add(totals := {}, logged)
    assert totals == {"a": dict(zip(usage.FIGURES, figures, strict=True))}


def test_the_line_at_the_cursor_is_not_counted_again():
    entries = [{"__CURSOR": str(number), "MESSAGE": line()} for number in range(4)]
    first = usage.added({}, entries[:2])
    assert usage.added(first, proxy_log.after(first["cursor"], entries[1:]))["keys"]["a"]["requests"] == 4
    # The journal has forgotten that line.
    assert usage.added({"cursor": "gone"}, proxy_log.after("gone", entries))["keys"]["a"]["requests"] == 4
