import contextlib
import tempfile
from pathlib import Path

import pytest

from ocrfleet.onhost import audit, files, records, system
from ocrfleet.onhost.build import base, prune
from ocrfleet.onhost.quality import examining
from ocrfleet.onhost.serve import haproxy, proxy, replica
from tests.unit.onhost.rig import Rig


@pytest.fixture
def host_folders(tmp_path, monkeypatch):
    """What a host keeps in /var/lib and /run lies in state/ and run/."""
    monkeypatch.setattr(records, "STATE", tmp_path / "state")
    for module in (prune, replica):
        monkeypatch.setattr(module, "SERVICES", tmp_path / "state/services")
    for module in (files, replica):
        monkeypatch.setattr(module, "RUN", tmp_path / "run")


@pytest.fixture
def rig(monkeypatch):
    if not system.which("haproxy"):
        pytest.skip("needs haproxy")
    with contextlib.ExitStack() as stack:
        # Short, for the sockets in it.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        places = {
            "run": [(files, "RUN"), (replica, "RUN"), (haproxy, "RUN")],
            "services": [(replica, "SERVICES")],
            "": [(proxy, "ETC")],
            "keys": [(proxy, "KEYS")],
            "tls.pem": [(proxy, "TLS")],
            "host.json": [(proxy, "HOST_FILE")],
            "replica.env": [(base, "REPLICA_KEY")],
            "client.env": [(examining, "CLIENT_KEY")],
            "audit.log": [(audit, "AUDIT_LOG")],
        }
        for name, users in places.items():
            for module, constant in users:
                monkeypatch.setattr(module, constant, folder / name)
        yield Rig(folder, stack)
