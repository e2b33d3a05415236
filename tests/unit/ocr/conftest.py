import pytest
import yaml

from ocrfleet.ocr import discovery
from ocrfleet.reading.asking import pool
from tests.unit.ocr.stand_in import StandIn


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("OCRFLEET_FILE", "OCRFLEET_API_KEY", "OPENAI_API_KEY", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pool, "FIRST_PAUSE", 0.002)
    monkeypatch.setattr(pool, "LONGEST_PAUSE", 0.02)
    monkeypatch.setattr(discovery, "read_installations", lambda site, hosts, _: ({}, dict.fromkeys(hosts, "no SSH")))


@pytest.fixture
def serve():
    servers = []
    yield lambda *arguments, **options: servers.append(StandIn(*arguments, **options)) or servers[-1]
    for each in servers:
        each.stop()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def write_site(tmp_path):
    """Every host is this machine, and each service has the port of its stand-in."""

    def write(services, **more):
        names = [*(host for service in services.values() for host in service["hosts"]), *more.get("gateways", ())]
        hosts = {name: {"address": "127.0.0.1"} for name in names}
        (tmp_path / "fleet.yml").write_text(yaml.safe_dump({"services": services, "hosts": hosts, **more}))
        (tmp_path / "fleet.key").write_text("fleet-secret\n")

    return write
