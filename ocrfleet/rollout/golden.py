"""Holding a canary against the running release, on the site's own pages.

So that a model which samples can pass, the canary's best of five tries is held against the running release's worst.
Where the running release's own readings differ, one page in ten may be worse. Two edits on a page never count.

A first deploy and a rollback compare nothing, and `--waive golden` skips the pages. They are no part of a release or a
bundle. On the canary's host they lie in memory, for root alone, until the switch ends; their text reaches no log there.
"""

import difflib
from collections.abc import Mapping, Sequence

from ocrfleet.console.printable import blanked
from ocrfleet.console.progress import Ticker, say
from ocrfleet.onhost.layout import Json
from ocrfleet.onhost.quality import golden
from ocrfleet.plan.waves.order import Slot
from ocrfleet.rollout.session import HostLostError, Session
from ocrfleet.site.model import Golden
from ocrfleet.ssh.program import HostError

DIFFERENCE_LINES = 30


def difference(worse: Json) -> str:
    before, now = (worse[key].splitlines() for key in ("before", "now"))
    lines = list(difflib.unified_diff(before, now, f"{worse['name']}, running release", "canary", n=1, lineterm=""))
    more = [f"and {len(lines) - DIFFERENCE_LINES} more lines"] if len(lines) > DIFFERENCE_LINES else []
    return "\n".join(f"  {blanked(line[:300])}" for line in lines[:DIFFERENCE_LINES] + more)


class GoldenTest:
    def __init__(self, service: str, limits: Golden, pages: list[Json], sessions: Mapping[str, Session]) -> None:
        self.service, self.limits, self.pages, self.sessions = service, limits, pages, sessions

    def with_baseline(self, judge: Slot) -> list[Json]:
        read: list[Json] = []
        tick = Ticker(10)
        for page in self.pages:
            tick(f"{self.service}: the running release has read {len(read)} of {len(self.pages)} golden pages")
            try:
                arguments = {"service": self.service, "device": judge.device, "page": page}
                read.append({**page, "baseline": self.sessions[judge.host].call(golden.baseline, arguments)})
            except HostLostError:
                raise
            except HostError as error:
                say(f"[warning] {self.service}: the running release cannot read {page['name']}: {error}")
        return read

    def prepare(self, canary: Slot, running: Sequence[Slot], host: str) -> Json | None:
        """Give the canary's host the pages with their baseline, and return its limits. None if there is no baseline."""
        # The canary itself is best, since it has the very card.
        for judge in sorted(
            running, key=lambda slot: (slot.kind != canary.kind, (slot.host, slot.device) != (host, canary.device))
        ):
            try:
                pages = self.with_baseline(judge)
            except HostLostError:
                continue
            if not pages:
                break
            for number, page in enumerate(pages):
                arguments = {"service": self.service, "device": canary.device, "number": number, "page": page}
                self.sessions[host].call(golden.stage, arguments)
            limits = self.limits.model_dump(include={"max_worse", "max_difference", "max_slowdown"})
            return limits if judge.kind == canary.kind else {**limits, "max_slowdown": None}
        say(f"[warning] {self.service}: no running release reads the golden pages, so there is nothing to compare with")
        return None

    def differences(self, device: int, host: str) -> list[str]:
        """Also clears the host of the pages."""
        return list(
            map(difference, self.sessions[host].call(golden.collect, {"service": self.service, "device": device}))
        )
