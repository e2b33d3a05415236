"""Who may call a replica, on which routes, and by which of the model's names."""

import pytest

from ocrfleet.onhost import files, records
from ocrfleet.onhost.files import sha256
from ocrfleet.onhost.serve import engine_keys
from tests.unit.filtering.samples import chat, text

BODY, MODEL = chat(text("OCR:")), "PaddleOCR-VL-0.9B"
ROUTES = {"/health": None, "/metrics": None, "/v1/models": None, "/version": None}
ROUTES |= {"/v1/chat/completions": BODY, "/invocations": BODY, "/health ": BODY}


def statuses(engine, **caller):
    return [engine.ask(body, path.strip(), **caller)[0] for path, body in ROUTES.items()]


def test_behind_a_front_only_the_hosts_key_opens_a_replica(filtered):
    engine = filtered(api_key=False)
    assert statuses(engine) == [200, 200, 200, 200, 200, 404, 404]
    for caller in ({}, {"x_ocrfleet_key": ""}, {"x_ocrfleet_key": "another"}, {"authorization": "Bearer a key"}):
        assert statuses(engine, own=False, **caller) == [200, *[401] * 6]


def test_it_does_not_start_without_that_key(filtered, monkeypatch):
    monkeypatch.setenv("OCRFLEET_REPLICA_KEY", "")
    with pytest.raises(RuntimeError, match="OCRFLEET_REPLICA_KEY"):
        filtered()


def test_an_exposed_replica_asks_for_the_fleets_present_keys(filtered, tmp_path, monkeypatch):
    keys, shared = tmp_path / "keys", tmp_path / "engines/keys"
    monkeypatch.setattr(files, "RUN", tmp_path)
    monkeypatch.setattr(engine_keys, "HOST_FILE", keys)
    monkeypatch.setattr(engine_keys, "SHARED_KEYS", shared)
    monkeypatch.setattr(engine_keys, "ENGINE_USER", tmp_path.group())
    engine = filtered(expose="direct", on_host={"keys_file": str(shared)})
    records.write(keys, {"keys": {"keys": [{"sha256": sha256("old")}]}})
    engine_keys.refresh()
    assert not shared.exists() and engine.ask(BODY, own=False, authorization="Bearer old")[0] == 401
    engine_keys.share()
    assert shared.stat().st_mode & 0o777 == 0o640
    for header in ("Bearer old", "token old"):
        assert statuses(engine, own=False, authorization=header) == [200, 200, 200, 404, 200, 404, 404]
    ends = {"new": "2999-01-01", "expired": "2020-01-01"}
    records.write(keys, {"keys": {"keys": [{"sha256": sha256(key), "expires": end} for key, end in ends.items()]}})
    engine_keys.refresh()
    headers = ["Bearer new", "Bearer old", "Bearer expired", "Bearer ", "new", "Basic new", f"Bearer {sha256('new')}"]
    assert [engine.ask(BODY, own=False, authorization=each)[0] for each in headers] == [200, *[401] * 6]


def test_api_key_false_opens_an_exposed_replica_but_no_way_past_the_checks(filtered):
    engine = filtered(expose="direct", api_key=False)
    assert statuses(engine, own=False) == [200, 200, 200, 200, 200, 404, 404]
    assert engine.refused(BODY | {"n": 99}, own=False)[0] == "n"


def test_a_body_is_counted_against_the_fronts_limit_or_the_services(filtered):
    large, limit = chat(text("a" * (1 << 20))), "x_ocrfleet_max_body"
    status, reply = filtered().ask(large, **{limit: str(1 << 20)})
    assert status == 413 and "max_body_mb" in reply["error"]["message"]
    assert filtered().passed(large, **{limit: str(2 << 20)}) == large
    exposed = filtered(expose="direct", api_key=False, max_body_mb=1)
    assert exposed.ask(large, own=False, **{limit: str(2 << 20)})[0] == 413


def test_each_name_that_the_front_lists_becomes_the_engines_own(filtered):
    engine, names = filtered(expose="direct", api_key=False), f"{sha256('旧名')},{sha256('new')}"
    asked = [
        engine.passed(BODY | {"model": name}, x_ocrfleet_names=names)["model"] for name in ("旧名", "new", "other")
    ]
    assert asked == [MODEL, MODEL, "other"]
    assert engine.passed(BODY | {"model": "new"}, own=False, x_ocrfleet_names=names)["model"] == "new"
