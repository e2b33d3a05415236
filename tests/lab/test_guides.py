"""The commands of the README and the guides, as printed, for a new user who has installed from a wheel or from git."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from ocrfleet.lab.services import add_service
from tests.lab.documents import book, page_texts
from tests.lab.harness import REPO, chat_body, running_lab, send
from tests.unit.test_docs import FENCE

pytestmark = pytest.mark.long

GUIDES = [
    "docs/first-deploy",
    "README",
    "docs/rollouts",
    "docs/operating",
    "docs/serving",
    "docs/reading",
    "docs/pyinfra",
]
# By their beginnings, with the test that covers each.
NOT_RUN = {
    "python3 -m venv": "test_it_installs",
    "pip install": "test_it_installs",
    "scripts/": "they make labs of their own",
    "ocrfleet init --from": "test_taking_over.py",
    "ocrfleet ocr --ray": "test_clusters.py",
}
DRIVER = "/root/Ascend-hdk-npu-driver.run"


def printed(page):
    """Each command, and each piece of YAML that the user is told to add to `services`."""
    for language, block in FENCE.findall((REPO / f"{page}.md").read_text("utf-8")):
        if language == "yaml" and block.startswith("  "):
            yield yaml.safe_load(block)
        elif language in ("sh", "console"):
            yield from re.findall(r"^\w*\$ +(.*)" if language == "console" else r"^.+", block, re.MULTILINE)


def install(folder, requirement):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", *requirement], check=True, cwd=REPO)
    return folder / "bin"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "--wheel", "-o", folder, REPO], check=True, capture_output=True)
    return install(folder / "venv", [*folder.glob("*.whl")])


def test_it_installs(tmp_path):
    repository = (REPO / ".git").resolve()
    programs, env = install(tmp_path / "venv", [f"git+file://{repository}"]), {"PATH": os.defpath}
    for words in (["--version"], ["init", "--hosts", "a"], ["validate"]):
        subprocess.run([programs / "ocrfleet", *words], check=True, cwd=tmp_path, env=env)
    assert (tmp_path / "deploy.py").read_text() == (REPO / "deploy.py").read_text()


class User:
    """At a terminal on a new controller, whose ssh and curl know the lab's hosts. They answer yes to everything."""

    def __init__(self, site, programs, home):
        self.lab, self.home, self.project = site.lab, home, home / "ocr"
        for folder in (".ssh", "bin", "ocr"):
            (home / folder).mkdir()
        shutil.copy(self.lab.ssh_config, home / ".ssh/config")
        (home / "bin/ssh").write_text(f'#!/bin/sh\nexec /usr/bin/ssh -F {self.lab.ssh_config} "$@"\n')
        (home / "bin/ssh").chmod(0o755)
        (home / ".curlrc").write_text(f"fail\nsilent\nresolve = atlas-1:8090:{self.lab.hosts['atlas-1']}\n")
        (self.project / "report.pdf").write_bytes(book(2))
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self.env = {name: value for name, value in site.env.items() if name not in ("OCRFLEET_FILE", "PYTHONPATH")}
        self.env |= {"HOME": str(home), "XDG_CACHE_HOME": cache, "PATH": f"{programs}:{home}/bin:{os.defpath}"}

    def type(self, line):
        argv = ["bash", "-o", "pipefail", "-c", line]
        done = subprocess.run(argv, input="y\n", cwd=self.project, env=self.env, capture_output=True, text=True)
        print(f"$ {line}\n{done.stderr}{done.stdout}")
        assert done.returncode == 0
        return done.stdout

    def edit(self, **changes):
        """Change services in the site file, and give each the lab's stand-ins."""
        file = self.project / "fleet.yml"
        content = yaml.safe_load(file.read_text())
        for name, keys in changes.items():
            service = content["services"].get(name, {}) | keys
            add_service(self.lab, name, service["recipe"], self.lab.names("atlas"))
            lab = yaml.safe_load(self.lab.site_file.read_text())
            content["services"][name], content["mirrors"] = lab["services"][name] | service, lab["mirrors"]
        file.write_text(yaml.safe_dump(content, sort_keys=False))

    def send_pages(self):
        key = (self.project / "fleet.key").read_text().strip()
        for number in range(60):
            url = f"http://{self.lab.hosts[f'atlas-{1 + number % 2}']}:18888"
            assert send(url, key, chat_body("PaddleOCR-VL-0.9B", "sleep 0.05"))[0] == 200

    def follow(self, page):
        for step in printed(page):
            if isinstance(step, dict):
                self.edit(**step)
            elif step.startswith("ocrfleet init --hosts") and (self.project / "fleet.yml").exists():
                continue
            elif not step.startswith(tuple(NOT_RUN)):
                output = self.type(step.replace("pyinfra ", "pyinfra -y "))
                assert not step.startswith("curl") or output.strip().split("\n\n") == page_texts(2)
                if step.startswith("ocrfleet init"):
                    self.edit(ocr={"env": {"LAB_SLEEP": "0.01"}})
                elif "--trial" in step:
                    self.send_pages()
                elif step.startswith("ocrfleet rollback"):
                    self.edit(ocr={"serve": {}})


def test_every_guide_works_as_printed(programs, tmp_path):
    with running_lab(atlas=2) as site:
        user = User(site, programs, tmp_path)
        for host in site.lab.hosts:
            site.sh(host, f"printf '#!/bin/sh\\necho upgraded\\n' > {DRIVER}; chmod +x {DRIVER}")
        for page in GUIDES:
            if page == "docs/rollouts":
                user.edit(ocr={"serve": {"max-num-batched-tokens": 8192}})
            user.follow(page)


def test_the_air_gap_guide_works_as_printed(programs, tmp_path):
    with running_lab(atlas=2) as site:
        user = User(site, programs, tmp_path)
        user.type("ocrfleet init --hosts 'atlas-[1:2]'")
        user.edit(ocr={})
        user.type("; ".join(["set -e", *printed("docs/air-gap")]).replace("aarch64", os.uname().machine))
        assert "ocr: 4 of 4 ready" in user.type("~/ocrfleet/bin/ocrfleet status")
