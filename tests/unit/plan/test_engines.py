"""Containers, genai_server and the pipeline: what their instances hold."""

import shlex

import pytest
import yaml

from ocrfleet.errors import InputError
from ocrfleet.release.engines import backend_config
from ocrfleet.rollout.deploying import with_client_keys
from tests.unit.fake_fleet import KEYS, FakeFleet, atlas, calls, cuda, host, service

TOOLS = {"haproxy": "/usr/sbin/haproxy", "git": "/usr/bin/git", "g++": "/usr/bin/g++", "clang++": None}


def file(fleet, name, device=0, where="a", of="ocr"):
    return fleet.texts[f"{fleet.replicas(where, of)[device].instance}/{name}"]


def test_a_container_gets_its_own_card_alone_and_no_value_on_its_command_line(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(cards={0: {"id": 5}, 1: {"id": 7}}, cann=None, nnal=None)})
    plan = fleet.write({"ocr": service("a", "atlas-container", env={"TOKEN": "hush"})}).deploy()
    assert calls(plan, "os_packages.install")[0].arguments["names"] == ["podman"]
    launcher = file(fleet, "launch", 1)
    devices = [word for word in shlex.split(launcher, comments=True) if word.startswith("--device")]
    assert devices == [f"--device=/dev/{name}" for name in ("davinci7", "davinci_manager", "devmm_svm", "hisi_hdc")]
    assert "--privileged" not in launcher
    assert "hush" not in launcher + file(fleet, "unit", 1)
    assert "export ASCEND_RT_VISIBLE_DEVICES=0\n" in file(fleet, "inside", 1)
    assert not fleet.plan().changes


@pytest.mark.parametrize(("count", "binding"), [(1, "true"), (2, "false")])
def test_the_plugins_cpu_binding_is_off_where_it_would_collide(tmp_path, count, binding):
    fleet = FakeFleet(tmp_path, {"a": atlas(count)})
    fleet.write({"ocr": service("a", "atlas-container")}).deploy()
    assert f'{{"enable_cpu_binding":{binding}}}' in file(fleet, "inside")


def test_a_host_with_only_docker_uses_it(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(tools=TOOLS | {"docker": "/usr/bin/docker"}, docker_runs=True)})
    plan = fleet.write({"ocr": service("a", "atlas-container")}).deploy()
    assert calls(plan, "os_packages.install") == []
    assert "\nexec docker run " in file(fleet, "launch")
    assert "Wants=docker.service" in file(fleet, "unit")


def test_a_backend_config_survives_genai_servers_conversion():
    flags = ["--no-enable-prefix-caching", "--limit", '{"image":1}', "--seed=-1", "--empty", "", "--share", "0.8"]
    wanted = {"no-enable-prefix-caching": True, "limit": '{"image":1}', "seed": "-1", "empty": "", "share": "0.8"}
    assert backend_config(flags) == wanted


def test_genai_server_reads_its_flags_from_a_file(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": cuda()})
    fleet.write({"ocr": service("a", "cuda-genai")}).deploy()
    assert "/var/lib/ocrfleet/services/ocr/0/current/backend.yml" in file(fleet, "launch")
    assert yaml.safe_load(file(fleet, "backend.yml"))["gpu-memory-utilization"] == "0.8"


@pytest.mark.parametrize(
    ("where", "gateways", "url", "engine"),
    [
        ("a", [], "http://127.0.0.1:18888/v1", "onnxruntime"),
        ("b", [], "http://a:18888/v1", None),
        ("a", ["g"], "http://g:18888/v1", "onnxruntime"),
    ],
)
def test_a_pipeline_calls_its_vlm_and_avoids_paddle_on_aarch64(tmp_path, where, gateways, url, engine):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": host(), "g": host()})
    settings = {"settings": {"SubModules": {"LayoutDetection": {"threshold": {"3": 0.1}}}}}
    services = {"ocr": service("a"), "pages": service(where, "pipeline", vlm="ocr", pipeline=settings)}
    fleet.write(services, gateways=gateways).deploy()
    modules = yaml.safe_load(file(fleet, "pipeline.yml", 0, where, "pages"))["SubModules"]
    assert modules["VLRecognition"]["genai_config"]["server_url"] == url
    assert modules["LayoutDetection"].get("engine") == engine
    assert [modules["LayoutDetection"]["threshold"][number] for number in (2, 3, 5)] == [0.5, 0.1, 0.4]


@pytest.mark.parametrize(("served", "named"), [("PaddleOCR-VL-0.9B", {}), ("ours", {"model_name": "ours"})])
def test_a_pipelines_client_is_given_a_model_name_only_if_it_differs(tmp_path, served, named):
    """PaddleX 3.3.6 to 3.3.12 pass the module's name to the client as well, and a second one is a TypeError."""
    fleet = FakeFleet(tmp_path, {"a": atlas()})
    vlm = service("a", serve={"served-model-name": served})
    fleet.write({"ocr": vlm, "pages": service("a", "pipeline", vlm="ocr")}).deploy()
    module = yaml.safe_load(file(fleet, "pipeline.yml", of="pages"))["SubModules"]["VLRecognition"]
    assert module["model_name"] == "PaddleOCR-VL-0.9B"
    assert module["genai_config"]["client_kwargs"] == {"api_key": None, **named}


def test_a_pipeline_comes_after_its_vlm_and_has_a_key_of_its_own(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": host()})
    fleet.write({"pages": service("b", "pipeline", vlm="ocr"), "ocr": service("a")})
    assert fleet.site.with_upstreams(["pages"]) == ["ocr", "pages"]
    plan = fleet.plan()
    keys = with_client_keys(fleet.site, fleet.survey(), KEYS, plan)
    (call,) = calls(plan, "base.set_client_key")
    assert keys.accepts(call.arguments["key"])
    assert [key.holder for key in keys.keys] == [None, "b"]
    assert call.arguments["key"] not in repr(plan)
    fleet.write({"ocr": service("a")})
    assert with_client_keys(fleet.site, fleet.survey(), keys, plan).keys == KEYS.keys


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (service("a", "pipeline"), "must name the service that reads"),
        (service("a", "pipeline", vlm="two"), "must name the service that reads"),
        (service("b", "cuda", vlm="ocr"), "only for a pipeline"),
        (service("b", "cuda-genai", serve={"middleware": "own.Thing"}), "one middleware"),
        (service("a", "atlas-container"), "all devices of a too"),
    ],
)
def test_what_cannot_work_is_refused_offline(tmp_path, second, words):
    with pytest.raises(InputError, match=words):
        FakeFleet(tmp_path, {}).write({"ocr": service("a"), "two": second})
