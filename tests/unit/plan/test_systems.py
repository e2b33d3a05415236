"""Plans for the host's own system: supplied packages, firewalls, the root's disk and CANN."""

import pytest

from ocrfleet.errors import InputError
from ocrfleet.plan.model import Phase
from tests.unit.fake_fleet import FakeFleet, atlas, calls, moves, printed, service, verb_of

FIREWALLD = {"kind": "firewalld", "zone": "work", "open": [(22, 22), (9000, 9010)]}
PARTS = ("toolkit", "kernels-910b", "nnal")


def fleet_of(folder, snapshot, files=(), **site):
    for name in files:
        (folder / name).touch()
    return FakeFleet(folder, {"a": snapshot}).write({"ocr": service("a")}, **site)


def installers(version="8.3.RC2", arch="aarch64", parts=PARTS):
    return [f"Ascend-cann-{part}_{version}_linux-{arch}.run" for part in parts]


def with_cann(folder, files, snapshot=None, accept=True):
    snapshot = snapshot or atlas(cann="8.1.RC1", nnal=None)
    return fleet_of(folder, snapshot, files, cann={"files": files, "accept_licence": accept})


def launcher(fleet):
    return fleet.texts[f"{fleet.replicas('a')[0].instance}/launch"]


@pytest.mark.parametrize(
    ("manager", "sent"),
    [("apt", ["a_1_arm64.deb", "b_1_all.deb"]), ("dnf", ["a-1-1.aarch64.rpm", "b-1-1.noarch.rpm"])],
)
def test_a_host_is_sent_the_package_files_of_its_family_and_processor(tmp_path, manager, sent):
    files = ["a_1_arm64.deb", "a_1_amd64.deb", "b_1_all.deb", "Packages"]
    files += ["a-1-1.aarch64.rpm", "a-1-1.x86_64.rpm", "a-1-1.src.rpm", "b-1-1.noarch.rpm"]
    plan = fleet_of(tmp_path, atlas(package_manager=manager, packages=[]), files, os_package_files=files).plan()
    prepare, _, install = plan.calls["a", Phase.BASE]
    assert (verb_of(prepare), [blob.name for blob in install.blobs]) == ("base.prepare", sent)
    assert not calls(plan, "os_packages.install")


def test_files_that_do_not_fit_are_named_before_any_change(tmp_path):
    plan = fleet_of(tmp_path, atlas(packages=[]), ["a_1_amd64.deb"], os_package_files=["a_1_amd64.deb"]).plan()
    assert plan.blocked
    assert "it lacks libjemalloc2, libnuma1, and os_package_files holds no .deb file for aarch64" in str(
        plan.findings[0]
    )


def test_a_closed_port_is_named_with_its_command(tmp_path):
    plan = fleet_of(tmp_path, atlas(firewall=FIREWALLD)).plan()
    assert "firewall-cmd --permanent --zone=work --add-port=18888/tcp" in str(plan.findings[0])
    assert not calls(plan, "firewall.open_ports")


def test_ports_are_opened_while_they_are_needed(tmp_path):
    fleet = fleet_of(tmp_path, atlas(firewall=FIREWALLD), firewall="open")
    assert not fleet.deploy().findings
    assert (fleet.hosts["a"].opened_ports, fleet.plan().changes) == ([18888], False)
    fleet.write({"ocr": service("a", port=9010, expose="direct")}, firewall="open").deploy()
    assert fleet.hosts["a"].opened_ports == [9011]
    assert calls(fleet.removal(["a"], ["ocr"]), "firewall.close_ports")[0].arguments == {"ports": [9011]}


def test_a_rollback_names_the_ports_that_were_closed_meanwhile(tmp_path):
    fleet = fleet_of(tmp_path, atlas(firewall=FIREWALLD))
    for port in (7000, 8000):
        fleet.write({"ocr": service("a", port=port, expose="direct")}, firewall="open").deploy()
    assert "from port 7000, 7001" in str(fleet.rollback().findings[0])


def test_a_host_that_is_left_out_keeps_its_ports_and_stops_no_run_over_its_cann(tmp_path):
    fleet = with_cann(tmp_path, installers(), atlas(cann=None, firewall=FIREWALLD))
    fleet.deploy()
    fleet.write({"ocr": service("a")}, firewall="open").deploy()
    fleet.refit("a", atlas(cann=None, commands={"npus": printed("ret is -8005", 187)}))
    plan = fleet.plan()
    assert ([finding.problem.check for finding in plan.findings], calls(plan, "firewall.close_ports")) == (["smi"], [])


def test_a_unit_waits_for_the_disk_that_a_linked_root_leads_to(tmp_path):
    fleet = fleet_of(tmp_path, atlas(real_root="/data 1/ocr"))
    fleet.deploy()
    assert 'RequiresMountsFor=/opt/ocrfleet "/data 1/ocr"\n' in fleet.texts[f"{fleet.replicas('a')[0].instance}/unit"]


def test_cann_is_chosen_by_name_installed_once_and_sourced(tmp_path):
    others = [*installers(arch="x86_64"), *installers("8.5.0"), *installers(parts=["kernels-310p"])]
    fleet = with_cann(tmp_path, [*others, *reversed(installers())])
    (call,) = calls(fleet.deploy(), "cann.install")
    assert [blob.name for blob in call.blobs] == installers()
    assert f". {call.arguments['path']}/set_env.sh\n" in launcher(fleet)
    assert "cann-env" not in launcher(fleet)
    assert not fleet.plan().changes
    assert not fleet.write({"ocr": service("a")}).plan().changes


def test_a_host_with_the_right_cann_gets_none_and_can_go_back_to_it(tmp_path):
    files = installers("8.3.RC3")
    fleet = with_cann(tmp_path, files, atlas())
    assert not calls(fleet.deploy(), "cann.install")
    first = fleet.replicas("a")[0].instance
    newer = service("a", requires={"cann": "8.3.RC3"}, waive=["compatibility"])
    fleet.write({"ocr": newer}, cann={"files": files, "accept_licence": True}).deploy()
    assert "cann-8_3_rc3-a2/set_env.sh" in launcher(fleet)
    assert moves(fleet.rollback())["a", 0].target == first


def test_the_installers_get_pip_and_a_path_that_root_owns(tmp_path):
    (call,) = calls(with_cann(tmp_path, installers(), atlas(operators=False)).plan(), "os_packages.install")
    assert call.arguments["names"] == ["python3-pip"]
    plan = with_cann(tmp_path, installers(), atlas(cann=None, foreign_folder="/opt")).plan()
    assert plan.blocked
    assert "Run chown root /opt" in str(plan.findings[0])
    plan = with_cann(tmp_path, installers(), atlas(foreign_folder="/opt")).plan()
    assert (plan.findings, calls(plan, "os_packages.install")) == ([], [])


def test_a_missing_installer_and_a_small_disk_are_named(tmp_path):
    plan = with_cann(tmp_path, installers()[:2]).plan()
    assert plan.blocked
    assert "Add Ascend-cann-nnal_8.3.RC2_linux-aarch64.run to cann.files" in str(plan.findings[0])
    plan = with_cann(tmp_path, installers(), atlas(cann=None, free_bytes=2 * 10**9)).plan()
    assert [finding.problem.check for finding in plan.findings] == ["disk"]


@pytest.mark.parametrize(
    ("extra", "accept", "words"),
    [
        ([], False, "accepts Huawei's end user licence"),
        (["Ascend-hdk-910b-npu-driver_25.2.0_linux-aarch64.run"], True, "is a driver or firmware"),
        (["Ascend-hdk-910b-npu-firmware_7.7.0.6.236.run"], True, "is a driver or firmware"),
    ],
)
def test_cann_needs_its_licence_accepted_and_takes_no_driver(tmp_path, extra, accept, words):
    with pytest.raises(InputError, match=words):
        with_cann(tmp_path, [*installers(), *extra], accept=accept).plan()


def test_a_lone_service_with_no_earlier_release_says_just_that(tmp_path):
    fleet = fleet_of(tmp_path, atlas())
    fleet.deploy()
    assert fleet.rollback().notes == ["ocr has no earlier release"]
