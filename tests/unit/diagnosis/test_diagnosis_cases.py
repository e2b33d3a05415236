"""Failures that people have reported. The rules' own examples cover each kind where these logs are absent."""

import json
from pathlib import Path

import pytest

from tests.unit.diagnosis.test_diagnosis import read

CASES = Path(__file__).parents[4] / "shared/cases"
# For each finding: its rule, a word of its evidence, and a word of its cause or remedy.
EXPECTED = {
    "acl-streams-207008": [("npu-streams", "207008", "graph capture")],
    "aspect-ratio-200": [("aspect-ratio", "aspect ratio", "200 times")],
    "cann-kernels-missing": [("npu-kernels-missing", "opp_kernel", "not installed")],
    "cann-numpy2": [("cann-numpy", "np.float_", "numpy<2")],
    "cuda-802-fabric-manager": [("fabric-manager", "802", "nvidia-fabricmanager")],
    "cuda-803-compat": [("cuda-compat", "803", "LD_LIBRARY_PATH")],
    "docker-errors": [
        ("container-toolkit-missing", "device driver", "nvidia-container-toolkit"),
        ("container-device-missing", "custom device", "/dev/davinci9"),
        ("container-cpus", "CPUs", "lscpu"),
        ("registry-unreachable", "dial tcp", "registry"),
        ("docker-not-running", "docker.sock", "not running"),
    ],
    "encoder-cache-too-small": [("encoder-cache", "6132", "more tokens")],
    "harmless-triton": [],
    "limit-mm-old-syntax": [("limit-mm-syntax", "image=5", "--limit-mm-per-prompt takes JSON")],
    "mm-cache-miss": [("multimodal-cache", "mm_hash", "mm-processor-cache-gb to 0")],
    "old-docker-seccomp": [("old-seccomp", "pthread_create", "clone3")],
    "pipeline-vlm-unreachable": [("pipeline-vlm-unreachable", "Connection error", "cannot reach")],
    "remote-code-transformers5": [("remote-code-version", "__module__", "transformers<5")],
    "stale-compile-cache": [("compile-cache", "Expected tensors", "delete")],
    "triton-lcuda": [("libcuda-link", "cannot find -lcuda", "libcuda.so")],
}

pytestmark = pytest.mark.skipif(not CASES.is_dir(), reason="no reported logs here")


@pytest.mark.parametrize("name", EXPECTED)
def test_a_reported_log_gives_its_cause(name):
    findings = read((CASES / f"logs/{name}.log").read_bytes())
    assert [finding.rule for finding in findings] == [rule for rule, _, _ in EXPECTED[name]]
    for finding, (_, evidence, advice) in zip(findings, EXPECTED[name], strict=True):
        assert evidence in finding.evidence
        assert advice in f"{finding.cause} {finding.remedy}"


def test_every_reported_log_has_an_expectation():
    files = [Path(case["file"]) for case in json.loads((CASES / "index.json").read_text())["cases"]]
    assert {file.stem for file in files if file.parent.name == "logs"} == EXPECTED.keys()
