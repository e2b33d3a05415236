"""What the real PaddleX makes of a model's replies, as an instance starts it. On loopback, with no lab."""

import base64
import contextlib
import http.server
import io
import json
import os
import subprocess
import threading

import httpx
import pytest
import uv
import yaml
from PIL import Image, ImageDraw

from ocrfleet.filtering.blocks import ABORTED, CUT_OFF, EMPTY, LOOPING
from ocrfleet.lab.layout_model import write_layout_model
from ocrfleet.plan.render import shipped
from ocrfleet.reading.asking.replies import layout_reading
from tests.lab.harness import eventually
from tests.unit.filtering.conftest import OWN_KEY, instance_files
from tests.unit.onhost.rig import free_port

pytestmark = pytest.mark.long

LABELS = ["header", "paragraph_title", "text", "table", "display_formula", "aside_text", "footnote", "footer", "number"]
# The model tells the blocks apart by their widths. The last two are columns of one paragraph, which PaddleX merges.
BOXES = {label: (20, 20 + 90 * n, 300 + 20 * n, 60 + 90 * n) for n, label in enumerate(LABELS)}
COLUMNS = [(20, 900, 220, 940), (240, 900, 440, 940)]
BY_WIDTH = {right - left: label for label, (left, _, right, _) in BOXES.items()}
SOUND = {label: f"Words of the {label}" for label in [*LABELS, "merged"]}
SOUND |= {"table": "<fcel>Tea<fcel>4<nl><fcel>Rice<fcel>9<nl>", "display_formula": r"\[a+b\]"}
FORM = "Visitors\n" + "Name: ______ Date: ______\n" * 30 + "Checked by the porter"


class Model(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(body)
        url = body["messages"][0]["content"][0]["image_url"]["url"]
        width = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).width
        # Formulas lose their margins.
        label = BY_WIDTH.get(width) or ("display_formula" if "Formula" in str(body["messages"]) else "merged")
        text, finish_reason = self.server.replies.get(label, (SOUND[label], "stop"))
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """With the locked packages. PADDLEX_PYTHON names one that has another PaddleX."""
    if given := os.environ.get("PADDLEX_PYTHON"):
        return given
    folder = tmp_path_factory.mktemp("paddlex")
    lock = json.loads(shipped(f"recipes/locks/paddleocr-pipeline.{os.uname().machine}.json").read_text())
    pins = [f"{each['name']}=={each['version']}" for each in lock["packages"]]
    subprocess.run([uv.find_uv_bin(), "venv", "-q", "--python", "3.11", folder], check=True)
    subprocess.run([uv.find_uv_bin(), "pip", "install", "-q", "--no-deps", "--python", folder, *pins], check=True)
    return folder / "bin/python"


@pytest.fixture(scope="module")
def model():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def client(python, model, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("instance"), free_port()
    files = instance_files(tmp_path_factory.mktemp("site"), "pipeline", pipeline={"layout_engine": "onnxruntime"})
    blocks = [*((label, *box) for label, box in BOXES.items()), *(("text", *box) for box in COLUMNS)]
    write_layout_model(folder / "layout", blocks)
    config = yaml.safe_load(files["pipeline.yml"])
    config["SubModules"]["LayoutDetection"]["model_dir"] = str(folder / "layout")
    config["SubModules"]["VLRecognition"]["genai_config"]["server_url"] = f"http://127.0.0.1:{model.server_port}/v1"
    (folder / "pipeline.yml").write_text(yaml.safe_dump(config))
    for name in ("ocrfleet_filter.py", "filter.json"):
        (folder / name).write_text(files[name])
    env = {"HOME": str(folder), "PATH": os.defpath, "OCRFLEET_REPLICA_KEY": OWN_KEY, "OPENAI_API_KEY": "none"}
    env["PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK"] = "True"
    flags = ["--serve", "--pipeline", "pipeline.yml", "--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    server = subprocess.Popen([python, folder / "ocrfleet_filter.py", *flags], cwd=folder, env=env)
    where = {"base_url": f"http://127.0.0.1:{port}", "headers": {"x-ocrfleet-key": OWN_KEY}}

    def is_up():
        assert server.poll() is None
        with contextlib.suppress(httpx.ConnectError):
            return client.get("/health").is_success

    try:
        with httpx.Client(**where, trust_env=False, timeout=120) as client:
            eventually(is_up, 300)
            yield client
    finally:
        server.kill()
        server.wait()


@pytest.fixture
def parse(client, model):
    page, saved = Image.new("RGB", (600, 1000), "white"), io.BytesIO()
    for left, top, right, bottom in [*BOXES.values(), *COLUMNS]:
        ImageDraw.Draw(page).rectangle((left + 5, top + 15, right - 5, bottom - 15), "black")
    page.save(saved, "PNG")

    def parse(fields=None, **replies):
        model.replies, model.asked = replies, []
        body = {"file": base64.b64encode(saved.getvalue()).decode(), "fileType": 1, **(fields or {})}
        return layout_reading(client.post("/layout-parsing", json=body).raise_for_status().json(), has_ink=True)

    return parse


def test_notes_are_in_the_markdown_and_margins_in_the_blocks(parse):
    page = parse()
    assert not page.faults and "<!--" not in page.text
    assert [label for label in SOUND if f"Words of the {label}" in page.text] == [
        *("paragraph_title", "text", "aside_text", "footnote", "merged")
    ]
    assert {SOUND[label] for label in ("header", "footer", "number")} < {block.text for block in page.blocks}
    assert [block.text for block in page.blocks[-2:]] == [SOUND["merged"], ""]


@pytest.mark.parametrize("label", ["paragraph_title", "text", "table", "display_formula", "footnote", "merged"])
@pytest.mark.parametrize(("reason", "mark", "fault"), [("length", CUT_OFF, "cut_off"), ("abort", ABORTED, "aborted")])
def test_a_block_that_the_model_did_not_finish_is_marked(parse, label, reason, mark, fault):
    sound, page = parse(), parse(**{label: (SOUND[label], reason)})
    assert page.faults == (fault,)
    assert sum(block.text.endswith(mark) for block in page.blocks) == page.text.count(mark) == 1
    assert page.text.replace(mark, "").split() == sound.text.split()


def test_a_loop_is_marked_and_the_lines_around_it_stay(parse):
    page = parse(text=("Invoice 17\nDue in May\n" + "Thank you for your order\n" * 200, "length"))
    assert page.blocks[2].text == f"Invoice 17\nDue in May\nThank you for your order {CUT_OFF} {LOOPING}"
    assert page.faults == ("looping", "cut_off") and "Due in May" in page.text and LOOPING in page.text


def test_a_table_that_loops_is_still_a_table(parse):
    page = parse(table=(SOUND["table"] + "<fcel>Salt<fcel>1<nl>" * 400, "stop"))
    assert page.blocks[3].text.endswith(f"</table> {LOOPING}") and page.faults == ("looping",)
    assert "Rice" in page.text and 1 <= page.text.count("Salt") < 10


def test_a_form_that_repeats_is_whole_and_no_fault(parse):
    page = parse(text=(FORM, "stop"))
    assert (page.blocks[2].text, page.faults) == (FORM, ())


def test_a_block_with_ink_and_no_text_is_marked(parse):
    page = parse(text=(None, "stop"))
    assert (page.blocks[2].text, page.faults) == (EMPTY, ("empty",))


def test_sampling_reaches_the_model(parse, model):
    parse({"temperature": 0.5, "topP": 0.9, "repetitionPenalty": 1.05})
    sampling = {(body["temperature"], body["top_p"], body["repetition_penalty"]) for body in model.asked}
    assert sampling == {(0.5, 0.9, 1.05)}


@pytest.mark.parametrize("option", ["restructurePages", "formatBlockContent", "showFormulaNumber"])
def test_a_mark_survives_paddlexs_options(parse, option):
    page = parse({option: True}, table=(SOUND["table"], "length"), paragraph_title=("1.2 Scope", "abort"))
    assert (page.text.count(CUT_OFF), page.text.count(ABORTED)) == (1, 1)
