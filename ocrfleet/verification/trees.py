"""Runtimes and model folders, hashed file by file."""

import stat
from collections.abc import Iterator, Mapping
from typing import Any

from ocrfleet.onhost.build.trees import SEAL
from ocrfleet.release.contents import Weights
from ocrfleet.verification.check import refuse, require
from ocrfleet.verification.remembered import remembered
from ocrfleet.verification.remote import Remote

# A runtime with CUDA's libraries holds some 10 GB.
HASHING_SECONDS = 1800


def differences(folder: str, wanted: Mapping[str, str], found: Mapping[str, str]) -> Iterator[str]:
    for name in sorted(wanted.keys() | found.keys()):
        if wanted.get(name) != found.get(name):
            fault = "is missing" if name not in found else "was changed" if name in wanted else "was added"
            yield f"{folder}/{name} {fault}"


class Tree:
    def __init__(self, remote: Remote, path: str) -> None:
        self.remote, self.path = remote, path

    @remembered
    def seal(self) -> dict[str, Any]:
        return self.remote.record(f"{self.path}/{SEAL}")

    def find(self, *tests: str) -> list[str]:
        # Engines keep their bytecode elsewhere, and never read what root leaves here.
        pruned = ["(", "-name", "__pycache__", "-o", "-name", SEAL, ")", "-prune", "-o"]
        return self.remote.output("find", self.path, *pruned, *tests, timeout=HASHING_SECONDS).split("\0")[:-1]

    @remembered
    def entries(self) -> dict[str, tuple[int, str]]:
        """The permissions of all but folders, and a link's target."""
        cells = self.find("!", "-type", "d", "-printf", r"%P\0%m\0%l\0")
        return {cells[at]: (int(cells[at + 1], 8), cells[at + 2]) for at in range(0, len(cells), 3)}

    @remembered
    def contents(self) -> dict[str, str]:
        """Each file's sha256, and each link's target."""
        hashes = self.hashes("-type")
        return {name: hashes.get(name, target) for name, (_, target) in self.entries.items()}

    def hashes(self, test: str) -> dict[str, str]:
        """`test` is find's -type, or its -xtype to follow links."""
        lines = self.find(test, "f", "-exec", "sha256sum", "--zero", "--", "{}", "+")
        return {line[66:].removeprefix(f"{self.path}/"): line[:64] for line in lines}

    def unsealed(self) -> Iterator[str]:
        """How the files differ from those that were sealed."""
        sealed = self.seal["files"]
        yield from differences(self.path, {name: entry[3] for name, entry in sealed.items()}, self.contents)
        for name, (mode, _) in self.entries.items():
            if name in sealed and mode != stat.S_IMODE(sealed[name][2]):
                yield f"{self.path}/{name} has the mode {mode:o}, not {stat.S_IMODE(sealed[name][2]):o}"

    def require_id(self, wanted: str) -> None:
        name = self.path.rpartition("/")[2].partition(".")[0]
        require(name == wanted, f"{self.path} is in use, but the site file asks for {wanted}")


def weight_hashes(weights: Weights, tree: Tree) -> str:
    found = tree.hashes("-xtype") if weights.host_path else tree.contents
    refuse(differences(tree.path, {file.name: file.sha256 for file in weights.files}, found))
    return f"{len(weights.files)} files match their pins"
