"""Each protocol of one server."""

import base64
import functools
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ocrfleet import ocr
from tests.unit.documents.conftest import JOBS, KEY, Server, ended, job_pages, job_texts, pdf, submit
from tests.unit.ocr.stand_in import StandIn, chat, refusal
from tests.unit.onhost.rig import eventually

MARKDOWN = {"accept": "text/markdown"}


@pytest.fixture(scope="module")
def shared(code, tmp_path_factory):
    model = StandIn()
    server = Server(code, tmp_path_factory.mktemp("home"), model, max_pages=50, media_domains=["127.0.0.1"]).admit()
    yield server, model, model.answer
    server.stop()
    model.stop()


@pytest.fixture
def one(shared):
    server, model, answer = shared
    model.answer, model.requests, server.model = answer, [], model
    yield server
    eventually(lambda: not server.on_disk("scratch"))


def encoded(content):
    return base64.b64encode(content).decode()


def as_own(http, content):
    return http.post("/v1/documents", files={"file": ("a.pdf", content)})


def as_mistral(http, content, **more):
    document = {"type": "document_url", "document_url": f"data:application/pdf;base64,{encoded(content)}"}
    return http.post("/v1/ocr", json={"model": "mistral-ocr-latest", "document": document, **more})


def as_paddle(http, content, **more):
    return http.post("/layout-parsing", json={"file": encoded(content), "fileType": 0, **more})


def as_job(http, content):
    return http.post(JOBS, files={"file": ("a.pdf", content)})


def texts(http, content):
    """By each protocol."""
    parsed = as_paddle(http, content).json()["result"]["layoutParsingResults"]
    return [
        http.post("/v1/documents", content=content, headers=MARKDOWN).text.strip().split("\n\n"),
        [page["markdown"] for page in as_mistral(http, content).json()["pages"]],
        [page["markdown"]["text"] for page in parsed],
        [page["prunedResult"]["parsing_res_list"][0]["block_content"] for page in parsed],
        job_texts(http, submit(http, content)),
    ]


def test_pages_are_read_at_once_and_come_back_in_order(one):
    together = threading.Barrier(6)

    def answer(number, body):
        together.wait(20)
        time.sleep((6 - number) / 100)
        return chat(f"页 {number}")

    one.model.answer = answer
    assert texts(one.http, pdf(*range(6))) == [[f"页 {number}" for number in range(6)]] * 5


def test_it_gives_what_the_ocr_command_writes(one, tmp_path):
    (tmp_path / "a.pdf").write_bytes(content := pdf(1, 2, 3))
    (tmp_path / "r.yml").write_text("extends: lightonocr-cuda\nask: {dpi: 72}")
    one.model.answer = lambda number, body: chat("word " * 900, "length") if number == 2 else chat(f"page {number}")
    ocr.read_documents([str(tmp_path / "a.pdf")], tmp_path / "out", url=one.model.url, recipe=str(tmp_path / "r.yml"))
    assert (
        one.http.post("/v1/documents", content=content, headers=MARKDOWN).text
        == (tmp_path / "out/a.pdf.md").read_text()
    )
    ours, theirs = as_own(one.http, content).json(), json.loads((tmp_path / "out/a.pdf.json").read_text())
    for each in (ours, theirs):
        del each["source"]
        each["pages"] = [{**page, "seconds": 0} for page in each["pages"]]
    assert ours == theirs


def test_a_page_that_was_not_read_is_marked_in_every_protocol(one):
    one.model.answer = lambda number, body: refusal(400, "no") if number == 2 else chat(f"page {number}")
    for found in texts(one.http, pdf(1, 2, 3)):
        assert [each.strip() for each in found] == ["page 1", "<!-- page 2: not read -->", "page 3"]
    reply = as_own(one.http, pdf(1, 2, 3))
    assert "answered 400: no" in reply.json()["pages"][1]["error"]
    assert (reply.headers["x-ocrfleet-pages"], reply.headers["x-ocrfleet-marked-pages"]) == ("2", "1")
    assert as_own(one.http, pdf(2)).status_code == 400
    assert "No page could be read" in ended(one.http, submit(one.http, pdf(2)))["errorMsg"]


@pytest.mark.parametrize(
    ("post", "message"),
    [
        (as_own, lambda reply: reply["error"]["message"]),
        (as_mistral, lambda reply: reply["object"] == "error" and reply["message"]),
        (as_paddle, lambda reply: reply["errorCode"] and reply["errorMsg"]),
        (as_job, lambda reply: reply["code"] and reply["msg"]),
    ],
)
def test_refusals_have_each_protocols_form(one, post, message):
    cases = [(b"", 400, "empty"), (b"PK\x03\x04word/a.xml", 400, "Office"), (pdf(1)[:300], 400, "damaged")]
    for content, code, words in [*cases, (pdf(*[1] * 51), 413, "documents.max_pages")]:
        reply = post(one.http, content)
        assert reply.status_code == code
        assert words in message(reply.json())
    assert one.model.requests == []


def test_each_protocol_counts_pages_in_its_own_way(one):
    content = pdf(1, 2, 3, 4)
    assert one.http.post("/v1/documents?pages=2,4-9", content=content, headers=MARKDOWN).text == "page 2\n\npage 4\n"
    reply = one.http.post("/v1/documents", files={"file": content}, data={"pages": "3"})
    assert [page["page"] for page in reply.json()["pages"]] == [3]
    for pages in ([0, 2], "0,2"):
        found = as_mistral(one.http, content, pages=pages).json()["pages"]
        assert [(page["index"], page["markdown"]) for page in found] == [(0, "page 1"), (2, "page 3")]
    assert job_texts(one.http, submit(one.http, content, pageRanges="2--2")) == ["page 2", "page 3"]


def test_a_model_with_no_layout_gets_no_box(one):
    (page,) = as_paddle(one.http, pdf(8)).json()["result"]["layoutParsingResults"]
    assert page["prunedResult"]["parsing_res_list"] == [
        {"block_label": "text", "block_content": "page 8", "block_id": 0}
    ]
    assert (page["prunedResult"]["width"], page["markdown"]["images"]) == (80, {})


def test_a_pipelines_boxes_and_figures_are_passed_on(start, model):
    block = {"block_label": "image", "block_content": "", "block_bbox": [1, 2, 10, 20]}
    markdown = {"text": 'Look <img src="imgs/a.jpg">', "images": {"imgs/a.jpg": encoded(b"a figure")}}
    page = {"markdown": markdown, "prunedResult": {"parsing_res_list": [block]}}
    model.answer = lambda number, body: (200, {"result": {"layoutParsingResults": [page]}})
    http, name = start(is_pipeline=True).admit().http, "page-0001-figure-1.jpg"
    (found,) = as_paddle(http, pdf(1), useChartRecognition=True, outputFormats=["docx"]).json()["result"][
        "layoutParsingResults"
    ]
    assert found["markdown"] == {"text": f'Look <img src="{name}">', "images": {name: encoded(b"a figure")}}
    # At PaddleX's 144 dpi.
    assert found["prunedResult"]["parsing_res_list"][0]["block_bbox"] == [2, 4, 20, 40]
    assert model.requests[0][1].keys() == {"file", "fileType", "useChartRecognition"}
    assert http.get(job_pages(http, submit(http, pdf(1)))[0]["markdown"]["images"][name]).content == b"a figure"
    (image,) = as_mistral(http, pdf(1), include_image_base64=True).json()["pages"][0]["images"]
    assert (image["id"], image["image_base64"]) == (name, f"data:image/jpeg;base64,{encoded(b'a figure')}")


def test_files_and_jobs_belong_to_their_key(one):
    http, other = one.http, {"x-ocrfleet-owner": "b"}
    file = http.post("/v1/files", files={"file": ("报告.pdf", pdf(5))}, data={"purpose": "ocr"}).json()
    job, url = submit(http, pdf(6), batchId="b/1"), http.get(f"/v1/files/{file['id']}/url").json()["url"]
    assert file["filename"] == "报告.pdf"
    for document in ({"file_id": file["id"]}, {"document_url": url}):
        assert http.post("/v1/ocr", json={"document": document}).json()["pages"][0]["markdown"] == "page 5"
        assert http.post("/v1/ocr", json={"document": document}, headers=other).status_code == 404
    for route in (f"/v1/files/{file['id']}", url, f"{JOBS}/{job}"):
        assert [http.get(route, headers=each).status_code for each in ({}, other)] == [200, 404]
    listed = [http.get(f"{JOBS}/batch/b/1", headers=each).json()["data"]["extractResult"] for each in ({}, other)]
    assert [[each["jobId"] for each in jobs] for jobs in listed] == [[job], []]
    link = ended(http, job)["resultUrl"]["jsonUrl"]
    assert [http.get(each).status_code for each in (link, link[:-1], link.partition("?")[0])] == [200, 404, 404]
    assert [http.delete(f"/v1/files/{file['id']}", headers=each).status_code for each in (other, {}, {})] == [
        404,
        200,
        404,
    ]
    assert file["id"] not in one.on_disk("files")


def test_a_url_is_fetched_only_from_media_domains(one, tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf(7))
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        threading.Thread(target=web.serve_forever, args=(0.01,)).start()
        try:
            for host, code in (("127.0.0.1", 200), ("localhost", 400)):
                url = f"http://{host}:{web.server_port}/a.pdf"
                asked = {
                    "/v1/ocr": {"document": {"document_url": url}},
                    "/layout-parsing": {"file": url},
                    JOBS: {"fileUrl": url},
                }
                for route, body in asked.items():
                    reply = one.http.post(route, json=body)
                    assert (reply.status_code, "media_domains" in reply.text) == (code, code == 400)
        finally:
            web.shutdown()
    eventually(lambda: not one.on_disk("jobs"))


def test_a_large_file_in_json_is_read_and_a_larger_one_refused(one):
    content = pdf(3).replace(b"\n", b"\n%" + b"x" * (3 << 20) + b"\n", 1)
    assert as_mistral(one.http, content).json()["pages"][0]["markdown"] == "page 3"
    reply = one.http.post("/v1/documents", content=iter([content]), headers={"x-ocrfleet-max-body": str(1 << 20)})
    assert (reply.status_code, "max_body_mb" in reply.text) == (413, True)


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/v1/ocr", b"{"),
        ("/v1/ocr", b"[]"),
        ("/v1/ocr", b'{"document": {}}'),
        ("/v1/ocr", b'{"document": {"file_id": "x"}, "pages": [-1]}'),
        ("/v1/ocr", b'{"document": {"file_id": "x"}, "document_annotation_format": {"type": "json_schema"}}'),
        ("/layout-parsing", b'{"file": 3}'),
        ("/layout-parsing", b'{"file": "*"}'),
        ("/v1/files", b"a file"),
        (JOBS, b"{}"),
        (JOBS, b'{"fileUrl": "a", "model": "PP-OCRv5"}'),
        (JOBS, b'{"fileUrl": "a", "optionalPayload": "["}'),
    ],
)
def test_bad_requests_get_a_400(one, route, body):
    assert one.http.post(route, content=body).status_code == 400


def test_only_the_front_is_answered_and_the_routes_are_described(one):
    assert one.http.post("/v1/documents", content=pdf(1), headers={"x-ocrfleet-key": "x"}).status_code == 401
    assert one.http.get("/layout-parsing").json()["errorCode"] == 405
    paths = one.http.get("/openapi.json").json()["paths"]
    for route in ("/v1/documents", "/v1/ocr", "/v1/files", "/layout-parsing", JOBS):
        assert paths[route]["post"]["requestBody"]["content"]


def test_the_pages_of_a_client_that_hangs_up_stop(one):
    go_on, content = threading.Event(), pdf(*range(50))
    one.model.answer = lambda number, body: go_on.wait(30) and chat("late")
    with socket.create_connection(("127.0.0.1", one.port)) as client:
        head = (
            f"POST /v1/documents HTTP/1.1\r\nHost: a\r\nx-ocrfleet-key: {KEY}\r\nContent-Length: {len(content)}\r\n\r\n"
        )
        client.sendall(head.encode() + content)
        eventually(lambda: len(one.model.requests) >= 8)
    eventually(lambda: not one.on_disk("scratch"))
    go_on.set()
    assert as_own(one.http, pdf(99)).status_code == 200
    assert len(one.model.requests) < 25


def test_a_short_document_passes_a_long_one_and_pages_carry_their_delay(one):
    go_on = threading.Event()
    one.model.answer = lambda number, body: (number == 99 or go_on.wait(30)) and chat(f"page {number}")
    one.model.delays.clear()
    with ThreadPoolExecutor() as threads:
        long = [
            threads.submit(one.http.post, "/v1/documents", content=pdf(*range(40)), headers={"x-ocrfleet-delay": delay})
            for delay in ("0", "120")
        ]
        eventually(lambda: len(one.model.requests) >= 18)
        assert as_own(one.http, pdf(99)).json()["pages"][0]["text"] == "page 99"
        go_on.set()
        assert [len(each.result().json()["pages"]) for each in long] == [40, 40]
    assert one.model.delays == {None, "39", "159"}


def test_no_text_and_no_link_is_logged(one):
    one.model.answer = lambda number, body: chat("confidential") if number == 1 else refusal(400, "confidential")
    texts(one.http, pdf(1, 2))
    assert [line for line in one.log.read_text().splitlines() if not line.startswith("INFO:") or "secret" in line] == []
