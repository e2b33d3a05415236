"""Ways in which pyinfra would break a rollout's order, or exit 0 without having done the work."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from types import FrameType

from ocrfleet.console.progress import say
from ocrfleet.errors import FleetError, InputError
from ocrfleet.ssh.passwords import terminal

REFUSED_FLAGS = {
    "--serial": "it would restart one host before the others are staged",
    "--no-wait": "it would restart all hosts at once",
}


def refuse_flags() -> None:
    for flag, reason in REFUSED_FLAGS.items():
        if flag in sys.argv:
            raise InputError(f"ocrfleet does not run with {flag}: {reason}. Set rollout.max_unavailable instead.")


def exit_on_signals() -> None:
    def stop(number: int, frame: FrameType | None) -> None:
        terminal.restore()
        with contextlib.suppress(OSError):
            os.write(2, b"\nInterrupted. Hosts finish the switches that they have begun. Run again to do the rest.\n")
        # At once: pyinfra's orderly exit waits for operations, and the hosts need nothing more from us.
        os._exit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Inside pyinfra, our errors would come with a traceback and always exit 1."""
    try:
        yield
    except FleetError as error:
        say(str(error))
        sys.exit(error.exit_code)
