"""Child processes that run one function at a time, so that a crash or a hang costs that call alone.

Not multiprocessing, whose children run the caller's main script again, and whose pools break when one child dies.
"""

import os
import pickle
import resource
import shutil
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from ocrfleet.errors import FleetError

# Processor time, so that a busy machine is no cause. The clock's limit is for a disk that does not answer.
CPU_SECONDS, CLOCK_SECONDS = 60.0, 600
# With the parent's import path. `-m` would import from the current folder, which may be full of strangers' files.
_START = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import serve; serve(int(sys.argv[1]), sys.argv[2])"
_T = TypeVar("_T")


class Crashed(Exception):
    """The process ended in the call."""


class Hung(Crashed):
    """The call ran out of time."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _send(line: socket.socket, message: object) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    line.sendall(len(data).to_bytes(8, "big") + data)


def _receive(line: socket.socket) -> Any:
    def exactly(count: int) -> bytes:
        data = b""
        while len(data) < count:
            # In one call, since each must win the interpreter back from thousands of threads.
            if not (piece := line.recv(count - len(data), socket.MSG_WAITALL)):
                raise ConnectionResetError
            data += piece
        return data

    return pickle.loads(exactly(int.from_bytes(exactly(8), "big")))


def serve(descriptor: int, scratch: str) -> None:
    """A child's life. The timers' signals end it even inside C code, and even if the parent is gone."""
    line = socket.socket(fileno=descriptor)
    line.setblocking(True)
    try:
        _send(line, None)
        while True:
            function, arguments, cpu_seconds = _receive(line)
            signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
            signal.alarm(CLOCK_SECONDS)
            try:
                answer: tuple[object, FleetError | None] = function(*arguments), None
            except FleetError as error:
                answer = None, error
            signal.alarm(0)
            _send(line, answer)
    except ConnectionError:
        # The parent was killed, and its copies of documents must not stay behind.
        shutil.rmtree(scratch, ignore_errors=True)


class _Child:
    def __init__(self, scratch: str) -> None:
        self._line, theirs = socket.socketpair()
        argv = [sys.executable, "-c", _START, str(theirs.fileno()), scratch, *map(os.fspath, sys.path)]
        quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        try:
            with theirs:
                # In a session of its own, so that Ctrl-C reaches the parent alone.
                self.process = subprocess.Popen(argv, pass_fds=[theirs.fileno()], start_new_session=True, **quiet)
            _receive(self._line)
        except OSError as error:
            self._line.close()
            raise FleetError(
                f"Cannot start {sys.executable} to draw pages: {error.strerror or 'it ended at once'}. "
                "Check the machine's memory and its limit on processes, or pass a smaller --processes."
            ) from None

    def call(self, function: Callable[..., object], arguments: tuple[object, ...]) -> Any:
        try:
            _send(self._line, (function, arguments, CPU_SECONDS))
            return _receive(self._line)
        except OSError:
            code = self.process.wait()
            self._line.close()
            if -code in (signal.SIGPROF, signal.SIGALRM):
                raise Hung(f"took more than {CPU_SECONDS if -code == signal.SIGPROF else CLOCK_SECONDS:g} s") from None
            raise Crashed(f"crashed ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})") from None

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self._line.close()


class Processes:
    """Safe to share between threads. A process starts when a call finds none idle."""

    def __init__(self, most: int, scratch: str, most_memory: int | None = None) -> None:
        self._most_memory = most_memory
        self._scratch, self._free, self._lock = scratch, threading.Semaphore(most), threading.Lock()
        self._idle: list[_Child] = []
        self._all: set[_Child] = set()
        self._is_closed = False

    def call(self, function: Callable[..., _T], *arguments: object) -> _T:
        """A FleetError comes through as it is. Anything else that goes wrong there raises Crashed."""
        with self._free:
            child = self._take()
            try:
                result, error = child.call(function, arguments)
            except Crashed:
                with self._lock:
                    self._all.discard(child)
                raise
            self._idle.append(child)
        if error:
            raise error
        return result  # type: ignore[no-any-return]

    def _take(self) -> _Child:
        with self._lock:
            if self._is_closed:
                raise Crashed("was stopped")
            if self._idle:
                return self._idle.pop()
        child = _Child(self._scratch)
        if self._most_memory and sys.platform == "linux":
            resource.prlimit(child.process.pid, resource.RLIMIT_DATA, (self._most_memory, self._most_memory))
        with self._lock:
            self._all.add(child)
            if self._is_closed:
                child.end()
        return child

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for child in self._all:
                child.end()
