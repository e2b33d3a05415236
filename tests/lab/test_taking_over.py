"""A host on which someone has started vLLM by hand, as the vendor's guide says."""

import json
import shlex

import pytest
import yaml

from ocrfleet.lab import wheels
from ocrfleet.lab.services import add_service
from ocrfleet.site.argv import flags_by_name
from tests.lab.harness import eventually, running_lab, send

pytestmark = pytest.mark.long

HOST = "atlas-1"
FLAGS = shlex.split(
    "--max-num-batched-tokens 16384 --served-model-name PaddleOCR-VL-0.9B --trust-remote-code "
    "--no-enable-prefix-caching --mm-processor-cache-gb 0 --async-scheduling "
    """--compilation-config '{"cudagraph_mode":"FULL_DECODE_ONLY"}' --max-num-seqs 77"""
)
ENV = {"TASK_QUEUE_ENABLE": "1", "PER_STREAM_QUEUE": "1", "PYTORCH_NPU_ALLOC_CONF": "expandable_segments:True"}
SECRET = "hf_a_token_of_the_operators"


def start_by_hand(site):
    script = f"""
        cd /srv && python3 -m venv venv && curl -sO {site.lab.url}/{wheels.VLLM} && venv/bin/pip -q install ./*.whl
        mkdir PaddleOCR-VL
        echo '{{"architectures": ["PaddleOCRVLForConditionalGeneration"]}}' > PaddleOCR-VL/config.json
        echo weights > PaddleOCR-VL/model.safetensors
        . /usr/local/Ascend/ascend-toolkit/set_env.sh; . /usr/local/Ascend/nnal/atb/set_env.sh --cxx_abi=1
        export LD_LIBRARY_PATH=/usr/local/Ascend/driver/lib64/driver:$LD_LIBRARY_PATH HF_TOKEN={SECRET}
        export {" ".join(f"{name}={value}" for name, value in ENV.items())}
        setsid /srv/venv/bin/vllm serve ./PaddleOCR-VL --host 0.0.0.0 --port 18888 {shlex.join(FLAGS)} >log 2>&1 &
    """
    site.sh(HOST, script)
    eventually(lambda: "startup complete" in site.sh(HOST, "cat /srv/log"))
    return site.sh(HOST, "pgrep -f '^/srv/venv/bin/python'")


def test_it_becomes_a_site_file_and_moves_card_by_card(tmp_path):
    with running_lab(atlas=1) as site:
        pid, lab = start_by_hand(site), yaml.safe_load(site.lab.site_file.read_text())
        site.env["OCRFLEET_FILE"] = str(file := tmp_path / "fleet.yml")
        done = site.cli("init", "--from", f"ops@{HOST}", "--ssh-config", site.lab.ssh_config)
        print(done.text)
        assert SECRET not in done.text + file.read_text()
        service = site.report("validate")["services"]["ocr"]
        assert (service["recipe"], service["devices"], service["port"]) == ("paddleocr-vl-atlas", [0], 18888)
        ours = flags_by_name(service["argv"])
        assert {
            name: ours[name] for name in ours.keys() - {"--host", "--port", "--allowed-media-domains"}
        } == flags_by_name(FLAGS)
        assert ENV.items() <= service["env"].items()

        def deploy(code=0, **changes):
            content = yaml.safe_load(file.read_text())
            stand_ins = {key: lab["services"]["atlas"][key] for key in ("lock", "packages", "patches")}
            content["services"]["ocr"] |= stand_ins | changes
            file.write_text(json.dumps(content))
            return site.deploy(code=code).text

        assert "port 18888 is in use" in deploy(code=1)
        deploy(devices=[1], port=18900)
        assert send(f"http://{site.lab.hosts[HOST]}:18888", None, path="/health")[0] == 200
        assert "ocr: 1 of 1 ready" in site.cli("status").stdout
        site.sh(HOST, f"kill {pid}")
        eventually(lambda: "VLLM" not in site.sh(HOST, "npu-smi info").split("Process id")[1].split("| 1 ")[0])
        deploy(devices="all")
        assert "ocr: 2 of 2 ready" in site.cli("status").stdout


def test_a_container_is_matched_with_its_image_its_chip_and_its_mount(tmp_path):
    with running_lab(atlas=1) as site:
        add_service(site.lab, "atlas", "paddleocr-vl-atlas-container", [HOST])
        mirror = yaml.safe_load(site.lab.site_file.read_text())["mirrors"]["registry"]["quay.io"].partition("://")[2]
        image = "quay.io/ascend/vllm-ascend:v0.17.0rc1"
        nodes = " ".join(f"--device=/dev/{name}" for name in ("davinci1", "davinci_manager", "devmm_svm", "hisi_hdc"))
        mounts = "-v /etc/lab:/etc/lab -v /usr/local/Ascend/driver:/usr/local/Ascend/driver -v /srv:/models"
        inside = (
            ". /usr/local/Ascend/ascend-toolkit/set_env.sh; . /usr/local/Ascend/nnal/atb/set_env.sh --cxx_abi=1; "
            "export LD_LIBRARY_PATH=/usr/local/Ascend/driver/lib64/driver:$LD_LIBRARY_PATH; "
            "vllm serve /models/m --served-model-name PaddleOCR-VL-0.9B --port 8100 & wait"
        )
        script = f"""
            set -e; apt-get -qq update; apt-get -qq install podman crun; mkdir /srv/m; echo {{}} > /srv/m/config.json
            podman tag $(podman pull -q --tls-verify=false {image.replace("quay.io", mirror)}) {image}
            podman run -d --name mine --network=host {nodes} {mounts} {image} bash -c {shlex.quote(inside)}
        """
        site.sh(HOST, script)
        eventually(lambda: "startup complete" in site.sh(HOST, "podman logs mine 2>&1"), 20)
        site.env["OCRFLEET_FILE"] = str(file := tmp_path / "fleet.yml")
        site.cli("init", "--from", HOST, "--ssh-config", site.lab.ssh_config)
        service = yaml.safe_load(file.read_text())["services"]["ocr"]
        assert (service["recipe"], service["devices"], service["port"]) == ("paddleocr-vl-atlas-container", [1], 8100)
        assert (service["weights"], service.get("image")) == ({"host_path": "/srv/m"}, None)
        site.cli("validate")
