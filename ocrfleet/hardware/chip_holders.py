"""Which containers hold Ascend chips.

The driver gives a chip to the first mount namespace that opens it, other than the host's, for as long as that namespace
lives. So an idle container holds its chips though npu-smi lists no process.
"""

import re
from dataclasses import dataclass

# The driver's two tables, and the cgroups of each holder that is still alive.
QUESTION = [
    "sh",
    "-c",
    "cat /proc/uda/udevice /proc/uda/namespace_node;"
    " for pid in $(cat /proc/uda/namespace_node | sed -n 's/.* root_tgid \\([0-9]*\\) .*/\\1/p');"
    " do grep -Hs '' /proc/$pid/cgroup; done",
]
NODE = re.compile(r"^ns_id (\d{1,10}) .*root_tgid (\d{1,10}) .*\nlogic_devid udevid\n((?: *\d+ +\d{1,10}\n)*)", re.M)
SHARED = re.compile(r"^udevid (\d{1,10}) .*\n(?: .*\n)*? +shared dev", re.M)
# From this id on, a namespace is the host's or a privileged container's. Those see all chips and hold none.
FIRST_EXEMPT_ID = 128


@dataclass(frozen=True)
class Holder:
    # The oldest process in the namespace.
    pid: int
    name: str


def _name(cgroups: str) -> str:
    if container := re.search(r"[0-9a-f]{64}", cgroups):
        return f"the container {container[0][:12]}"
    unit = re.search(r"[^/\n]+\.service$", cgroups, re.M)
    return f"the unit {unit[0]}" if unit else "a container"


def parse_holders(output: str) -> dict[int, Holder]:
    """By the number of the chip's node, /dev/davinciN. A chip in the driver's share mode has no holder."""
    shared = set(map(int, SHARED.findall(output)))
    holders: dict[int, Holder] = {}
    for namespace, pid, rows in NODE.findall(output):
        cgroups = re.findall(rf"^/proc/{pid}/cgroup:(.*)", output, re.M)
        if cgroups and int(namespace) < FIRST_EXEMPT_ID:
            chips = {int(row.split()[1]) for row in rows.splitlines()}
            holders |= dict.fromkeys(chips - shared, Holder(int(pid), _name("\n".join(cgroups))))
    return holders
