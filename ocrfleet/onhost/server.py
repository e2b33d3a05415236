"""The host's end of a deployer's connection: holds the lease, and carries out calls one after another.

Each message is a line of JSON, followed by `bytes` raw bytes if it has that key. An empty one only says "alive".
A long line comes compressed, in base64.
"""

from __future__ import annotations

import base64
import contextlib
import importlib
import io
import json
import os
import queue
import sys
import threading
import time
import zlib
from typing import Any, cast

from . import audit, lease
from .errors import HostError
from .layout import HostFunction, Json

# Shell profiles print what they like, so our lines carry a mark.
MARK = "@ocrfleet "
_sending = threading.Lock()


def send(message: Json) -> None:
    with _sending, contextlib.suppress(OSError):
        sys.stdout.write(f"\n{MARK}{json.dumps(message)}\n")
        sys.stdout.flush()


def note(text: str) -> None:
    send({"note": text})


def verb_of(function: HostFunction) -> str:
    """The name under which a function of this package travels to a host."""
    return f"{function.__module__[len(__package__) + 1 :]}.{function.__name__}"


def answer(verb: str, arguments: Json) -> bool:
    """Call the function that `verb_of` names so, and send what came of it."""
    module, _, function = verb.rpartition(".")
    try:
        send({"result": getattr(importlib.import_module(f"{__package__}.{module}"), function)(**arguments)})
        return True
    except HostError as error:
        send({"error": str(error)})
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        send({"error": f"{error.strerror or error}{where}"})
    except Exception:
        import traceback

        send({"error": f"{verb} broke. Please report this:\n{traceback.format_exc()}"})
    return False


class Inbox:
    """Reads the deployer's messages while a call is being carried out."""

    def __init__(self) -> None:
        self.calls: queue.Queue[Json | None] = queue.Queue()
        self.heard = time.monotonic()
        self.stream = cast(io.BufferedReader, sys.stdin.buffer)

    def hear(self) -> None:
        self.heard = time.monotonic()
        with contextlib.suppress(OSError):
            lease.renew()

    def read(self, size: int) -> bytes:
        # In pieces, since on a slow link a whole chunk takes longer than the lease lasts.
        data = bytearray()
        while len(data) < size:
            piece = self.stream.read1(size - len(data))
            if not piece:
                raise EOFError
            data += piece
            self.heard = time.monotonic()
        self.hear()
        return bytes(data)

    def listen(self) -> None:
        with contextlib.suppress(EOFError, ValueError, OSError, zlib.error):
            for line in self.stream:
                self.hear()
                message = json.loads(line if line.startswith(b"{") else zlib.decompress(base64.b64decode(line)))
                if "bytes" in message:
                    message["arguments"]["data"] = self.read(message["bytes"])
                if message:
                    self.calls.put(message)
        with contextlib.suppress(OSError):
            lease.abandon()
        self.calls.put(None)


def beat() -> None:
    while True:
        time.sleep(1)
        send({})


def serve(name: str, epoch: int, timeout: float) -> None:
    lease.acquire(name, epoch, note)
    send({"result": None})
    inbox = Inbox()
    threading.Thread(target=inbox.listen, daemon=True).start()
    while time.monotonic() - inbox.heard < timeout:
        try:
            call = inbox.calls.get(timeout=0.5)
        except queue.Empty:
            continue
        if call is None:
            return
        done = answer(call["verb"], call["arguments"])
        if call.get("summary"):
            audit.record(call["summary"], by=name, done=done)
    audit.record("lease expired", by=name)


def main(verb: str, arguments: dict[str, Any]) -> None:
    os.umask(0o022)
    os.chdir("/")
    threading.Thread(target=beat, daemon=True).start()
    answer(verb, arguments)
    # A thread may be blocked on the dead connection, and would hold up an orderly exit.
    os._exit(0)
