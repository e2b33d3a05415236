"""Asking a host's own vLLM about flags: when a plan does it, and what comes of each answer."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ocrfleet.lab import wheels
from ocrfleet.onhost.build import flags, vllm_parser
from ocrfleet.onhost.errors import HostError
from ocrfleet.plan.model import Phase
from tests.unit.fake_fleet import FakeFleet, atlas, calls, cuda, service, verb_of

OWN = {"packages": {"vllm": "0.13.0"}}
SECRET = "hf_" + "s3cr3t" * 6


def fleet_of(folder, recipe, **overrides):
    hosts = {"a": cuda() if "cuda" in recipe else atlas()}
    return FakeFleet(folder, hosts).write({"ocr": service("a", recipe, **overrides)})


@pytest.mark.parametrize(
    ("recipe", "overrides", "asked"),
    [
        ("cuda", {}, False),
        ("cuda", OWN, True),
        ("cuda", {"lock": None}, True),
        ("cuda", {"lock": "own.json"}, True),
        ("cuda", {**OWN, "waive": ["flags"]}, False),
        ("atlas-container", {}, True),
    ],
)
def test_a_host_is_asked_where_no_table_answers(tmp_path, recipe, overrides, asked):
    plan = fleet_of(tmp_path, recipe, **overrides).deploy()
    assert [verb_of(call) for call in plan.calls["a", Phase.RELEASE]] == ["base.stage", *["flags.ask"] * asked]


def test_it_is_asked_until_a_replica_has_the_release(tmp_path):
    fleet = fleet_of(tmp_path, "cuda", **OWN)
    fleet.deploy()
    assert not fleet.plan().changes
    refused = fleet.write({"ocr": service("a", "cuda", **OWN, serve={"dtype": "fp16"})}).plan()
    refused.rollouts.clear()
    fleet.apply(refused, commit=False)
    (again,) = fleet.plan().calls["a", Phase.RELEASE]
    assert "--dtype fp16" in " ".join(again.arguments["words"])


def test_genai_is_asked_with_the_words_that_its_server_makes(tmp_path):
    serve = {"enforce-eager": False, "limit-mm-per-prompt": {"image": 1}}
    (call,) = calls(fleet_of(tmp_path, "cuda-genai", **OWN, serve=serve).plan(), "flags.ask")
    assert call.arguments["words"][-3:] == ["--no-enforce-eager", "--limit-mm-per-prompt", '{"image":1}']


def test_a_container_for_asking_gets_no_device(tmp_path):
    argv = flags.in_container("docker", "name", "/opt/runtimes/1", ["/dev", "/dev/null", str(tmp_path), "/absent"])
    assert [word for word in argv if word.startswith(("--volume", "--device", "--gpus", "--privileged"))] == [
        f"--volume={tmp_path}:{tmp_path}:ro"
    ]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vllm")
    wheels.write_wheels(folder)
    with zipfile.ZipFile(folder / wheels.VLLM) as wheel:
        wheel.extractall(folder)
    return folder


def verdict_of(folder, path, words, way=vllm_parser.WITH_PLUGIN):
    (folder / "words.json").write_text(json.dumps(words))
    argv = [sys.executable, "-S", vllm_parser.__file__, folder / "words.json", way]
    env = {"PYTHONPATH": os.pathsep.join(map(str, path)), "PYTHONSAFEPATH": "1"}
    return flags.verdict_in(subprocess.run(argv, env=env, capture_output=True, text=True).stdout)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--max_model_len", "16k", "--limit-mm-per-prompt.image", "1"], None),
        (["--hf-tokn", SECRET], "unrecognized arguments: --hf-tokn (did you mean --hf-token?)"),
        (["--enforce-eager", SECRET], "unrecognized arguments: a flag has more values than it takes"),
        (["--max-num-seqs", "lots"], "argument --max-num-seqs: invalid int value: 'lots'"),
        (["--seed", SECRET], "argument --seed: invalid int value: '...'"),
        (["--seed", f"{SECRET}\n\\"], "argument --seed: invalid int value: '...'"),
        (["--enable-log-outputs"], "TypeError: Error: --enable-log-outputs requires --enable-log-requests"),
    ],
)
def test_the_question(tmp_path, installed, words, complaint):
    assert verdict_of(tmp_path, [installed], words) == {"complaint": complaint, "sure": True}


def test_a_choice_is_not_refused_for_sure_without_the_plugin(tmp_path, installed):
    (info := tmp_path / "plugin-1.dist-info").mkdir()
    (info / "entry_points.txt").write_text("[vllm.platform_plugins]\nnpu = plugin:register\n")
    path, without = [installed, tmp_path], vllm_parser.WITHOUT_PLUGIN
    assert verdict_of(tmp_path, path, ["--dtype", "int4"])["sure"]
    assert verdict_of(tmp_path, path, ["--dtyp3", "half"], without)["sure"]
    assert not verdict_of(tmp_path, path, ["--dtype", "int4"], without)["sure"]


def test_the_launcher_gives_its_environment_and_starts_no_engine(tmp_path):
    fleet = fleet_of(tmp_path, "cuda", **OWN, env={"PATH": str(Path(sys.executable).parent), "TAG": "a 'b'"})
    (call,) = calls(fleet.deploy(), "flags.ask")
    (launcher := tmp_path / "launch").write_text(fleet.texts[f"{call.arguments['instance']}/launch"])
    question = ["-B", "-c", "import os, sys; print(os.environ['TAG'], sys.argv[1:])", "two words"]
    argv = ["bash", "-c", flags.IN_PLACE_OF_THE_ENGINE, "bash", launcher, *question]
    assert subprocess.check_output(argv, text=True) == "a 'b' ['two words']\n"


@pytest.mark.parametrize(
    ("verdict", "said"),
    [(None, "could not be asked: No module named 'vllm'"), ({"complaint": "why", "sure": False}, "it says: why")],
)
def test_where_it_cannot_be_asked_the_run_says_so_and_goes_on(capsys, verdict, said):
    flags.report("ocr", verdict, "No module named 'vllm'")
    assert said in capsys.readouterr().out


def test_a_refusal_stops_the_run():
    with pytest.raises(HostError, match=r"refuses them: why\nNo replica was stopped. Correct services.ocr.serve"):
        flags.report("ocr", {"complaint": "why", "sure": True}, "")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--gpu-memory-utilisation", "0.5"], 2, "vllm: error: unrecognized arguments: --gpu-memory-utilisation 0.5"),
        (["--dtype", "fp16"], 2, "error: argument --dtype: invalid choice: 'fp16'"),
        (["--gpu-memory-utilization", "80"], 1, "Input should be less than or equal to 1"),
    ],
)
def test_the_stand_in_refuses_to_start(installed, words, status, message):
    argv = [sys.executable, "-S", "-c", "import vllm.serve; vllm.serve.main()", "serve", "MODEL", *words]
    done = subprocess.run(argv, env={"PYTHONPATH": installed}, capture_output=True, text=True)
    assert done.returncode == status
    assert message in done.stdout + done.stderr
