"""Where a switch that fails leaves its replica. systemd's part is tested in the lab."""

import pytest

from ocrfleet.onhost import audit, records
from ocrfleet.onhost.serve import switch
from ocrfleet.onhost.serve.replica import LocalReplica

OLD, NEW = "/opt/ocrfleet/instances/old/0", "/opt/ocrfleet/instances/new/0"


@pytest.mark.parametrize(
    ("quarantine", "fallback", "steps", "verdict"),
    [
        (False, OLD, [("move", NEW), ("move", OLD)], "reverted"),
        (False, None, [("move", NEW), ("move", None)], "reverted"),
        (True, OLD, [("move", NEW), ("point at", OLD), "stop"], "failed"),
        (True, None, [("move", NEW), ("move", None)], "reverted"),
    ],
)
def test_it_goes_back_or_is_retired(host_folders, monkeypatch, quarantine, fallback, steps, verdict):
    replica, taken = LocalReplica("ocr", 0), []

    def move(_, target):
        taken.append(("move", target))
        return "it misreads" if target == NEW else None

    monkeypatch.setattr(switch, "move", move)
    monkeypatch.setattr(switch, "point_at", lambda _, instance: taken.append(("point at", instance)))
    monkeypatch.setattr(switch, "stop", lambda _: taken.append("stop"))
    monkeypatch.setattr(audit, "record", lambda *_, **__: None)
    if quarantine:
        records.write(replica.drained_file, {"quarantine": True})
    replica.record_switch({"from": fallback, "to": NEW, "phase": "switching", "verdict": None, "by": "ops"})
    switch.run("ocr", "0")
    assert taken == steps
    assert (replica.last_switch["verdict"], replica.last_switch["error"]) == (verdict, "it misreads")
