"""Reading firewalls, from lines of our own in their tools' formats. The lab has the real firewalld."""

import pytest

from ocrfleet.onhost import system
from ocrfleet.onhost.probe import machine
from ocrfleet.onhost.serve import firewall

ZONE = """work (active)
  target: default
  services: ssh
  ports: 53/udp 8000-8010/tcp
  forward-ports:
  source-ports: 99/tcp
  rich rules:
\trule family="ipv4" source address="10.0.0.0/8" port port="9000" protocol="tcp" accept
\trule family="ipv4" port port="9001" protocol="tcp" reject
"""
ANSWERS = {
    "ip -o addr": "2: eth0    inet 10.0.0.5/24 scope global eth0\n3: eth1    inet 10.1.0.5/24 scope global eth1\n",
    "ip route show default": "default via 10.0.0.1 dev eth0\n",
    "firewall-cmd --state": "running\n",
    "firewall-cmd --get-default-zone": "work\n",
    "firewall-cmd --get-zone-of-interface=eth1": "trusted\n",
    "firewall-cmd --zone=work --list-all": ZONE,
    "firewall-cmd --zone=trusted --list-all": "trusted\n  target: ACCEPT\n",
    "firewall-cmd --info-service=ssh": "ssh\n  ports: 22/tcp\n",
}
UFW = """Status: active
Default: deny (incoming), allow (outgoing), disabled (routed)

22/tcp                     LIMIT IN    Anywhere
80,8000:8010/tcp           ALLOW IN    10.0.0.0/8
53/udp                     ALLOW IN    Anywhere
9000                       DENY IN     Anywhere
"""


def answering(monkeypatch, answers):
    def attempt(argv, *_):
        return (0, answers[" ".join(argv)]) if " ".join(argv) in answers else (2, "no zone\n")

    monkeypatch.setattr(system, "which", lambda name: name)
    monkeypatch.setattr(system, "attempt", attempt)


@pytest.mark.parametrize(
    ("address", "zone", "ranges"),
    [("a-name", "work", [[8000, 8010], [9000, 9000], [22, 22]]), ("10.1.0.5", "trusted", [[1, 65535]])],
)
def test_firewalld_is_read_in_the_zone_of_the_hosts_address(monkeypatch, address, zone, ranges):
    answering(monkeypatch, ANSWERS)
    assert firewall.describe(address) == {"kind": "firewalld", "zone": zone, "open": ranges}


def test_ufw_is_read_only_when_it_is_on(monkeypatch, tmp_path):
    answering(monkeypatch, {"ufw status verbose": UFW})
    monkeypatch.setattr(firewall, "UFW_CONFIG", tmp_path / "ufw.conf")
    assert firewall.describe(None) is None
    firewall.UFW_CONFIG.write_text("ENABLED=yes\n")
    assert firewall.describe(None) == {"kind": "ufw", "open": [[22, 22], [80, 80], [8000, 8010]]}


def test_a_root_under_a_link_to_nowhere_is_named(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "disk")
    assert machine.root_fault(tmp_path / "link/ocr") == f"{tmp_path}/link is a link that leads to no folder"
