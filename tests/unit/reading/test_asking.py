import base64
import io
import threading

import pytest

from ocrfleet.errors import FleetError
from ocrfleet.filtering.openai_requests import OpenAIRules
from ocrfleet.filtering.pipeline_requests import PipelineRules
from ocrfleet.filtering.placeholders import Vocabulary
from ocrfleet.reading.asking import pool
from ocrfleet.reading.asking.attempts import read_page
from ocrfleet.reading.asking.client import Client, Endpoint, PageRefused
from ocrfleet.reading.pages import Page
from ocrfleet.site.recipe import Ask
from tests.unit.ocr.stand_in import Handler, StandIn, chat, pages, refusal
from tests.unit.reading.test_judging import prose, salad

GOOD, LOOP = prose(30), "and so on " * 80
BAD = {
    "noise": chat("!!!!!!"),
    "aborted": chat(GOOD[:40], "abort"),
    "empty": chat(None),
    "looping": chat(LOOP),
    "cut_off": chat(GOOD[:40], "length"),
}


class Front(Handler):
    """It names the replica that `answer` last chose."""

    def is_allowed(self):
        self.server.avoided.append(self.headers.get("x-ocrfleet-avoid"))
        return True

    def end_headers(self):
        if self.server.replica:
            self.send_header("x-ocrfleet-served-by", self.server.replica)
        super().end_headers()


@pytest.fixture
def serve(monkeypatch):
    """A server gives its answers in turn, and the last for ever."""
    monkeypatch.setattr(pool, "LONGEST_PAUSE", 0.01)
    servers = []

    def start(*answers, replica=None):
        servers.append(server := StandIn())
        server.RequestHandlerClass, server.avoided, server.replica = Front, [], replica
        server.answer = lambda number, body: answers[min(len(server.requests), len(answers)) - 1]
        return server

    yield start
    for server in servers:
        server.stop()


def pool_of(*servers, route="/v1", **ask):
    clients = [Client(Endpoint(each.url.replace("/v1", route), "m"), Ask(**ask), "OCR:", 10) for each in servers]
    return pool.Pool(dict.fromkeys(clients, 1), 5, threading.Event())


def slices(count=1, has_ink=True):
    (image,) = pages(0)
    image.save(packed := io.BytesIO(), "PNG")
    return [Page(packed.getvalue(), "image/png", image.size, 32 * n, has_ink) for n in range(count)]


def sampled(server):
    return [
        (body.get("temperature"), body.get("repetition_penalty") or body.get("repetitionPenalty"))
        for _, body in server.requests
    ]


def layout(text, figure=None):
    blocks = [{"block_label": "text", "block_bbox": [1, 2, 3, 4], "block_content": text}]
    images = {"imgs/a.jpg": base64.b64encode(figure).decode()} if figure else {}
    page = {"markdown": {"text": text, "images": images}, "prunedResult": {"parsing_res_list": blocks}}
    return 200, {"result": {"layoutParsingResults": [{**page, "outputImages": images}]}}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_reply_is_asked_again_elsewhere_with_the_same_sampling(serve, fault):
    bad, good = serve(BAD[fault]), serve(chat(GOOD))
    reading = read_page(slices(), pool_of(bad, good))
    assert (reading.text, reading.faults) == (GOOD, ())
    assert bad.requests == good.requests and len(bad.requests) == 1


@pytest.mark.parametrize("fault", BAD)
def test_a_reply_that_stays_bad_is_kept_and_named(serve, fault):
    server = serve(BAD[fault])
    reading = read_page(slices(), pool_of(server))
    assert reading.faults == (fault,)
    assert reading.text == (BAD[fault][1]["choices"][0]["message"]["content"] or "").strip()
    penalties = [1.05, 1.15] if fault == "looping" else [None, None]
    assert sampled(server) == list(zip([0, 0.2, 0.5, 0.8], [None, None, *penalties], strict=True))


def test_every_rung_passes_our_filter_and_stays_in_range(serve):
    server, pipeline = serve(chat(LOOP)), serve(layout("a\n<!-- block: looping -->\n<!-- block: cut off -->"))
    read_page(slices(), pool_of(server, temperature=1.6))
    assert read_page(slices(), pool_of(pipeline, route="/layout-parsing")).faults == ("looping", "cut_off")
    assert sampled(server) == [(1.6, None), (1.8, None), (2, 1.05), (2, 1.15)]
    assert sampled(pipeline) == [(None, None), (0.2, None), (0.5, 1.05), (0.8, 1.15)]
    assert all(OpenAIRules(Vocabulary(frozenset(), 9), ()).chat(body) == [] for _, body in server.requests)
    assert all(PipelineRules().parsing(body) == [] for _, body in pipeline.requests)


def test_a_blank_page_and_a_table_that_repeats_are_asked_once(serve):
    table = "<fcel>a<lcel><nl>" + "<fcel>0<fcel>0<nl>" * 40
    server = serve(chat(""), chat(table))
    blank, reading = read_page(slices(has_ink=False), pool_of(server)), read_page(slices(), pool_of(server))
    assert (blank.text, blank.faults, reading.faults, reading.raw, len(server.requests)) == ("", (), (), table, 2)
    assert reading.text == f'<table><tr><td colspan="2">a</td></tr>{"<tr><td>0</td><td>0</td></tr>" * 40}</table>'


def test_a_repeat_in_doubt_is_believed_when_other_sampling_counts_the_same(serve):
    rows = "\nCoffee 3.50"
    same = serve(chat("Bill" + rows * 20), chat("Bell" + rows * 20), replica="a")
    reading = read_page(slices(), pool_of(same))
    assert (reading.text, reading.faults, sampled(same)) == ("Bill" + rows * 20, (), [(0, None), (0.2, None)])
    other = serve(*(chat(rows * count) for count in (20, 31, 25, 40)))
    assert read_page(slices(), pool_of(other)).faults == ("looping",)


@pytest.mark.parametrize(
    ("route", "long", "short"),
    [
        ("/v1", chat("<fcel>0<fcel>0<nl>" * 90, "length"), chat("<fcel>0<fcel>0<nl>")),
        ("/v1", chat("Coffee 3.50\n" * 90, "length"), chat("Coffee 3.50")),
        ("/layout-parsing", layout("Coffee\n<!-- block: looping -->"), layout("Coffee")),
    ],
)
def test_no_penalty_is_let_drop_rows(serve, route, long, short):
    server = serve()
    server.answer = lambda number, body: short if sampled(server)[-1][1] else long
    assert "looping" in read_page(slices(), pool_of(server, route=route)).faults


def test_a_retry_is_not_good_for_being_short(serve):
    page = prose(500)
    reading = read_page(slices(), pool_of(serve(chat(page, "length"), chat(page[:900]))))
    assert (reading.text, reading.faults) == (page, ("cut_off",))
    reading = read_page(slices(), pool_of(serve(chat(salad(4000), "length"), chat(page[:900]))))
    assert (reading.text, reading.faults) == (page[:900].strip(), ())


def test_of_replies_with_the_same_fault_the_coolest_stays_unless_another_holds_clearly_more(serve):
    page = prose(500)
    server = serve(*(chat(page[:length], "length") for length in (1000, 2000, 2100, 1500)))
    assert read_page(slices(), pool_of(server)).text == page[:2000].strip()


def test_a_retry_that_is_refused_keeps_the_earlier_text(serve):
    reading = read_page(slices(), pool_of(serve(chat(GOOD, "length"), refusal(400, "no"))))
    assert (reading.text, reading.faults) == (GOOD, ("cut_off",))


def test_a_server_that_refuses_the_penalty_is_asked_without_it(serve):
    server = serve()
    server.answer = lambda number, body: (
        refusal(422, "Unknown field")
        if "repetition_penalty" in body
        else chat(GOOD if body["temperature"] > 0.6 else LOOP)
    )
    assert read_page(slices(), pool_of(server)).text == GOOD
    assert sampled(server)[2:] == [(0.5, 1.05), (0.5, None), (0.8, None)]


def test_a_noisy_replica_does_not_draw_the_pages(serve, monkeypatch):
    monkeypatch.setattr(pool, "pause", lambda failures: 600)
    noisy, good = serve(BAD["noise"]), serve(chat(GOOD))
    both = pool_of(noisy, good)
    assert {read_page(slices(), both).text for _ in range(10)} == {GOOD}
    assert len(noisy.requests) == 1


def test_the_rungs_of_a_hard_page_are_not_spent_on_a_noisy_replica(serve):
    noisy, good = serve(BAD["noise"]), serve(*[chat(LOOP)] * 3, chat(GOOD))
    assert read_page(slices(), pool_of(noisy, good)).text == GOOD
    assert len(noisy.requests) == 1


def test_a_front_is_told_to_avoid_the_replica_until_it_has_no_other(serve):
    front = serve(BAD["noise"], BAD["looping"], refusal(503, "none"), chat(GOOD))
    answer = front.answer
    front.answer = lambda *request: setattr(front, "replica", f"r{len(front.requests)}") or answer(*request)
    one = pool_of(front)
    assert read_page(slices(), one).text == read_page(slices(), one).text == GOOD
    assert front.avoided == [None, "r1", "r1", None, None]
    assert sampled(front)[:3] == [(0, None), (0, None), (0.2, None)]


@pytest.mark.parametrize(("token", "sent"), [("a/1", "a/1"), ("caf\xe9", None), ("a b", None), ("a" * 999, None)])
def test_only_a_plain_token_goes_back_and_only_to_its_own_endpoint(serve, token, sent):
    front, other = serve(BAD["noise"], replica=token), serve(BAD["noise"])
    read_page(slices(), pool_of(front, other))
    assert set(front.avoided[1:]) == {sent} and set(other.avoided) == {None}


def test_slices_are_joined_with_their_blocks_and_figures(serve):
    server = serve(layout('one <img src="imgs/a.jpg">', b"1"), layout("two ![](imgs/a.jpg) ![](b.jpg)", b"2"))
    reading = read_page(slices(2), pool_of(server, route="/layout-parsing"))
    assert reading.text == 'one <img src="slice-1/imgs/a.jpg">\n\ntwo ![](slice-2/imgs/a.jpg) ![](b.jpg)'
    assert reading.figures == reading.drawings == {"slice-1/imgs/a.jpg": b"1", "slice-2/imgs/a.jpg": b"2"}
    assert [block.box for block in reading.blocks] == [(1, 2, 3, 4), (1, 34, 3, 36)]


def test_a_slice_that_is_refused_leaves_a_named_gap(serve):
    server = serve(chat("one"), refusal(400, "too wide"), chat("<fcel>three", "length"))
    reading = read_page(slices(3), pool_of(server))
    gap = "one\n\n<!-- pixel rows 32 to 64: not read -->\n\n"
    assert (reading.text, reading.raw) == (gap + "<table><tr><td>three</td></tr></table>", gap + "<fcel>three")
    assert (reading.faults, reading.tokens) == (("cut_off", "partly_read"), 4) and "too wide" in reading.error


def test_nothing_read_is_a_refusal_and_a_wrong_key_ends_the_batch(serve):
    with pytest.raises(PageRefused, match="too wide"):
        read_page(slices(2, has_ink=False), pool_of(serve(chat(""), refusal(400, "too wide"))))
    with pytest.raises(FleetError, match="401") as caught:
        read_page(slices(2), pool_of(serve(chat("one"), refusal(401, "who"))))
    assert not isinstance(caught.value, PageRefused)


def test_a_429_is_tried_again_no_sooner_than_it_asks(serve):
    server, waits = serve((*refusal(429, "slow down"), [("Retry-After", "3")]), chat(GOOD)), []
    patient = pool_of(server)
    patient._errand.stop.wait = waits.append
    assert read_page(slices(), patient).text == GOOD
    assert len(waits) == 1 and 3 <= waits[0] <= 3.75
