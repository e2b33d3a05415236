"""Telling the site's own program how a run has ended."""

import json
import subprocess
import sys

from ocrfleet.console.progress import say
from ocrfleet.rollout.run import Run

SECONDS = 60


def notify(run: Run) -> None:
    """Its failure is said, but is not the run's: the fleet is as the run left it."""
    if not (program := run.fleet.notify):
        return
    report = json.dumps({"site": run.fleet.name, **run.report()}, ensure_ascii=False).encode()
    try:
        # Standard output is for the run's own JSON.
        status = subprocess.run([program], input=report, stdout=sys.stderr, cwd=run.fleet.file.parent, timeout=SECONDS)
        fault = status.returncode and f"it exited with {status.returncode}"
    except subprocess.TimeoutExpired:
        fault = f"it did not end in {SECONDS} s"
    except OSError as error:
        fault = f"{error.strerror}. It must be executable, and begin with a line such as #!/bin/sh that ends in LF"
    if fault:
        say(f"Warning: notify: {program} failed: {fault}.")
