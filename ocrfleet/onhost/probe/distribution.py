"""Which distribution a host runs."""

from __future__ import annotations

import re
from pathlib import Path

from .. import files
from ..layout import Json

OS_RELEASE = (Path("/etc/os-release"), Path("/usr/lib/os-release"))
FAMILIES = {
    **dict.fromkeys(("debian", "ubuntu"), "apt"),
    **dict.fromkeys(("rhel", "centos", "fedora", "openeuler", "euleros", "hce"), "dnf"),
}


def parse(text: str) -> Json:
    pairs = re.findall(r"^[ \t]*([A-Z_]+)=(.*)$", text, re.MULTILINE)
    fields = {key: value.strip().strip("\"'") for key, value in pairs}
    identifier, name = fields.get("ID", "linux").lower(), fields.get("NAME", "Linux")
    kin = [identifier, *fields.get("ID_LIKE", "").lower().split()]
    family = next((FAMILIES[each] for each in kin if each in FAMILIES), None)
    if identifier == "kylin" and not family:
        # One ID for two systems: the server is built on openEuler, and the desktop on Ubuntu.
        family = "dnf" if "server" in name.lower() else "apt"
    version = fields.get("VERSION_ID", "")
    return {"id": identifier, "name": fields.get("PRETTY_NAME") or name, "version": version, "family": family}


def describe() -> Json:
    return parse(next(filter(None, map(files.read_text, OS_RELEASE)), ""))
