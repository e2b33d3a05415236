"""The Molecule scenarios, run as a developer runs them."""

import os
import re
import subprocess

import pytest

from ocrfleet.lab.fleet import RECORD
from tests.lab.harness import BIN, REPO

pytestmark = pytest.mark.long
SCENARIOS = sorted(path.parent.name for path in REPO.glob("molecule/*/molecule.yml"))

STEPS = ["create", "converge", "idempotence", "side_effect", "verify", "destroy"]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(scenario, tmp_path):
    if os.geteuid():
        pytest.skip("the lab needs root")
    if not (BIN / "molecule").exists():
        pytest.skip("Molecule needs Python 3.11")
    env = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}", "ANSIBLE_HOME": str(tmp_path), "NO_COLOR": "1"}
    env.pop("OCRFLEET_API_KEY", None)
    done = subprocess.run(
        ["molecule", "test", "-s", scenario],
        cwd=REPO,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout
    assert re.findall(r"(\w+)\]? Executed: Successful", done.stdout) == STEPS, done.stdout
    assert not RECORD.exists()
