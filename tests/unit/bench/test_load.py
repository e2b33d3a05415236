"""The load loop and its figures."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocrfleet.bench.workload import Pages, path_of
from ocrfleet.onhost.quality import load, measuring
from ocrfleet.onhost.quality.load import CUT_OFF, ERROR, LOOP, READ, Reply, Request
from ocrfleet.site.model import Service
from ocrfleet.sitefile import load_recipe


def steady(clients, latency, until, outcomes=(READ,)):
    outcome = itertools.cycle(outcomes)
    return [
        Request(turn * latency + client / 100, (turn + 1) * latency + client / 100, Reply(next(outcome), "no", 10))
        for client in range(clients)
        for turn in range(int(until / latency) + 2)
    ]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(1, 8), st.floats(0.1, 30), st.floats(1, 5), st.floats(0.5, 20))
def test_the_rate_is_right_wherever_the_edges_fall(clients, latency, opened, seconds):
    found = load.figures(steady(clients, latency, opened + seconds), opened, seconds)
    assert found["pages_per_second"] == pytest.approx(clients / latency, abs=1e-4)
    assert found["p50"] in (None, pytest.approx(latency, abs=1e-4))


def test_failures_are_counted_and_are_no_pages():
    found = load.figures(steady(1, 1, 6, (READ, ERROR, LOOP, CUT_OFF)), 0, 8)
    assert [found[key] for key in ("pages_per_second", "pages", "errors", "loops", "cut_off")] == [0.25, 2, 2, 2, 2]


def test_percentiles_are_by_rank():
    assert [load.percentile(range(1, 101), share) for share in (0.5, 0.9, 0.99)] == [50, 90, 99]
    assert [load.percentile([3], 0.99), load.percentile([], 0.5)] == [3, None]


def test_a_step_has_all_its_clients_in_flight_and_covers_its_window():
    together = threading.Barrier(4)

    def read(client, number):
        if number < 4:
            together.wait(30)
        return Reply(READ, "")

    step = load.Tally(read, 4, 0.02, lambda: False)
    assert step.run()["requests"] >= 4
    assert sum(each.ended >= step.opened + 0.02 for each in step.requests) >= 4


def test_a_sweep_stops_at_a_dead_server_and_when_told():
    assert load.sweep(lambda *_: Reply(ERROR, "refused"), 1, [1, 2], 3600) == {"error": "refused"}
    asked = []
    found = load.sweep(lambda *_: asked.append(1) or Reply(READ, ""), 1, [1, 2], 3600, lambda: len(asked) > 9)
    assert found == {"error": "it was interrupted"}


def chat(text, reason="stop"):
    return json.dumps({"choices": [{"message": {"content": text}, "finish_reason": reason}]})


@pytest.mark.parametrize(
    ("status", "content", "outcome"),
    [
        (200, chat("fine \ud800"), READ),
        (200, chat("half a", "length"), CUT_OFF),
        (200, chat("again " * 100, "length"), LOOP),
        (200, "[]", ERROR),
        (503, "<html>", ERROR),
        (200, json.dumps({"result": {"layoutParsingResults": [{"prunedResult": {"parsing_res_list": []}}]}}), READ),
    ],
)
def test_what_an_answer_counts_as(status, content, outcome):
    reply = measuring.reader(lambda *_: (status, content), ["{}"])(0, 0)
    assert reply.outcome == outcome
    assert "\ud800" not in reply.text


def test_no_two_requests_look_alike_to_a_cache_and_a_limit_that_does_not_fit_is_dropped():
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            crowded = "max_tokens" in seen[-1]
            self.send_response(400 if crowded else 200)
            self.end_headers()
            self.wfile.write(b"'max_tokens' is too large" if crowded else chat("text").encode())

    service = Service(**dict(load_recipe("paddleocr-vl-atlas")), name="ocr", recipe="", hosts=[])
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        read = measuring.reader(measuring.post_to(server.server_port, path_of(service)), Pages([]).bodies(service))
        replies = [read(0, number) for number in range(3)]
        server.shutdown()
    assert replies == [Reply(READ, "text")] * 3
    assert len(seen) == 4
    assert len({body["cache_salt"] for body in seen}) == 3
    assert len({body["messages"][0]["content"][0]["uuid"] for body in seen}) == 3
