import ssl
import subprocess
import threading
from pathlib import Path

import pytest

from ocrfleet.errors import FleetError, InputError
from ocrfleet.ocr import discovery, read_documents
from ocrfleet.ocr.choosing import choose
from ocrfleet.ocr.discovery import choose_services, discover
from ocrfleet.sitefile import load_site
from ocrfleet.state.snapshot import Installation
from tests.unit.ocr.stand_in import chat, refusal, write

MODEL = "PaddleOCR-VL-0.9B"
PROXY = {"config": "", "unit": "", "running": True, "drift": None, "ports": [9000], "tls": False}


def service(host, port, recipe="paddleocr-vl-cuda", **more):
    return {"recipe": recipe, "hosts": [host], "port": port, **more}


def serving(*states):
    replicas = {n: {"instance": None, "good": None, "state": state, "model": MODEL} for n, state in enumerate(states)}
    return Installation(services={"ocr": {"replicas": replicas}}, proxies={"ocr": PROXY})


def found(name=None):
    site = load_site()
    target = discover(site, choose_services(site, name, layout=True))
    return {endpoint.url: count for endpoint, count in target.endpoints.items()}, target.replicas


@pytest.fixture
def fronts(serve, write_site):
    first, second = serve(), serve()
    write_site({"a": service("a", first.server_port, devices=[0]), "b": service("b", second.server_port, devices=[0])})
    return first, second


def test_hosts_say_how_many_replicas_are_ready(write_site, monkeypatch):
    hosts = {"h1": serving("ready", "ready", "drained"), "h2": serving("ready")}
    monkeypatch.setattr(discovery, "read_installations", lambda *_: (hosts, {}))
    addresses = {name: {"address": f"127.0.0.{n}"} for n, name in enumerate(["h1", "h2", "gw"], 1)}
    write_site({"ocr": {**service("h1", 9000), "hosts": ["h1", "h2"]}}, hosts=addresses, gateways=["gw"])
    assert found() == ({"http://127.0.0.1:9000/v1": 2, "http://127.0.0.2:9000/v1": 1}, 3)
    hosts["gw"] = Installation(
        proxies={"gateway": {**PROXY, "routes": {"ocr": {"members": {}, "port": 9000, "model": MODEL}}}}
    )
    assert found() == ({"http://127.0.0.3:9000/v1": 3}, 3)
    hosts.clear()
    with pytest.raises(FleetError, match="Run ocrfleet deploy"):
        found()


def test_without_ssh_the_site_file_speaks(write_site):
    write_site({"ocr": service("h", 9000, devices=[0, 1], gateway_port=9100)}, gateways=["gw"])
    assert found() == ({"http://127.0.0.1:9100/v1": 2}, 2)
    assert choose(None, None, None, None, "ocr").concurrency == 80
    write_site({"ocr": service("h", 9000, devices=[2, 5], expose="direct")})
    assert found() == ({"http://127.0.0.1:9000/v1": 1, "http://127.0.0.1:9001/v1": 1}, 2)
    assert [each.key for each in choose(None, None, None, None, "ocr").target.endpoints] == ["fleet-secret"] * 2


def test_whole_pages_go_to_the_layout_service(write_site):
    services = {"vlm": service("a", 9000), "layout": service("a", 9001, "paddleocr-vl-pipeline", vlm="vlm")}
    write_site(services)
    for name in (None, "vlm", "layout"):
        whole, table = (choose(name, None, None, None, task) for task in (None, "table"))
        assert [each.url for each in whole.target.endpoints] == ["http://127.0.0.1:9001/layout-parsing"]
        assert [each.url for each in table.target.endpoints] == ["http://127.0.0.1:9000/v1"]
        assert not any("poorly" in note for note in whole.notes)
    write_site({**services, "light": service("b", 9002, "lightonocr-cuda")})
    assert found("light")[0].keys() == {"http://127.0.0.1:9002/v1"}
    for task in (None, "ocr"):
        with pytest.raises(InputError, match="Choose with --service"):
            choose(None, None, None, None, task)


def test_fronts_share_the_pages_evenly(fronts):
    together = threading.Barrier(8, timeout=30)
    for front in fronts:
        front.answer = lambda *_: (together.wait(), chat("read"))[1]
    assert read_documents(write(Path("a.tif"), *range(8)), concurrency=8).ok
    assert [(len(front.requests), front.keys) for front in fronts] == [(4, {"fleet-secret"})] * 2


@pytest.mark.parametrize("fate", ["gone", "dies", "fails", "refuses"])
def test_one_bad_front_loses_no_page(fronts, fate):
    good, bad = fronts
    answers = {
        "dies": lambda *_: bad.stop(),
        "fails": lambda *_: refusal(500, ""),
        "refuses": lambda *_: refusal(401, ""),
    }
    if fate == "gone":
        bad.stop()
    else:
        bad.answer = answers[fate]
    assert read_documents(write(Path("a.tif"), *range(30)), concurrency=4).ok
    assert good.numbers == list(range(30))


def test_no_server_at_all_is_said_at_once(fronts):
    for front in fronts:
        front.stop()
    with pytest.raises(FleetError, match="cannot be reached"):
        read_documents(write(Path("a.png"), 1))


def test_the_fleets_key_goes_only_to_the_fleet(fronts, server, monkeypatch):
    monkeypatch.setenv("OCRFLEET_API_KEY", "fleet-variable")
    for number, each in enumerate((fronts[0], server)):
        read_documents(write(Path("a.png"), number), url=each.url)
    assert (fronts[0].keys, server.keys) == ({"fleet-variable"}, {""})


def test_the_floating_address_is_the_fleets_too(write_site):
    write_site({"ocr": service("a", 8000)}, gateways=["gw-1", "gw-2"], gateway_address="192.0.2.100")
    targets = (choose(None, f"192.0.2.{last}:8000", MODEL, None, "ocr").target for last in (100, 101))
    assert [[each.key for each in target.endpoints] for target in targets] == [["fleet-secret"], [None]]


def test_the_sites_certificate_is_trusted_without_its_authority(serve, write_site, monkeypatch):
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    subprocess.run([*new, "-subj", "/CN=authority", "-keyout", "ca.key", "-out", "ca.pem"], check=True)
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*new, *signed, "-subj", "/CN=front", "-keyout", "tls.key", "-out", "tls.pem"], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("tls.pem", "tls.key")
    front = serve(tls=context)
    with pytest.raises(FleetError, match=r"not trusted.*SSL_CERT_FILE"):
        read_documents(write(Path("a.png"), 1), url=front.url.replace("http", "https"))
    write_site({"ocr": service("h", front.server_port)}, tls={"cert": "tls.pem", "key": "tls.key"})
    assert read_documents("a.png").ok
    Path("fleet.yml").unlink()
    monkeypatch.setenv("SSL_CERT_FILE", str(Path("ca.pem").absolute()))
    assert read_documents("a.png", url=front.url.replace("http", "https")).ok
