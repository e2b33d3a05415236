"""Each tool as an operator would run it."""

import configparser
import importlib.util
import json
import re
import secrets
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.rivals.payload import PORT, SERVICE, Payload
from ocrfleet.lab.image import write_files
from tests.lab.harness import Site, running_lab, unpacked_program

HERE = Path(__file__).parent


@dataclass
class Rig:
    """A running lab, and what the rivals keep on the controller."""

    site: Site
    folder: Path
    payload: Payload
    key: str

    @property
    def hosts(self) -> list[str]:
        return self.site.lab.names(SERVICE)

    def plain_inventory(self) -> Path:
        data = {"ssh_config_file": str(self.site.lab.ssh_config), "ocr": self.payload.variables(self.key)}
        write_files(self.folder, {"inventory.py": f"replicas = {(self.hosts, data)!r}\n"})
        return self.folder / "inventory.py"


@contextmanager
def fresh_rig(devices: int, **hosts: int) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as name, running_lab(devices, **hosts) as site:
        folder = Path(name)
        with site.edit(SERVICE) as service:
            # Each card holds one of our engines and one of a rival's.
            service |= {"serve": {"gpu-memory-utilization": 0.3}, "waive": ["foreign-processes"]}
        # Ansible's apt module needs these, which servers usually have and the lab's image lacks.
        bindings = unpacked_program("python3-apt", folder).parent / "lib/python3"
        for host in site.lab.hosts:
            shutil.copytree(bindings, site.lab.disk(host) / "usr/lib/python3", dirs_exist_ok=True)
            # The image's lists may be minutes old, but they are not those of the lab's repository.
            site.sh(host, "touch --date=@0 /var/lib/apt/lists")
        yield Rig(site, folder, Payload(site.lab, folder / "payload"), secrets.token_urlsafe())


class Tool(ABC):
    name: str
    # Who runs its engines, and the port of its fronts and gateways.
    user, port = "ocr", PORT

    def __init__(self, rig: Rig) -> None:
        self.rig, self.site = rig, rig.site

    @property
    def key(self) -> str:
        return self.rig.key

    @abstractmethod
    def command(self) -> list[object]:
        """Write what the tool reads, and give the command that converges the hosts."""

    def changed(self, output: str) -> bool:
        totals = json.loads(output)["results"]["totals"]
        return bool(totals["success"])


class Ocrfleet(Tool):
    name = "ocrfleet"
    user, port = "ocrfleet", 18888

    @property
    def key(self) -> str:
        return self.site.key

    def command(self) -> list[object]:
        return ["ocrfleet", "deploy", "-y", "--json"]

    def changed(self, output: str) -> bool:
        return bool(json.loads(output)["changes"])


class OcrfleetByPyinfra(Ocrfleet):
    name = "ocrfleet's deploy.py"
    changed = Tool.changed

    def command(self) -> list[object]:
        return ["pyinfra", "-y", "--json", "inventories/atlas.py", "deploy.py"]


class StockPyinfra(Tool):
    name = "stock pyinfra"

    def command(self) -> list[object]:
        return ["pyinfra", "-y", "--json", self.rig.plain_inventory(), HERE / "stock_deploy.py"]


class TrustingPyinfra(StockPyinfra):
    """It never looks at the weights again, which is less than the others do."""

    name = "pyinfra, no weights check"

    def command(self) -> list[object]:
        return [*super().command(), "--data", "trust_weights=true"]


class Ansible(Tool):
    name = "Ansible"

    def strategy(self) -> dict[str, object]:
        return {}

    def command(self) -> list[object]:
        lab, folder = self.site.lab, self.rig.folder
        groups = {"replicas": self.rig.hosts, "gateways": lab.names("gw"), "outdated": []}
        inventory = {name: {"hosts": dict.fromkeys(hosts)} for name, hosts in groups.items()}
        inventory["all"] = {"vars": {"ocr": self.rig.payload.variables(self.key)}}
        (folder / "inventory.json").write_text(json.dumps(inventory))
        sharing = f"-o ControlMaster=auto -o ControlPersist=60s -o ControlPath={folder}/%C"
        settings = {
            "defaults": {
                "home": folder / "ansible",
                "forks": len(lab.hosts),
                "interpreter_python": "/usr/bin/python3",
                **self.strategy(),
            },
            "ssh_connection": {"pipelining": True, "ssh_args": f"-F {lab.ssh_config} {sharing}"},
        }
        config = configparser.ConfigParser(interpolation=None)
        config.read_dict(settings)
        with (folder / "ansible.cfg").open("w") as file:
            config.write(file)
        self.site.env["ANSIBLE_CONFIG"] = str(folder / "ansible.cfg")
        return ["ansible-playbook", "-i", folder / "inventory.json", HERE / "playbook.yml"]

    def changed(self, output: str) -> bool:
        counts = re.findall(r" changed=(\d+) ", output)
        assert len(counts) == len(self.site.lab.hosts), output
        return any(map(int, counts))


class Mitogen(Ansible):
    name = "Ansible with Mitogen"

    def strategy(self) -> dict[str, object]:
        package = importlib.util.find_spec("ansible_mitogen")
        assert package and package.origin, "install the benchmarks extra"
        return {
            "strategy": "mitogen_linear",
            "strategy_plugins": Path(package.origin).with_name("plugins") / "strategy",
        }
