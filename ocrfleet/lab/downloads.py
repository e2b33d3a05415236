"""The real Ascend wheels, fetched once from the package index that pip is set up for."""

import gzip
import hashlib
import importlib.util
import io
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ocrfleet.errors import FleetError
from ocrfleet.lab.system import CACHE, run, say

DOWNLOADS = CACHE / "downloads"
TARBALL = "pytorch_v2.8.0_py311.tar.gz"


@dataclass(frozen=True)
class Wheel:
    name: str
    version: str
    manylinux: str
    sha256: dict[str, str]

    def path(self, arch: str) -> Path:
        return DOWNLOADS / f"{self.name}-{self.version}-cp311-cp311-{self.manylinux}_{arch}.whl"

    def fetch(self, arch: str) -> Path:
        path = self.path(arch)
        if self._is_intact(path, arch):
            return path
        say(f"Downloading {path.name}, once.")
        DOWNLOADS.mkdir(exist_ok=True)
        # An environment that uv made has no pip.
        pip = ["pip"] if importlib.util.find_spec("pip") else ["uv", "tool", "run", "pip"]
        with tempfile.TemporaryDirectory(dir=DOWNLOADS) as folder:
            target = ["--python-version=3.11", f"--platform={self.manylinux}_{arch}", "--only-binary=:all:"]
            wanted = f"{self.name}=={self.version}"
            run(sys.executable, "-m", *pip, "download", "--no-deps", *target, f"--dest={folder}", wanted)
            if not self._is_intact(Path(folder, path.name), arch):
                raise FleetError(f"pip's index gave no {path.name} with the sha256 {self.sha256[arch]}.")
            Path(folder, path.name).replace(path)
        return path

    def _is_intact(self, path: Path, arch: str) -> bool:
        return path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256[arch]


TORCH_NPU = Wheel(
    "torch_npu",
    "2.8.0.post4",
    "manylinux_2_28",
    {
        "aarch64": "dcbce7e8363e6fb344a6b65506d509c60a05c75c01f60be49b034b53289b458e",
        "x86_64": "ecd2de8e06632fbb75c4c5d5b148a9170487164f4e57f91bc8c9ad5b5128a108",
    },
)
VLLM_ASCEND = Wheel(
    "vllm_ascend",
    "0.13.0rc1",
    "manylinux_2_24",
    {
        "aarch64": "a110ac19b41aba527d2ecc8624cc1a86a0cf27ff1d360ab8522b13d044a4e7c3",
        "x86_64": "3b1e8187fc1d48c8a2c73e4e1cf3e3845351d9d9b96a698472fa0131b7f36ad4",
    },
)


def write_tarball(wheel: Path, folder: Path) -> None:
    """Pack the released wheel as the vendor packs its nightly one: among other files."""
    members = {"apex-0.1+ascend-py3-none-any.whl": b"A decoy, and no wheel.\n", wheel.name: wheel.read_bytes()}
    with (
        gzip.GzipFile(folder / TARBALL, "wb", compresslevel=0, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as archive,
    ):
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
