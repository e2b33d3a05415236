"""Running git and the hub clients: never a prompt, never a process left behind."""

import atexit
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress


def run(
    argv: list[str], env: Mapping[str, str], waiting: Callable[[], None], stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin)
        given.seek(0)
        # A session of its own has no terminal to ask for a password on.
        process = subprocess.Popen(argv, env=env, stdin=given, stdout=out, stderr=err, start_new_session=True)

        def end() -> None:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

        # Ctrl-C reaches neither that session nor a thread that waits here.
        atexit.register(end)
        try:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(1)
                waiting()
        finally:
            end()
            process.wait()
            atexit.unregister(end)
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(argv, process.returncode, out.read(), err.read())
