"""The comparisons. Each prints its figures as they come."""

import math
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Callable

from benchmarks.rivals.checks import FLAG, MODEL, check_end_state, url
from benchmarks.rivals.delay import delayed
from benchmarks.rivals.meters import Cost, bytes_from_controller, engine_starts, timed
from benchmarks.rivals.payload import SERVICE
from benchmarks.rivals.tools import (
    Ansible,
    Mitogen,
    Ocrfleet,
    OcrfleetByPyinfra,
    Rig,
    StockPyinfra,
    Tool,
    TrustingPyinfra,
    fresh_rig,
)
from tests.lab.harness import Load, chat_body

START_SECONDS, ROUND_TRIP = 10, 0.03
# A command is run up to this often, while its runs together have taken less than REPEAT_SECONDS.
REPEATS, REPEAT_SECONDS = 5, 25


def show(name: str, cost: Cost, *notes: str) -> None:
    print(f"  {name:30} {cost}  {'; '.join(notes)}", flush=True)


def show_idle() -> None:
    """Health checks cost CPU with no tool running, and that is in every figure."""
    with timed() as cost:
        time.sleep(2)
    show("idle", cost)


def converge(tool: Tool, changes: bool) -> Cost:
    command = tool.command()
    with timed() as cost:
        done = tool.site.run(*command)
    assert tool.changed(done.stdout) == changes, f"{tool.name} should {'' if changes else 'not '}change:\n{done.text}"
    return cost


def repeated(rig: Rig, run: Callable[[], Cost]) -> tuple[Cost, str]:
    """The median cost, and a note on the runs."""
    before, costs = {host: rig.site.ssh_commands(host) for host in rig.hosts}, []
    while len(costs) < REPEATS and sum(cost.seconds for cost in costs) < REPEAT_SECONDS:
        costs.append(run())
    commands = max(rig.site.ssh_commands(host) - count for host, count in before.items()) / len(costs)
    median = Cost(statistics.median(cost.seconds for cost in costs), statistics.median(cost.cpu for cost in costs))
    return median, f"{commands:g} SSH commands a host; median of {len(costs)}"


def noop(hosts: int = 20) -> None:
    print(f"No-op run: {hosts} hosts with one device", flush=True)
    with fresh_rig(1, atlas=hosts) as rig:
        for tool in StockPyinfra(rig), Ocrfleet(rig):
            converge(tool, changes=True)
            check_end_state(tool)
        starts = engine_starts(rig.site.lab)
        show_idle()
        compare_noops(rig, Ocrfleet, OcrfleetByPyinfra, TrustingPyinfra, StockPyinfra, Mitogen, Ansible)
        print(f"The same, with a round trip of {ROUND_TRIP * 1000:g} ms", flush=True)
        with delayed(rig.site.lab, ROUND_TRIP):
            # One at a time, so that every host's key is known before the clock runs.
            for host in rig.hosts:
                subprocess.run(["ssh", "-q", "-F", rig.site.lab.ssh_config, host, "true"], check=True)
            compare_noops(rig, Ocrfleet, StockPyinfra, Ansible)
        assert engine_starts(rig.site.lab) == starts


def compare_noops(rig: Rig, *kinds: type[Tool]) -> None:
    """Ours comes first."""

    def do_nothing() -> Cost:
        inventory = rig.plain_inventory()
        with timed() as cost:
            rig.site.run("pyinfra", "-y", inventory, "exec", "--", "true")
        return cost

    floor, note = repeated(rig, do_nothing)
    show("pyinfra exec -- true", floor, note)
    ours = None
    for kind in kinds:
        cost, note = repeated(rig, lambda kind=kind: converge(kind(rig), changes=False))
        ours = ours or cost
        base, name = (floor, "the floor") if issubclass(kind, Ocrfleet) else (ours, "ours")
        show(kind.name, cost, f"{cost.seconds / base.seconds:.1f}x {name}", note)


def provision(hosts: int = 8) -> None:
    print(f"First provision: {hosts} hosts with two devices, new for each tool", flush=True)
    ours = None
    for kind in Ocrfleet, Ansible, Mitogen, StockPyinfra:
        with fresh_rig(2, atlas=hosts) as rig:
            tool = kind(rig)
            cost = converge(tool, changes=True)
            check_end_state(tool)
            converge(tool, changes=False)
        ours = ours or cost
        show(kind.name, cost, f"{cost.seconds / ours.seconds:.2f}x ours")


def restarts(rig: Rig, before: Counter[tuple[str, str]]) -> str:
    counts = engine_starts(rig.site.lab) - before
    assert len(counts) == len(rig.hosts) * rig.site.lab.devices, counts
    return f"{max(counts.values())} restart(s) a replica"


def roll_out(tool: Tool) -> None:
    rig, site = tool.rig, tool.site
    replicas = len(rig.hosts) * site.lab.devices
    ideal = (1 + math.ceil((replicas - 1) / (replicas // 4))) * START_SECONDS
    # Light, since the clients share the cores with all hosts. Yet at any time, a request is in flight on most hosts.
    load = Load(site, SERVICE, clients=len(rig.hosts), bodies=[chat_body(MODEL, "sleep 1")])
    load.url, load.key = url(tool, "gw-1"), tool.key
    before = engine_starts(site.lab)
    with site.restored():
        with site.edit(SERVICE) as service:
            service["serve"][FLAG] = 64
            # Only the new release is slow to start, which saves minutes of setting up.
            service["env"] = {"LAB_START_SECONDS": str(START_SECONDS)}
        with load:
            cost = converge(tool, changes=True)
    check_end_state(tool, new_flag=True)
    lost = f"{len(load.lost)} of {len(load.served) + len(load.lost)} requests lost"
    show(f"rollout: {tool.name}", cost, f"{cost.seconds / ideal:.2f}x {ideal} s", lost, restarts(rig, before))


def roll_back(tool: Tool) -> None:
    """A rival has no such command, and is run with the old variables."""
    rig, site = tool.rig, tool.site
    command = ["ocrfleet", "rollback", "-y"] if isinstance(tool, Ocrfleet) else tool.command()
    before = engine_starts(site.lab)
    with bytes_from_controller(site.lab) as received, timed() as cost:
        site.run(*command)
    check_end_state(tool)
    show(f"rollback: {tool.name}", cost, restarts(rig, before), f"{max(received.values()) / 1000:.0f} kB sent a host")


def rollout(hosts: int = 8) -> None:
    print(f"Rollout of a flag, and rollback: {hosts} hosts with four devices, a gateway, 25% at a time", flush=True)
    with fresh_rig(4, atlas=hosts, gw=1) as rig:
        ours, ansible, mitogen = Ocrfleet(rig), Ansible(rig), Mitogen(rig)
        # The rival first: ours waits before a restart until a card is as empty as it was before the last start.
        for tool in mitogen, ours:
            converge(tool, changes=True)
        show_idle()
        roll_out(ours)
        roll_back(ours)
        roll_out(ansible)
        roll_back(mitogen)


ROWS = {"noop": noop, "provision": provision, "rollout": rollout}
