"""Importing this package from its archive, as bytecode where the host has some. Compiling costs more than most calls.

This file's text runs before the package can be imported, so it imports nothing of ours.
"""

from __future__ import annotations

import hashlib
import io
import marshal
import sys
from importlib.machinery import ModuleSpec
from importlib.util import MAGIC_NUMBER
from types import CodeType, ModuleType

PACKAGE = "onhost"
SEAL_BYTES = 32


def bytecode_path(program: str) -> str:
    return f"{program}.{sys.implementation.cache_tag}"


def seal(archive: bytes, code: bytes) -> bytes:
    """Ties bytecode to its source and to the Python that made it, and shows any damage."""
    return hashlib.sha256(MAGIC_NUMBER + hashlib.sha256(archive).digest() + code).digest()


def sources(archive: bytes) -> dict[str, bytes]:
    import zipfile

    with zipfile.ZipFile(io.BytesIO(archive)) as members:
        return {name: members.read(name) for name in members.namelist()}


def compiled(source: bytes, member: str) -> CodeType:
    return compile(source, member, "exec", dont_inherit=True)


def bytecode(archive: bytes) -> bytes:
    """What belongs at `bytecode_path`."""
    # Each module by itself, so that only those in use are read.
    code = marshal.dumps({name: marshal.dumps(compiled(text, name)) for name, text in sources(archive).items()})
    return seal(archive, code) + code


def stored_bytecode(archive: bytes, program: str) -> dict[str, bytes]:
    try:
        with open(bytecode_path(program), "rb") as file:
            found, code = file.read(SEAL_BYTES), file.read()
    except OSError:
        return {}
    return dict(marshal.loads(code)) if found == seal(archive, code) else {}


class Importer:
    """All from memory, since a deploy may move or delete the files while modules are still to be imported."""

    def __init__(self, archive: bytes, program: str) -> None:
        self.bytecode = stored_bytecode(archive, program)
        self.sources = {} if self.bytecode else sources(archive)

    def member(self, name: str) -> str:
        path = name.replace(".", "/")
        return f"{path}.py" if f"{path}.py" in (self.bytecode or self.sources) else f"{path}/__init__.py"

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.split(".")[0] != PACKAGE:
            return None
        is_package = self.member(name).endswith("/__init__.py")
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        member = self.member(module.__name__)
        code = marshal.loads(self.bytecode[member]) if self.bytecode else compiled(self.sources[member], member)
        exec(code, module.__dict__)
