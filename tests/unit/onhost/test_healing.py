import os
from pathlib import Path

import pytest

from ocrfleet.onhost import audit, lease, processes, system
from ocrfleet.onhost.layout import GATEWAY
from ocrfleet.onhost.quality import experiment, heal
from ocrfleet.onhost.serve import haproxy, pool
from ocrfleet.onhost.serve.hooks import pause
from ocrfleet.onhost.serve.replica import IN, LEAVING, OUT, QUEUED
from ocrfleet.plan.waves.order import Policy, Slot
from tests.unit.onhost.rig import PARSE, eventually


@pytest.mark.parametrize(("failures", "seconds"), [(0, 0), (1, 0), (2, 5), (3, 10), (7, 160), (8, 300), (10**6, 300)])
def test_restarts_back_off(failures, seconds):
    assert pause(failures) == seconds


def test_a_drained_replica_is_no_canary_and_goes_last():
    slots = [Slot("a", 0, False, True, 0, aside=True), *(Slot("a", n, True, True, n) for n in (1, 2, 3))]
    waves, stuck = Policy(2, pooled=True).forecast(slots, ())
    assert [[slot.device for slot in wave] for wave in waves] == [[1], [2], [3], [0]]
    assert stuck == []


@pytest.fixture
def asked(rig, monkeypatch):
    """What healing asks of systemd: the verb and the unit."""
    asked, attempt = [], system.attempt

    def noting(argv, *more):
        if argv[0] != "systemctl":
            return attempt(argv, *more)
        asked.append((argv[1], argv[-1]))
        return 0, ""

    monkeypatch.setattr(system, "attempt", noting)
    monkeypatch.setattr(lease, "holder", lambda: None)
    monkeypatch.setattr(experiment, "resume", lambda: None)
    return asked


def test_a_last_replica_that_misreads_is_out_with_all_it_holds_until_it_reads(rig, asked):
    each, engine = rig.replica()
    rig.front(each)
    rig.gateway("ocr")
    waiting = [rig.hold(GATEWAY, engine), rig.hold("ocr", engine), rig.threads.submit(rig.outcome, "ocr")]
    eventually(lambda: haproxy.stats("ocr")["replicas/BACKEND"]["qcur"] == "1")
    engine.text = "!!!!"
    heal.run()
    engine.release.set()
    assert [outcome.result() for outcome in waiting[:2]] == [502, 502]
    assert waiting[2].result() in (None, 503)
    assert asked == [("try-restart", each.unit)]
    # Neither a drain, nor its next start, nor a reload lets it back.
    pool.move(each, LEAVING)
    assert each.live["stage"] == OUT
    pool.move(each, QUEUED, start="second")
    for _ in range(2):
        for reply in (rig.post("ocr"), rig.post(GATEWAY)):
            assert reply.status_code == 503 and "misread" in reply.json()["error"]["message"]
        rig.reload("ocr")
    pool.move(each, IN)
    eventually(lambda: rig.post(GATEWAY).status_code == 200)
    pool.move(each, OUT)
    assert "misread" not in rig.post("ocr").text


def test_it_is_out_during_a_deploy_and_while_its_sibling_is_still_being_gated(rig, asked, monkeypatch):
    (bad, garbling), (slow, thinking) = rig.replica(), rig.replica(device=1)
    rig.front(bad, slow)
    monkeypatch.setattr(lease, "holder", lambda: {"name": "a deployer"})
    garbling.text, thinking.stuck = "!!!!", True
    healing = rig.threads.submit(heal.run)
    eventually(lambda: bad.live["stage"] == OUT)
    thinking.release.set()
    healing.result()
    assert not any("!!!!" in rig.post("ocr").text for _ in range(6))
    assert asked == []
    monkeypatch.setattr(lease, "holder", lambda: None)
    heal.run()
    assert asked == [("try-restart", bad.unit)]


def test_an_engine_is_killed_whose_garbage_would_pass_a_fronts_earlier_process(rig, asked):
    each, engine = rig.replica()
    rig.front(each)
    rig.hold("ocr", engine)
    rig.reload("ocr")
    engine.text = "!!!!"
    heal.run()
    assert asked[0] == ("kill", each.unit)


@pytest.mark.parametrize("why", ["warn", "damaged", "empty", "refused", "vlm down", "vlm refuses"])
def test_nobody_is_taken_out_without_proof(rig, asked, why):
    vlm = rig.engine()
    vlm.status = 401
    more = {"engine": "pipeline", "vlm": {"origin": f"http://127.0.0.1:{vlm.server_port}", "model": "m"}}
    each, engine = rig.replica(gate={"mode": "warn" if why == "warn" else "enforce"}, **more if "vlm" in why else {})
    engine.text = "!!!!"
    if why in ("damaged", "empty"):
        Path(each.current).with_name("pages.json").write_text("{}" if why == "empty" else "{")
    elif why != "warn":
        engine.status = 401 if why == "refused" else 500
    if why == "vlm down":
        vlm.close()
    heal.run()
    assert (each.live["stage"], asked) == (IN, [])
    assert each.live["warning"] and not each.live.get("strikes")


def test_a_silent_pipeline_is_left_alone_for_as_long_as_a_document_may_take(rig, asked, monkeypatch):
    each, engine = rig.replica(engine="pipeline", gate={"timeout": 0.3})
    rig.front(each, engine="pipeline")
    engine.stuck, now = True, audit.clock()
    rig.hold("ocr", engine, PARSE)
    for seconds, expected in ((0, []), (1700, []), (1900, [("restart", each.unit)])):
        monkeypatch.setattr(audit, "clock", lambda seconds=seconds: now + seconds)
        heal.run()
        assert asked == expected


def test_a_silent_pipeline_with_nothing_in_hand_is_restarted(rig, asked):
    each, engine = rig.replica(engine="pipeline", gate={"timeout": 0.3})
    engine.stuck = True
    heal.run()
    assert asked == [("restart", each.unit)]


def test_pipelines_near_their_cap_are_recycled_one_at_a_time_with_no_strike(rig, asked, monkeypatch):
    monkeypatch.setattr(processes, "owners", lambda: {os.getpid(): "ours"})
    used, memory = processes.memory("ours"), processes.memory
    monkeypatch.setattr(processes, "memory", lambda unit: memory("ours"))
    caps = [used * 4, None, int(used * 1.1), used]
    *_, second, first = (rig.replica(device=device, memory_cap=cap)[0] for device, cap in enumerate(caps))
    for _ in range(2):
        heal.run()
        assert asked == [("restart", first.unit)]
    assert not first.live.get("strikes") and not first.live.get("error")
    waits = []
    monkeypatch.setattr(pool, "wait_until_idle", lambda port, timeout: waits.append(timeout))
    pool.drain(first)
    assert waits == [pool.LONGEST_REQUEST_SECONDS]
    pool.move(first, IN)
    heal.run()
    assert asked[1:] == [("restart", second.unit)]
    pool.move(second, IN)
    heal.run()
    assert len(asked) == 2
