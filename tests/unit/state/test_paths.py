"""What `status`, `doctor` and the end of a run say of the path that clients take."""

import pytest

from ocrfleet.errors import InputError
from ocrfleet.rollout.certificate import valid_certificate
from ocrfleet.state.paths import faults_of, idle_services, of_certificates
from ocrfleet.state.status import endpoints
from tests.unit.certificates import certificate, tls_files
from tests.unit.fake_fleet import FakeFleet, atlas, host, service


@pytest.fixture
def fleet(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas(), "g": host()})
    fleet.write({"ocr": service("ab")}, gateways=["g"]).deploy()
    assert faults_of(fleet.hosts, ()) == []
    return fleet


def causes(faults):
    return [f"{each.host}: {each.cause}" for each in faults]


def test_a_member_that_the_gateway_cannot_use_counts_only_if_it_has_something_to_offer(fleet):
    fleet.hosts["g"].proxies["gateway"].members = {"ocr.a": None, "ocr.b": "it does not answer"}
    lost = ["g: the gateway cannot use b at b:18888 for ocr: it does not answer"]
    assert causes(faults_of(fleet.hosts, ())) == lost
    assert causes(faults_of({"g": fleet.hosts["g"]}, (), lambda: fleet.hosts)) == lost
    assert faults_of(fleet.hosts, ["another"]) == []
    fleet.replicas("b").clear()
    assert faults_of(fleet.hosts, ()) == []


def test_a_proxy_that_is_down_or_refuses_is_named(fleet):
    fleet.hosts["a"].proxies["ocr"].running = False
    fleet.hosts["b"].proxies["ocr"].entrances = {"ocr": "port 18888 answers 401"}
    fleet.hosts["g"].proxies["gateway"].entrances = {"ocr": "port 18888 answers 503"}
    assert causes(faults_of(fleet.hosts, ())) == [
        "a: the front of ocr is not running",
        "b: the front of ocr does not serve: port 18888 answers 401",
        "g: the gateway does not serve ocr: port 18888 answers 503",
    ]


def test_a_host_that_missed_a_rotation_is_named_but_not_for_a_pipelines_key(fleet):
    old = fleet.hosts["a"].keys
    fleet.hosts["g"].keys = old.adding("a pipeline's", "2026-02-01", holder="p")
    assert faults_of(fleet.hosts, ()) == []
    both = old.adding("next", "2026-02-01")
    fleet.hosts["a"].keys = fleet.hosts["g"].keys = both.keeping(both.keys[1:])
    assert causes(faults_of(fleet.hosts, ())) == [
        f"b: it does not accept the API key {both.keys[1].id}",
        f"b: it still accepts the retired API key {old.keys[0].id}",
    ]


@pytest.mark.parametrize(("days", "fault", "warning"), [(90, 0, 0), (5, 0, 1), (-1, 1, 0)])
def test_a_certificate_warns_near_its_end_and_fails_after_it(fleet, days, fault, warning):
    fleet.hosts["g"].certificate, fleet.hosts["g"].proxies["gateway"].tls = certificate(begins=-9, ends=days)[0], True
    assert (len(faults_of(fleet.hosts, ())), len(list(of_certificates(fleet.hosts, True)))) == (fault, warning)


@pytest.mark.parametrize(("begins", "ends", "said"), [(-9, -1, "expired on 20"), (1, 9, "is not valid before 20")])
def test_a_certificate_that_clients_would_refuse_is_not_deployed(fleet, tmp_path, begins, ends, said):
    fleet.write({"ocr": service("ab")}, tls=tls_files(tmp_path, begins=begins, ends=ends))
    with pytest.raises(InputError, match=said):
        valid_certificate(fleet.site)


def test_a_service_with_no_ready_replica_is_named_unless_all_are_drained(fleet):
    for state, count in (("ready", 0), ("failed", 1), ("drained", 0)):
        for name in "ab":
            for replica in fleet.replicas(name).values():
                replica.state = state
        assert len(list(idle_services(fleet.hosts, fleet.site.members))) == count


def test_after_a_rollback_status_shows_the_name_that_the_replicas_have(fleet):
    fleet.write({"ocr": service("ab", serve={"served-model-name": "new"})}, gateways=["g"]).deploy()
    fleet.apply(fleet.rollback())
    assert {each["model"] for each in endpoints(fleet.hosts, (), str)} == {"PaddleOCR-VL-0.9B"}
