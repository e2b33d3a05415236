"""The machine and its devices, read with the vendor's tools."""

import shlex
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from ocrfleet.hardware.vendors import Accelerator, Hardware
from ocrfleet.site.findings import Problem
from ocrfleet.state.snapshot import FoundFile, Machine, ToolOutput
from ocrfleet.verification.check import Failure, Skip, refuse
from ocrfleet.verification.remote import Remote


def vendor_command(remote: Remote, argv: Iterable[str]) -> ToolOutput:
    try:
        done = remote.host.run(f"{shlex.join(argv)} 2>&1")
    except Failure as error:
        return ToolOutput(status=1, output=str(error))
    return ToolOutput(status=done.rc, output=done.stdout)


def vendor_file(remote: Remote, patterns: Iterable[str]) -> FoundFile | None:
    # The patterns are our own, and the shell must expand them.
    paths = remote.host.run(f"ls -dU -- {' '.join(patterns)}").stdout.splitlines()
    return FoundFile(path=paths[0], text=remote.text(paths[0])) if paths else None


def read_machine(remote: Remote, accelerator: Accelerator) -> Machine:
    """Only the fields that an accelerator's parsers and the choice of wheels read."""
    fields: dict[str, Any] = {
        "arch": remote.output("uname", "-m").strip(),
        "glibc": remote.output("getconf", "GNU_LIBC_VERSION").split()[-1],
        "commands": {name: vendor_command(remote, argv) for name, argv in accelerator.commands.items()},
        "files": {name: vendor_file(remote, patterns) for name, patterns in accelerator.files.items()},
    }
    return Machine.model_construct(None, **fields)


def judge(problems: Iterable[Problem], waived: Collection[str]) -> None:
    serious = [problem for problem in problems if problem.scope != "warning"]
    refuse(f"{problem.found}. {problem.remedy}" for problem in serious if problem.check not in waived)
    if serious:
        raise Skip(f"{serious[0].found}, but the site file waives {serious[0].check}")


def strangers(remote: Remote, number: int, hardware: Hardware) -> Iterator[Problem]:
    if pids := [str(pid) for pid in hardware.devices[number].pids if pid not in remote.owners]:
        yield Problem("foreign-processes", "device", f"other processes use it (pid {', '.join(pids)})", "Stop them")
