"""Docker or Podman: the choice, the versions that cannot work, and the trial of an image."""

import pytest

from ocrfleet.state.snapshot import FoundFile
from tests.unit.fake_fleet import FakeFleet, atlas, calls, cuda, host, service

ATLAS, CUDA = "atlas-container", "cuda-genai-container"
OLD_CDI, NEW_CDI = "cdiVersion: 0.5.0\n", "cdiVersion: 0.7.0\n"


def machine(recipe, docker=None, podman=None, cdi=None, toolkit=False, system=None):
    """`docker` is whether it runs, or None without it. `podman` is a version."""
    tools = host().machine.tools | {
        "docker": None if docker is None else "/bin/docker",
        "podman": podman and "/bin/podman",
    }
    fields = {"tools": tools, "docker_runs": bool(docker), "podman": podman}
    if system:
        fields["system"] = {"id": system[0], "name": " ".join(system), "version": system[1], "family": "apt"}
    if recipe == ATLAS:
        return atlas(**fields)
    files = {"podman-gpus": cdi and FoundFile(path="/etc/cdi/nvidia.yaml", text=cdi)}
    return cuda(
        **fields, files=files | {"docker-gpus": FoundFile(path="/etc/config.toml", text="") if toolkit else None}
    )


def fleet_of(folder, recipe, **facts):
    return FakeFleet(folder, {"a": machine(recipe, **facts)}).write({"ocr": service("a", recipe)})


@pytest.mark.parametrize(
    ("recipe", "facts", "engine"),
    [
        (ATLAS, {}, "podman"),
        (ATLAS, {"docker": True, "podman": "4.9.3"}, "docker"),
        (ATLAS, {"docker": True, "podman": "0.10.1"}, "docker"),
        (ATLAS, {"docker": False, "podman": "4.9.3"}, "podman"),
        (CUDA, {"docker": True, "toolkit": True, "podman": "5.4.2", "cdi": NEW_CDI}, "docker"),
        (CUDA, {"docker": True, "podman": "5.4.2", "cdi": NEW_CDI}, "podman"),
        (CUDA, {"podman": "4.9.3", "cdi": OLD_CDI}, "podman"),
    ],
)
def test_the_engine_that_runs_is_chosen_and_its_image_is_tried_once(tmp_path, recipe, facts, engine):
    fleet = fleet_of(tmp_path, recipe, **facts)
    (trial,) = calls(fleet.deploy(), "images.try_out")
    words = " ".join(trial.arguments["arguments"])
    assert trial.arguments["engine"] == engine
    assert "davinci" not in words
    assert ("gpu" in words, "nvidia-smi -L" in words) == (recipe == CUDA,) * 2
    assert not fleet.plan().changes


@pytest.mark.parametrize(
    ("recipe", "facts", "words"),
    [
        (ATLAS, {"docker": False}, "Docker is not running"),
        (ATLAS, {"podman": "0.10.1"}, "Podman is 0.10.1"),
        (ATLAS, {"system": ("openeuler", "20.03")}, "Podman is 0.10.1"),
        (CUDA, {"podman": "3.4.4", "cdi": OLD_CDI}, "only 4.1 and later can pass a GPU"),
        (CUDA, {"system": ("ubuntu", "22.04"), "cdi": OLD_CDI}, "only 4.1 and later can pass a GPU"),
        (CUDA, {"system": ("ubuntu", "24.04"), "cdi": NEW_CDI}, "no-additional-gids-for-device-nodes"),
        (CUDA, {"docker": True}, "docker cannot pass a GPU"),
    ],
)
def test_an_engine_that_is_sure_to_fail_stops_the_run(tmp_path, recipe, facts, words):
    plan = fleet_of(tmp_path, recipe, **facts).plan()
    (finding,) = plan.findings
    assert plan.blocked
    assert words in str(finding)


def test_replicas_stay_with_their_engine_when_docker_arrives(tmp_path):
    fleet = fleet_of(tmp_path, ATLAS, podman="4.3.1")
    fleet.deploy()
    fleet.refit("a", machine(ATLAS, docker=True, podman="4.3.1"))
    assert not fleet.plan().changes
