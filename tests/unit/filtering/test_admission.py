"""The hooks' side: they send the host's key, and notice an engine that runs without its filter."""

import json
import os
import threading
from http.server import ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from ocrfleet.lab.standins import api, asgi
from ocrfleet.onhost.build import base
from ocrfleet.onhost.errors import HostError
from ocrfleet.onhost.quality import gate, measuring
from ocrfleet.onhost.serve import hooks


@pytest.fixture
def serve(filtered, monkeypatch, tmp_path):
    """The stand-in's routes on loopback, with or without the filter."""
    (tmp_path / "replica.env").write_text(f"OCRFLEET_REPLICA_KEY={os.environ['OCRFLEET_REPLICA_KEY']}\n")
    monkeypatch.setattr(base, "REPLICA_KEY", tmp_path / "replica.env")
    monkeypatch.setenv("MAINPID", str(os.getpid()))
    flags = SimpleNamespace(middleware=[], served_model_name=["m"], model="folder")
    routes = api.application(SimpleNamespace(dead=threading.Event()), flags)

    def port(with_filter):
        server.RequestHandlerClass = asgi.handler_for(filtered().app if with_filter else routes, logged=False)
        return server.server_port

    with ThreadingHTTPServer(("127.0.0.1", 0), asgi.Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield port
        server.shutdown()


def test_an_engine_with_no_filter_is_refused_where_no_front_guards_it_and_else_warned_of(serve, monkeypatch):
    assert gate.is_filtered(serve(True))
    with pytest.raises(HostError, match="did not load the request filter"):
        hooks.prove(None, {"port": serve(False), "start_timeout": 30, "filtered": True, "direct": True})
    monkeypatch.setattr(gate, "misreading", lambda *_, **__: None)
    replica = SimpleNamespace(live={"instance": ""}, last_switch={})
    for loaded, warning in ((True, None), (False, hooks.UNFILTERED)):
        settings = {"port": serve(loaded), "start_timeout": 30, "filtered": True, "direct": False}
        assert hooks.prove(replica, settings) == warning


def test_the_gate_and_bench_send_the_hosts_key(serve):
    port, path, body = serve(True), "/v1/completions", {"prompt": "OCR:"}
    assert gate.request(port, path, 30, body)[0] == 200
    assert measuring.post_to(port, path)(0, json.dumps(body).encode())[0] == 200
    base.REPLICA_KEY.unlink()
    assert gate.request(port, path, 30, body)[0] == 401
