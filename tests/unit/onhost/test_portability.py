"""Hosts may have Python 3.7, and no package but its own."""

import ast
import glob
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from ocrfleet.onhost.probe import machine
from ocrfleet.plan.preflight.wants import wants
from ocrfleet.ssh import program
from ocrfleet.state.snapshot import Machine

NEWER_MODULES = {"graphlib", "tomllib", "zoneinfo"}
NEWER_NAMES = {"removeprefix", "removesuffix", "is_relative_to", "with_stem", "cached_property", "missing_ok"}
OLDEST = glob.glob(os.path.expanduser("~/.pyenv/versions/3.7*/bin/python")) or [shutil.which("python3.7")]


def test_onhost_keeps_to_the_syntax_and_the_library_of_python_3_7():
    for name, text in program.sources().items():
        for node in ast.walk(ast.parse(text, name, feature_version=(3, 7))):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            modules += [node.module] if isinstance(node, ast.ImportFrom) and not node.level else []
            assert {module.split(".")[0] for module in modules} <= sys.stdlib_module_names - NEWER_MODULES, name
            assert getattr(node, "attr", getattr(node, "arg", None)) not in NEWER_NAMES, name


@pytest.mark.parametrize("python", [sys.executable, *filter(None, OLDEST[:1])])
def test_both_forms_of_the_program_load_and_run(tmp_path, python):
    line = program.first_line(machine.describe, {"root": str(tmp_path), "wants": wants([])})
    command = [python, *shlex.split(program.COMMAND)[1:]]
    done = subprocess.run(command, input=line + program.archive_line(), capture_output=True, check=True)
    messages = [each for each in map(program.parse_message, done.stdout.decode().splitlines()) if each]
    assert messages[0] == {program.WANTS_ARCHIVE: True}
    assert Machine(**messages[-1]["result"]).arch == os.uname().machine
    (tmp_path / "agent.pyz").write_bytes(program.agent_archive())
    imports = ", ".join(f"onhost.{name.replace('/', '.')}" for name in program.sources())
    script = f"import sys; sys.path.insert(0, sys.argv[1]); import {imports}"
    subprocess.run([python, "-I", "-S", "-B", "-c", script, tmp_path / "agent.pyz"], check=True)
