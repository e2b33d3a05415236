"""The rivals' files and variables, from the very pins and flags that ocrfleet deploys."""

import hashlib
import platform
import shlex
import shutil
import zipfile
from pathlib import Path
from typing import Any

from ocrfleet.artifacts import Sources
from ocrfleet.lab.fleet import Lab
from ocrfleet.release.contents import Platform
from ocrfleet.release.os_needs import os_needs
from ocrfleet.site.argv import serve_env, serve_flags
from ocrfleet.sitefile import load_site

SERVICE = "atlas"
ROOT = "/opt/ocr"
PORT = 18999
HOSTS = Platform(arch=platform.machine(), glibc="2.36", python="3.11", chip="A2")


class Payload:
    """Making it also pins the site and warms ocrfleet's cache, so that no tool downloads while it is timed."""

    def __init__(self, lab: Lab, folder: Path) -> None:
        self.lab, self.folder = lab, folder
        site = load_site(lab.site_file)
        sources = Sources(site, lambda line: None)
        self.runtime, installer = sources.runtime(site.services[SERVICE], HOSTS), sources.installer(HOSTS)
        (patch,) = [patch.diff for patch in self.runtime.patches if patch.diff]
        blobs = {
            "4in1.patch": patch,
            **{f"wheels/{blob.name}": blob for blob in self.runtime.wheels},
            **{f"model/{blob.name}": blob for blob in sources.weights(site.services[SERVICE]).files},
        }
        paths = sources.fetch([installer, *blobs.values()])
        sources.save_pins()
        for name, blob in blobs.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(paths[blob.sha256], folder / name)
        (folder / "SHA256SUMS").write_text("".join(f"{blob.sha256}  {name}\n" for name, blob in blobs.items()))
        with zipfile.ZipFile(paths[installer.sha256]) as wheel:
            (program,) = [name for name in wheel.namelist() if name.endswith("/scripts/uv")]
            (folder / "uv").write_bytes(wheel.read(program))
        (folder / "uv").chmod(0o755)

    def variables(self, key: str) -> dict[str, Any]:
        """With the flags that the site file has now."""
        site = load_site(self.lab.site_file)
        service, venv = site.services[SERVICE], f"{ROOT}/venv-{self.runtime.id}"
        return {
            "hosts": self.lab.names(SERVICE),
            "devices": list(range(self.lab.devices)),
            "packages": os_needs(site, [SERVICE]).apt,
            "payload": str(self.folder),
            "root": ROOT,
            "uv": f"{ROOT}/uv --no-config --offline --quiet --cache-dir {ROOT}/cache",
            "venv": venv,
            "site_packages": f"{venv}/lib/python{HOSTS.python}/site-packages",
            "wheels": shlex.join(blob.name for blob in self.runtime.wheels),
            "flags": shlex.join(serve_flags(service)),
            "env": shlex.join(f"{name}={value}" for name, value in serve_env(service).items()),
            "port": PORT,
            "first_port": PORT + 1,
            "key_hash": hashlib.sha256(key.encode()).hexdigest(),
        }
