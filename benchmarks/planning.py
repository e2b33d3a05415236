"""How long it takes to plan for 1,000 hosts of 8 devices, from their probes' JSON to the printed plan.

In a checkout, with no lab: .venv/bin/python -m benchmarks.planning
"""

import json
import tempfile
import time
from pathlib import Path

from ocrfleet.plan.deploy import DeployPlanner
from ocrfleet.plan.describe import as_text
from ocrfleet.plan.model import Survey
from ocrfleet.plan.outcome import judge
from ocrfleet.plan.traffic.proxies import Certificate
from ocrfleet.rollout.collector import collect_seldom
from ocrfleet.state.paths import faults_of
from ocrfleet.state.snapshot import Snapshot
from tests.unit import fake_fleet
from tests.unit.fake_fleet import KEYS, FakeFleet, service

DEVICES, ROUNDS = 8, 3
# About as many as a shipped lock has.
PACKAGES = 170


class Artifacts(fake_fleet.Artifacts):
    """Like the real one, it works out each platform's runtime once."""

    def __init__(self):
        self.runtimes = {}

    def runtime(self, service, platform):
        if platform not in self.runtimes:
            found = super().runtime(service, platform)
            more = [fake_fleet.blob(f"package{number}-1.0-py3-none-any.whl") for number in range(PACKAGES)]
            self.runtimes[platform] = found.model_copy(update={"wheels": [*found.wheels, *more]})
        return self.runtimes[platform]


def machine(recipe, index):
    """No two hosts' tools print the same."""
    cards = {number: {"used_mib": 100 + (index * DEVICES + number) % 3000} for number in range(DEVICES)}
    snapshot = getattr(fake_fleet, recipe)(DEVICES, cards)
    for each in snapshot.machine.commands.values():
        each.output = each.output.replace("-000000000000", f"-{index:012}")
    return snapshot


def plan_from(site, probes):
    snapshots = {name: Snapshot(**json.loads(text)) for name, text in probes.items()}
    planner = DeployPlanner(site, Survey(snapshots, {}, ["ocr"], str), (), Certificate())
    planner.preflight()
    planner.complete(Artifacts(), KEYS)
    judge(planner.plan, site, planner.survey, ())
    faults_of(snapshots, ())
    as_text(planner.plan)
    return planner.plan


def recorded(fleet):
    """What each host's probe would answer."""
    answers = {name: snapshot.model_dump(mode="json") for name, snapshot in fleet.hosts.items()}
    for answer in answers.values():
        for installed in answer["services"].values():
            installed["ledger"] = json.dumps(installed["ledger"])
    return {name: json.dumps(answer) for name, answer in answers.items()}


def seconds(site, probes, moves):
    """The median, in CPU time, since planning waits for nothing."""
    times = []
    for _ in range(ROUNDS):
        began = time.process_time()
        plan = plan_from(site, probes)
        times.append(time.process_time() - began)
        assert not plan.blocked
        assert (len(fake_fleet.moves(plan)), plan.changes) == (moves, bool(moves))
        del plan
    return sorted(times)[ROUNDS // 2]


def measure(recipe, count, folder):
    hosts = {f"host-{index}": machine(recipe, index) for index in range(count)}
    fleet = FakeFleet(folder, {**hosts, "gateway": fake_fleet.host()})
    fleet.write({"ocr": service(hosts, recipe)}, gateways=["gateway"])
    fleet.apply(plan_from(fleet.site, recorded(fleet)))
    probes = recorded(fleet)
    no_op = seconds(fleet.site, probes, 0)
    fleet.write({"ocr": service(hosts, recipe, serve={"max-num-seqs": 17})}, gateways=["gateway"])
    return {"no-op": no_op, "flag change": seconds(fleet.site, probes, count * DEVICES)}


def main():
    collect_seldom()
    with tempfile.TemporaryDirectory() as folder:
        for recipe in ("atlas", "cuda"):
            few, many = (measure(recipe, count, Path(folder)) for count in (100, 1000))
            for work, took in many.items():
                print(
                    f"{recipe}, {work}: {took:.2f} s for 1,000 hosts; "
                    f"time per host is {took / 10 / few[work]:.2f} times that at 100 hosts"
                )


if __name__ == "__main__":
    main()
