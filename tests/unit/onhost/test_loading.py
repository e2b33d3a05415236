"""Bytecode beside the installed program is used only when it belongs to it."""

import io
import json
import marshal
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ocrfleet.onhost import audit, files, loading
from ocrfleet.onhost.layout import agent_link
from ocrfleet.ssh import program


def telling(archive, word):
    """The archive, with an `audit.now` that says which code ran."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as other:
        for name, text in loading.sources(archive).items():
            more = f"\ndef now():\n    print({word!r})\n    return {word!r}\n" if name == "onhost/audit.py" else ""
            other.writestr(name, text + more.encode())
    return buffer.getvalue()


def bytecode_for(archive, word):
    code = loading.bytecode(telling(archive, word))[loading.SEAL_BYTES :]
    return loading.seal(archive, code) + code


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The program under a root, and where its bytecode goes."""
    files.write(tmp_path / "agent/one.pyz", program.agent_archive())
    files.link(agent_link(str(tmp_path)), "one.pyz")
    (tmp_path / "host.json").write_text(json.dumps({"root": str(tmp_path)}))
    monkeypatch.setattr(program, "HOST_FILE", tmp_path / "host.json")
    return Path(loading.bytecode_path(str(tmp_path / "agent/one.pyz")))


def outputs(root):
    """Of a hook, and of a call over SSH. Neither may write anything."""
    before = sorted(root.rglob("*"))
    hook = [sys.executable, "-I", "-S", agent_link(str(root)), "audit.now"]
    call = [sys.executable, *shlex.split(program.COMMAND)[1:]]
    line = program.first_line(audit.now, {})
    found = [subprocess.run(argv, input=line, capture_output=True, check=True).stdout.decode() for argv in (hook, call)]
    assert '"result"' in found[1]
    assert sorted(root.rglob("*")) == before
    return found


def test_its_own_bytecode_is_used(tmp_path, installed):
    installed.write_bytes(bytecode_for(program.agent_archive(), "from bytecode"))
    assert all("from bytecode" in output for output in outputs(tmp_path))


@pytest.mark.parametrize("fault", ["missing", "empty", "cut", "flipped", "another archive's", "another Python's"])
def test_any_other_is_passed_over(tmp_path, installed, monkeypatch, fault):
    archive = program.agent_archive()
    if fault == "another Python's":
        monkeypatch.setattr(loading, "MAGIC_NUMBER", b"\0\0\r\n")
    content = bytecode_for(archive + b" " if fault == "another archive's" else archive, "from bytecode")
    content = {"empty": b"", "cut": content[:-1], "flipped": content.replace(b"bytecode", b"bytecodf")}.get(
        fault, content
    )
    if fault != "missing":
        installed.write_bytes(content)
    assert not any("from bytecod" in output for output in outputs(tmp_path))


def test_the_bytecode_has_every_module():
    code = marshal.loads(loading.bytecode(program.agent_archive())[loading.SEAL_BYTES :])
    assert code.keys() >= {f"onhost/{name}.py" for name in program.sources()}
