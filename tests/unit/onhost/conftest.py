import pytest

from ocrfleet.onhost import files, prune, records, replica


@pytest.fixture
def host_folders(tmp_path, monkeypatch):
    """What a host keeps in /var/lib and /run lies in state/ and run/."""
    monkeypatch.setattr(records, "STATE", tmp_path / "state")
    for module in (prune, replica):
        monkeypatch.setattr(module, "SERVICES", tmp_path / "state/services")
    for module in (files, replica):
        monkeypatch.setattr(module, "RUN", tmp_path / "run")
