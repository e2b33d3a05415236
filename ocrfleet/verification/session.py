"""Running the suite for `ocrfleet verify`, apart from any pytest settings of the user's."""

import contextlib
import io
import os
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import pytest

from ocrfleet.errors import FleetError
from ocrfleet.site.model import Site
from ocrfleet.verification.check import CheckResult
from ocrfleet.verification.examination import Examination
from ocrfleet.verification.items import EXAMINATION

APART = {"PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


class Handover:
    def __init__(self, examination: Examination) -> None:
        self.examination = examination

    def pytest_configure(self, config: pytest.Config) -> None:
        config.stash[EXAMINATION] = self.examination


def verify(
    site: Site, hosts: Sequence[str], services: Sequence[str], junit: Path | None, bundle: Path | None
) -> list[CheckResult]:
    folder = str(Path(__file__).parent)
    arguments = [folder, "-c", os.devnull, "--rootdir", folder, "--confcutdir", folder, "-p", "no:cacheprovider"]
    arguments += ["--capture=no", "--assert=plain", "-o", "junit_suite_name=ocrfleet"]
    arguments += [f"--junitxml={junit}"] if junit else []
    with contextlib.closing(Examination(site, hosts, services, bundle)) as examination:
        examination.start(ahead=True)
        listed = [(visit, check) for visit in examination.visits for check in visit.checks.result()]
        with mock.patch.dict(os.environ, APART), contextlib.redirect_stdout(io.StringIO()) as output:
            code = pytest.main(arguments, [Handover(examination)])
        if code == pytest.ExitCode.INTERRUPTED:
            raise KeyboardInterrupt
        if code not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            raise FleetError(f"pytest could not run the checks:\n{output.getvalue()}")
        return [visit.result(check) for visit, check in listed]
