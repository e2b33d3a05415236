"""Which bodies reach an engine."""

import json

import httpx2
import openai
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ocrfleet.bench.workload import body_of
from ocrfleet.onhost.quality import gate
from ocrfleet.reading.pages import Page
from ocrfleet.sitefile import load_site
from tests.unit.fake_fleet import FakeFleet, service
from tests.unit.filtering.samples import DATA, chat, harmful, image, of_clients, text

PLACEHOLDER = "<|IMAGE_PLACEHOLDER|>"


@pytest.mark.parametrize("recipe", ["cuda", "cuda-genai"])
def test_what_can_harm_an_engine_is_refused_by_the_name_of_its_field(filtered, recipe):
    engine, cases = filtered(recipe), harmful("m", PLACEHOLDER)
    assert [engine.refused(body, path)[0] for path, body, _ in cases] == [field for _, _, field in cases]


@pytest.mark.parametrize("raw", [b"", b"[]", b'{"temperature": NaN}', b'{"top_p": 1e999}', b"[" * 10**5, b"\xff{}"])
def test_a_body_must_be_a_json_object_of_finite_numbers(filtered, raw):
    assert filtered().refused(raw)[0] == "body"


def test_what_known_clients_send_arrives_byte_for_byte(filtered):
    engine = filtered()
    sampling = {"n": 2, "seed": 1, "min_p": 0.1, "min_tokens": 1, "stop_token_ids": [2], "logit_bias": {"5": -100}}
    sampling |= {"bad_words": ["x"], "logprobs": True, "top_logprobs": 2, "structured_outputs": {"regex": "a+"}}
    short_forms = chat("OCR:", {"image_url": DATA}, chat_template=None)
    for body in [*of_clients("m", DATA, "OCR:").values(), chat(text("识别"), **sampling), short_forms]:
        raw = json.dumps(body, indent=1, ensure_ascii=False).encode()
        assert engine.passed(raw) == body and engine.reached[-1] == raw


@pytest.mark.filterwarnings("ignore:deprecated")
def test_the_openai_sdk_is_passed_and_understands_a_refusal(filtered):
    engine = filtered()

    def answer(request):
        status, reply = engine.ask(request.read(), request.url.path)
        return httpx2.Response(status, json=reply)

    transport = httpx2.Client(transport=httpx2.MockTransport(answer))
    client = openai.OpenAI(api_key="key", base_url="http://127.0.0.1/v1", http_client=transport)
    earlier = openai.types.chat.ChatCompletionMessage(role="assistant", content="Total 7").model_dump()
    detailed = {"type": "image_url", "image_url": {"url": DATA, "detail": "high"}}
    messages = [{"role": "developer", "content": "Read."}, earlier, {"role": "user", "content": [detailed]}]
    options = {"user": "u", "store": False, "metadata": {"a": "b"}, "response_format": {"type": "json_object"}}
    client.chat.completions.create(model="m", messages=messages, max_completion_tokens=9, **options)
    client.completions.create(model="m", prompt=["One", "Two"], echo=True, suffix=None, max_tokens=9)
    assert len(engine.reached) == 2
    with pytest.raises(openai.BadRequestError) as refusal:
        client.chat.completions.create(model="m", messages=messages, n=17)
    assert (refusal.value.param, refusal.value.type) == ("n", "invalid_request_error")


@pytest.mark.parametrize("recipe", ["cuda", "pipeline"])
def test_our_own_requests_pass(filtered, files_of, tmp_path, recipe):
    path, body = gate.question(json.loads(files_of(recipe)["replica.json"]), "AAAA")
    services = {"cuda": service("a", "cuda"), "pipeline": service("a", "pipeline", vlm="cuda")}
    FakeFleet(tmp_path, {}).write(services)
    (file,) = tmp_path.glob("*.yml")
    page = Page(**dict.fromkeys(Page.__annotations__) | {"image": b"page", "mime": "image/png"})
    for each in (body, json.loads(body_of(load_site(file).services[recipe], page))):
        assert filtered(recipe).passed(each, path) == each


def test_placeholders_and_the_vocabulary_come_from_the_models_folder(filtered, tmp_path):
    tokens = {"<|slot|>": 7, "[IMG]": 8, "<doctag>": 9, "image": 10}
    (tmp_path / "config.json").write_text(json.dumps({"image_token_index": 7, "text_config": {"vocab_size": 11}}))
    added = [{"content": token, "id": number} for token, number in tokens.items()]
    (tmp_path / "tokenizer.json").write_text(json.dumps({"added_tokens": added}))
    engine = filtered(on_host={"weights": str(tmp_path)})
    assert [token for token in tokens if engine.ask(chat(text(token)))[0] == 400] == ["<|slot|>", "[IMG]"]
    assert [engine.ask(chat(stop_token_ids=[number]))[0] for number in (10, 11)] == [200, 400]


def test_a_switch_of_vllms_opens_its_field_alone(filtered):
    engine = filtered(serve={"trust-request-chat-template": True, "allowed-local-media-path": "/scans"})
    assert engine.passed(chat(image("file:///scans/page.png"), chat_template="{{ 1 }}"))
    assert engine.refused({"prompt_embeds": "AAAA"}, "/v1/completions")[0] == "prompt_embeds"


def test_a_pipeline_takes_paddlexs_fields_and_refuses_in_both_forms(filtered):
    engine, page = filtered("pipeline"), {"file": "AAAA", "fileType": 0}
    known = {"useLayoutDetection": False, "promptLabel": "table", "vlmExtraArgs": {"ocr_max_pixels": 10**6}}
    assert engine.passed(page | known, "/layout-parsing") == page | known
    pages = {"pages": [{"prunedResult": {"width": 1}, "markdownImages": {"a.jpg": "AAAA"}}], "concatenatePages": True}
    assert engine.passed(pages, "/restructure-pages") == pages
    wrong = {"vlmExtraArgs.query": {"vlmExtraArgs": {"query": "x"}}, "minPixels": {"minPixels": 10**9}, "a": {"a": 1}}
    assert [engine.refused(page | each, "/layout-parsing")[0] for each in wrong.values()] == list(wrong)
    reply = engine.ask({}, "/layout-parsing")[1]
    assert (reply["errorCode"], reply["errorMsg"]) == (400, reply["error"]["message"])


NAMES = "messages role content type text image_url url prompt n stop_token_ids vllm_xargs mm_processor_kwargs user"
WORDS = st.sampled_from([*NAMES.split(), "http://[", DATA])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


def test_no_shape_makes_the_filter_fail(filtered):
    """A 500 would take the replica out of its front's pool for a moment."""
    engine, pipeline = filtered(), filtered("pipeline")

    @settings(max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(VALUES, WORDS)
    def ask(value, name):
        for body in (chat(value), chat(image(value)), {"messages": [value]}, chat() | {name: value}):
            assert engine.ask(body)[0] in (200, 400)
        assert engine.ask({name: value}, "/v1/completions")[0] in (200, 400)
        assert pipeline.ask({"file": value, "vlmExtraArgs": value}, "/layout-parsing")[0] in (200, 400)
        assert pipeline.ask({"pages": [{"markdownImages": value}, value]}, "/restructure-pages")[0] in (200, 400)

    ask()
