"""Preflight: facts in, findings out."""

import json
import re
from pathlib import Path

import pytest

from ocrfleet.hardware.device import Device
from ocrfleet.hardware.vendors import ACCELERATORS
from ocrfleet.plan.describe import as_json, as_text
from ocrfleet.site.findings import CHECKS
from ocrfleet.state.snapshot import Lease
from tests.unit.fake_fleet import Artifacts, FakeFleet, atlas, blob, calls, cuda, moves, printed, service

SAMPLES = Path(__file__).parents[4] / "shared/samples/npu-smi"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="no real npu-smi output here")
NO_TOOLS = dict.fromkeys(["haproxy", "git", "g++", "clang++"])
STRANGER = {"port": 18888, "unit": None, "process": "nginx (pid 7)"}
NO_HEADERS = {"path": "/opt/python/bin/python3.11", "headers": False}
MISMATCH = printed("Failed to initialize NVML: Driver/library version mismatch\n", 18)

TESTED_APART = {"golden", "smi", "floor", "hold", "compatibility", "python", "flags", "certificate", "sharing"}

FAULTS = [
    ("atlas", atlas(arch="riscv64"), "arch", "run", "the processor is riscv64"),
    ("atlas", atlas(glibc="2.28"), "glibc", "run", "glibc is 2.28"),
    ("atlas", atlas(pythons={"3.11": NO_HEADERS}), "compiler", "run", "has no Python.h"),
    ("atlas", atlas(package_manager=None, packages=[]), "os-packages", "run", "it lacks libjemalloc2, libnuma1"),
    ("atlas", atlas(systemd_version=219), "systemd-version", "run", "systemd is 219"),
    ("atlas", atlas(operators=False), "operators", "run", "lacks its operator package"),
    ("atlas", atlas(cards={1: {"health": "Warning"}}), "health", "warning", "its health is Warning"),
    ("cuda", cuda(commands={"gpu-fabric": printed("In Progress\nIn Progress\n")}), "fabric-manager", "run", "802"),
    ("atlas", atlas(haproxy="1.8"), "haproxy", "run", "HAProxy is 1.8"),
    ("atlas", atlas(free_bytes=10**8), "disk", "run", "has 100.0 MB free"),
    ("atlas", atlas(state_free_bytes=0), "disk", "run", "/var/lib/ocrfleet is full"),
    ("atlas", atlas(listeners=[STRANGER]), "ports", "run", "port 18888 is in use by nginx (pid 7)"),
    ("atlas", atlas(system={"id": "x", "name": "X 1", "version": "1", "family": None}), "system", "warning", "X 1 is"),
    ("atlas", atlas(selinux=True), "selinux", "run", "semanage permissive -a haproxy_t"),
    ("atlas", atlas(firewall={"kind": "ufw", "open": [(22, 22)]}), "firewall", "warning", "ufw allow 18888/tcp"),
    ("atlas", atlas(driver=None), "driver", "run", "names no driver"),
    ("atlas", atlas(driver="24.1.0.3"), "driver", "warning", "the driver is 24.1.0.3"),
    ("atlas", atlas(cann="8.2.RC1", nnal="8.2.RC1"), "cann-version", "run", "CANN is 8.2.RC1, but"),
    ("atlas", atlas(cann=None), "cann-version", "run", "CANN is not in"),
    ("atlas", atlas(nnal=None), "nnal", "run", "libatb.so"),
    ("atlas", atlas(nnal="8.1.RC1"), "nnal", "run", "NNAL is 8.1.RC1, but CANN is 8.3.RC2"),
    ("atlas", atlas(commands={"npu-map": printed("")}), "logical-ids", "host", "gives no logical ids"),
    ("atlas", atlas(cards={1: {"name": "910ProB"}}), "chip", "run", "first-generation"),
    ("atlas", atlas(cards={1: {"name": "310P3"}}), "chip", "run", "is for A2"),
    ("atlas", atlas(cards={1: {"health": "Alarm"}}), "health", "device", "a device 1: its health is Alarm"),
    ("atlas", atlas(cards={1: {"used_mib": 60000}}), "memory", "device", "5536 MiB free"),
    ("atlas", atlas(cards={1: {"pids": [41, 42]}}), "foreign-processes", "device", "(pid 41, 42)"),
    ("cuda-genai-container", cuda(), "container", "run", "podman cannot pass a GPU"),
    ("cuda", cuda(arch="aarch64"), "arch", "run", "is for x86_64"),
    ("cuda", cuda(driver="470.82.01"), "driver", "run", "driver is 470.82.01"),
    ("cuda", cuda(cards={1: {"capability": "7.5"}}), "chip", "run", "compute capability 7.5"),
    ("cuda", cuda(cards={1: {"mig": "Enabled"}}), "chip", "device", "MIG is on"),
    ("cuda", cuda(cards={1: {"used_mib": 10000}}), "memory", "device", "needs 36854 MiB"),
    ("cuda", cuda(cards={1: {"pids": [41]}}), "foreign-processes", "device", "(pid 41)"),
]


def one_host(folder, snapshot, recipe="atlas", **overrides):
    return FakeFleet(folder, {"a": snapshot.model_copy(deep=True)}).write({"ocr": service("a", recipe, **overrides)})


def found(plan):
    return [(finding.problem.check, finding.scope) for finding in plan.findings]


@pytest.mark.parametrize(("recipe", "snapshot", "check", "scope", "words"), FAULTS, ids=[each[4] for each in FAULTS])
def test_a_fault_is_named_reaches_as_far_as_it_says_and_can_be_waived(tmp_path, recipe, snapshot, check, scope, words):
    fleet = one_host(tmp_path, snapshot, recipe)
    plan = fleet.plan()
    assert found(plan) == [(check, scope)]
    assert words in str(plan.findings[0])
    assert (f"waive: [{check}]" in str(plan.findings[0])) == (scope != "warning")
    assert plan.blocked == (scope == "run")
    assert len(as_json(plan)["replicas"]) == {"run": 0, "host": 0, "device": 1, "warning": 2}[scope]
    waived = fleet.plan(waive=[check])
    assert (found(waived), len(moves(waived))) == ([], 2)


def test_every_waivable_check_has_a_case():
    assert CHECKS.keys() - {fault[2] for fault in FAULTS} == TESTED_APART


@pytest.mark.parametrize(
    ("recipe", "snapshot", "check", "scope"),
    [
        ("atlas", atlas(commands={"npus": printed("dcmi module initialize failed. ret is -8005", 187)}), "smi", "host"),
        ("atlas", atlas(commands={"npus": printed("npu-smi did not finish in 25 s", 124)}), "smi", "host"),
        ("atlas", atlas(commands={"npus": printed("npu-smi: No such file or directory", 127)}), "driver", "run"),
        ("cuda", cuda(commands={"gpus": MISMATCH}), "smi", "host"),
        ("cuda", cuda(commands={"gpus": printed("", 127)}), "driver", "run"),
    ],
)
def test_a_host_whose_tool_shows_nothing_gets_no_replica_even_when_waived(tmp_path, recipe, snapshot, check, scope):
    fleet = one_host(tmp_path, snapshot, recipe)
    assert found(fleet.plan()) == [(check, scope)]
    assert found(fleet.plan(waive=[check])) == [("device", "host")]
    assert not moves(fleet.plan(waive=[check]))


def test_faults_that_cannot_be_waived_offer_no_waiver(tmp_path):
    snapshot = atlas(systemd=False, closed_folder="/opt")
    snapshot.lease = Lease(name="ops@laptop", alive=True)
    plan = one_host(tmp_path, snapshot).plan()
    assert sorted(found(plan)) == [("lease", "run"), ("root", "run"), ("systemd", "run")]
    assert "ops@laptop" in as_text(plan)
    assert "waive" not in as_text(plan)


def test_all_faults_of_all_hosts_come_at_once_and_a_hosts_waiver_is_its_own(tmp_path):
    hosts = {"a": atlas(glibc="2.17", nnal=None, cards={0: {"health": "Alarm"}}), "b": atlas(glibc="2.17", nnal=None)}
    plan = FakeFleet(tmp_path, hosts).write({"ocr": service("ab")}, hosts={"b": {"waive": ["glibc"]}}).plan()
    named = [(finding.host, finding.problem.check) for finding in plan.findings]
    assert named == [("a", "glibc"), ("a", "nnal"), ("a", "health"), ("b", "nnal")]
    assert as_text(plan).endswith("Nothing was changed.")


def test_a_device_that_does_not_exist_stops_the_run(tmp_path):
    plan = one_host(tmp_path, atlas(), devices=[0, 5]).plan()
    assert found(plan) == [("logical-ids", "run")]
    assert "device 5: there is no such device, only 0, 1" in as_text(plan)


def test_our_own_memory_pids_and_ports_are_no_faults(tmp_path):
    fleet = one_host(tmp_path, atlas())
    fleet.deploy()
    owners = {7: "ocrfleet-ocr-front.service", 41: "ocrfleet-ocr@0.service"}
    listeners = [STRANGER | {"unit": owners[7]}, STRANGER | {"port": 20000, "unit": owners[41]}]
    busy = {0: {"used_mib": 60000, "pids": [41]}}
    fleet.refit("a", atlas(cards=busy, owners=owners, listeners=listeners))
    assert as_text(fleet.plan()) == "No changes."
    fleet.refit("a", atlas(cards=busy, listeners=[STRANGER | {"unit": "ocrfleet-ocr2-front.service"}]))
    assert {check for check, _ in found(fleet.plan())} == {"foreign-processes", "memory", "ports"}


def test_a_new_service_avoids_a_block_of_ports_in_use(tmp_path):
    fleet = one_host(tmp_path, atlas(listeners=[STRANGER | {"port": 20500}]))
    fleet.deploy()
    assert [each.port for each in fleet.replicas("a").values()] == [21000, 21020]


def test_a_device_that_another_service_runs_on_is_refused(tmp_path):
    fleet = one_host(tmp_path, atlas())
    fleet.deploy()
    assert set(found(fleet.write({"other": service("a")}).plan(waive=["removal"]))) == {("clash", "run")}


@pytest.mark.parametrize(
    ("manager", "names"),
    [
        ("apt", ["g++", "git", "haproxy", "libjemalloc2", "libnuma1"]),
        ("dnf", ["gcc-c++", "git", "haproxy", "jemalloc", "numactl-libs"]),
    ],
)
def test_missing_packages_are_installed_under_the_managers_names(tmp_path, manager, names):
    plan = one_host(tmp_path, atlas(tools=NO_TOOLS, haproxy=None, packages=[], package_manager=manager)).plan()
    assert [call.arguments["names"] for call in calls(plan, "os_packages.install")] == [names]


@needs_samples
@pytest.mark.parametrize(
    ("table", "mapping", "wanted"),
    [("a3-16-chips-idle.txt", "map-a3-head.txt", {0: (0, 0), 1: (0, 1), 2: (1, 0), 3: (1, 1)})],
)
def test_an_a3_card_has_two_logical_ids(table, mapping, wanted):
    outputs = {"npus": printed((SAMPLES / table).read_text()), "npu-map": printed((SAMPLES / mapping).read_text())}
    hardware = ACCELERATORS["ascend"].hardware(atlas(commands=outputs).machine, [])
    assert {number: (each.card, each.chip) for number, each in hardware.devices.items()} == wanted
    assert {problem.scope for problem in hardware.problems} == {"warning"}, "the sample's map is cut short"


def gauge(vendor, snapshot, number, device, text):
    pattern = ACCELERATORS[vendor].launch(snapshot.machine, number, device).memory_gauge["pattern"]
    match = re.search(pattern, text, re.MULTILINE)
    return match and int(match.group(1))


@needs_samples
def test_the_memory_gauge_reads_each_chip_of_the_real_tables():
    outputs, snapshot = json.loads((SAMPLES / "index.json").read_text())["outputs"], atlas()
    wanted, read = {}, {}
    for output in outputs:
        for chip in output.get("chips", []):
            key, device = (output["file"], chip["npu_id"], chip["chip_id"]), {"card": chip["npu_id"], "name": "x"}
            text = (SAMPLES / output["file"]).read_text()
            wanted[key] = chip["memory_used_mb"]
            read[key] = gauge("ascend", snapshot, 0, Device(**device, chip=chip["chip_id"]), text)
    assert len(read) > 50
    assert read == wanted


def test_the_nvidia_gauge_tells_card_1_from_card_11():
    assert gauge("cuda", cuda(), 1, Device(card=1, name="x"), "11, 5\n1, 40123\n") == 40123


def test_a_host_without_the_python_is_sent_one_for_the_same_runtime(tmp_path):
    plans = [one_host(tmp_path, snapshot).plan() for snapshot in (atlas(), atlas(pythons={"3.11": None}))]
    (own,), (sent,) = (calls(plan, "runtime.create") for plan in plans)
    assert (found(plans[1]), own.arguments["path"]) == ([], sent.arguments["path"])
    assert own.arguments["python"] == atlas().machine.pythons["3.11"].path
    assert sent.arguments["python"] == [each.model_dump() for each in sent.blobs if each not in own.blobs] != []
    assert ["Python 3.11, which the host lacks" in as_text(plan) for plan in plans] == [False, True]


def test_a_named_python_that_is_missing_is_a_finding(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(pythons={"3.11": None})})
    plan = fleet.write({"ocr": service("a")}, hosts={"a": {"python": "/opt/py/bin/python3"}}).plan()
    assert found(plan) == [("python", "run")]
    assert "/opt/py/bin/python3 is no Python 3.11" in str(plan.findings[0])
    assert not fleet.plan(waive=["python"]).blocked


def test_an_image_that_is_sent_is_the_same_runtime_and_needs_disk(tmp_path, monkeypatch):
    fleet = one_host(tmp_path, atlas(free_bytes=5 * 10**8), "atlas-container")
    pulling, files = fleet.plan(), [blob("manifest"), blob("0123.layer")]
    monkeypatch.setattr(Artifacts, "image", lambda *_: files)
    assert (found(pulling), found(fleet.plan())) == ([], [("disk", "run")])
    (pulled,), (sent,) = (calls(plan, "images.build") for plan in (pulling, fleet.plan(waive=["disk"])))
    assert (list(sent.blobs), sent.arguments["path"]) == (files, pulled.arguments["path"])
