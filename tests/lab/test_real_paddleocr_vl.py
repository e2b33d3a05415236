"""PaddleOCR-VL's architecture on real vLLM 0.13.0, with dummy weights, and the real pipeline server in front.

The fixtures are two deploys, and the tests run in their order.
"""

import base64
import json
import re
from urllib.parse import urlsplit

import pytest

from ocrfleet.lab.engines import add_dummy_paddleocr_vl
from ocrfleet.lab.services import add_service
from ocrfleet.sitefile.recipes import load_recipe
from tests.lab.filtered import assert_closed, assert_filtered
from tests.lab.harness import chat_body, picture, running_lab, send

pytestmark = pytest.mark.long

HOST = "cpu-1"
WARN = {"mode": "warn"}
# On the CPU, vLLM 0.13.0 takes this flag and then calls CUDA at its first request.
ATLAS_FLAGS = load_recipe("paddleocr-vl-atlas").serve | {"async-scheduling": False}


def journal(site, service):
    return site.sh(HOST, f"journalctl --sync; journalctl -u ocrfleet-{service}@0")


def statuses(site):
    return re.findall(r'"POST /v1/chat/completions HTTP/1.1" (\d+)', journal(site, "vlm"))


def assert_parsed(log, flags):
    """At its start vLLM lists what it made of the flags, leaving out what equals its defaults."""
    parsed = re.findall(r"non-default args: (.*)", log)[-1]
    for name, value in flags.items():
        shown = f"'{name.replace('-', '_')}': "
        if isinstance(value, dict):
            assert shown in parsed and all(word in parsed for word in value.values())
        elif name != "async-scheduling":
            assert re.search(rf"{shown}\[?{re.escape(repr(value))}", parsed), parsed


@pytest.fixture(scope="module")
def site():
    with running_lab(cpu=1) as site:
        with site.edit() as content:
            content["services"] = {}
        yield site


@pytest.fixture(scope="module")
def refused(site):
    """With the Atlas recipe's flags, and the gate as it is shipped."""
    add_dummy_paddleocr_vl(site.lab, "vlm", [HOST], serve=ATLAS_FLAGS)
    return site.deploy(code=1).text


@pytest.fixture(scope="module")
def deployed(site, refused):
    """With the CUDA recipe's flags, and a gate that only warns."""
    add_dummy_paddleocr_vl(site.lab, "vlm", [HOST], gate=WARN)
    add_service(site.lab, "layout", "paddleocr-vl-pipeline", [HOST], vlm="vlm", gate=WARN)
    return site.deploy().text


def test_the_gate_keeps_out_an_engine_that_answers_at_random(site, refused):
    assert "it misread the gate pages" in refused
    assert set(statuses(site)) == {"200"}
    assert "ready" not in {replica["state"] for replica in site.replicas("vlm")}


def test_vllm_takes_the_atlas_recipes_flags(site, refused):
    assert_parsed(journal(site, "vlm"), ATLAS_FLAGS)


def test_vllm_takes_the_cuda_recipes_flags(site, deployed):
    log = journal(site, "vlm")
    assert "vLLM API server version 0.13.0" in log
    assert_parsed(log, load_recipe("paddleocr-vl-cuda").serve)


def test_a_gate_that_warns_names_the_misreading_of_both_services(site, deployed):
    assert "it misread the gate pages" in deployed
    found = {replica["service"]: replica["error"] for replica in site.replicas()}
    assert found.keys() == {"vlm", "layout"}
    assert all("it misread the gate pages" in error for error in found.values())


def test_remote_code_loads_under_the_unit(site, deployed):
    assert "Resolved architecture: PaddleOCRVLForConditionalGeneration" in journal(site, "vlm")
    process = "/proc/$(systemctl show -p MainPID --value ocrfleet-vlm@0)"
    status = dict(re.findall(r"(\w+):\s*(\S*)", site.sh(HOST, f"cat {process}/status")))
    assert status["Uid"] != "0"
    assert (int(status["CapEff"], 16), status["NoNewPrivs"]) == (0, "1")
    # transformers imports a model's code from a copy, which it makes in the engine's home.
    copies = site.sh(HOST, f"find {process}/cwd/ -path '*/transformers_modules/*.py' -uid {status['Uid']}")
    names = {path.rpartition("/")[2] for path in copies.split()}
    assert {"configuration_paddleocr_vl.py", "image_processing.py", "processing_paddleocr_vl.py"} <= names


def test_vllm_answers_what_paddlex_asks(site, deployed):
    url, before = site.endpoint("layout")["url"], statuses(site)
    body = {"file": base64.b64encode(picture("Order 5163 shipped")).decode(), "fileType": 1, "maxNewTokens": 16}
    code, reply = send(url, site.key, json.dumps(body).encode(), urlsplit(url).path)
    assert code == 200, reply
    (page,) = json.loads(reply)["result"]["layoutParsingResults"]
    assert [block["block_label"] for block in page["prunedResult"]["parsing_res_list"]] == ["text"]
    after = statuses(site)
    assert len(after) > len(before)
    assert set(after) == {"200"}


def test_a_second_plan_has_no_changes(site, deployed):
    assert not site.report("plan")["changes"]


def test_the_real_parser_is_asked_and_a_wrong_flag_stops_no_replica(site, deployed):
    assert "check the flags of vlm" in deployed
    assert "not checked" not in deployed
    before = site.starts()
    with site.restored():
        with site.edit("vlm") as service:
            service["serve"] = {"gpu-memory-utilisation": 0.5}
        assert re.search("vLLM refuses them: .*--gpu-memory-utilisation", site.deploy(code=1).text)
    assert site.starts() == before


def test_an_image_url_is_refused_and_never_fetched(site, deployed):
    endpoint, image = site.endpoint("vlm"), picture("Order 5163 shipped")
    (site.lab.files / "linked.png").write_bytes(image)
    body = json.loads(chat_body(endpoint["model"], "OCR:", image, max_tokens=16))
    assert send(endpoint["url"], site.key, json.dumps(body).encode())[0] == 200
    body["messages"][0]["content"][0]["image_url"]["url"] = f"{site.lab.url}/linked.png"
    code, reply = send(endpoint["url"], site.key, json.dumps(body).encode())
    assert code == 400
    assert "not in media_domains" in reply
    linked = json.dumps({"file": f"{site.lab.url}/linked.png"}).encode()
    code, reply = send(site.endpoint("layout")["url"], site.key, linked, "/layout-parsing")
    assert code == 400 and "not in media_domains" in reply
    assert "linked.png" not in site.lab.access_log.read_text()


def test_the_filter_keeps_harm_from_it_and_passes_known_clients(site, deployed):
    replies = assert_filtered(site, "vlm", "OCR:", "<|IMAGE_PLACEHOLDER|>")
    assert {code for code, _ in replies.values()} == {200}, replies


def test_pytorchs_store_is_on_loopback(site, deployed):
    """This vLLM opens one, on the port after its own. Later ones use a file."""
    port = site.installations()[HOST].services["vlm"].replicas[0].port
    assert f"127.0.0.1:{port + 1}" in assert_closed(site, HOST, "vlm")


@pytest.mark.parametrize(("service", "was_refused"), [("layout", False), ("vlm", True)])
def test_diagnose_finds_only_what_went_wrong(site, deployed, service, was_refused, tmp_path):
    """A gate that only warns fails no start."""
    site.sh(HOST, f"systemctl stop ocrfleet-{service}@0")
    (tmp_path / "log").write_text(journal(site, service))
    evidence = [finding["evidence"] for finding in site.report("diagnose", tmp_path / "log")["findings"]]
    assert any("misread" in line for line in evidence) == was_refused
    assert [line for line in evidence if not re.search("misread|allowed domains", line)] == []
