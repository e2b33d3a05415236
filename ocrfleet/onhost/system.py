"""Running the host's own programs, and waiting."""

from __future__ import annotations

import os
import shutil
import subprocess
import threading
import time
from pathlib import Path
from typing import Callable, Mapping, Sequence, TypeVar

from .errors import HostError

# A login without a shell profile, or through sudo, often lacks these.
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
VENDOR_PATH = "/usr/local/nvidia/bin:/usr/lib/wsl/lib"
MOST_THREADS = 64
Given = TypeVar("Given")
Made = TypeVar("Made")


def search_path() -> str:
    return ":".join(filter(None, [SYSTEM_PATH, os.environ.get("PATH"), VENDOR_PATH]))


def which(program: str) -> str | None:
    return shutil.which(program, path=search_path())


def attempt(
    argv: Sequence[object], timeout: float = 120, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> tuple[int, str]:
    """Exit status and output. A missing program gives 127 and a hung one 124, as in a shell."""
    words = [str(word) for word in argv]
    environment = {**os.environ, "PATH": search_path(), "LC_ALL": "C", **(env or {})}
    try:
        process = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd=cwd, env=environment
        )
    except (FileNotFoundError, PermissionError) as error:
        return 127, f"{words[0]}: {error.strerror}"
    try:
        output, _ = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        # No wait for its end: a tool that is stuck in a driver does not die.
        process.kill()
        return 124, f"{words[0]} did not finish in {timeout:g} s"
    return process.returncode, output.decode(errors="replace")


def run(
    argv: Sequence[object], timeout: float = 120, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> str:
    status, output = attempt(argv, timeout, cwd, env)
    if status:
        tail = "\n".join(output.strip().splitlines()[-12:])
        raise HostError(f"{Path(str(argv[0])).name} failed: {tail or f'exit status {status}'}")
    return output


def at_once(work: Callable[[Given], Made], items: Mapping[str, Given]) -> dict[str, Made]:
    """Each item's result. On bare threads, since importing a pool costs more than most of a probe's steps."""
    waiting, results, errors = iter(list(items)), {}, []

    def take_turns() -> None:
        for name in waiting:
            try:
                results[name] = work(items[name])
            except Exception as error:
                errors.append(error)

    threads = [threading.Thread(target=take_turns) for _ in range(min(len(items), MOST_THREADS))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
    return {name: results[name] for name in items}


def rest(waited: float, interval: float) -> None:
    """A long wait looks less often, which makes it at most a hundredth longer."""
    time.sleep(max(interval, min(waited / 100, 1)))


def wait_until(condition: Callable[[], object], timeout: float, interval: float = 0.1) -> bool:
    began = time.monotonic()
    while not condition():
        waited = time.monotonic() - began
        if waited >= timeout:
            return False
        rest(waited, interval)
    return True
