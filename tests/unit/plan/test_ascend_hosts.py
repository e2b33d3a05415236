"""What an Ascend replica is given, and the chips that others hold."""

import random
import re

import pytest

from ocrfleet.hardware.chip_holders import Holder, parse_holders
from ocrfleet.hardware.vendors.ascend import TOOLKITS, has_operators
from ocrfleet.lab.standins import npu_driver
from ocrfleet.state.snapshot import FoundFile
from tests.unit.fake_fleet import FakeFleet, atlas, cuda, host, moves, printed, service

# Every setting that systemd.exec(5) gives a mount namespace for.
NAMESPACING = re.compile(
    r"^(Protect(?!Clock|Hostname)\w+|Private(?!Network|Users)\w+|\w+Paths|Root\w+|Mount\w+|TemporaryFileSystem"
    r"|DynamicUser|ProcSubset|LogNamespace)=",
    re.MULTILINE,
)
CONTAINER = "0123456789ab" + "c" * 52


def holding(pid, chips, cgroup=f"/system.slice/docker-{CONTAINER}.scope"):
    table = npu_driver.namespace_node(dict.fromkeys(chips, pid), 8)
    return table + "/proc/1/cgroup:0::/init.scope\n" + (f"/proc/{pid}/cgroup:0::{cgroup}\n" if cgroup else "")


def deployed(folder, snapshot, recipe="atlas", **overrides):
    fleet = FakeFleet(folder, {"a": snapshot})
    fleet.write({"ocr": service("a", recipe, **overrides)}).deploy()
    instance = fleet.replicas("a")[0].instance
    return {path.rpartition("/")[2]: text for path, text in fleet.texts.items() if path.startswith(instance)}


def test_only_an_ascend_unit_goes_without_a_mount_namespace(tmp_path):
    unit = deployed(tmp_path, atlas())["unit"]
    assert NAMESPACING.findall(unit) == []
    assert {"User=ocrfleet", "NoNewPrivileges=yes", "CapabilityBoundingSet=", "UMask=0077"} <= set(unit.splitlines())
    assert "ProtectSystem" in NAMESPACING.findall(deployed(tmp_path, cuda(), "cuda")["unit"])


@pytest.mark.parametrize(("recipe", "script"), [("atlas", "launch"), ("atlas-container", "inside")])
def test_the_launcher_has_the_vendors_settings_unless_the_site_has_its_own(tmp_path, recipe, script):
    text = deployed(tmp_path, atlas(), recipe)[script]
    assert "export OMP_NUM_THREADS=1\n" in text
    assert "export LD_PRELOAD=/usr/lib/aarch64-linux-gnu/libjemalloc.so.2\n" in text
    assert '. "$ASCEND_HOME_PATH/share/info/ascendnpu-ir/bin/set_env.sh"\n' in text
    text = deployed(tmp_path, atlas(), recipe, env={"OMP_NUM_THREADS": "4", "LD_PRELOAD": ""})[script]
    assert re.findall(r"export OMP_NUM_THREADS=(.*)", text) == ["4"]
    assert re.findall(r"export LD_PRELOAD=(.*)", text)[-1] == "''"


@pytest.mark.parametrize(
    ("name", "path", "text", "found"),
    [
        ("operators", f"{TOOLKITS[0]}/opp_kernel/version.info", "", True),
        ("operators", f"{TOOLKITS[1]}/aarch64-linux/ascend_ops_install.info", "", False),
        ("cann-parts", f"{TOOLKITS[0]}/version.cfg", "opp_kernel_running_version=[8.2.0.2.220:8.2.RC2]", True),
        ("cann-parts", f"{TOOLKITS[0]}/version.cfg", "opp_running_version=[8.2.0.2.220:8.2.RC2]", False),
    ],
)
def test_only_the_operators_of_the_toolkit_in_use_count(name, path, text, found):
    toolkit = FoundFile(path=f"{TOOLKITS[0]}/aarch64-linux/ascend_toolkit_install.info", text="")
    assert has_operators(host(files={"cann": toolkit, name: FoundFile(path=path, text=text)}).machine) == found


@pytest.mark.parametrize(
    ("recipe", "scope", "started"), [("atlas", "warning", [0, 1]), ("atlas-container", "device", [0])]
)
def test_a_chip_that_an_idle_container_holds_is_named(tmp_path, recipe, scope, started):
    snapshot = atlas(cards={0: {"id": 4}, 1: {"id": 6}}, commands={"npu-holders": printed(holding(77, [1, 6]))})
    plan = FakeFleet(tmp_path, {"a": snapshot}).write({"ocr": service("a", recipe)}).plan()
    (finding,) = plan.findings
    assert str(finding).startswith("a device 1: the container 0123456789ab (pid 77) holds it")
    assert (finding.scope, sorted(device for _, device in moves(plan))) == (scope, started)


@pytest.mark.parametrize(("owner", "count"), [("ocrfleet-ocr@0.service", 0), ("ocrfleet-other@0.service", 1)])
def test_a_services_own_hold_is_no_fault(tmp_path, owner, count):
    snapshot = atlas(commands={"npu-holders": printed(holding(77, [0]))}, owners={77: owner})
    assert len(FakeFleet(tmp_path, {"a": snapshot}).write({"ocr": service("a")}).plan().findings) == count


def test_the_host_a_dead_namespace_and_a_shared_chip_have_no_holder():
    assert parse_holders(holding(77, [0], cgroup=None)) == {}
    assert parse_holders("cat: /proc/uda/udevice: No such file or directory\n") == {}
    chips = (
        "udevid 2 type(davinci) status 'ready, sia'\n        has os device\n        has used by container, ns id 0\n\n"
        "udevid 3 type(davinci) status 'ready, sia'\n        has os device\n        shared dev used by ns id: 0\n\n"
    )
    found = parse_holders(chips + holding(77, [2, 3], "/system.slice/train.service"))
    assert found == {2: Holder(77, "the unit train.service")}


@pytest.mark.parametrize("seed", range(20))
def test_any_holders_are_read_back_and_a_cut_table_names_no_other_chip(seed):
    chance = random.Random(seed)
    holders = {chip: chance.choice([70, 700, 7000]) for chip in chance.sample(range(16), chance.randint(0, 16))}
    alive = "".join(f"/proc/{pid}/cgroup:0::/\n" for pid in (1, 70, 700, 7000))
    table = npu_driver.namespace_node(holders, 16)
    assert {chip: each.pid for chip, each in parse_holders(table + alive).items()} == holders
    cut = parse_holders(alive + table[: chance.randrange(len(table))])
    assert {chip: each.pid for chip, each in cut.items()}.items() <= holders.items()


def test_the_stand_in_keeps_the_chips_that_a_refused_start_took():
    holders = {2: 70}
    assert npu_driver.take(holders, 80, [0, 1, 2, 3]) == 2
    assert holders == {0: 80, 1: 80, 2: 70}
    assert npu_driver.take(holders, 70, [2, 3]) is None
