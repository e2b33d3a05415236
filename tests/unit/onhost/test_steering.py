"""A request that names the source of a bad reply goes elsewhere, through real HAProxy."""

import re
import signal
import socket

import pytest

from ocrfleet.onhost.layout import GATEWAY
from ocrfleet.onhost.serve import haproxy, path, pool
from ocrfleet.onhost.serve.replica import ASIDE, IN, LEAVING, OUT
from ocrfleet.plan.render import render
from ocrfleet.plan.traffic.proxies import Member
from ocrfleet.reading.asking.client import AVOID, SERVED_BY
from tests.unit.onhost.rig import eventually

# With three to choose from, one is missed once in ten million runs.
TRIES = 45


def source(rig, name, avoid=None):
    reply = rig.post(name, **({AVOID: avoid} if avoid else {}))
    assert reply.status_code == 200
    return reply.headers.get(SERVED_BY)


def sources(rig, name, avoid=None, tries=TRIES):
    return {source(rig, name, avoid) for _ in range(tries)}


def hosts(rig, *names):
    """Each with one replica, behind a gateway. By name: the replica, its engine and its token."""
    made = {name: rig.replica(name) for name in names}
    for name, (each, engine) in made.items():
        engine.text = name
        rig.front(each)
    rig.gateway(*names)
    eventually(lambda: all(rig.member(name)["weight"] == "1" for name in names))
    replies = [rig.post(GATEWAY) for _ in range(3 * len(names))]
    tokens = {reply.json()["choices"][0]["message"]["content"]: reply.headers[SERVED_BY] for reply in replies}
    return {name: (*made[name], tokens[name]) for name in names}


def test_a_front_spreads_retries_over_its_other_ready_replicas(rig):
    made = {device: rig.replica(device=device)[0] for device in (0, 1, 5, 11)}
    rig.front(*made.values())
    everyone = {f"front/{device}" for device in made}
    assert sources(rig, "ocr", tries=8) == everyone
    assert sources(rig, "ocr", "front/1") == everyone - {"front/1"}
    pool.move(made[0], LEAVING)
    pool.move(made[5], ASIDE)
    assert sources(rig, "ocr", "front/1", 15) == {"front/11"}
    pool.move(made[0], OUT)
    pool.move(made[11], OUT)
    assert sources(rig, "ocr", "front/1", 5) == {"front/1"}


def test_a_malformed_token_leaves_a_request_to_least_connections(rig):
    hosts(rig, "a", "b")
    (first, engine), (second, _) = rig.replica(), rig.replica(device=1)
    pool.move(second, OUT)
    rig.front(first, second, concurrency=8)
    # More than one, since a request may still count just after its reply.
    for _ in range(4):
        rig.hold("ocr", engine)
    pool.move(second, IN)
    for token in ("/", "front", "front/", "front/x", "front/99", "front/-1", "a, b/c", "%[src]/%ci", "x" * 4000):
        assert sources(rig, "ocr", token, 3) == {"front/1"}
        assert source(rig, GATEWAY, token)


def test_a_gateway_spreads_retries_over_the_hosts_that_offer_a_replica(rig):
    made = hosts(rig, "a", "b", "c", "d")
    a, b, c, d = (token for _, _, token in made.values())
    assert all(re.fullmatch("[0-9a-f]{12}/0", token) for token in (a, b, c, d))
    assert sources(rig, GATEWAY, a) == {b, c, d}
    pool.move(made["b"][0], LEAVING)
    rig.masters["c"].send_signal(signal.SIGUSR1)
    eventually(lambda: rig.member("b")["status"].startswith("DRAIN") and rig.member("c")["status"] == "DOWN")
    assert sources(rig, GATEWAY, a, 15) == {d}
    pool.move(made["d"][0], OUT)
    eventually(lambda: rig.member("d")["status"].startswith("DRAIN"))
    assert sources(rig, GATEWAY, a, 5) == {a}
    pool.move(made["b"][0], IN)
    eventually(lambda: rig.member("b")["status"] == "UP")
    assert sources(rig, GATEWAY, a, 5) == {b}


def test_a_withdrawn_host_gets_no_retry_after_a_reload(rig):
    made = hosts(rig, "bad", "gone", "there")
    pool.move(made["gone"][0], OUT)
    eventually(lambda: rig.member("gone")["status"].startswith("DRAIN"))
    # So that only the saved state can tell.
    rig.masters["gone"].send_signal(signal.SIGUSR1)
    rig.masters["gone"].wait()
    with socket.create_server(("127.0.0.1", rig.ports["gone"])):
        rig.gateway("bad", "gone", "there", pool="pool-b")
        assert sources(rig, GATEWAY, made["bad"][2], 15) == {made["there"][2]}


def test_status_sees_each_member_once(rig):
    hosts(rig, "ocr.a.1", "ocr.b.2")
    assert path.member_faults().keys() == {"ocr.a", "ocr.b"}


def test_behind_a_gateway_the_only_host_takes_its_other_replica(rig):
    rig.front(rig.replica()[0], rig.replica(device=1)[0])
    rig.gateway("ocr")
    first, second = sources(rig, GATEWAY, tries=4)
    assert sources(rig, GATEWAY, first, 8) == {second}


@pytest.mark.parametrize("name", ["ocr", GATEWAY])
def test_a_retry_waits_its_turn_and_moves_on_when_its_choice_leaves(rig, name):
    if name == GATEWAY:
        (bad, _, token), (good, engine, _) = hosts(rig, "bad", "good").values()
        if not rig.member("good")["slim"]:
            pytest.skip("with HAProxy 2.2, requests wait at the fronts")
    else:
        (bad, _), (good, engine), token = rig.replica(), rig.replica(device=1), "front/0"
        rig.front(bad, good)
    held = [rig.threads.submit(rig.post, name, b"hold", **{AVOID: token}) for _ in range(2)]
    eventually(lambda: len(engine.held) == 2)
    waiting = rig.threads.submit(source, rig, name, token)
    eventually(lambda: any(row["qcur"] == "1" for row in haproxy.stats(name).values()))
    pool.move(good, OUT)
    assert waiting.result() == token
    engine.release.set()
    assert [each.result().status_code for each in held] == [200, 200]


def test_a_retry_whose_choice_has_just_died_is_served(rig):
    (bad, _), (dead, engine) = rig.replica(), rig.replica(device=1)
    rig.front(bad, dead)
    engine.close()
    assert sources(rig, "ocr", "front/0", 3) == {"front/0"}


def test_fronts_that_know_no_tokens_are_still_told_apart(rig):
    made = hosts(rig, "a", "b")
    for name in made:
        config = (rig.folder / f"{name}.cfg").read_text()
        (rig.folder / f"{name}.cfg").write_text(re.sub(f".*({AVOID}|{SERVED_BY}).*", "", config))
        rig.reload(name)
        assert source(rig, name) is None
    eventually(lambda: len(sources(rig, GATEWAY, tries=4)) == 2)
    first, second = sources(rig, GATEWAY, tries=4)
    assert sources(rig, GATEWAY, first, 8) == {second}


def test_a_gateways_configuration_is_linear_in_its_members():
    def size(count):
        members = {f"host{number:04}": Member(address="192.0.2.1", port=80) for number in range(count)}
        return len(render("gateway.cfg", name=GATEWAY, listeners={}, pools={"pool": members}, tls=False, opened=[]))

    assert size(1000) - size(10) == 99 * (size(20) - size(10))
