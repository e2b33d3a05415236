"""An Ansible inventory, as Ansible's own program reads it."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ocrfleet.site.hostnames import host_name
from ocrfleet.site.model import InventoryLogin
from ocrfleet.site.values import suggest

SECONDS = 120
# Left to itself, it warns of a file that it cannot read, and lists no hosts.
STRICT = {"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "1", "ANSIBLE_NOCOLOR": "1", "LC_ALL": "C.UTF-8"}


@dataclass(frozen=True)
class Inventory:
    """Its methods raise ValueError with what to tell the user."""

    file: Path | None = None
    # None where there is a file that could not be read, which has been reported.
    listed: dict[str, Any] | None = field(default_factory=dict)

    @classmethod
    def read(cls, file: Path) -> "Inventory":
        folders = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
        if not (program := shutil.which("ansible-inventory", path=folders)):
            raise ValueError("needs ocrfleet's ansible extra. In its checkout, run pip install '.[ansible]'")
        if not os.path.exists(file):
            raise ValueError(f"{file} does not exist. A relative path counts from the file that holds it")
        argv, env = [program, "--inventory", str(file), "--list"], os.environ | STRICT
        try:
            done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, env=env, timeout=SECONDS)
        except subprocess.TimeoutExpired:
            raise ValueError(f"ansible-inventory did not list {file} in {SECONDS} s") from None
        if done.returncode:
            # Its own words may quote a line with a password.
            raise ValueError(f"Ansible cannot read {file}. To see why, run: ansible-inventory -i {file} --list")
        return cls(file, json.loads(done.stdout))

    def hosts_of(self, group: str) -> list[str]:
        """With those of its children, in the file's order."""
        if self.file is None:
            raise ValueError(f'@{group} is a group of an Ansible inventory. Name that: "inventory: hosts.ini"')
        if self.listed is None:
            return []
        groups = {name: each for name, each in self.listed.items() if name != "_meta"}

        def below(name: str) -> list[str]:
            own = groups.get(name, {})
            return [*own.get("hosts", ()), *(host for child in own.get("children", ()) for host in below(child))]

        if not (hosts := below(group)):
            raise ValueError(f'{self.file} has no hosts in a group "{group}". {suggest(group, groups)}')
        return [host_name(_plain(host)) for host in dict.fromkeys(map(_plain, hosts))]

    def login(self, host: str) -> InventoryLogin | None:
        found = (self.listed or {}).get("_meta", {}).get("hostvars", {}).get(host, {})
        given = {
            key: found.get(f"ansible_ssh_{key}", found.get(f"ansible_{key}")) for key in InventoryLogin.model_fields
        }
        try:
            known = {key: _plain(value) for key, value in given.items() if value is not None}
            return InventoryLogin.model_validate(known) if known else None
        except ValidationError as error:
            key = error.errors()[0]["loc"][0]
            raise ValueError(f"ansible_{key} of {host} is no plain {key}. Write it out, with no template") from None


def _plain(value: object) -> str:
    """Ansible wraps the text that it would not treat as a template."""
    return str(value.get("__ansible_unsafe", value) if isinstance(value, dict) else value)
