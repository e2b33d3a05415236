"""Fronts and gateways as a host runs them."""

import signal
import socket

import pytest

from ocrfleet.onhost import layout, system
from ocrfleet.onhost.build import base
from ocrfleet.onhost.layout import GATEWAY
from ocrfleet.onhost.serve import haproxy, pool, proxy, watch
from ocrfleet.onhost.serve.replica import OUT
from tests.unit.onhost.rig import KEYS, eventually


def test_the_replica_key_is_for_root_alone_and_a_new_one_is_a_change(rig):
    each, engine = rig.replica()
    rig.front(each)
    base.REPLICA_KEY.write_text(f"{layout.REPLICA_KEY_VARIABLE}=secret\n")
    assert not proxy.is_loaded("ocr")
    rig.reload("ocr")
    assert proxy.is_loaded("ocr")
    rig.post("ocr", **{layout.REPLICA_KEY_HEADER: "mine"})
    assert engine.headers.get_all(layout.REPLICA_KEY_HEADER) == ["secret"]
    (holder,) = (path for path in rig.folder.rglob("*.cfg") if " secret\n" in path.read_text())
    assert holder.stat().st_mode & 0o777 == 0o600


def test_ordinary_clients_pass_a_gateway_and_its_front(rig):
    each, engine = rig.replica()
    rig.front(each)
    rig.gateway("ocr", max_body_mb=1)
    keys = {"token right": 200, "Token right": 200, "token wrong": 401, "Basic right": 401, "right": 401, "token": 401}
    assert {key: rig.post(GATEWAY, key=key).status_code for key in keys} == keys
    header = "x-ocrfleet-max-body"
    for name, megabytes in ((GATEWAY, 1), ("ocr", 2)):
        for claimed in ({}, {header: "0"}, {header: "-1"}, {header: "x"}, {header: f"5, {9 << 20}"}):
            assert rig.post(name, iter([b"in ", b"chunks"]), **claimed).status_code == 200
            assert engine.headers.get_all(header) == [str(megabytes << 20)]


def test_a_pipelines_second_route_is_served(rig):
    rig.front(rig.replica()[0], engine="pipeline")
    assert rig.post("ocr", path="/restructure-pages").status_code == 200
    assert rig.post("ocr", path="/restructure-pages", key="none").status_code == 401


def test_a_front_that_missed_a_key_gets_no_request_until_it_has_it(rig):
    (stale, engine), (fresh, _) = rig.replica("stale"), rig.replica("fresh")
    rig.front(stale)
    rig.gateway("stale")
    slow = rig.hold(GATEWAY, engine)
    many = KEYS
    for number in range(70):
        many = many.adding(str(number), "")
    rig.set_keys(many := many.adding("new", ""))
    rig.front(fresh)
    rig.set_keys(many.adding("a pipeline's", "", holder="elsewhere"))
    rig.gateway("stale", "fresh")
    eventually(lambda: (rig.member("stale")["status"], rig.member("stale")["check_code"]) == ("DOWN", "409"))
    assert {rig.post(GATEWAY, key="Bearer new").status_code for _ in range(10)} == {200}
    engine.release.set()
    assert slow.result() == 200
    # The gateway's newest key is one that this front knows as retired.
    rig.set_keys(many.keeping(KEYS.keys))
    rig.reload("stale")
    eventually(lambda: rig.member("stale")["status"] == "UP")
    assert rig.client.get(f"http://127.0.0.1:{rig.ports['stale']}/.ocrfleet/alive").status_code == 200


def test_a_front_that_has_withdrawn_stays_out_when_the_pool_is_renamed(rig):
    (gone, _), (there, _) = rig.replica("gone"), rig.replica("there")
    pool.move(gone, OUT)
    rig.front(gone)
    rig.front(there)
    rig.gateway("gone", "there")
    eventually(lambda: rig.member("gone")["status"].startswith("DRAIN"))
    # So that only the saved state can tell.
    rig.masters["gone"].send_signal(signal.SIGUSR1)
    rig.masters["gone"].wait()
    with socket.create_server(("127.0.0.1", rig.ports["gone"])):
        rig.gateway("gone", "there", pool="pool-b")
        assert not rig.member("gone")["status"].startswith("UP")
        assert {rig.post(GATEWAY).status_code for _ in range(10)} == {200}


@pytest.mark.parametrize(
    ("name", "line"), [(GATEWAY, "GET /v1/models"), ("ocr", "GET /health"), ("ocr", "GET /.ocrfleet/offers")]
)
def test_a_request_that_straddles_a_reload_is_served(rig, name, line):
    rig.front(rig.replica()[0])
    rig.gateway("ocr")
    with socket.create_connection(("127.0.0.1", rig.ports[name]), 20) as client:
        client.sendall(f"{line} HTTP/1.1\r\nHost: a\r\n".encode())
        # Accepted after ours.
        assert rig.post(name).status_code == 200
        earlier = haproxy.AdminSocket(name)
        rig.reload(name)
        eventually(lambda: haproxy.parse_info(earlier.ask("show info"))["Stopping"] == "1")
        earlier.close()
        client.sendall(b"Authorization: Bearer right\r\n\r\n")
        assert client.recv(4096).split(b"\r")[0].endswith(b" 200 OK")


def test_a_gateway_on_haproxy_2_2_gets_weights_and_no_limits(rig, monkeypatch):
    rig.front(rig.replica()[0])
    monkeypatch.setattr(system, "attempt", lambda argv: (0, "HA-Proxy version 2.2.9-2+deb11u6"))
    rig.gateway("ocr")
    eventually(lambda: rig.member("ocr")["weight"] == "1")
    assert rig.member("ocr")["slim"] == ""
    assert "srvtcpka-" not in (haproxy.run_folder(GATEWAY) / "haproxy.cfg").read_text()


@pytest.fixture
def watcher(rig, monkeypatch):
    monkeypatch.setattr(watch, "SILENT_SECONDS", 0)
    monkeypatch.setattr(watch, "KNOCK_SECONDS", 0.3)
    watcher = watch.Watch()
    yield watcher
    for session in watcher.processes.values():
        session.close()


@pytest.mark.parametrize("reloaded", [False, True])
def test_only_silence_ends_what_waits_for_a_host(rig, watcher, reloaded):
    each, engine = rig.replica()
    rig.front(each)
    rig.gateway("ocr")
    rig.heard("ocr")
    waiting = [rig.hold(GATEWAY, engine), rig.hold(GATEWAY, engine), rig.threads.submit(rig.outcome, GATEWAY)]
    eventually(lambda: haproxy.stats(GATEWAY)["pool-a/BACKEND"]["scur"] == "3")
    watcher.tick()
    if reloaded:
        rig.reload(GATEWAY)
    # A front that stops finishes its requests, and refuses new ones.
    rig.masters["ocr"].send_signal(signal.SIGUSR1)
    eventually(lambda: rig.member("ocr")["status"] == "DOWN")
    for _ in range(3):
        watcher.tick()
        assert all(knock.result() for knock in watcher.knocks.values())
    assert not any(outcome.done() for outcome in waiting)
    # The kernel drops what comes for a socket whose backlog is full.
    address = ("127.0.0.1", rig.ports["ocr"])
    with socket.create_server(address, backlog=0), socket.socket() as filler:
        filler.setblocking(False)
        filler.connect_ex(address)
        eventually(lambda: watcher.tick() or all(outcome.done() for outcome in waiting))
    assert [outcome.result() for outcome in waiting[:2]] == [502, 502]
    assert waiting[2].result() in (None, 502, 503)
    # An earlier process is let go.
    eventually(lambda: watcher.tick() or list(watcher.processes) == [haproxy.info(GATEWAY)["Pid"]])
