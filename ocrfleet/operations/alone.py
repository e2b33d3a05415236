"""How an operation works with no site file: through pyinfra's own commands, and so on any of its hosts."""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, wraps
from pathlib import Path
from typing import Any, ParamSpec

from pydantic import ValidationError
from pyinfra import logger
from pyinfra.api.arguments import CONNECTOR_ARGUMENT_KEYS
from pyinfra.api.command import FileUploadCommand, PyinfraCommand
from pyinfra.api.exceptions import OperationError
from pyinfra.context import ctx_host, ctx_state

from ocrfleet.artifacts.fetch.cache import Cache
from ocrfleet.artifacts.fetch.progress import Progress
from ocrfleet.artifacts.lock.pins import Pins, first_fault
from ocrfleet.artifacts.store import Store
from ocrfleet.console.progress import say
from ocrfleet.errors import FleetError
from ocrfleet.onhost.alone import staging
from ocrfleet.onhost.layout import HostFunction
from ocrfleet.operations.fleet import Commands, Work
from ocrfleet.release.contents import Blob
from ocrfleet.site.model import Mirrors
from ocrfleet.ssh import program
from ocrfleet.ssh.program import HostError

P = ParamSpec("P")
_CACHE = Cache(Progress(say))


def plainly(generator: Callable[P, Commands]) -> Callable[P, Commands]:
    """Bad input is one line. In the midst of a run it fails that host, where an exception would end the run for all."""

    @wraps(generator)
    def guarded(*arguments: P.args, **named: P.kwargs) -> Commands:
        try:
            yield from generator(*arguments, **named)
        except (FleetError, ValidationError) as error:
            message = first_fault(error) if isinstance(error, ValidationError) else str(error)
            message = message.replace("Value error, ", "")
            if not ctx_state.get().is_executing:
                raise OperationError(message) from None
            ctx_host.get().log_styled(message, fg="red", log_func=logger.error)
            yield Work("fail", lambda: False)

    return guarded


def source_of(written: str) -> dict[str, object]:
    """The field of a recipe that names this URL, or this file on the controller."""
    if "://" in written:
        return {"url": written}
    return {"path": Path(ctx_state.get().cwd or ".", os.path.expanduser(written)).absolute()}


@contextmanager
def store_for(is_local: bool) -> Iterator[Store]:
    """What was downloaded once stays as it was, by a lock file in the cache. A local file may change."""
    folder = _CACHE.root / "operations"
    store = Store(Pins(folder / "fleet.yml", repin=is_local), _CACHE, Mirrors())
    yield store
    if not is_local:
        with _CACHE.explained("the pins"):
            folder.mkdir(parents=True, exist_ok=True)
        store.pins.save()


class Python:
    """An interpreter on the current host, which runs functions of `onhost` from memory."""

    def __init__(self, command: str = "python3") -> None:
        self.host, self.command = ctx_host.get(), command
        given = self.host.current_op_global_arguments or {}
        self.options: Any = {key: value for key, value in given.items() if key in CONNECTOR_ARGUMENT_KEYS}

    def call(self, function: HostFunction, **arguments: object) -> Any:
        options = {**self.options, "_stdin": program.lone_input(function, arguments), "_get_pty": False}
        # All input is read even if there is no such Python, since a local pipe would break.
        line = f"{shlex.quote(self.command)} -I {program.READ_PROGRAM} || {{ cat >/dev/null; false; }}"
        _, output = self.host.run_shell_command(line, **options)
        for message in map(program.parse_message, output.stdout_lines):
            if "result" in message:
                return message["result"]
        raise HostError(program.readable(output.stderr.encode()) or f"{self.command} gave no answer")

    def ask(self, function: HostFunction, **arguments: object) -> Any:
        """None where it fails, as it may in a dry run before an earlier operation has made what it looks at."""
        try:
            return self.call(function, **arguments)
        except HostError:
            return None

    def do(self, function: HostFunction, **arguments: object) -> Work:
        return Work(function.__name__, partial(self._attempt, function, arguments))

    def _attempt(self, function: HostFunction, arguments: dict[str, object]) -> bool:
        try:
            self.call(function, **arguments)
        except HostError as error:
            self.host.log_styled(str(error), fg="red", log_func=logger.error)
            return False
        return True

    def send(self, root: str, path: str, blobs: Sequence[Blob], files: dict[str, Path]) -> Iterator[PyinfraCommand]:
        """Into a store at `root`, for a change to `path`."""
        where = {"root": root, "path": path, "hashes": list({blob.sha256: None for blob in blobs})}
        # A dry run stops at the first command, so it never gets to the call.
        yield self.do(staging.prepare, **{**where, "hashes": []})
        for sha256 in self.ask(staging.prepare, **where) or ():
            yield FileUploadCommand(str(files[sha256]), f"{root}/store/{sha256}")
