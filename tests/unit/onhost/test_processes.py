"""Who listens on a host."""

import os
import socket

from ocrfleet.onhost import processes


def test_a_listener_is_named_and_one_that_stops_during_the_look_is_no_stranger(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as staying, socket.create_server(("127.0.0.1", 0)) as leaving:
        ports = [each.getsockname()[1] for each in (staying, leaving)]
        monkeypatch.setattr(processes, "owners", lambda: leaving.close() or {})
        found = {each["port"]: each["process"] for each in processes.listeners()}
    assert found[ports[0]].endswith(f"(pid {os.getpid()})")
    assert ports[1] not in found
