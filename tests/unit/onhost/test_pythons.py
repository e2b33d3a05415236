"""Finding the host's Python."""

import json

import pytest

from ocrfleet.onhost.probe import machine


@pytest.fixture
def pythons(tmp_path, monkeypatch):
    for level in ("candidate", "final"):
        program = tmp_path / level / "python3.99"
        program.parent.mkdir()
        program.write_text(f"#!/bin/sh\necho '{json.dumps([[3, 99, 0, level, 1], __file__])}'\n")
        program.chmod(0o755)
    # pytest's folders are closed to other users.
    monkeypatch.setattr(machine, "closed_folder", lambda path: None)
    return tmp_path


def test_a_release_candidate_is_passed_over_unless_the_site_names_it(pythons, monkeypatch):
    candidate = f"{pythons}/candidate/python3.99"
    monkeypatch.setattr(machine, "PYTHON_PLACES", [f"{pythons}/candidate"])
    assert machine.find_python("3.99", None) is None
    assert machine.find_python("3.99", candidate)["path"] == candidate
    monkeypatch.setattr(machine, "PYTHON_PLACES", [f"{pythons}/*"])
    assert machine.find_python("3.99", None)["path"] == f"{pythons}/final/python3.99"
