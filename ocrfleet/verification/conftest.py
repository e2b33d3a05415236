"""Makes `pytest --pyargs ocrfleet.verification` find the checks."""

from pathlib import Path

import pytest

from ocrfleet.verification.items import Suite


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Suite | None:
    return Suite.from_parent(parent, path=file_path) if file_path.name == "examination.py" else None
