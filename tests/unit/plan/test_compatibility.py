"""The compatibility table, as preflight and the plan apply it."""

from pathlib import Path

import pytest

from ocrfleet.artifacts.packages import read_lock
from ocrfleet.errors import InputError
from ocrfleet.hardware.compatibility import check_runtime, declared_stack
from ocrfleet.hardware.stacks import CONTAINER_RECIPES, STACKS, TOOLKITS
from ocrfleet.plan.preflight.fit import examine
from ocrfleet.release.contents import Runtime
from ocrfleet.release.wheels import check_wheel, identify
from ocrfleet.site.model import Service
from ocrfleet.sitefile import load_recipe, shipped_recipes
from tests.unit.fake_fleet import FakeFleet, atlas, blob, cuda, moves, service

ROWS = [stack for stacks in STACKS.values() for stack in stacks]
A3 = {0: {"name": "Ascend910"}}


def fleet_of(folder, snapshot, recipe="atlas", **overrides):
    return FakeFleet(folder, {"a": snapshot}).write({"ocr": service("a", recipe, **overrides)})


def fit_of(folder, snapshot, recipe="atlas", **overrides):
    site = fleet_of(folder, snapshot, recipe, **overrides).site
    return examine(site, site.services["ocr"], "a", snapshot, ())


def found(problems):
    return [(problem.check, problem.scope) for problem in problems]


@pytest.mark.parametrize("name", shipped_recipes())
def test_each_shipped_lock_agrees_with_the_table_and_its_recipe(name):
    recipe = load_recipe(name)
    whole = Service.model_construct(**dict(recipe), name="ocr", recipe=name, hosts=["a"])
    stack = declared_stack(recipe)
    assert stack or recipe.engine in ("pipeline", "documents") or name == "paddleocr-vl-cuda-genai-container"
    for arch in recipe.requires.arch if recipe.lock else ():
        lock = read_lock(recipe.lock, arch)
        assert not stack or str(identify(lock[stack.package].name)[1]) == stack.version
        assert not list(check_runtime(whole, Runtime(python=recipe.python, wheels=list(lock.values()), patches=[])))


@pytest.mark.parametrize(
    ("versions", "overrides", "scopes"),
    [
        ({"torch_npu": "2.8.0.post3.dev20260131", "vllm": "0.13.0+empty"}, {}, []),
        ({"torch_npu": "2.8.0.post4"}, {}, []),
        ({"torch": "2.9.0"}, {}, ["run"]),
        ({"torch": "2.7.1"}, {}, ["run"]),
        ({"vllm": "0.14.1"}, {}, ["run"]),
        ({"vllm": "0.13.1"}, {}, ["warning"]),
        ({"vllm_ascend": "0.99.0", "torch": "3.0"}, {}, ["warning"]),
        ({"vllm_ascend": "0.13.0", "torch_npu": "2.8.0.post2"}, {}, ["run"]),
        ({"vllm_ascend": "0.13.0", "torch_npu": "2.8.0.post2"}, {"requires": {"cann": "8.5.0"}}, []),
        ({"vllm_ascend": "0.13.0", "torch_npu": "2.8.0"}, {"requires": {"cann": "8.5.0"}}, ["run"]),
        ({}, {"requires": {"cann": "8.3.RC3"}}, ["warning"]),
        ({}, {"python": "3.12"}, ["warning"]),
    ],
)
def test_wheels_are_judged_by_the_plugins_row(tmp_path, versions, overrides, scopes):
    ocr = fleet_of(tmp_path, atlas(), **overrides).site.services["ocr"]
    versions = {"vllm_ascend": "0.13.0rc1"} | versions
    wheels = [blob(f"{name}-{version}-py3-none-any.whl") for name, version in versions.items()]
    problems = check_runtime(ocr, Runtime(python=ocr.python, wheels=wheels, patches=[]))
    assert found(problems) == [("compatibility", scope) for scope in scopes]


def test_a_known_bad_pair_stops_the_plan_unless_waived(tmp_path):
    fleet = fleet_of(tmp_path, cuda(), "cuda", packages={"torch": "2.8.0"})
    plan = fleet.plan()
    assert plan.blocked
    assert "vllm 0.13.0 is made for torch 2.9.0, but the runtime has 2.8.0" in str(plan.findings[0])
    waived = fleet.plan(waive=["compatibility"])
    assert (waived.findings, len(moves(waived))) == ([], 2)


@pytest.mark.parametrize("requires", [{}, {"cann": None}])
@pytest.mark.parametrize(
    ("cann", "scope"),
    [("8.2.RC1", "run"), ("8.5.0", "run"), ("8.5.7", "run"), ("9.2.1", "run"), ("8.3.RC3", "warning")],
)
def test_a_newer_cann_passes_only_below_that_of_the_next_release(tmp_path, cann, scope, requires):
    fit = fit_of(tmp_path, atlas(cann=cann, nnal=cann), requires=requires)
    assert found(fit.problems) == [("cann-version", scope)]


def test_an_a3_host_is_offered_two_ways_and_both_pass(tmp_path):
    host = atlas(1, A3)
    [problem] = fit_of(tmp_path, host).problems
    assert problem.remedy.startswith("Use paddleocr-vl-atlas-container, or name a vllm-ascend wheel built for A3")
    own = {"vllm-ascend": {"path": "vllm_ascend-0.13.0rc1+a3-cp311-cp311-linux_aarch64.whl"}}
    assert not fit_of(tmp_path, host, packages=own).problems
    inside = fit_of(tmp_path, host, "atlas-container")
    assert (inside.problems, inside.platform.chip) == ([], "A3")
    assert found(fit_of(tmp_path, atlas(1, {0: {"name": "310P3"}}), packages=own).problems) == [("chip", "run")]


def test_a_host_with_glibc_2_28_is_offered_two_ways_and_both_pass(tmp_path):
    [problem] = fit_of(tmp_path, atlas(glibc="2.28")).problems
    assert problem.remedy.startswith("Use paddleocr-vl-atlas-container, or name a vllm wheel")
    own = "vllm-0.13.0+empty-py3-none-any.whl"
    fit = fit_of(tmp_path, atlas(glibc="2.28"), packages={"vllm": {"path": own}})
    assert not fit.problems
    for name in ("vllm-ascend-0.13.0rc1", "vllm-ascend-0.14.0rc1"):
        lock = read_lock(name, "aarch64")
        for package, wheel in (lock | {"vllm": blob(own)}).items():
            check_wheel(wheel.name, package, fit.platform)
        with pytest.raises(InputError, match=r"glibc 2\.28"):
            check_wheel(lock["vllm"].name, "vllm", fit.platform)
    bare = atlas(glibc="2.28", cann=None, nnal=None, pythons={"3.11": None})
    inside = fit_of(tmp_path, bare, "atlas-container-patched")
    assert (inside.problems, inside.platform.glibc) == ([], "2.35")


def test_a_container_still_needs_the_driver(tmp_path):
    assert found(fit_of(tmp_path, atlas(driver=None), "atlas-container").problems) == [("driver", "run")]


@pytest.mark.parametrize(
    ("driver", "capability", "overrides", "wanted"),
    [
        ("535.104.05", "8.9", {}, []),
        ("570.26", "12.0", {}, [("driver", "run")]),
        ("535.104.05", "9.0", {}, []),
        ("570.26", "10.0", {}, []),
        ("570.26", "10.0", {"packages": {"vllm": "0.17.0"}}, [("driver", "warning")]),
        ("580.65.06", "10.3", {}, [("chip", "run")]),
        ("580.65.06", "10.3", {"env": {"TRITON_PTXAS_PATH": "/usr/local/cuda/bin/ptxas"}}, []),
        ("575.51.03", "12.1", {}, []),
        ("700.1", "13.0", {}, [("chip", "warning")]),
        ("575.51.03", "7.5", {"requires": {"compute_capability": None}}, [("chip", "warning")]),
        ("575.51.03", "8.9", {"packages": {"vllm": "0.35.0"}}, [("driver", "run")]),
    ],
)
def test_drivers_and_cards_are_judged_by_vllms_cuda(tmp_path, driver, capability, overrides, wanted):
    host = cuda(1, {0: {"capability": capability}}, driver)
    assert found(fit_of(tmp_path, host, "cuda", **overrides).problems) == wanted


def test_the_docs_hold_every_row_and_remedies_name_real_recipes():
    text = (Path(__file__).parents[3] / "docs/recipes.md").read_text()
    for stack in ROWS:
        last = [stack.cann] if stack.cann else [stack.cuda, *vars(TOOLKITS[stack.cuda]).values()]
        versions = [version for name, version in stack.wheels.items() if name != "triton-ascend"]
        assert all(version in text for version in stack.wheels.values())
        cells = [stack.version, *versions, "-".join(stack.python), stack.glibc, *last]
        assert f"| {' | '.join(cells)} |" in text
        assert stack.source
    assert all(load_recipe(name).image for name in CONTAINER_RECIPES.values())
