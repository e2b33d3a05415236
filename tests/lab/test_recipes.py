"""Every shipped recipe, side by side in one lab, deployed from an account with sudo.

Each command runs once for all of them. The fixtures are those steps, and the tests run in their order.
"""

import base64
import json
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest
from PIL import Image

from ocrfleet.lab import layers, patch
from ocrfleet.lab.services import add_service
from ocrfleet.plan.staging import pages
from ocrfleet.sitefile.recipes import load_recipe, shipped_recipes
from tests.lab.harness import running_lab, send
from tests.lab.scans import assert_reads_documents
from tests.lab.test_models import MODELS, PIPELINES

pytestmark = pytest.mark.long

A3_HOST = "atlas-3"
DEVICES = 4
# The capabilities that would let a container out, or make it a node for another card, by their bits.
DANGEROUS = {"SYS_MODULE": 16, "SYS_RAWIO": 17, "SYS_ADMIN": 21, "MKNOD": 27}


@dataclass(frozen=True)
class Case:
    name: str
    recipe: str
    hosts: tuple[str, ...]
    device: int
    vlm: str | None = None


CASES = [
    Case("atlas", "paddleocr-vl-atlas", ("atlas-1",), 0),
    Case("released", "paddleocr-vl-atlas-released", ("atlas-1",), 1),
    Case("plain", "paddleocr-vl-atlas-plain", ("atlas-1",), 2),
    Case("pipeline", "paddleocr-vl-pipeline", ("atlas-1",), 0, vlm="atlas"),
    Case("lighton", "lightonocr-atlas", ("atlas-2",), 0),
    Case("boxed", "paddleocr-vl-atlas-container", ("atlas-2", A3_HOST), 1),
    Case("patched", "paddleocr-vl-atlas-container-patched", ("atlas-2",), 3),
    Case("lighton-boxed", "lightonocr-atlas-container", (A3_HOST,), 2),
    Case("cuda", "paddleocr-vl-cuda", ("cuda-1",), 0),
    Case("lighton-cuda", "lightonocr-cuda", ("cuda-1",), 1),
    Case("genai", "paddleocr-vl-cuda-genai", ("cuda-1",), 2),
    Case("genai-boxed", "paddleocr-vl-cuda-genai-container", ("cuda-1",), 3),
]
# Its VLM is on another host, and its image takes the whole of the pipeline's lock.
LONG_CASES = [
    Case("reader", "paddleocr-vl-cuda-genai", ("cuda-1",), 0),
    Case("pipeline-boxed", "paddleocr-vl-pipeline-container", ("atlas-2",), 0, vlm="reader"),
]
CONTAINERS = [case for case in CASES if "container" in case.recipe]
CONTAINER_HOSTS = sorted({host for case in CONTAINERS for host in case.hosts})


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.recipe)


def configure(site, cases):
    with site.edit() as content:
        content["services"] = {}
        content["ssh"] |= {"user": "ops", "sudo": True}
    for number, case in enumerate(cases):
        more = {"vlm": case.vlm} if case.vlm else {}
        add_service(site.lab, case.name, case.recipe, [*case.hosts], devices=[case.device], port=9000 + number, **more)


def change_env(site, cases):
    for case in cases:
        site.set_env(case.name, LAB_TAG="second")
    site.deploy()


class State:
    """What runs after a step."""

    def __init__(self, site):
        report = site.report("status")
        self.site, self.starts = site, site.starts()
        self.replicas = {(row["service"], row["host"]): row for row in report["replicas"]}
        self.endpoints = {(row["service"], row["host"]): row for row in report["endpoints"]}

    def releases(self, case):
        rows = [self.replicas[case.name, host] for host in case.hosts]
        assert {(row["device"], row["state"]) for row in rows} == {(case.device, "ready")}
        return [row["release"] for row in rows]

    def assert_reads(self, case, tag):
        """A gate page comes back as its text, from the case's own card and from an engine with this LAB_TAG."""
        gate, text = load_recipe(case.recipe).gate, pages.TEXTS[0]
        image = base64.b64encode(pages.draw(text, gate.size)).decode()
        for host in case.hosts:
            endpoint = self.endpoints[case.name, host]
            if case.vlm:
                reply = self.post(endpoint, "", {"file": image, "fileType": 1})
                assert reply["result"]["layoutParsingResults"][0]["markdown"]["text"] == text
                variables = self.site.sh(
                    host, "tr '\\0' '\\n' </proc/$(pgrep -f '[o]crfleet_filter.py --serve')/environ"
                )
                assert re.findall(r"^LAB_TAG=(.*)", variables, re.MULTILINE) == ([tag] if tag else [])
            else:
                content = [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}}]
                content += [{"type": "text", "text": gate.prompt}] if gate.prompt else []
                body = {"model": endpoint["model"], "messages": [{"role": "user", "content": content}]}
                reply = self.post(endpoint, "/chat/completions", body)
                assert reply["choices"][0]["message"]["content"] == text
                assert reply["system_fingerprint"] == f"{host}:{case.device}:{tag}"

    def post(self, endpoint, route, body):
        url, data = endpoint["url"] + route, json.dumps(body).encode()
        assert send(url, None, b"{}", urlsplit(url).path)[0] == 401
        code, reply = send(url, self.site.key, data, urlsplit(url).path)
        assert code == 200, reply
        return json.loads(reply)


def container(site, case, host):
    (found,) = json.loads(site.sh(host, f"podman inspect $(cat /run/ocrfleet/{case.name}/{case.device}.cid)"))
    return found


def images(site):
    return {host: sorted(site.sh(host, "podman images --all --quiet --no-trunc").split()) for host in CONTAINER_HOSTS}


@pytest.fixture(scope="module")
def site():
    with running_lab(atlas=3, cuda=1, devices=DEVICES) as site:
        for device in range(DEVICES):
            site.lab.set_card(A3_HOST, device, name="Ascend910")
        yield site


@pytest.fixture(scope="module")
def deployed(site):
    configure(site, CASES)
    site.deploy()
    state = State(site)
    state.images = images(site)
    return state


@pytest.fixture(scope="module")
def changed(site, deployed):
    change_env(site, CASES)
    return State(site)


@pytest.fixture(scope="module")
def rolled_back(site, changed):
    site.cli("rollback", "-y")
    return State(site)


def test_every_shipped_recipe_has_a_case():
    elsewhere = {*(recipe for recipe, *_ in MODELS.values()), *PIPELINES, "documents"}
    assert {case.recipe for case in CASES + LONG_CASES} | elsewhere == set(shipped_recipes())


@each(CASES)
def test_it_deploys_and_reads(deployed, case):
    deployed.releases(case)
    deployed.assert_reads(case, "")


def test_ocr_sends_whole_pages_through_the_pipeline(site, deployed, tmp_path):
    report = assert_reads_documents(site, tmp_path, "--service", "atlas")["report.pdf"]
    assert report["task"] == "layout"
    for page in report["pages"]:
        assert [(block["label"], block["text"]) for block in page["blocks"]] == [("text", page["text"])]
        with Image.open(tmp_path / "out" / page["annotated"][0]) as drawing:
            assert list(drawing.size) == page["size"]


def test_no_one_logged_in_as_root(site, deployed):
    for host in site.lab.hosts:
        assert set(re.findall(r"Accepted publickey for (\S+)", site.sh(host, "journalctl -u ssh"))) == {"ops"}


@each(CONTAINERS)
def test_a_container_is_unprivileged_and_holds_only_its_card(site, deployed, case):
    for host in case.hosts:
        found = container(site, case, host)
        process = f"/proc/{found['State']['Pid']}"
        status = dict(re.findall(r"(\w+):\s*(.*)", site.sh(host, f"cat {process}/status")))
        assert not found["HostConfig"]["Privileged"]
        assert status["NoNewPrivs"] == "1"
        assert [name for name, bit in DANGEROUS.items() if int(status["CapBnd"], 16) >> bit & 1] == []
        nodes = set(re.findall(r"(?:davinci|devmm|hisi|nvidia)\S*", site.sh(host, f"ls {process}/root/dev")))
        if host.startswith("atlas"):
            assert nodes == {f"davinci{case.device}", "davinci_manager", "devmm_svm", "hisi_hdc"}
            mounted = {mount["Destination"] for mount in found["Mounts"] if not mount["RW"]}
            assert {"/usr/local/dcmi", "/usr/local/bin/npu-smi", "/etc/ascend_install.info"} <= mounted
            holders = site.sh(host, "npu-smi info")
        else:
            assert nodes == {f"nvidia{case.device}", "nvidiactl", "nvidia-uvm"}
            holders = site.sh(host, "nvidia-smi --query-compute-apps=pid --format=csv")
        assert site.sh(host, f"pgrep -P {found['State']['Pid']} VLLM") in holders.split()


@pytest.mark.parametrize(
    ("name", "host", "tag"),
    [
        ("boxed", "atlas-2", "v0.17.0rc1"),
        ("boxed", A3_HOST, "v0.17.0rc1-a3"),
        ("lighton-boxed", A3_HOST, "v0.14.0rc1-a3"),
    ],
)
def test_the_chip_chooses_the_image(site, deployed, name, host, tag):
    case = next(case for case in CASES if case.name == name)
    assert f"LAB_IMAGE=quay.io/ascend/vllm-ascend:{tag}" in container(site, case, host)["Config"]["Env"]


def test_the_derived_image_has_the_patches(site, deployed):
    case = next(case for case in CASES if case.name == "patched")
    root = f"/proc/{container(site, case, 'atlas-2')['State']['Pid']}/root"
    for file, _, constant in patch.EDITS:
        assert f"{constant} = True" in site.sh("atlas-2", f"cat {root}/{layers.CHECKOUT}/{file}")
    source = site.sh("atlas-2", f"cat {root}/{layers.SITE}/torch_npu/npu/utils.py")
    assert re.search(r"^@.*lru_cache.*\ndef _get_device_index\(", source, re.MULTILINE)


@pytest.mark.parametrize("name", ["genai", "genai-boxed"])
def test_genai_server_passes_its_config_file_on(site, deployed, name):
    assert "'--gpu-memory-utilization', '0.8'" in site.sh("cuda-1", f"journalctl -u 'ocrfleet-{name}@*'")


def test_verify_and_the_doctor_find_nothing_wrong(site, deployed):
    checks = site.report("verify", code=None)["checks"]
    failed = [check for check in checks if check["outcome"] == "failed"]
    assert not failed, "\n".join(map(str, failed))
    read = {check["service"] for check in checks if (check["check"], check["outcome"]) == ("reads", "passed")}
    assert read == {case.name for case in CASES}
    assert site.report("doctor", code=None)["findings"] == []


def test_a_rerun_changes_nothing(site, deployed):
    assert not site.report("deploy", "-y")["changes"]
    assert site.starts() == deployed.starts


@each(CASES)
def test_a_changed_variable_is_a_new_release(deployed, changed, case):
    assert not set(changed.releases(case)) & set(deployed.releases(case))
    changed.assert_reads(case, "second")


@each(CASES)
def test_it_rolls_back(deployed, rolled_back, case):
    assert rolled_back.releases(case) == deployed.releases(case)
    rolled_back.assert_reads(case, "")


def test_images_were_pulled_and_built_once(site, deployed, rolled_back):
    # Each vendor's image, and one derived image each for the patches and for flash-attn.
    assert {host: len(set(ids)) for host, ids in deployed.images.items()} == {"atlas-2": 3, A3_HOST: 2, "cuda-1": 2}
    assert images(site) == deployed.images


def test_remove_takes_containers_and_images_away(site, rolled_back):
    site.cli("remove", "-y")
    assert images(site) == {host: [] for host in CONTAINER_HOSTS}
    for host in site.lab.hosts:
        assert site.sh(host, "pgrep -a 'VLLM|vllm|paddle|conmon|haproxy' || true") == ""


def test_the_pipeline_in_a_container(site):
    configure(site, LONG_CASES)
    case = LONG_CASES[-1]
    site.deploy()
    first = State(site)
    first.assert_reads(case, "")
    assert not container(site, case, "atlas-2")["HostConfig"]["Privileged"]
    assert not site.report("deploy", "-y")["changes"]
    assert site.starts() == first.starts
    change_env(site, [case])
    State(site).assert_reads(case, "second")
    site.cli("rollback", "-y", "--service", case.name)
    last = State(site)
    assert last.releases(case) == first.releases(case)
    last.assert_reads(case, "")
