"""No engine fetches a client's URL. The filter does, from media_domains alone."""

import base64

import pytest

from tests.unit.filtering.samples import chat, image

PAGE = b"%PDF-1.7 a page"
ENCODED = base64.b64encode(PAGE).decode()
OPEN = {"media_domains": ["127.0.0.1"]}


def exporting(url):
    return {"pages": [{"prunedResult": {}, "markdownImages": {"a.jpg": url}}], "outputFormats": ["docx"]}


WAYS = [
    ("cuda", "/v1/chat/completions", lambda url: chat(image(url))),
    ("cuda-genai", "/v1/chat/completions", lambda url: chat({"image_url": url, "uuid": "1"})),
    ("pipeline", "/layout-parsing", lambda url: {"file": url}),
    ("pipeline", "/restructure-pages", exporting),
]


@pytest.mark.parametrize(("recipe", "path", "body"), WAYS)
def test_nothing_is_fetched_by_default(filtered, web, recipe, path, body):
    for url in (f"{web.url}/page", f" {web.url}/page", f"{web.url}/page".upper()):
        assert "media_domains" in filtered(recipe).refused(body(url), path)[1]
    assert web.asked == []


@pytest.mark.parametrize(("recipe", "path", "body"), WAYS)
def test_a_named_host_is_fetched_and_the_engine_gets_the_bytes(filtered, web, recipe, path, body):
    web.replies = {"/%E9%A1%B5?a=%20": (302, {"Location": "/page"}, b""), "/page": (200, {}, PAGE)}
    wanted = body(ENCODED if recipe == "pipeline" else f"data:image/png;base64,{ENCODED}")
    wanted |= {"fileType": 0} if "file" in wanted else {}
    assert filtered(recipe, **OPEN).passed(body(f"{web.url}/页?a=%20"), path) == wanted


def test_no_redirect_or_odd_url_leads_beyond_them(filtered, web):
    engine, other = filtered(**OPEN), f"localhost:{web.server_port}"
    targets = {"/away": f"http://{other}/page", "/file": "file:///scans/page.png", "/loop": "/loop", "/odd": "http://["}
    web.replies = {path: (307, {"Location": target}, b"") for path, target in targets.items()}
    messages = [engine.refused(chat(image(web.url + path)))[1] for path in targets]
    assert "redirects to the host localhost, which is not in media_domains" in messages[0]
    assert "redirects more than" in messages[2]
    assert "media_domains" in engine.refused(chat(image(f"http://127.0.0.1@{other}/page")))[1]
    assert "media_domains" in engine.refused(chat(image(f"{web.url}/page"), image(f"http://{other}/page")))[1]
    assert {path for path, _ in web.asked} == set(targets)


def test_a_login_in_the_url_goes_to_its_host_and_into_no_refusal(filtered, web):
    message = filtered(**OPEN).refused(chat(image(web.url.replace("//", "//me:hush@") + "/gone")))[1]
    assert "HTTP 404" in message and "hush" not in message
    assert web.asked == [("/gone", "Basic " + base64.b64encode(b"me:hush").decode())]


def test_the_files_of_a_request_share_the_size_limit(filtered, web):
    web.replies = {"/half": (200, {}, bytes(600_000)), "/cut": (200, {"Content-Length": "99"}, b"short")}
    engine, half, limit = filtered(**OPEN), image(f"{web.url}/half"), {"x_ocrfleet_max_body": str(1 << 20)}
    assert engine.passed(chat(half), **limit)
    assert "over 1 MB, which is max_body_mb" in engine.refused(chat(half, half), **limit)[1]
    assert "broke off" in engine.refused(chat(image(f"{web.url}/cut")))[1]
