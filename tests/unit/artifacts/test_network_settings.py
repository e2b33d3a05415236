"""Proxies and a private CA on the controller, for each of the clients that fetch."""

import datetime
import ipaddress
import json
import select
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import certifi
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ocrfleet.artifacts.fetch.cache import Cache
from ocrfleet.artifacts.fetch.progress import Progress
from ocrfleet.artifacts.lock.resolver import Resolver
from ocrfleet.errors import FleetError, InputError
from ocrfleet.network.client import client
from ocrfleet.network.trust import ca_file
from ocrfleet.reading.inputs import web
from tests.unit.artifacts.wheels import wheel

DIFF = b"diff --git a/x b/x\n"
CLIENTS = ["index", "url", "modelscope", "huggingface", "uv", "document"]


class Proxy(BaseHTTPRequestHandler):
    """It leads to the test's own server, whatever it is asked for."""

    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        self.relay(b"")

    def do_GET(self):
        url = urlsplit(self.path)._replace(scheme="", netloc="").geturl()
        self.relay(f"{self.command} {url} HTTP/1.0\r\n".encode() + self.headers.as_bytes())

    do_HEAD = do_GET

    def relay(self, start):
        self.server.seen.append(self.command)
        with socket.create_connection(self.server.target) as upstream:
            upstream.sendall(start)
            other = {upstream: self.connection, self.connection: upstream}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def proxy(world, monkeypatch):
    names = ["http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir"]
    for name in (*names, "requests_ca_bundle", "curl_ca_bundle", "pip_cert"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
    server.seen, server.target, server.url = [], world.server.server_address, f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    client.cache_clear()
    yield server
    client.cache_clear()
    server.shutdown()
    server.server_close()


def certificate(name, key, signer, *extensions):
    subject, issuer = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (name, "authority"))
    now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
    builder = builder.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False)
    for extension in extensions:
        builder = builder.add_extension(extension, True)
    return builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


@pytest.fixture
def authority(world, proxy):
    """Turns the world's server to TLS, and gives the file of the private CA that signed for it."""
    signer, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    signs = x509.KeyUsage(*[False] * 5, True, True, False, False)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(world.write("server.pem", secret + certificate("server", key, signer, loopback)))
    accept = world.server.get_request

    def secured():
        connection, peer = accept()
        return context.wrap_socket(connection, server_side=True), peer

    world.server.get_request = secured
    world.url = world.url.replace("http:", "https:")
    world.mirrors = {name: url.replace("http:", "https:") for name, url in world.mirrors.items()}
    ca = certificate("authority", signer, signer, x509.BasicConstraints(True, None), signs)
    return str(world.write("ca.pem", ca))


def fetches(world, kind):
    if kind == "document":
        return b"".join(web.download(world.serve("/scan.pdf", b"%PDF"))) == b"%PDF"
    if kind == "url":
        return world.deploy(patches={"fix": {"url": world.serve("/fix.patch", DIFF)}}) == {"fix": DIFF}
    if kind in ("index", "uv"):
        file, data = wheel("tiny", "1.0", [])
        world.server.headers["Content-Type"] = "text/html"
        world.serve("/simple/tiny/", f'<a href="{world.serve(f"/f/{file}", data)}">{file}</a>'.encode())
        if kind == "uv":
            resolver = Resolver(Cache(Progress(world.lines.append)), world.mirrors["pypi"], world.platform)
            return list(resolver.versions(["tiny"], [])) == ["tiny"]
        return world.deploy(packages={"tiny": {"version": "1.0"}}) == {file: data}
    world.modelscope({"config.json": b"{}"})
    info = {"id": "o/m", "sha": "c" * 40, "siblings": [{"rfilename": "config.json", "size": 2}]}
    world.server.headers["X-Repo-Commit"] = info["sha"]
    world.serve("/api/models/o/m", json.dumps(info).encode())
    world.serve(f"/o/m/resolve/{info['sha']}/config.json", b"{}")
    return world.deploy(weights={kind: "o/m"}) == {"config.json": b"{}"}


@pytest.mark.parametrize("kind", CLIENTS)
def test_https_goes_through_the_proxy_and_trusts_the_named_ca(world, proxy, authority, monkeypatch, kind):
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("SSL_CERT_FILE", authority)
    # Set for another purpose, it must not hide the first.
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", certifi.where())
    assert fetches(world, kind)
    assert proxy.seen == ["CONNECT"] * len(world.server.requests)


@pytest.mark.parametrize("kind", CLIENTS)
def test_http_goes_through_the_proxy(world, proxy, monkeypatch, kind):
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert fetches(world, kind)
    assert len(proxy.seen) == len(world.server.requests)


@pytest.mark.parametrize("kind", CLIENTS)
def test_no_proxy_and_the_ca_of_pip_apply(world, proxy, authority, monkeypatch, kind):
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", "other.example, 127.0.0.1")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(world.write("pip.conf", f"[global]\ncert = {authority}\n".encode())))
    assert fetches(world, kind)
    assert not proxy.seen


def test_the_ca_of_requests_adds_to_the_public_ones(world, authority, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", authority)
    assert fetches(world, "url")
    assert Path(certifi.where()).read_bytes() in Path(ca_file()).read_bytes()


def test_an_unknown_ca_is_refused(world, authority):
    with pytest.raises(FleetError, match="Name your CA bundle in SSL_CERT_FILE"):
        fetches(world, "url")


@pytest.mark.parametrize("kind", CLIENTS)
def test_a_ca_file_that_is_absent_is_named(world, proxy, monkeypatch, kind):
    monkeypatch.setenv("SSL_CERT_FILE", str(world.folder / "gone.pem"))
    with pytest.raises(InputError, match=r"SSL_CERT_FILE names .*gone\.pem"):
        fetches(world, kind)
