import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from ocrfleet.cli.main import main

NPU = """\
| NPU   Name    | Health        | Power(W)    Temp(C)           Hugepages-Usage(page)|
| 3     910B2   | OK            | 90.0        40                0    / 0             |
| 0             | 0000:01:00.0  | 0           0    / 0          3000 / 65536         |
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OCRFLEET_FILE", raising=False)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["ocrfleet", *arguments])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, *capsys.readouterr()

    return call


def test_every_shipped_recipe_gives_a_starter_that_validates(run):
    names = [recipe["name"] for recipe in json.loads(run("recipes", "--json")[1])["recipes"]]
    assert {"paddleocr-vl-atlas", "paddleocr-vl-cuda"} <= set(names)
    for name in names:
        assert run("init", "--recipe", name, "--hosts", "no,n[1:2]", "m")[0] == 0
        service = json.loads(run("validate", "--json")[1])["services"]["ocr"]
        assert (service["recipe"], service["hosts"]) == (name, ["no", "n1", "n2", "m"])
        Path("fleet.yml").unlink()


def test_the_starters_examples_are_valid(run):
    run("init")
    text = re.sub(r"# (?=[a-z]+:|  )", "", Path("fleet.yml").read_text())
    Path("fleet.yml").write_text(text.replace("/data/PaddleOCR-VL", "."))
    code, out, _ = run("validate")
    assert code == 0
    assert "--max-num-seqs 256" in out


def test_init_never_overwrites_and_writes_nothing_on_bad_input(run):
    assert run("init", "--hosts", "me@a")[0] == run("init", "--recipe", "nothing")[0] == 2
    assert not Path("fleet.yml").exists()
    Path("fleet.yml").write_text("mine")
    assert run("init")[0] == 2
    assert Path("fleet.yml").read_text() == "mine"


def test_init_writes_a_project_and_keeps_what_is_there(run):
    Path(".gitignore").write_text("notes")
    Path("inventories").mkdir()
    Path("inventories/cuda.py").write_text("mine")
    assert run("init")[0] == 0
    for name in ("deploy.py", "inventories/all.py", "inventories/atlas.py"):
        assert Path(name).read_text() == (Path(__file__).parents[3] / name).read_text()
    assert Path("inventories/cuda.py").read_text() == "mine"
    assert Path(".gitignore").read_text().split() == ["notes", "*.key", "__pycache__/"]


def test_validate_shows_a_hosts_own_settings_and_where_a_secret_comes_from(run):
    Path("fleet.yml").write_text(
        "services: {ocr: {recipe: paddleocr-vl-cuda, hosts: [a, b], env: {T: {from_env: MINE}}}}\n"
        "hosts: {b: {serve: {max-num-seqs: 64}}}"
    )
    common, own = run("validate")[1].split("ocr on b:\n")
    assert "T='(from MINE)'" in common and "max-num-seqs" not in common and "--max-num-seqs 64" in own


def test_the_atlas_recipe_runs_the_vendors_command(run):
    shown = json.loads(run("recipes", "paddleocr-vl-atlas", "--json")[1])
    assert shown["argv"] == shlex.split(
        "vllm serve MODEL_DIR --host 0.0.0.0 --port 18888 --max-num-batched-tokens 16384"
        " --served-model-name PaddleOCR-VL-0.9B --trust-remote-code --no-enable-prefix-caching"
        """ --mm-processor-cache-gb 0 --compilation-config '{"cudagraph_mode":"FULL_DECODE_ONLY"}'"""
        " --async-scheduling --allowed-media-domains none.invalid"
    )
    assert shown["env"]["PYTORCH_NPU_ALLOC_CONF"] == "expandable_segments:True"
    assert shown["env"]["HF_HUB_OFFLINE"] == "1"
    assert {"packages", "patches", "weights", "image", "port"} <= set(shown)


def test_a_shown_recipe_hides_credentials(run):
    Path("r.yml").write_text("extends: paddleocr-vl-cuda\npackages: {x: {url: 'https://u:s3cret@h/x.whl?t=s3cret'}}\n")
    assert "https://***@h/x.whl?***" in run("recipes", "r.yml")[1]


@pytest.mark.parametrize(
    ("text", "code", "cards", "error"),
    [
        (NPU, 0, [3], None),
        ("No devices were found\n", 1, [], "sees no card"),
        ("GPU 0: NVIDIA A10 (UUID: GPU-1)\n", 2, [], "--query-gpu"),
        ("", 2, [], "empty"),
    ],
)
def test_inspect_prints_json_whatever_it_exits_with(run, text, code, cards, error):
    Path("out.txt").write_bytes(text.encode("utf-16"))
    found, out, _ = run("inspect", "out.txt", "--json")
    report = json.loads(out)
    assert (found, [device["card"] for device in report["devices"]]) == (code, cards)
    assert error in report["error"] if error else report["error"] is None


def test_a_warning_leaves_the_json_and_the_exit_code_alone(run):
    Path("fleet.yml").write_bytes(
        "services: {a: {recipe: lightonocr-cuda, hosts: a, description: \u201cA\u201d}}".encode()
    )
    code, out, err = run("validate", "--json")
    assert (code, list(json.loads(out)["services"])) == (0, ["a"])
    assert "fleet.yml:1: services.a.description: keeps its quotes" in err
