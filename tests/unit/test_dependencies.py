"""We subclass pyinfra and paramiko, so their versions are capped, and what we rely on must exist."""

import ast
import importlib
import inspect
from importlib.metadata import version
from pathlib import Path

import paramiko
import pytest
from packaging.requirements import Requirement
from paramiko.agent import AgentSSH

from ocrfleet.artifacts.bundle.own_wheel import dependencies
from ocrfleet.rollout.connector import LoggedInClient

PACKAGE = Path(__file__).parents[2] / "ocrfleet"
REQUIRED = {each.name: each.specifier for each in map(Requirement, dependencies())}
# The first release of each that may break us.
CAPS = {"pyinfra": "3.11", "paramiko": "5.0", "httpx": "1.0.dev1", "modelscope-hub": "0.6"}


def imported_from(libraries):
    """Each (module, name), including those that are imported only inside a function."""
    nodes = (node for file in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes())))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {(node.module, each.name) for node in imports for each in node.names if node.module.startswith(libraries)}


@pytest.mark.parametrize(("name", "next_release"), CAPS.items())
def test_a_fresh_install_cannot_take_the_next_breaking_release(name, next_release):
    assert REQUIRED[name].contains(version(name))
    assert not REQUIRED[name].contains(next_release, prereleases=True)


def test_every_name_that_we_import_from_them_exists():
    names = imported_from(tuple(name.replace("-", "_") for name in CAPS))
    assert ("pyinfra.connectors.ssh", "SSHConnector") in names
    assert not [each for each in names if each[1].startswith("_") or "._" in each[0]]
    for module, name in names:
        assert hasattr(importlib.import_module(module), name) or importlib.util.find_spec(f"{module}.{name}")


def test_the_agent_connects_over_a_socket_of_ours():
    assert list(inspect.signature(AgentSSH._connect).parameters) == ["self", "conn"]


def test_a_channel_sends_through_the_method_that_we_wrap():
    assert list(inspect.signature(paramiko.Transport._send_user_message).parameters) == ["self", "data"]
    assert "self.transport._send_user_message(" in inspect.getsource(paramiko.Channel.close)


def test_pyinfras_client_takes_a_transport_of_ours():
    assert LoggedInClient(transport := object()).get_transport() is transport
