"""The recipes of today's models: each reads through `ocr`, a documents service, and its makers' own client."""

import json
import subprocess
from pathlib import Path

import pytest
import uv

from ocrfleet.lab.layout_model import write_layout_model
from ocrfleet.lab.services import add_service
from tests.lab.documents import add_documents, book, client, markdown_pages, page_texts
from tests.lab.harness import picture, running_lab

pytestmark = pytest.mark.long

DUO_HOST = "atlas-2"
# By service: the recipe, its host and its device.
MODELS = {
    "atlas": ("paddleocr-vl-1.6-atlas", "atlas-1", 0),
    "boxed": ("paddleocr-vl-1.6-atlas-container", "atlas-1", 1),
    "deepseek-atlas": ("deepseek-ocr-2-atlas", "atlas-1", 2),
    "duo": ("paddleocr-vl-1.6-310p-container", DUO_HOST, 3),
    "cuda": ("paddleocr-vl-1.6-cuda", "cuda-1", 0),
    "deepseek": ("deepseek-ocr-2-cuda", "cuda-1", 1),
    "mineru": ("mineru-cuda", "cuda-1", 2),
    "glm": ("glm-ocr-cuda", "cuda-1", 3),
}
PIPELINES = ["paddleocr-vl-1.6-pipeline", "paddleocr-vl-1.6-pipeline-cuda", "paddleocr-vl-1.6-pipeline-atlas"]
CLIENTS = ["paddleocr[doc-parser]==3.7.0", "onnxruntime", "mineru-vl-utils"]


@pytest.fixture(scope="module")
def site():
    with running_lab(atlas=2, cuda=1, devices=4) as site:
        for device in range(4):
            site.lab.set_card(DUO_HOST, device, name="310P3", id=2 + device // 2, chip=device % 2, total_mib=44280)
        with site.edit() as content:
            content["services"] = {}
        for number, (name, (recipe, host, device)) in enumerate(MODELS.items()):
            add_service(site.lab, name, recipe, [host], devices=[device], port=9000 + number)
        site.deploy()
        yield site


def read_by_ocr(site, name, folder):
    (folder / "book.pdf").write_bytes(book(2))
    site.cli("ocr", folder / "book.pdf", "-o", folder / "out", "--service", name)
    return json.loads((folder / "out/book.pdf.json").read_text())["pages"]


def read_by_documents(site, name):
    add_documents(site, ["atlas-1"], vlm=name, devices=[0])
    site.deploy("--service", "api", "--waive", "floor")
    return markdown_pages(client(site), book(2))


@pytest.mark.parametrize("name", MODELS)
def test_it_reads_through_ocr_and_the_documents_service(site, name, tmp_path):
    pages = read_by_ocr(site, name, tmp_path)
    assert [page["text"] for page in pages] == read_by_documents(site, name) == page_texts(2)
    if name.startswith(("deepseek", "mineru")):
        assert [[block["text"] for block in page["blocks"]] for page in pages] == [[text] for text in page_texts(2)]


def test_a_duo_chip_gets_its_own_image_and_node(site):
    (found,) = json.loads(site.sh(DUO_HOST, "podman inspect $(cat /run/ocrfleet/duo/3.cid)"))
    assert "LAB_IMAGE=quay.io/ascend/vllm-ascend:v0.23.0-310p" in found["Config"]["Env"]
    assert site.sh(DUO_HOST, f"cd /proc/{found['State']['Pid']}/root/dev; ls davinci[0-9]*") == "davinci3"
    assert "'--dtype', 'float16'" in site.sh(DUO_HOST, "journalctl -u ocrfleet-duo@3")


def test_the_makers_clients_work_with_their_default_names(site, tmp_path):
    python = tmp_path / "venv/bin/python"
    subprocess.run([uv.find_uv_bin(), "venv", "-q", "--python", "3.11", tmp_path / "venv"], check=True)
    subprocess.run([uv.find_uv_bin(), "pip", "install", "-q", "--python", python, *CLIENTS], check=True)
    (tmp_path / "page.png").write_bytes(picture("Sheet number 4100"))
    write_layout_model(tmp_path / "layout", name="PP-DocLayoutV3")
    urls = [site.endpoint(name)["url"] for name in ("mineru", "cuda")]
    env = {"KEY": site.key, "HOME": str(tmp_path), "PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True"}
    argv = [python, Path(__file__).with_name("makers_clients.py"), *urls]
    done = subprocess.run(argv, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == dict.fromkeys(["mineru", "paddleocr"], page_texts(1))


@pytest.mark.parametrize("recipe", PIPELINES)
def test_the_pipeline_reads_through_ocr_and_the_documents_service(site, recipe, tmp_path):
    add_service(site.lab, "pipeline", recipe, ["atlas-1"], vlm="atlas", port=9100)
    site.deploy("--service", "pipeline", "--waive", "floor")
    pages = read_by_ocr(site, "pipeline", tmp_path)
    assert [page["text"] for page in pages] == read_by_documents(site, "pipeline") == page_texts(2)
    assert [len(page["blocks"]) for page in pages] == [1, 1]


def test_verify_and_the_doctor_find_nothing_wrong(site):
    assert [each for each in site.report("verify", code=None)["checks"] if each["outcome"] == "failed"] == []
    assert site.report("doctor", code=None)["findings"] == []
