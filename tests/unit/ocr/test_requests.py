import base64
import json
from pathlib import Path
from urllib.parse import unquote

import pytest
from PIL import Image

from ocrfleet.errors import FleetError, InputError
from ocrfleet.ocr import read_documents
from ocrfleet.reading.asking.client import Endpoint
from tests.unit.ocr.stand_in import chat, refusal, write


def words(body):
    return [part["text"] for part in body["messages"][0]["content"][1:]]


@pytest.mark.parametrize(
    ("task", "prompt"),
    [
        (None, "OCR:"),
        ("ocr", "OCR:"),
        *((each, f"{each.title()} Recognition:") for each in ("table", "formula", "chart")),
    ],
)
def test_paddleocr_is_asked_by_task(server, task, prompt):
    said = []
    read_documents(write(Path("a.png"), 1), url=server.url, task=task, say=said.append)
    ((_, body),) = server.requests
    assert (words(body), body["temperature"], body["model"]) == ([prompt], 0, "PaddleOCR-VL-0.9B")
    assert any("whole pages will read poorly" in line for line in said) == (task is None)


@pytest.mark.parametrize(("model", "recipe"), [("lightonai/LightOnOCR-2-1B", None), ("renamed", "lightonocr-cuda")])
def test_lightonocr_gets_its_own_sampling_and_size(server, model, recipe):
    server.models = [model]
    Image.new("L", (3080, 1000)).save("a.png")
    (document,) = read_documents("a.png", url=server.url, recipe=recipe).documents
    ((_, body),) = server.requests
    assert (words(body), body["temperature"], body["top_p"], body["max_tokens"]) == ([], 0.2, 0.9, 4096)
    assert json.loads(document.json.read_text())["pages"][0]["size"] == [1540, 500]


def test_a_token_limit_past_the_context_is_left_out(server):
    no_room = refusal(400, "'max_tokens' or 'max_completion_tokens' is too large: 4096.")
    server.answer = lambda number, body: no_room if "max_tokens" in body else chat("read")
    assert read_documents(write(Path("a.tif"), 1, 1, 1), url=server.url, concurrency=1).ok
    assert ["max_tokens" in body for _, body in server.requests] == [True, False, False, False]


def test_a_wrong_key_or_model_stops_before_any_page(server, monkeypatch):
    write(Path("a.png"), 1)
    with pytest.raises(FleetError, match=r"has no model other\. It has PaddleOCR"):
        read_documents("a.png", url=server.url, model="other")
    server.key = "right"
    monkeypatch.setenv("OPENAI_API_KEY", "mistaken")
    with pytest.raises(FleetError, match=r"401.*OPENAI_API_KEY") as error:
        read_documents("a.png", url=server.url)
    assert "mistaken" not in str(error.value) + repr(Endpoint(server.url, "model", "mistaken"))
    assert not server.requests and not Path("output").exists()


@pytest.mark.parametrize("status", [401, 404])
def test_a_refusal_in_mid_batch_stops_it_with_one_message(server, status):
    server.answer = lambda *_: refusal(status, "no more")
    said = []
    with pytest.raises(FleetError, match="no more"):
        read_documents(write(Path("a.tif"), *range(50)), url=server.url, task="ocr", concurrency=4, say=said.append)
    assert len(server.requests) <= 4 and not any("no more" in line for line in said)


def test_proxy_variables_are_not_followed(server, serve, monkeypatch):
    proxy = serve()
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert read_documents(write(Path("a.png"), 1), url=server.url).ok
    assert not proxy.keys


@pytest.mark.parametrize("form", ["{host}", "http://{host}/", "http://{host}/v1/", "http://{host}/v1/chat/completions"])
def test_a_url_may_be_written_in_the_usual_ways(server, form):
    assert read_documents(write(Path("a.png"), 1), url=form.format(host=f"127.0.0.1:{server.server_port}")).ok


@pytest.mark.parametrize(
    "options",
    [
        *({"url": url} for url in ("", "ftp://127.0.0.1", "http://127.0.0.1:port", "http://127.0.0.1:99999", "a b")),
        *({"url": url} for url in ("http://user:secret@127.0.0.1:1/v1", "http://127.0.0.1:1/v1?key=secret")),
        *({"concurrency": 0}, {"timeout": 0}, {"wait": float("nan")}, {"task": "poem"}, {"recipe": "none"}),
        *({"service": "ocr"}, {"url": None}, {"output": "a.png"}, {"processes": 0}, {"concurrency": 4097}),
        *({"ray": address} for address in ("", "local", "ray://127.0.0.1:10001", "127.0.0.1", "127.0.0.1:99999")),
        *({"output": url} for url in ("http://me:secret@127.0.0.1:1/", "none://a", "ftp://me:secret/x@127.0.0.1:1/a")),
    ],
    ids=str,
)
def test_bad_options_are_refused(server, options):
    with pytest.raises(InputError) as error:
        read_documents(write(Path("a.png"), 1), **{"url": server.url, **options})
    assert "secret" not in str(error.value)
    assert not server.requests and not Path("output").exists()


@pytest.mark.parametrize("drawn", [True, False])
def test_a_pipelines_images_stay_in_the_folder_and_are_linked(server, tmp_path, drawn):
    names = ["imgs/box.jpg", "../../../out.jpg", str(tmp_path / "absolute.jpg")]
    images = {name: base64.b64encode(name.encode()).decode() for name in names}
    page = {
        "markdown": {"text": " ".join(f'<img src="{name}" />' for name in names), "images": images},
        "prunedResult": {"parsing_res_list": [{"block_label": "image", "block_bbox": [40, 2, 2, 9999]}]},
        "outputImages": {"../layout": images[names[0]]} if drawn else None,
    }
    server.answer = lambda *_: (200, {"result": {"layoutParsingResults": [page]}})
    url = server.url.replace("/v1", "/layout-parsing")
    (document,) = read_documents(write(Path("my 页.png"), 1), url=url).documents
    links = document.markdown.read_text().split('"')[1::2]
    assert [Path("output", unquote(link)).read_text() for link in links] == names
    assert sorted(file.name for file in tmp_path.iterdir()) == ["my 页.png", "output"]
    (drawing,) = json.loads(document.json.read_text())["pages"][0]["annotated"]
    assert Path("output", drawing).read_bytes().startswith(b"imgs/" if drawn else b"\xff\xd8")

    page["markdown"] = {"text": "no figure now"}
    read_documents(write(Path("my 页.png"), 2), url=url)
    assert list(Path("output/my 页.png.images").iterdir()) == [Path("output", drawing)]
