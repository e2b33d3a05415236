import os
from pathlib import Path

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI a lab test must run: a skip there would hide that nothing was proved."""
    report = yield
    if report.skipped and os.environ.get("CI") and item.path.parent == Path(__file__).with_name("lab"):
        report.outcome, report.longrepr = "failed", f"a lab test was skipped in CI: {report.longrepr}"
    return report
