"""Each shipped recipe against the guide that it follows, and the documented way to add one."""

import io
import json
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

import pytest
import yaml

from ocrfleet.cli.site import recipes
from ocrfleet.site.argv import serve_env
from ocrfleet.sitefile import load_recipe, shipped_recipes
from tests.unit.fake_fleet import FakeFleet, cuda, moves

ROOT = Path(__file__).parents[3]
PAGES = ROOT.parent / "shared/seeds"
BAIDU = "ccr-2vdh3abv-pub.cnc.bj.baidubce.com/paddlepaddle"
PADDLE = (
    "--max-num-batched-tokens 16384 --served-model-name PaddleOCR-VL-0.9B --trust-remote-code "
    "--no-enable-prefix-caching --mm-processor-cache-gb 0 "
    """--compilation-config '{"cudagraph_mode":"FULL_DECODE_ONLY"}'"""
)
QUEUE = {"TASK_QUEUE_ENABLE": "1", "PYTORCH_NPU_ALLOC_CONF": "expandable_segments:True"}
# The flags and the variables of each guide, as it has them.
GUIDES = {
    "001": (f"--host 0.0.0.0 --port 18888 {PADDLE} --async-scheduling", QUEUE | {"PER_STREAM_QUEUE": "1"}),
    "002": (
        f"""{PADDLE} --additional_config '{{"enable_cpu_binding":true}}' --port 8000""",
        QUEUE | {"CPU_AFFINITY_CONF": "1", "VLLM_USE_MODELSCOPE": "true"},
    ),
    "003": (
        """--limit-mm-per-prompt '{"image": 1}' --mm-processor-cache-gb 0 --no-enable-prefix-caching""",
        {"VLLM_USE_MODELSCOPE": "true"},
    ),
}
GENAI = "--model_name PaddleOCR-VL-0.9B --backend vllm --port 8118 --host 0.0.0.0"
FOLLOWS = {
    "paddleocr-vl-atlas": "001",
    "paddleocr-vl-atlas-released": "001",
    "paddleocr-vl-atlas-plain": "001",
    "paddleocr-vl-atlas-container-patched": "001",
    "paddleocr-vl-atlas-container": "002",
    "lightonocr-atlas": "003",
    "lightonocr-atlas-container": "003",
    "lightonocr-cuda": "003",
}
MODELS = {"001": "PaddlePaddle/PaddleOCR-VL", "002": "PaddlePaddle/PaddleOCR-VL", "003": "lightonai/LightOnOCR-2-1B"}
IMAGES = {
    "paddleocr-vl-atlas-container-patched": ("001", "quay.io/ascend/vllm-ascend:v0.13.0rc1"),
    "paddleocr-vl-atlas-container": ("002", "quay.io/ascend/vllm-ascend:v0.17.0rc1"),
    "lightonocr-atlas-container": ("003", "quay.io/ascend/vllm-ascend:v0.14.0rc1"),
    "paddleocr-vl-cuda-genai-container": ("000", f"{BAIDU}/paddleocr-genai-vllm-server:latest"),
    "paddleocr-vl-pipeline-container": ("000", f"{BAIDU}/paddleocr-vl:latest-offline"),
}
# What the image's makers have called it since the guide was written.
RENAMED = {f"{BAIDU}/paddleocr-vl:latest-offline": f"{BAIDU}/paddleocr-vl:latest-nvidia-gpu-offline"}
needs_pages = pytest.mark.skipif(not PAGES.is_dir(), reason="the guides are not here")


def page(number):
    return next(PAGES.glob(f"{number}_*")).read_text().replace("\\\n", " ").replace("\xa0", " ")


def shown(name):
    with redirect_stdout(io.StringIO()) as output:
        recipes(name, as_json=True)
    return json.loads(output.getvalue())


def flags(words):
    found, values = {}, []
    for word in shlex.split(words) if isinstance(words, str) else words:
        if word.startswith("--"):
            values = found[word[2:].replace("_", "-")] = []
        else:
            values.append(json.loads(word) if word.startswith("{") else word)
    return found


@pytest.mark.parametrize(("name", "number"), FOLLOWS.items())
def test_a_vllm_recipe_has_its_guides_command_and_variables(name, number):
    command, variables = GUIDES[number]
    recipe = shown(name)
    # What vLLM does by itself in the guides, and the one flag that we add.
    implied = flags(f"--host 0.0.0.0 --port 8000 --served-model-name {MODELS[number]}")
    assert recipe["argv"][:2] == ["vllm", "serve"]
    assert flags(recipe["argv"]) == implied | flags(command) | {"allowed-media-domains": ["none.invalid"]}
    assert load_recipe(name).env == {key: value for key, value in variables.items() if key != "VLLM_USE_MODELSCOPE"}
    assert recipe["env"] == serve_env(load_recipe(name))
    assert recipe["weights"]["modelscope"] == MODELS[number]
    assert recipe["gate"]["prompt"] == ("" if number == "003" else "OCR:")


@pytest.mark.parametrize("name", ["paddleocr-vl-cuda-genai", "paddleocr-vl-cuda-genai-container"])
def test_a_genai_recipe_has_its_guides_command_and_a_real_file(name):
    recipe = shown(name)
    given = flags(recipe["argv"])
    config = yaml.safe_load(recipe["files"][Path(given.pop("backend-config")[0]).name])
    assert recipe["argv"][:2] == ["paddleocr", "genai_server"]
    assert given == flags(f"{GENAI} --model_dir MODEL_DIR")
    assert float(config["gpu-memory-utilization"]) == 0.8
    assert "flash-attn" in recipe["packages"]


def test_the_plain_cuda_recipe_keeps_that_guides_values():
    wanted = flags("--port 8118 --gpu-memory-utilization 0.8 --served-model-name PaddleOCR-VL-0.9B")
    assert wanted.items() <= flags(shown("paddleocr-vl-cuda")["argv"]).items()


@pytest.mark.parametrize("name", ["paddleocr-vl-pipeline", "paddleocr-vl-pipeline-container"])
def test_a_pipeline_serves_on_8080_with_no_download(name):
    recipe = shown(name)
    assert recipe["argv"][:2] == ["paddlex", "--serve"]
    assert flags("--port 8080 --device cpu").items() <= flags(recipe["argv"]).items()
    assert recipe["env"]["PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK"] == "True"
    assert recipe["pipeline"]["layout_model"] == "PP-DocLayoutV2"


@pytest.mark.parametrize("name", IMAGES)
def test_a_container_recipe_has_its_guides_image_and_asks_no_software_of_the_host(name):
    recipe, image = load_recipe(name), IMAGES[name][1]
    image = RENAMED.get(image, image)
    assert recipe.image == ({"A2": image, "A3": f"{image}-a3"} if recipe.accelerator == "ascend" else image)
    assert not any([recipe.lock, recipe.requires.cann, recipe.requires.glibc, recipe.requires.compiler])
    assert not recipe.os_packages.apt + recipe.os_packages.dnf


def test_the_variants_differ_from_the_guide_only_as_they_say():
    guide, released, plain, inside = (
        load_recipe(f"paddleocr-vl-atlas{end}") for end in ("", "-released", "-plain", "-container-patched")
    )
    assert (inside.packages, inside.patches) == (guide.packages, guide.patches)
    assert (released.packages["torch-npu"].version, released.patches) == ("2.8.0.post4", guide.patches)
    assert (plain.packages, plain.patches, plain.lock) == ({}, {}, guide.lock)


@needs_pages
@pytest.mark.parametrize("number", GUIDES)
def test_the_values_above_are_those_of_the_vllm_guides(number):
    text = page(number)
    command = re.search(r"vllm serve \S+ ([ -~]+)", text)[1]
    variables = dict(re.findall(r"([A-Z][A-Z_]+)=\"?([\w:]+)", text.replace("1BVLLM", "1B VLLM")))
    of_the_shell = ("MODEL_PATH", "IMAGE", "NAME", "DEVICE")
    assert flags(command) == flags(GUIDES[number][0])
    assert {key: value for key, value in variables.items() if key not in of_the_shell} == GUIDES[number][1]
    assert MODELS[number] in text


@needs_pages
def test_the_values_above_are_those_of_the_container_guides():
    text = page("000")
    assert f"paddleocr genai_server {GENAI} --backend_config <(echo -e 'gpu-memory-utilization: 0.8')" in text
    assert load_recipe("paddleocr-vl-cuda-genai-container").packages["flash-attn"].url in text.split()
    assert "8080:8080" in text
    for number, image in IMAGES.values():
        assert image in re.findall(r"[\w./:-]+", page(number).replace("v0.13.rc1", "v0.13.0rc1"), re.ASCII)


def test_each_shipped_recipe_has_a_row():
    rows = re.findall(r"^\| `([a-z0-9.-]+)` \|", (ROOT / "docs/recipes.md").read_text(), re.MULTILINE)
    assert set(shipped_recipes()) <= set(rows)


def test_adding_a_model_takes_the_one_file_in_the_docs(tmp_path):
    section = (ROOT / "docs/recipes.md").read_text().partition("## Adding a model")[2]
    recipe, site = re.findall(r"```yaml\n(.*?)```", section, re.DOTALL)[:2]
    (tmp_path / "dots-ocr.yml").write_text(recipe)
    fleet = FakeFleet(tmp_path, {"gpu-01": cuda(driver="580.65.06")}).write(**yaml.safe_load(site))
    plan = fleet.deploy()
    assert (plan.findings, len(moves(plan))) == ([], 2)
    assert {replica.model for replica in fleet.replicas("gpu-01").values()} == {"dots-ocr"}
    assert any("--no-enable-prefix-caching" in text for text in fleet.texts.values())
    assert not moves(fleet.plan())
