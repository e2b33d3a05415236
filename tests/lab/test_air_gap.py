"""A site with no internet, from a controller that has nothing but the bundle."""

import json
import os
import shutil
import subprocess

import pytest
import yaml

from ocrfleet.lab.identity import KEY, KNOWN_HOSTS
from ocrfleet.lab.system import NAME, STATE
from ocrfleet.sitefile import load_site
from tests.lab.clusters import micromamba
from tests.lab.harness import chat_body, picture, running_lab, send, unpacked_program

pytestmark = pytest.mark.ci

PASSWORD, TOKEN = "open 芝麻 $esame", "hf_NotARealToken0123456789"
HOSTS, BASTION, LOCALE = ["atlas-1", "atlas-2"], "gw-1", "zh_CN.UTF-8"
# `lab down` removes namespaces of this name.
DESK = f"{NAME}-desk"
HARDEN = f"""
set -e
chpasswd
printf 'ops ALL=(ALL:ALL) ALL\nDefaults umask=0077, umask_override\n' > /etc/sudoers.d/ops
echo '未经授权禁止登录' > /etc/banner
printf 'Banner /etc/banner\nSetEnv LANG={LOCALE} LC_ALL={LOCALE}\n' > /etc/ssh/sshd_config.d/00-site.conf
echo "umask 077; printf '欢迎'; date" > /home/ops/.bashrc
systemctl reload ssh
mount -o remount,noexec /tmp
mkdir /data && mount -t tmpfs -o size=2g,mode=755 data /data
"""
WALL = """
table ip wall {{
    chain input {{ type filter hook input priority 0; ip saddr {controller} tcp dport != 18888 drop; }}
    chain output {{ type filter hook output priority 0; ip daddr {controller} tcp sport != 18888 counter drop; }}
}}
"""
# The simulated npu-smi and driver keep their interpreter, under a name that nobody looks for.
ONLY_OLD_PYTHON = """
set -e
mv /usr/bin/python3.11 /usr/bin/lab-interpreter
sed -i '1s/python3/lab-interpreter/' "$(readlink -f "$(command -v npu-smi)")"
sed -i 's/python3/lab-interpreter/' /usr/lib/systemd/system/lab-npu-driver.service
systemctl daemon-reload
ln -sf /opt/old/bin/python3.7 /usr/bin/python3
"""


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def chinese_locale(folder):
    sources = unpacked_program("locales", folder).parent / "share/i18n"
    (folder / "locale").mkdir()
    run("localedef", "-i", "zh_CN", "-f", "UTF-8", folder / "locale" / LOCALE, env=os.environ | {"I18NPATH": sources})
    return folder / "locale"


def install_old_python(site, host, folder):
    micromamba(load_site(site.lab.site_file), folder, site.lab.disk(host) / "opt/old", "python=3.7")
    site.sh(host, ONLY_OLD_PYTHON)


class Desk:
    """The offline controller: an empty home, and a route to the bastion alone."""

    def __init__(self, lab, home, locales):
        self.home = home
        self.env = {"HOME": str(home), "PATH": "/usr/sbin:/usr/bin:/bin", "LC_ALL": LOCALE, "LOCPATH": str(locales)}
        self.env |= {"OCRFLEET_SUDO_PASSWORD": PASSWORD, "PYINFRA_PROGRESS": "off"}
        run("ip", "netns", "add", DESK)
        run("ip", "-n", NAME, "link", "add", "desk", "type", "veth", "peer", "name", "eth0", "netns", DESK)
        run("ip", "-n", NAME, "link", "set", "desk", "master", "br0", "up")
        address = f"{lab.controller.rpartition('.')[0]}.250"
        steps = f"link set lo up\naddress add {address}/32 dev eth0\nlink set eth0 up\n"
        run("ip", "-n", DESK, "-batch", "-", input=f"{steps}route add {lab.hosts[BASTION]} dev eth0\n")

    def run(self, line, code=0):
        argv = ["ip", "netns", "exec", DESK, "sh", "-c", line]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 300}
        done = subprocess.run(argv, cwd=self.home, env=self.env, **options)
        assert done.returncode == code and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done

    def traffic(self):
        """Connections opened, and attempts at anything else: without a route, or over UDP."""
        rows = [line.split() for line in self.run("cat /proc/net/snmp").stdout.splitlines()]
        pairs = zip(rows[::2], rows[1::2], strict=True)
        counts = {names[0] + name: n for names, values in pairs for name, n in zip(names, values, strict=True)}
        return int(counts["Tcp:ActiveOpens"]), int(counts["Ip:OutNoRoutes"]) + int(counts["Udp:OutDatagrams"])


@pytest.fixture(scope="module")
def gap(tmp_path_factory):
    with running_lab(atlas=2, gw=1) as site:
        lab, folder, home = site.lab, tmp_path_factory.mktemp("tools"), STATE / "desk"
        locales = chinese_locale(folder)
        install_old_python(site, HOSTS[1], folder)
        for host in HOSTS:
            shutil.copytree(locales, lab.disk(host) / "usr/lib/locale", dirs_exist_ok=True)
            site.sh(host, HARDEN, stdin=f"ops:{PASSWORD}\n")
            site.sh(host, "nft --file -", stdin=WALL.format(controller=lab.controller))

        shutil.copytree(
            lab.files / "apt", STATE / "debs", ignore=shutil.ignore_patterns("podman*", "docker*", "*llvm*")
        )
        with site.edit() as content:
            del content["gateways"]
            content |= {"os_package_files": ["debs"], "root": "/data/ocrfleet"}
            content["services"]["atlas"]["env"] = {"HF_TOKEN": TOKEN}
        home.mkdir()
        python = "{}.{}".format(
            *json.loads(run("/usr/bin/python3", "-c", "import sys; print([*sys.version_info[:2]])"))
        )
        site.cli("bundle", "-o", home / "site.tar", "--arch", os.uname().machine, "--controller-python", python)

        (home / ".ssh").mkdir()
        for file in (KEY, KNOWN_HOSTS):
            shutil.copy(file, home / ".ssh")
        blocks = [f"Host {name}\n HostName {address}\n" for name, address in lab.hosts.items()]
        shared = f"Host atlas-*\n ProxyJump {BASTION}\nHost *\n User ops\n StrictHostKeyChecking yes\n"
        (home / ".ssh/config").write_text("".join(blocks) + shared)
        content = yaml.safe_load(lab.site_file.read_text()) | {"ssh": {"sudo": True}}
        (home / "fleet.yml").write_text(yaml.safe_dump(content))
        for source in (lab.files, STATE / "debs", STATE / "ModelZoo-PyTorch"):
            source.rename(source.with_suffix(".gone"))
        yield site, Desk(lab, home, locales)


def test_the_bundle_alone_installs_ocrfleet_and_brings_up_the_hosts(gap):
    site, desk = gap
    assert site.sh(HOSTS[1], "python3 --version; ! command -v python3.11").startswith("Python 3.7")
    desk.run("tar -xf site.tar install && sh install/install.sh tool")
    assert "intact" in desk.run("tool/bin/ocrfleet bundle --check site.tar").stdout
    assert "年" in desk.run("date").stdout
    opened = desk.traffic()[0]

    deploy = desk.run("tool/bin/ocrfleet deploy -y --bundle site.tar")
    assert "between hosts" in deploy.stderr
    assert desk.traffic() == (opened + 1, 0)
    for host in HOSTS:
        assert "counter packets 0 " in site.sh(host, "nft list table ip wall")
    status = json.loads(desk.run("tool/bin/ocrfleet status --json").stdout)
    assert [each["state"] for each in status["replicas"]] == ["ready"] * 4
    assert len({each["release"] for each in status["replicas"]}) == 1
    key = (desk.home / "fleet.key").read_text().strip()
    for endpoint in status["endpoints"]:
        code, reply = send(endpoint["url"], key, chat_body(endpoint["model"], "OCR:", picture("Air gap 2048")))
        assert code == 200 and "Air gap 2048" in reply

    again = desk.run("tool/bin/pyinfra -y -vvv --debug --data bundle=site.tar tool/inventories/atlas.py tool/deploy.py")
    assert "No changes." in again.stderr
    desk.run("tool/bin/ocrfleet verify --bundle site.tar")
    bundle = (desk.home / "site.tar").read_bytes()
    for secret in (PASSWORD, TOKEN, key, KEY.read_text().splitlines()[3]):
        assert secret not in deploy.stdout + deploy.stderr + again.stdout + again.stderr
        assert secret.encode() not in bundle
        search = "find /etc /data /var/lib/ocrfleet /var/log /run /tmp /home -type f -perm -o+r -size -1000k -print0"
        for host in HOSTS:
            found = f'read -r secret; {search} | xargs -0 grep -lF -e "$secret"; journalctl | grep -F -e "$secret"'
            assert site.sh(host, found, stdin=f"{secret}\n", check=False) == ""
