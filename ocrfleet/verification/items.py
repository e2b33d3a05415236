"""The checks as pytest's items, which no setting for finding test files or functions can hide."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from ocrfleet.errors import FleetError
from ocrfleet.sitefile import load_site
from ocrfleet.verification.check import Check
from ocrfleet.verification.examination import Examination, Visit

# Set by `ocrfleet verify`, which has started it and closes it.
EXAMINATION = pytest.StashKey[Examination]()


class CheckItem(pytest.Item):
    def __init__(self, *, visit: Visit, check: Check, **node: Any) -> None:
        super().__init__(**node)
        self.visit, self.check = visit, check

    def runtest(self) -> None:
        result = self.visit.result(self.check)
        self.user_properties.append(("message", result.message))
        if result.outcome == "failed":
            pytest.fail(result.line, pytrace=False)
        if result.outcome == "skipped":
            pytest.skip(result.message)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class Suite(pytest.File):
    def examination(self) -> Examination:
        if EXAMINATION in self.config.stash:
            return self.config.stash[EXAMINATION]
        site, options = load_site(), self.config.option
        examination = Examination(site, site.all_hosts, list(site.services))
        self.config.add_cleanup(examination.close)
        examination.start(ahead=not (options.collectonly or options.keyword or options.markexpr or options.deselect))
        return examination

    def collect(self) -> Iterator[CheckItem]:
        try:
            listed = [(visit, check) for visit in self.examination().visits for check in visit.checks.result()]
        except FleetError as error:
            raise self.CollectError(str(error)) from None
        for visit, check in listed:
            where = "/".join(str(part) for part in (visit.host, check.service, check.device) if part is not None)
            yield CheckItem.from_parent(self, name=f"{check.name}[{where}]", visit=visit, check=check)
