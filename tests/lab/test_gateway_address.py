"""One address on two gateways, with the real keepalived. The tests run in order."""

import contextlib
import time

import pytest

from tests.lab.harness import chat_body, eventually, lossless, running_lab, send

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def site():
    with running_lab(atlas=1, gw=2) as site:
        site.address = f"{site.lab.controller.rpartition('.')[0]}.240"
        yield site


def deploy_with(site, address, code=0):
    with site.edit() as content:
        content["gateway_address"] = address
    return site.deploy(code=code).text


def holders(site, address, hosts=("gw-1", "gw-2")):
    return [host for host in hosts if f" {address}/" in site.sh(host, "ip -o -4 address")]


def answers(site):
    with contextlib.suppress(OSError):
        return (
            send(f"http://{site.address}:18888", site.key, chat_body("PaddleOCR-VL-0.9B", "sleep 0"), timeout=0.5)[0]
            == 200
        )


def test_an_address_that_is_taken_or_foreign_is_refused(site):
    assert "another machine has the gateway_address" in deploy_with(site, site.lab.hosts["atlas-1"], code=1)
    assert "in none of its networks" in deploy_with(site, "198.51.100.7", code=1)
    assert site.sh("gw-1", "command -v keepalived || true") == ""


def test_one_gateway_has_it_and_status_names_it_first(site):
    deploy_with(site, site.address)
    assert len(holders(site, site.address)) == 1
    assert site.report("status")["endpoints"][0]["url"] == f"http://{site.address}:18888/v1"
    assert site.read("atlas", "INVOICE 2041") == "INVOICE 2041"
    site.cli("plan", "--check")
    site.cli("verify")


def test_it_answers_again_after_a_hard_stop_and_stays_where_it_is(site):
    (first,) = holders(site, site.address)
    began = time.monotonic()
    site.lab.stop(first, hard=True)
    eventually(lambda: answers(site), 30)
    print(f"the address answered again after {time.monotonic() - began:.1f} s")
    site.lab.start(first)
    eventually(lambda: site.cli("status", code=None).returncode == 0)
    assert holders(site, site.address) == [{"gw-1": "gw-2", "gw-2": "gw-1"}[first]]


def test_it_leaves_a_gateway_whose_proxy_stops(site):
    (first,) = holders(site, site.address)
    site.sh(first, "systemctl stop ocrfleet-gateway")
    eventually(lambda: answers(site), 10)
    site.deploy()
    assert len(holders(site, site.address)) == 1 and holders(site, site.address) != [first]


def test_it_moves_away_before_a_reboot(site):
    (first,) = holders(site, site.address)
    body = chat_body("PaddleOCR-VL-0.9B", "sleep 0.3")
    with lossless(site, "atlas", clients=1, bodies=[body], pause=0.3):
        text = site.cli("reboot", "-y", "--limit", "gateways").text
    assert text.rindex("back in the pool") == text.index(f"{first}: back in the pool") + len(f"{first}: ")
    assert holders(site, site.address) != [first]
    site.cli("status")


def test_it_is_changed_and_removed_without_a_trace(site):
    other = f"{site.address[:-1]}1"
    assert f"clients lose the address {site.address}" in deploy_with(site, other)
    assert (holders(site, site.address), len(holders(site, other))) == ([], 1)
    site.cli("remove", "-y")
    assert holders(site, other) == []
    assert site.sh("gw-1", "pgrep keepalived; find /etc /run -name '*ocrfleet*'") == ""
