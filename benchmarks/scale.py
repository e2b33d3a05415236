"""Whether a first deploy and a no-op cost more for each host on 100 lab hosts than on 10.

As root, in a checkout: .venv/bin/python -m benchmarks.scale [FEW MANY]
It takes about 4 minutes on two cores.
"""

import os
import re
import statistics
import sys
import threading
import time
from typing import NamedTuple

from tests.lab.harness import Site, running_lab
from tests.lab.memory import watch_peak

NO_OPS = 3
MILESTONE = re.compile(r"cuda-1: \w|cuda: |Files: |.*left out from")


class Cost(NamedTuple):
    seconds: float
    # The controller's alone.
    cpu_seconds: float
    peak_mb: float


def deploy(site: Site, last_line: str) -> Cost:
    began = time.monotonic()
    with site.start("ocrfleet", "deploy", "-y") as process:
        threading.Thread(target=process.stdout.read, daemon=True).start()
        said, peak = [], watch_peak(process)
        for line in process.stderr:
            said.append(line.rstrip())
            if MILESTONE.match(line):
                print(f"{time.monotonic() - began:6.1f} s  {said[-1][:70]}", file=sys.stderr, flush=True)
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - began
    assert (status, said[-1]) == (0, last_line), "\n".join(said[-20:])
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak.result() / 1e6)


def shown(count: int, work: str, cost: Cost) -> Cost:
    print(
        f"{count} hosts, {work}: {cost.seconds:.1f} s, {cost.seconds / count:.3f} s a host; "
        f"controller: {cost.cpu_seconds:.1f} s of CPU, {cost.peak_mb:.0f} MB",
        flush=True,
    )
    return cost


def measure(count: int) -> dict[str, Cost]:
    with running_lab(cuda=count, devices=1) as site:
        # All hosts share this machine's cores, so apt and the healing timers would be most of what is measured.
        with site.edit() as content:
            content["heal"] = {"interval": 0}
            # The controller shares them too, and can be kept waiting for longer than a host may be silent.
            content["ssh"]["timeout"] = 300
            content["services"]["cuda"] |= {"expose": "direct", "waive": ["os-packages"]}
        # So that the pins are made, and the controller's cache is warm.
        site.deploy("--limit", "cuda-1")
        site.cli("remove", "-y", "--limit", "cuda-1")
        first = shown(count, "first deploy", deploy(site, "Done."))
        runs = [deploy(site, "No changes.") for _ in range(NO_OPS)]
        no_op = shown(count, "no-op", Cost(*map(statistics.median, zip(*runs, strict=True))))
    return {"first deploy": first, "no-op": no_op}


def main() -> None:
    few, many = map(int, sys.argv[1:] or (10, 100))
    small, large = measure(few), measure(many)
    for work in small:
        ratio = (large[work].seconds / many) / (small[work].seconds / few)
        print(f"{work}: time per host on {many} hosts is {ratio:.2f} times that on {few}")


if __name__ == "__main__":
    main()
