"""Seeded faults under load, on several fleets at once. scripts/faults runs it.

The faults, each with what must hold:

- At a random step of a deploy, a rollback or a host's removal: a killed controller, engine or proxy; a cut or frozen
  link; a dead or silent host; a full disk; a corrupted file: Only requests on their way to the struck part are lost.
  Replicas come back by themselves, unless a file was corrupted, and one rerun succeeds.
- Cards that begin to misread: No reply is wrong after the replica's first failed check.
- A release that misreads on some or all cards: It is reverted, with no reply wrong or lost.
- A copy of the site file that names our host or gateway, under another name or the same: It is refused, and nothing
  changes.
- Two checkouts deploy at once: Exactly one goes on. The other is then refused as stale.
- Two edits and their undoing: addresses, ports, the model's name, devices, hosts, flags, `max_body_mb`, `api_key`, a
  key rotation: Wrong ones are refused. No request is lost, though clients follow only the plan's Downtime lines.

After each command that exits 0, a page is read through every gateway that was not itself struck. No client may wait
over 60 s, and `plan --check` must find nothing at the end.

Four clients send requests of 0.8 and 1.5 s, the longer ones streamed. A client turns to the other gateway when one
gives no HTTP status, and notices a silent one by TCP keepalive. Any other failure counts as lost. The campaign fails if
over 1% of all requests are lost. Six seeds run with the tests.
"""

import itertools
import random
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.lab.harness import running_lab
from tests.lab.trials import summary
from tests.lab.trials.edits import edit_the_site
from tests.lab.trials.faults import FAULTS
from tests.lab.trials.lane import GATEWAYS, SERVERS, Lane
from tests.lab.trials.misreading import misreading_cards, misreading_release
from tests.lab.trials.rivals import second_site, two_controllers
from tests.lab.trials.strikes import OPERATIONS, strike_a_run

LANES, DISK_MEGABYTES = 4, 600
LONGEST_WAIT_SECONDS = 60
# A seed's place here is its kind. With a length that 3 does not divide, each fault meets each operation.
KINDS = [
    *((fault.__name__, partial(strike_a_run, fault)) for fault in FAULTS),
    *((trial.__name__, trial) for trial in (misreading_cards, misreading_release, second_site, two_controllers)),
    *[("edit_the_site", edit_the_site)] * 3,
]


def run_trial(lane, seed):
    (kind, trial), began, failure = KINDS[seed % len(KINDS)], time.monotonic(), None
    lane.title, lane.story, lane.clients = "", [], None
    try:
        lane.earlier = trial(lane, seed, random.Random(seed))
        longest = max(each.ended - each.began for each in lane.clients.requests)
        assert longest <= LONGEST_WAIT_SECONDS, f"a client was held for {longest:.0f} s"
        lane.cli("plan", "--check")
    except Exception:
        failure = lane.evidence() + traceback.format_exc(-3)
    outcome = summary.Outcome(seed, kind.replace("_", " "), not failure, lane.clients.requests if lane.clients else [])
    counts = f"{summary.served([outcome])} served, {summary.lost([outcome]).total()} lost"
    waited = max((each.ended - each.began for each in outcome.requests), default=0)
    print(
        f"{'FAILED' if failure else 'ok'} seed {seed}, {outcome.kind}: {lane.title}: {counts}, "
        f"longest wait {waited:.0f} s, {time.monotonic() - began:.0f} s" + (f"\n{failure}" if failure else ""),
        flush=True,
    )
    return outcome


def run_lane(lab, number, rounds, outcomes):
    lane = Lane(lab, number)
    try:
        lane.set_up()
        for seed in (seed for seeds in rounds for seed in seeds):
            outcomes.append(outcome := run_trial(lane, seed))
            if not outcome.passed:
                lane.story, lane.clients = [], None
                lane.recover()
    except Exception:
        print(f"Lane {number} could not be set up:\n{lane.evidence()}{traceback.format_exc(-3)}", flush=True)


def campaign(seeds):
    """The outcome of each seed that ran."""
    # A deploy, its rollback and a removal follow each other on one lane.
    rounds = [list(group) for _, group in itertools.groupby(seeds, lambda seed: seed // len(OPERATIONS))]
    lanes, waiting, outcomes = min(LANES, len(rounds)), iter(rounds), []
    hosts = {"cuda": SERVERS * lanes, "gw": GATEWAYS * lanes}
    with running_lab(2, DISK_MEGABYTES, **hosts) as site, ThreadPoolExecutor(lanes) as threads:
        list(threads.map(lambda number: run_lane(site.lab, number, waiting, outcomes), range(lanes)))
    return outcomes


if __name__ == "__main__":
    ranges = [word.split("-") for word in sys.argv[1:] or ["0-199"]]
    chosen = [seed for ends in ranges for seed in range(int(ends[0]), int(ends[-1]) + 1)]
    results = campaign(chosen)
    print(summary.table(results))
    sys.exit("\n".join(summary.shortcomings(chosen, results)) or 0)
