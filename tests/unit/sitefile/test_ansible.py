"""Inventories, through the real ansible-inventory."""

import pytest

from ocrfleet.errors import InputError
from ocrfleet.inventory import member
from ocrfleet.sitefile import load_site
from ocrfleet.ssh.addresses import address

pytest.importorskip("ansible")

INI = """
[rack_a]
atlas-[01:02]
[rack_b]
atlas-03 ansible_host=192.0.2.3 ansible_port=2222
atlas-01
[atlas:children]
rack_a
rack_b
[rack_b:vars]
ansible_user=ops
[edge]
gw ansible_ssh_host=192.0.2.9
"""
YAML = """
atlas:
  children:
    rack_a: {hosts: {"atlas-[01:02]": }}
    rack_b:
      hosts: {atlas-03: {ansible_host: 192.0.2.3, ansible_port: 2222}, atlas-01: }
      vars: {ansible_user: ops}
edge: {hosts: {gw: {ansible_host: 192.0.2.9}}}
"""


def site_of(folder, name, text, hosts='["@atlas", "@rack_b"]'):
    (folder / name).write_text(text)
    (folder / "fleet.yml").write_text(
        f"inventory: {name}\nssh: {{user: root}}\ngateways: gw\nhosts: {{'@rack_a': {{exclude_devices: [1]}}}}\n"
        f"services:\n  ocr: {{recipe: paddleocr-vl-atlas, hosts: {hosts}}}\n"
    )
    return load_site(folder / "fleet.yml")


@pytest.mark.parametrize(("name", "text"), [("hosts.ini", INI), ("hosts", INI.replace("\n", "\r\n")), ("h.yml", YAML)])
def test_groups_children_ranges_and_logins(tmp_path, name, text):
    site = site_of(tmp_path, name, text)
    assert site.members["ocr"] == ["atlas-01", "atlas-02", "atlas-03"]
    assert [site.settings(host).exclude_devices for host in site.members["ocr"]] == [[1], [1], []]
    data = member(site, "atlas-03")[1]
    assert (data["ssh_hostname"], data["ssh_user"], data["ssh_port"]) == ("192.0.2.3", "ops", 2222)
    assert member(site, "atlas-02")[1]["ssh_user"] == "root"
    assert address(site, "gw") == "192.0.2.9"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (INI.replace("[atlas:", "[atlas2:"), 'no hosts in a group "atlas". Did you mean "atlas2"?'),
        (INI + "[x\nansible_password=hunter2\n", "Ansible cannot read"),
        (INI.replace("192.0.2.3", '"{{ ip }}"'), "ansible_host of atlas-03 is no plain host"),
        (INI.replace("192.0.2.3", "-oProxyCommand=x"), "ansible_host of atlas-03 is no plain host"),
    ],
)
def test_a_fault_gets_one_message(tmp_path, text, words):
    with pytest.raises(InputError) as caught:
        site_of(tmp_path, "hosts.ini", text)
    (line,) = str(caught.value).splitlines()
    assert words in line and "hunter2" not in line


def test_a_group_needs_an_inventory(tmp_path):
    (tmp_path / "fleet.yml").write_text('services: {ocr: {recipe: paddleocr-vl-atlas, hosts: ["@atlas"]}}')
    with pytest.raises(InputError, match="inventory: hosts"):
        load_site(tmp_path / "fleet.yml")
