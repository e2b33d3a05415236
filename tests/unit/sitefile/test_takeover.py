"""From a server that was started by hand to a site file."""

import random
import shlex

import pytest

from ocrfleet.errors import InputError
from ocrfleet.onhost.probe.strangers import server_words
from ocrfleet.site.argv import flag_words, flags_by_name, serve_flags
from ocrfleet.sitefile import load_site
from ocrfleet.sitefile.starter import write_taken_over
from ocrfleet.sitefile.takeover import Server, parsed_flags, services

ASCEND, CUDA = ["davinci_manager", "davinci0", "davinci1"], ["nvidiactl", "nvidia0"]
FOLDER = {"path": "/data/m", "closed_folder": None, "architectures": ["PaddleOCRVLForConditionalGeneration"]}


def server(line, **more):
    words = shlex.split(line)
    model = None if words[0].startswith("-") else words[0]
    usual = {"engine": "vllm", "env": {}, "folder": FOLDER, "container": None, "nodes": ASCEND, "versions": {}}
    return Server(**{"pid": 7, "words": words, "model": model, "config": None, **usual, **more})


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.setenv("OCRFLEET_FILE", str(tmp_path / "fleet.yml"))

    def write(*servers):
        file = write_taken_over(list(services(servers, "a", None)), {})
        return load_site(file, check_flags=True).services, file.read_text()

    return write


def own_flags(service):
    flags = flags_by_name(serve_flags(service))
    return {name: words for name, words in flags.items() if name != "--allowed-media-domains"}


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("/v/bin/python3.11 /v/bin/vllm serve m --port 1", ("vllm", ["m", "--port", "1"])),
        ("python -u -m vllm.entrypoints.openai.api_server --model m", ("vllm", ["--model", "m"])),
        ("python /bin/paddleocr genai_server --port 1", ("genai", ["--port", "1"])),
        ("python /bin/paddlex_genai_server --port 1", ("genai", ["--port", "1"])),
        ("sudo vllm serve m", None),
        ("grep vllm serve", None),
        ("python /v/bin/vllm bench serve", None),
    ],
)
def test_only_the_server_itself_is_one(line, found):
    assert server_words(line.split()) == found


def test_the_flags_are_the_same_and_the_recipes_others_are_removed(written):
    flags = """--served-model-name 1.10 b --no-enable-prefix-caching --compilation-config '{"mode":0}' --seed 7"""
    found, _ = written(
        server(f"/data/m --host 0.0.0.0 --port=9000 {flags}", env={"TASK_QUEUE_ENABLE": "2", "HOME": "/"})
    )
    service = found["ocr"]
    assert own_flags(service) == flags_by_name(shlex.split(flags))
    assert (service.env, service.port, service.weights.host_path) == ({"TASK_QUEUE_ENABLE": "2"}, 9000, "/data/m")


def test_no_secret_is_written(written):
    env = {"VLLM_API_KEY": "s3cret", "HF_TOKEN": "s3cret", "VLLM_MIRROR": "http://me:s3cret@x/", "DB": "s3cret"}
    inside = """--model-loader-extra-config '{"s3": {"secret_key": "s3cret"}}'"""
    line = f"/data/m --api-key s3cret --hf-token=s3cret {inside} --max-num-batched-tokens 99"
    found, text = written(server(line, env=env))
    assert "s3cret" not in text and "HF_TOKEN" in text
    assert found["ocr"].serve["max-num-batched-tokens"] == 99


def test_a_container_with_a_hubs_model(written):
    box = {"image": "quay.io/ascend/vllm-ascend:v0.14.0rc1", "ports": {"8000/tcp": [{"HostPort": "8100"}]}}
    more = {
        "folder": None,
        "container": box,
        "nodes": ["davinci_manager", "davinci5"],
        "env": {"VLLM_USE_MODELSCOPE": "true"},
    }
    service = written(server("lightonai/LightOnOCR-2-1B --mm-processor-cache-gb 0", **more))[0]["ocr"]
    assert (service.recipe, service.devices, service.port) == ("lightonocr-atlas-container", [5], 8100)
    assert service.model == service.weights.modelscope == "lightonai/LightOnOCR-2-1B"


@pytest.mark.parametrize(("config", "share"), [("gpu_memory_utilization: 0.7", 0.7), (None, None)])
def test_genai_server_and_its_configuration(written, config, share):
    line = "--model_name PaddleOCR-VL-0.9B --backend vllm --port 8118 --backend_config c"
    found, text = written(server(line, engine="genai", folder=None, nodes=CUDA, config=config))
    assert (found["ocr"].recipe, found["ocr"].serve.get("gpu-memory-utilization")) == ("paddleocr-vl-cuda-genai", share)
    assert ("could not be read" in text) == (config is None)


def test_servers_that_are_alike_become_one_service(written):
    def on(card, flags=""):
        return server(f"/data/m --port {8000 + card} {flags}", env={"ASCEND_RT_VISIBLE_DEVICES": str(card)})

    found, _ = written(on(2), on(0), on(1, "--seed 1"))
    assert {name: each.devices for name, each in found.items()} == {"ocr": [0, 2], "ocr-2": [1]}


def test_an_unknown_model_is_refused(written):
    with pytest.raises(InputError, match="--recipe"):
        written(server("Qwen/Qwen3", folder=None))


@pytest.mark.parametrize("seed", range(50))
def test_flags_give_their_own_words_back(seed):
    choices = random.Random(seed)
    values = ["7", "-1", "0.50", "1e3", "007", "true", "null", "a b", "表", '{"a":[1]}', "NaN", ""]
    flags = {f"flag-{n}": choices.sample(values, choices.choice([0, 1, 1])) for n in range(6)}
    parsed = parsed_flags([word for name, words in flags.items() for word in (f"--{name}", *words)])
    again = {name: " ".join(flag_words(name, value)).replace(f"{name}=", f"{name} ") for name, value in parsed.items()}
    assert again == {name: " ".join([f"--{name}", *words]) for name, words in flags.items()}
